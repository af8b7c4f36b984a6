"""The curve, the address, two trials side by side, the saved file and the layout, in Chromium."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from xml.sax.saxutils import quoteattr

import pytest
from playwright.sync_api import expect

import trialtree
from tests.launcher.report.test_counting import store_rows
from tests.launcher.viewer.test_replay import RECOVERY, go_to, node
from tests.support import CORRIDOR, ROOT, cli, wait_until, write_tree
from trialtree.core.errors import InputError
from trialtree.launcher.run.summary import summarise
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.template import new_task

pytestmark = pytest.mark.slow
PENDULUM = {"rig.world.id": "Pendulum-v1"}
HALF_A_SCREEN = {"width": 683, "height": 768}


@pytest.fixture(scope="module")
def slippery(tmp_path_factory):
    """Flips of which some are lost, since the gripper keeps missing the bottle."""
    out, settings = tmp_path_factory.mktemp("page") / "run", {"rig.gripper.miss_rate": 0.7}
    return trialtree.run("bottle-flip", tree=RECOVERY, settings=settings, trials=8, out=out).run


def first_with(run, status):
    return next(row["trial"] for row in trialtree.rows(run) if row["status"] == status)


def address(page):
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).fragment).items()}


FIND_MARKS = """() => {
  // The middle of each run of columns that hold a failure's grey or a lost trial's red.
  const canvas = document.querySelector("#curve"), { left, top } = canvas.getBoundingClientRect();
  const [x0, width, height] = [64, canvas.width - 104, canvas.height - 14];
  const { data } = canvas.getContext("2d").getImageData(x0, 0, width, height), marks = [];
  for (let x = 0; x < width; x++) for (let y = 0; y < height; y++) {
    const [red, green, blue] = data.subarray(4 * (y * width + x));
    if (red < 70 || red > 215 || green > red + 15 || blue > 170) continue;
    if (!(marks.at(-1)?.at(-1)[0] >= x - 3)) marks.push([]);
    marks.at(-1).push([x, y]);
  }
  const middle = (all, n) => all.reduce((sum, pixel) => sum + pixel[n] + 0.5, 0) / all.length;
  return marks.map(all => [left + x0 + middle(all, 0), top + middle(all, 1)]);
}"""


def test_a_long_curve_shows_every_failure_and_opens_the_one_that_is_clicked(page, replay):
    run = trialtree.run(CORRIDOR, trials=4).run
    rows = [("completed", 1.0, True, True)] * 20_000
    odd = {
        1234: ("completed", 0.0, False, False),
        7777: ("completed", 1.0, True, False),  # It lies among the successes.
        12_002: ("unobserved", None, None, True),
        19_003: ("completed", 0.5, False, False),
    }
    store_rows(run, [odd.get(number, row) for number, row in enumerate(rows, 1)])
    replay(run)
    with RunFolder.read(run) as folder:
        counted = f"{summarise(folder).successes} of 20000 succeeded, 1 lost"
    expect(page.locator("#tally")).to_have_text(counted)
    places = page.evaluate(FIND_MARKS)
    assert len(places) == len(odd)
    for trial, place in zip(odd, places, strict=True):
        page.mouse.click(*place)
        expect(page.locator("#tip")).to_contain_text(re.compile(f"Trial {trial}: (a failure|lost)"))
        expect(page.locator("#outcome")).to_contain_text(f"Trial {trial} was")

    page.mouse.move(*places[0])
    page.mouse.wheel(0, -1000)
    expect(page.locator("#whole-run")).to_be_visible()
    for _ in range(3):  # The pointer is on a whole pixel, so it has to follow the mark.
        [place] = page.evaluate(FIND_MARKS)
        page.mouse.move(*place)
        page.mouse.wheel(0, -700)
        page.evaluate("new Promise(requestAnimationFrame)")
    [(x, y)] = page.evaluate(FIND_MARKS)
    step = (page.locator("#curve").bounding_box()["width"] - 104) / 10
    page.mouse.click(x + step, y)
    expect(page.locator("#outcome")).to_contain_text("Trial 1235 was a success")
    page.mouse.down()
    page.mouse.move(x + 2 * step, y)
    page.mouse.up()
    assert page.evaluate(FIND_MARKS)[0][0] == pytest.approx(x + step, abs=2)
    page.click("#whole-run")
    assert len(page.evaluate(FIND_MARKS)) == len(odd)


def test_the_address_holds_the_trial_the_tick_and_the_node(page, replay, slippery):
    replay(slippery)
    go_to(page, trial := first_with(slippery, "completed"))
    end = page.inner_text("#when")
    last_tick = end.split()[1]
    page.fill("#at", "6")
    expect(page.locator("#when")).to_contain_text("event 7 ")
    node(page, "Grasp").click()
    wait_until(lambda: page.wait_for_timeout(50) or "node" in address(page))
    when, ports = page.inner_text("#when"), page.inner_text("#node-name")
    path = node(page, "Grasp").get_attribute("data-path")
    tick = when.split()[1]
    assert address(page) == {"trial": str(trial), "tick": tick, "event": "7", "node": path}
    page.reload()
    for _ in range(2):  # Polling must leave it there.
        page.wait_for_event("response", lambda response: "/ending" in response.url)
    expect(page.locator("#when")).to_have_text(when)
    expect(page.locator("#node-name")).to_have_text(ports, use_inner_text=True)
    expect(page.locator("#outcome")).to_contain_text(f"Trial {trial} was")

    base = page.url.partition("#")[0]
    page.goto(f"{base}#trial={trial}&tick={last_tick}&event=2")
    expect(page.locator("#when")).to_have_text(end)
    page.goto(f"{base}#trial=99&tick=x&node=Nothing")
    expect(page.locator("#notice")).to_have_text("There is no trial 99.")


@pytest.mark.parametrize("typed", ["", "0", "1.5", "99"])
def test_the_trial_box_says_what_it_takes(page, replay, slippery, typed):
    replay(slippery)
    page.fill("#trial", typed)
    page.press("#trial", "Enter")
    expect(page.locator("#notice")).to_have_text("Type a trial's number, from 1 to 8.")


def test_two_trials_lie_side_by_side_at_the_same_moment(page, replay, slippery):
    lost, thrown = first_with(slippery, "unobserved"), first_with(slippery, "completed")
    rows = list(trialtree.rows(slippery))
    replay(slippery)
    go_to(page, lost)
    page.fill("#beside", str(thrown))
    page.press("#beside", "Enter")
    node(page, "Propose").click()
    for suffix, trial in (("", lost), ("-2", thrown)):
        expect(page.locator(f"#outcome{suffix}")).to_contain_text(f"Trial {trial} was")
        angle = rows[trial - 1]["shoulder_angle"]
        expect(page.locator(f"#node{suffix}")).to_contain_text(f"[{angle:.4g}, ")
    expect(node(page, "WatchFlip")).to_contain_text(f"✓ in {thrown}")
    expect(page.locator("#scenes-2")).to_contain_text("it landed at")
    expect(page.locator("#scenes")).not_to_contain_text("it landed at")
    page.fill("#at", "0")
    expect(page.locator("#scenes-2")).not_to_contain_text("it landed at")
    wait_until(lambda: page.wait_for_timeout(50) or address(page).get("event") == "1")
    page.reload()
    expect(page.locator("#outcome-2")).to_contain_text(f"Trial {thrown} was")
    page.click("#alone")
    expect(page.locator("#scenes-2")).to_be_hidden()


def test_a_corrected_reward_reaches_both_trials_that_are_shown(page, replay):
    new_task(Path("mine"))
    run = trialtree.run("mine", learner="random", trials=3).run
    replay(run)
    go_to(page, 1)
    page.fill("#beside", "2")
    page.press("#beside", "Enter")
    expect(page.locator("#outcome-2")).to_contain_text("Trial 2 was")
    trialtree.relabel(run, [1, 2], reward=-7.25)
    for outcome in ("#outcome", "#outcome-2"):
        expect(page.locator(outcome)).to_contain_text("reward -7.25")


def test_a_trial_that_is_slow_to_open_is_not_lost_to_the_player(page, replay):
    run = trialtree.run("gymnasium", learner="random", settings=PENDULUM, trials=2).run
    replay(run)
    page.select_option("#play-speed", "0.25")
    page.click("#play")
    expect(page.locator("#play")).to_contain_text("Hold")
    held = []
    page.route("**/frame?trial=1&*", lambda route: held.append(route))
    page.evaluate("""async () => {
      const { seek, state, subscribe } = await import("./store.js"), { frame } = state;
      // Just after one of the player's own seeks is answered, so that none is under way.
      await new Promise(done => subscribe(() => state.frame !== frame && setTimeout(done)));
      seek({ trial: 1 });
    }""")
    page.wait_for_timeout(1000)
    wait_until(lambda: page.wait_for_timeout(50) or held)
    held[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("Trial 1 was")


def test_a_press_whose_release_a_menu_took_drags_nothing(page, replay, slippery):
    page.set_viewport_size({"width": 1366, "height": 400})
    replay(slippery)
    before = page.get_attribute("#tree > g", "transform")
    page.dispatch_event("#tree", "pointerdown", {"button": 2, "buttons": 2, "clientY": 300})
    page.mouse.move(100, 100)
    assert page.get_attribute("#tree > g", "transform") == before
    page.dispatch_event("#tree", "pointerdown", {"buttons": 1, "clientY": 300})
    page.dispatch_event("#tree", "pointermove", {"buttons": 1, "clientY": 100})
    assert page.get_attribute("#tree > g", "transform") != before


@pytest.fixture
def offline(browser):
    """Opens a file in a page that may ask for nothing else."""
    page, wrong = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", wrong.append)
    page.on("console", lambda message: message.type != "error" or wrong.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or wrong.append(r.url))

    def open_file(file):
        page.goto(Path(file).resolve().as_uri())
        expect(page.locator("#outcome")).to_contain_text("Trial")
        return page

    yield open_file
    page.close()
    assert wrong == []


SHOWN = """() => [
  document.getElementById("node").textContent,
  ...["when", "explanation", "scenes", "opinions", "outcome"]
    .map(id => document.getElementById(id).innerHTML),
  [...document.querySelectorAll(".node")].map(node => node.dataset.status + node.classList).join(),
]"""


def test_a_saved_trial_shows_what_the_server_does_and_holds_no_token(
    page, replay, offline, slippery
):
    replay(slippery)
    go_to(page, lost := first_with(slippery, "unobserved"))
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("saved.html")
    text = Path("saved.html").read_text()
    assert text == trialtree.save_trial(slippery, lost, "python.html").read_text()
    for private in (urlsplit(page.url).path.strip("/"), "127.0.0.1", str(slippery), str(ROOT)):
        assert private not in text
    saved = offline("saved.html")
    for each in (page, saved):
        each.click("#why")
        expect(each.locator("#explanation")).to_contain_text("Grasp failed: the gripper closed")
    for button in ("#previous", "#previous", "#next", "#previous-failure", "#failure"):
        for each in (page, saved):
            before = each.inner_text("#when")
            each.click(button)
            expect(each.locator("#when")).not_to_have_text(before)
        assert saved.evaluate(SHOWN) == page.evaluate(SHOWN)
    go_to(saved, lost)
    saved.fill("#trial", str(lost % 8 + 1))
    saved.press("#trial", "Enter")
    expect(saved.locator("#notice")).to_have_text(f"This file holds trial {lost} alone.")


def test_a_saved_throw_plays_with_its_film_and_plots(offline, slippery):
    thrown = first_with(slippery, "completed")
    assert cli("share", slippery, thrown, "--out", "throw.html").stdout.endswith("throw.html\n")
    page = offline("throw.html")
    expect(page.locator("#plots")).to_contain_text("shoulder")
    page.fill("#at", "0")
    expect(page.locator("#when")).to_contain_text("event 1 ")
    still = page.locator("#film").screenshot()
    page.select_option("#play-speed", "4")
    page.click("#play")
    expect(node(page, "Update")).to_have_attribute("data-status", "s")
    expect(page.locator("#scenes")).to_contain_text("it landed at")
    assert page.locator("#film").screenshot() != still


def test_markup_in_a_name_stays_text_in_a_saved_trial(offline):
    name = "</script><!--<script><img src=x>\\g<1> $& 실험"
    new_task(Path("mine"))
    tree = write_tree(f"<Sequence><GiveUp name={quoteattr(name)}/></Sequence>")
    run = trialtree.run("mine", tree=tree, trials=1, out="<b>run").run
    page = offline(trialtree.save_trial(run, 1))
    page.click("#why")
    for part in ("#explanation", "#tree", "#node-name"):
        expect(page.locator(part)).to_contain_text(name)
    expect(page.locator("#about")).to_contain_text("<b>run")
    assert page.locator("img").count() == 0


def test_saving_what_is_not_there_says_so(slippery):
    with pytest.raises(InputError, match="no trial 9"):
        trialtree.save_trial(slippery, 9, "nine.html")
    with pytest.raises(InputError, match="cannot be written"):
        trialtree.save_trial(slippery, 1, "no/such/folder.html")
    assert not Path("nine.html").exists()


def test_a_branch_that_failed_stays_marked_after_a_retry(page, replay, slippery):
    replay(slippery)
    retried = []
    for row in trialtree.rows(slippery):
        if row["status"] == "completed":
            go_to(page, row["trial"])
            expect(node(page, "Grasp")).to_have_attribute("data-status", "s")
            retried += page.locator(".failed-before").all_text_contents()
    assert set(retried) == {"✓Grasp"}


FAULTS = """() => {
  const box = element => element.getBoundingClientRect();
  const within = (inner, outer) => ["left", "top"].every(side => inner[side] >= outer[side] - 1)
    && ["right", "bottom"].every(side => inner[side] <= outer[side] + 1);
  const screen = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const tree = box(document.querySelector("#tree"));
  const checks = {
    ".node .name": text => parseFloat(getComputedStyle(text).fontSize) * text.getCTM().a >= 11,
    ".node.selected": node => within(box(node), tree),
    ":is(header, footer, #tree-panel) :is(button, input, select)": c => within(box(c), screen),
    "h2:has(#node-name), #node dd, html": text => text.scrollWidth <= text.clientWidth + 1,
  };
  return Object.entries(checks).flatMap(([css, isRight]) => [...document.querySelectorAll(css)]
    .filter(each => box(each).width && !isRight(each)).map(each => each.outerHTML.slice(0, 99)));
}"""


def test_the_largest_tree_is_legible_at_both_widths_and_controls_stay_in_sight(page, live):
    live("tidy-up", trials=16, learner="random")
    expect(page.locator("#step")).to_be_enabled()
    for size in (page.viewport_size, HALF_A_SCREEN):
        page.set_viewport_size(size)
        page.click("#fold")
        assert page.evaluate(FAULTS) == []
        page.fill("#search", "")
        page.fill("#search", "PullOut")
        expect(page.locator("#node-name")).to_contain_text(re.compile("^PullOut.*/PullOut$"))
        assert page.evaluate(FAULTS) == []
        page.click("#fold")
        page.fill("#search", "Push")
        node(page, "Push").locator(".fold").click()
        inside = page.locator('.node[data-path*="/Push/"]:visible')
        for row in (inside.first, inside.last):
            expect(row).to_be_in_viewport(ratio=0.99)


def test_an_evaluation_says_so_and_a_long_port_is_read_whole(page, replay, trained, slippery):
    replay(slippery)
    expect(page.locator("#evaluation")).to_be_hidden()
    replay(trialtree.evaluate(trained.run, trials=1).run)
    expect(page.locator("#evaluation")).to_be_visible()
    page.set_viewport_size(HALF_A_SCREEN)
    node(page, "PlanSwing").click()
    assert max(map(len, page.locator("#node .port").all_inner_texts())) > 60
    assert page.evaluate(FAULTS) == []
