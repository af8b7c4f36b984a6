import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

import trialtree
from tests.support import require, wait_until
from trialtree.launcher.viewer.debugger import DebugCommand

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    require(chromium := shutil.which("chromium"), "Debian's chromium")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=chromium))
        browser.close()


@pytest.fixture
def page(browser):
    """At a laptop's size. It must raise no error, and ask for nothing from elsewhere."""
    page, wrong = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", wrong.append)
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or wrong.append(r.url))
    yield page
    page.close()
    assert wrong == []


@pytest.fixture
def replay(page):
    with ExitStack() as viewers:

        def open_run(run):
            page.goto(viewers.enter_context(trialtree.Viewer(run)).url)
            expect(page.locator("#outcome")).to_contain_text("Trial")

        yield open_run


@pytest.fixture
def live(page):
    """Starts a run into the folder `run`, held at its first leaf, and gives its future."""
    with trialtree.Viewer(paused=True) as viewer, ThreadPoolExecutor(1) as thread:

        def start(task, **options):
            running = thread.submit(trialtree.run, task, out="run", watchers=[viewer], **options)
            wait_until(lambda: viewer._debugger or (running.done() and running.result()))
            page.goto(viewer.url)
            # The pause selects its node, which would undo a click that came before it. A real
            # operator is asked first.
            held = page.get_by_text("It waits for you to start it.")
            expect(held.or_(page.locator("#questions button")).first).to_be_visible()
            return running

        yield start
        with suppress(AttributeError):
            viewer._debugger.execute(DebugCommand(do="stop"))
