"""What the viewer costs, and how quick it is: python -m benchmarks.viewer [PART]..."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import numpy as np
from playwright.sync_api import Page, sync_playwright

import trialtree
from benchmarks.common import main
from trialtree import node
from trialtree.launcher.template import new_task

TRIALS = {
    "bottle-flip": 40,
    "ball-throw": 40,
    "tidy-up": 64,
    "bicycle": 1024,
    "table-balance": 30,
    "putt": 16,
}
SECONDS_A_TASK = 18
MIN_ROUNDS = 3
FRAME_TIMES = """() => new Promise(done => {
    const times = [], tree = document.getElementById("tree");
    requestAnimationFrame(function frame(now) {
        const deltaY = 20 * Math.sin(times.push(now) / 15);
        tree.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 400, clientY: 300 }));
        times.length < 400 ? requestAnimationFrame(frame) : done(times);
    });
})"""


@contextmanager
def _page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1366, "height": 768})


def _passes(task: str, clock: Callable[[], float], **options: Any) -> np.ndarray:
    """The seconds of each pass of a run."""
    times: list[float] = []
    result = trialtree.run(
        task, trials=TRIALS[task], on_progress=lambda _: times.append(clock()), **options
    )
    shutil.rmtree(result.run)
    return np.diff(times)


def _overhead(
    task: str, clock: Callable[[], float], run: Callable[[], np.ndarray], whole: bool = False
) -> str:
    """Runs with one seed make the same passes, so each pass is taken at its quickest."""
    rounds, began = [], perf_counter()
    while len(rounds) < MIN_ROUNDS or perf_counter() < began + SECONDS_A_TASK:
        rounds.append((_passes(task, clock, settings={"recording_mb": 0}), run()))
    plain, other = np.sum(rounds, axis=2).min(axis=0) if whole else np.min(rounds, 0).sum(axis=1)
    each = 1000 * plain / TRIALS[task]
    return f"  {task}: {other / plain - 1:+.1%} of {each:.1f} ms a trial, in {len(rounds)} rounds"


def cost() -> None:
    """the processor time of a run with its recording, over one without"""
    for task in TRIALS:
        print(_overhead(task, process_time, partial(_passes, task, process_time)), flush=True)


def watched() -> None:
    """the wall-clock time of a run with the page open in Chromium, over one with no recording"""

    def run(task: str) -> np.ndarray:
        with trialtree.Viewer() as viewer:
            page.goto(viewer.url)
            seconds = _passes(task, perf_counter, watchers=[viewer])
            page.goto("about:blank")
        return seconds

    with _page() as page:
        for task in TRIALS:
            # Whole runs are compared, since the page's polls fall in other passes each time.
            print(_overhead(task, perf_counter, partial(run, task), whole=True), flush=True)


def _wide_tree(leaf: Any, branches: int) -> Any:
    return node("Sequence", *[node("Sequence", *[leaf] * 9)] * branches, node("GiveUp"))


def smooth() -> None:
    """a live tree of 502 nodes, all unfolded, while it is zoomed in and out"""
    new_task(Path("puck"))
    options = {"tree": _wide_tree(node("Sleep", msec=10), 50), "trials": 10**6}
    with _page() as page, trialtree.Viewer(paused=True) as viewer, ThreadPoolExecutor() as thread:
        running = thread.submit(trialtree.run, "puck", watchers=[viewer], **options)
        page.goto(viewer.url)
        page.select_option("#speed", "1")
        page.get_by_role("button", name="Continue").click()
        for view in ("#unfold", "#fit"):
            page.click(view)
            gaps = np.diff(page.evaluate(FRAME_TIMES))
            shown = "the whole tree in view" if view == "#fit" else "at reading size"
            rate, slowest = 1000 / gaps.mean(), np.quantile(gaps, 0.99)
            print(f"  {shown}: {rate:.0f} frames a second; 99% within {slowest:.0f} ms")
        page.click("#stop")
        with suppress(KeyboardInterrupt):
            running.result()


def million() -> None:
    """opening and seeking in a run of a million events"""
    new_task(Path("puck"))
    leaf = node("AlwaysSuccess")
    long = node(
        "Sequence",
        node("Repeat", node("Sequence", *[leaf] * 9), num_cycles=100_000),
        node("GiveUp"),
    )
    cases = {"one trial": (long, 1), "10,000 trials": (_wide_tree(leaf, 10), 10_000)}
    for name, (tree, trials) in cases.items():
        run = trialtree.run("puck", tree=tree, trials=trials).run
        with _page() as page:
            began = perf_counter()
            with trialtree.Viewer(run) as viewer:
                page.goto(viewer.url)
                page.wait_for_function("() => document.getElementById('when').textContent")
                opened, seeks = perf_counter() - began, []
                for share in np.random.default_rng(0).random(10):
                    began, one = perf_counter(), trials == 1
                    wanted = int(share * (10**6 if one else trials)) + 1
                    page.fill("#at" if one else "#trial", str(wanted - one))
                    page.keyboard.press("Enter")
                    text = f"event {wanted} of" if one else f"Trial {wanted} was"
                    page.wait_for_function(
                        "text => document.body.textContent.includes(text)", arg=text
                    )
                    seeks.append(perf_counter() - began)
        size = (run / "recording.sqlite").stat().st_size / 1e6
        print(
            f"  in {name}, {size:.0f} MB: opens in {opened:.2f} s, seeks within {max(seeks):.2f} s"
        )


if __name__ == "__main__":
    main(cost, watched, smooth, million)
