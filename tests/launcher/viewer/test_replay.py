import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

import trialtree
from tests.launcher.run.test_resume import recorded
from tests.support import CORRIDOR, LEVER, ROOT, started, wait_until, write_tree
from trialtree.launcher.storage import recording
from trialtree.launcher.template import new_task
from trialtree.launcher.viewer.run_view import RunView

RECOVERY = ROOT / "examples/1-recovery/tree.xml"


def node(page, label):
    return page.locator(f'.node[data-path="{label}"], .node[data-path$="/{label}"]').first


def go_to(page, trial):
    # The page hears of a new trial only at its next poll.
    wait_until(lambda: int(page.get_attribute("#trial", "max") or 0) >= trial)
    page.fill("#trial", str(trial))
    page.press("#trial", "Enter")
    expect(page.locator("#outcome")).to_contain_text(f"Trial {trial} was")


def transform(page):
    return [float(n) for n in re.findall(r"[-\d.]+", page.get_attribute("#tree > g", "transform"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "options", "caption", "opinion"),
    [
        ("bottle-flip", {"trials": 2}, "it landed at", "Best so far"),
        ("ball-throw", {"trials": 2}, "the net felt", "wrist speed"),
        ("tidy-up", {"trials": 16}, "masks", "Elimination"),
        ("bicycle", {"trials": 256}, " at ", "torque"),
        ("table-balance", {"trials": 2}, "valence", "Chance of being right"),
    ],
)
def test_each_task_replays_with_its_scene_and_its_learners_view(
    page, replay, task, options, caption, opinion
):
    replay(trialtree.run(task, **options).run)
    expect(page.locator(".scene-panel").first).to_contain_text(caption)
    expect(page.locator("#opinions")).to_contain_text(opinion)
    expect(page.locator(".node").first).to_have_attribute("data-status", "s")
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_node_shows_its_status_ports_counts_and_source(page, replay, trained):
    replay(trained.run)
    node(page, "Propose").click()
    expect(node(page, "Propose")).to_contain_text("✓")
    last = list(trialtree.rows(trained.run))[-1]
    for text in (f"[{last['shoulder_angle']:.4g}, ", "ended 60 times, failed 0", "tree.xml:5"):
        expect(page.locator("#node")).to_contain_text(text)
    assert page.locator("#scenes image").count() == 1
    assert page.locator("#scenes path").get_attribute("d").count("M") > 10


@pytest.mark.slow
def test_the_tree_pans_zooms_folds_and_is_searched(page, replay):
    replay(trialtree.run("tidy-up", trials=16, learner="random").run)
    page.click("#unfold")
    x, y, scale = transform(page)
    page.mouse.move(60, 400)
    page.mouse.down()
    page.mouse.move(60, 370)
    page.mouse.up()
    assert transform(page) == pytest.approx([x, y - 30, scale])
    page.mouse.wheel(0, 100)
    wait_until(lambda: transform(page)[1] == pytest.approx(y - 130))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    wait_until(lambda: transform(page)[2] > 1.3 * scale)
    page.click("#fold")
    expect(grip := node(page, "Pull/Steps/PullOut")).to_be_hidden()
    page.fill("#search", "PullOut")
    expect(page.locator("#found")).to_have_text("1 of 1")
    expect(grip).to_be_visible()
    expect(grip).to_be_in_viewport()
    node(page, "Pull").locator(".fold").click()
    expect(grip).to_be_hidden()


@pytest.mark.slow
def test_the_curve_the_ticks_the_next_failure_and_its_cause(page, replay):
    slippery = {"rig.gripper.miss_rate": 0.8}
    run = trialtree.run("bottle-flip", tree=RECOVERY, settings=slippery, trials=20).run
    lost = next(row["trial"] for row in trialtree.rows(run) if row["status"] == "unobserved")
    replay(run)
    width = page.locator("#curve").bounding_box()["width"] - 104
    page.click("#curve", position={"x": 64 + width * (lost - 0.5) / 20, "y": 40})
    expect(page.locator("#outcome")).to_contain_text(f"Trial {lost} was unobserved")
    node(page, "ThrowOrRecover/Throw").click()
    page.click("#why")
    expect(page.locator("#explanation")).to_contain_text("Grasp failed: the gripper closed without")
    expect(page.locator("#node-name")).to_contain_text("Retry/Grasp")
    expect(node(page, "Recover")).to_have_attribute("data-status", "-")
    page.fill("#at", "0")
    expect(page.locator("#when")).to_contain_text("tick 0")
    expect(node(page, "Flip")).to_have_attribute("data-status", "r")
    places = [page.inner_text("#when")]
    for button in ("#next", "#next", "#next", "#previous"):
        page.click(button)
        expect(page.locator("#when")).not_to_have_text(places[-1])
        places.append(page.inner_text("#when"))
    ticks = [int(place.split()[1]) for place in places]
    assert 0 == ticks[1] < ticks[2] < ticks[3]
    assert places[4] == places[2]


@pytest.mark.slow
def test_a_throw_that_fell_leads_to_the_leaf_that_saw_it(page, replay, trained):
    replay(trained.run)
    go_to(page, 1)
    page.click("#why")
    expect(page.locator("#explanation")).to_contain_text("What WatchFlip saw: it landed at")
    expect(page.locator("#explanation")).to_contain_text(
        re.compile(r"(over|under) its target of 90")
    )
    expect(page.locator("#explanation")).to_contain_text("The referee measured landing angle")


@pytest.mark.slow
def test_a_run_is_followed_while_it_runs_and_replayed_once_it_is_killed(page, replay):
    with started("run", CORRIDOR, "--trials", 10**6, "--out", "run") as process:
        wait_until(lambda: recorded("run") > 40)
        replay("run")
        seen = page.inner_text("#state")
        expect(page.locator("#state")).not_to_have_text(seen)
        process.kill()
        process.wait()
    replay("run")
    go_to(page, 30)
    expect(node(page, "Observe")).to_have_attribute("data-status", "s")


@pytest.mark.slow
def test_names_stay_text_and_no_code_of_the_run_is_loaded(page, replay):
    new_task(Path("mine"))
    name = "&lt;img src=x onerror=alert(1)&gt;"
    tree = write_tree(f'<Sequence name="{name}"><GiveUp name="{name}"/></Sequence>')
    run = trialtree.run("mine", tree=tree, trials=1, out="<i>run").run
    Path("mine/task.py").write_text("open('ran', 'w').close()")
    replay(run)
    page.click("#why")
    expect(page.locator("#explanation")).to_contain_text("<img src=x onerror=alert(1)> failed")
    expect(page.locator("#about")).to_contain_text("<i>run")
    assert (page.locator("img").count(), Path("ran").exists()) == (0, False)


def test_a_loop_shows_only_its_present_round():
    view = RunView(trialtree.run(CORRIDOR, trials=4).run)
    shown = [view.frame(1, at, "", None)["statuses"] for at in range(12)]
    assert shown[:3] == ["rrs---", "rrss--", "rrssr-"]
    assert shown[7:10] == ["rsssss", "rrs---", "rrss--"]


@pytest.mark.slow
def test_a_full_recording_forgets_its_oldest_passes_and_costs_no_row():
    run = trialtree.run("bottle-flip", trials=150, settings={"recording_mb": 1}).run
    view = RunView(run)
    assert (run / "recording.sqlite").stat().st_size <= 2**20
    assert "missing" in view.frame(1, -1, "", None)
    assert view.frame(150, -1, "", None)["sights"]
    unrecorded = trialtree.run("bottle-flip", trials=150, settings={"recording_mb": 0}).run
    assert list(trialtree.rows(run)) == list(trialtree.rows(unrecorded))


def test_of_a_batch_that_is_larger_than_the_recording_the_newest_passes_are_kept(tmp_path):
    with closing(recording.Recording(tmp_path, "rwc", megabytes=1)) as file:
        file._write([(trial, 1, None, b"", b"", "", bytes(400_000)) for trial in (1, 2, 3, 4)])
    with closing(sqlite3.connect(tmp_path / recording.RECORDING)) as file:
        assert file.execute("SELECT trial FROM passes").fetchall() == [(3,), (4,)]


def test_a_disk_that_is_nearly_full_is_left_to_the_trials(monkeypatch):
    monkeypatch.setattr(recording, "SPARE_DISK_BYTES", 2**62)
    result = trialtree.run(CORRIDOR, trials=8)
    with closing(sqlite3.connect(result.run / "recording.sqlite")) as file:
        assert (result.trials, file.execute("SELECT * FROM passes").fetchall()) == (8, [])


@pytest.mark.slow
def test_a_damaged_recording_stops_neither_the_viewer_nor_the_run(page, replay, trained):
    shutil.copytree(trained.run, "run")
    Path("run/recording.sqlite").write_bytes(b"junk" * 999)
    assert trialtree.resume("run", trials=61).trials == 61
    replay("run")
    expect(page.locator("#outcome")).to_contain_text("recording.sqlite is damaged")


@pytest.mark.slow
def test_a_skipped_node_is_told_from_one_that_was_not_reached(page, replay):
    tree = write_tree("""<Sequence name="T"><Propose parameters="{f}"/><Script code="n := 2"/>
        <Sequence name="Pause" _skipIf="n > 1"><Sleep msec="1"/></Sequence>
        <Pull force="{f}"/><Update/></Sequence>""")
    replay(trialtree.run(LEVER, tree=tree, trials=1).run)
    expect(page.locator('[data-path="T/Pause"]')).to_have_attribute("data-status", "k")
    expect(page.locator('[data-path="T/Pause/Sleep"]')).to_have_attribute("data-status", "-")
