"""Films, plots and lanes: what the page shows of a trial is that trial's own."""

import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import trialtree
from tests.launcher.viewer.test_replay import go_to, node
from tests.support import CORRIDOR, LEVER, ROOT, wait_until
from trialtree import World
from trialtree.core.film import Body, Film, Model, Shape, Signals, slides
from trialtree.core.packing import pack, unpack
from trialtree.core.sights import Segmentation
from trialtree.drivers.robots.figure import motion_signals
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.viewer.film import _cubic, trial_film
from trialtree.launcher.viewer.run_view import RunView
from trialtree.learners.rl.evolution import Evolution
from trialtree.perception.desk.view import PALETTE
from trialtree.sims.bicycle.world import BicycleWorld
from trialtree.sims.bottle.world import BottleWorld
from trialtree.sims.scene.world import SceneWorld
from trialtree.skills.tasks.tidy_up.looking import ViewSkill
from trialtree.skills.tasks.tidy_up.tidying import SelectMotion
from trialtree.trees.engine.notes import mask_of, of_lane, plain

POSE = """async ([trial, name, time]) => {
    const { Stage } = await import("./stage.js"), { askOnce } = await import("./source.js");
    return new Stage(await askOnce("film", trial)).poses(time).get(name) ?? null;
}"""


def spy(monkeypatch, owner, method, look):
    """Returns a list that gets `look(self, result, *arguments)` after each call of a method."""
    seen, original = [], getattr(owner, method)

    def wrapper(self, *arguments, **options):
        result = original(self, *arguments, **options)
        seen.append(look(self, result, *arguments))
        return result

    monkeypatch.setattr(owner, method, wrapper)
    return seen


def signal(film, group, column, commanded=False):
    [found] = [
        each
        for each in film["signals"]
        if (each["group"], each["commanded"]) == (group, commanded) and column in each["columns"]
    ]
    return np.array(found["times"]), np.array(
        found["values"][found["columns"].index(column)], float
    )


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", text)]


def port(page, name):
    return page.locator(f'#node dt:text-is("{name}") + dd')


def pose(page, trial, name, time):
    rows = page.evaluate(POSE, [trial, name, time])
    return rows and np.reshape(rows, (3, 4))


def picture(page):
    return page.evaluate("document.querySelector('#film canvas').toDataURL()")


def test_arrays_and_bytes_come_back_from_their_block_and_are_stored_once():
    rows = np.arange(600, dtype=np.float32).reshape(2, 300)
    text, block = pack({"a": rows.T, "b": [b"jpeg", rows.T.copy()], "c": np.array([True])})
    back = unpack(text, block)
    assert (back["a"] == rows.T).all()
    assert (back["b"][0], back["c"].tolist(), len(block)) == (b"jpeg", [True], 2405)
    with pytest.raises(ValueError, match="not numeric"):
        unpack('{"$array": [0, "O", [1]]}', block)


def test_each_lanes_mask_survives_its_encoding():
    labels = np.random.default_rng(0).integers(3, size=(4, 9, 7)).astype(np.uint8)
    labels[2] = labels[1, -1, -1]
    sight = plain(Segmentation("", labels, "ab", PALETTE), 4)
    for lane, mask in enumerate(labels):
        assert (mask_of(of_lane(sight, lane)["runs"], 7, 9) == mask).all()


def test_a_commanded_curve_is_its_trajectory_and_ends_where_it_was_halted():
    model = load_model("so101")
    motion = Trajectory.through([0, 1, 2], model.home + np.array([[0], [0.3], [-0.2]]))
    signals = motion_signals(
        "arm", model, [(1, 2.3, motion), (4, math.inf, motion)], commanded=True
    )
    times, angles = _cubic(signals.times, signals.values, signals.rates)
    first, held, second = times < 2.3, (times > 2.3) & (times < 4), times > 4
    assert angles[first] == pytest.approx(motion.at(times[first] - 1)[0])
    assert angles[second] == pytest.approx(motion.at(times[second] - 4)[0])
    assert not held.any()
    assert np.interp(3.9, times, angles[:, 0]) == pytest.approx(motion.at(1.3)[0][0])


def test_a_world_that_cannot_be_filmed_costs_no_trial(monkeypatch):
    monkeypatch.setattr(BottleWorld, "film_snapshot", lambda self: 1 / 0)
    run = trialtree.run("bottle-flip", trials=1).run
    film = trial_film(run, 1)
    assert [row["status"] for row in trialtree.rows(run)] == ["completed"]
    assert "ZeroDivisionError" in film["trouble"]
    assert len(signal(film, "arm", "elbow", commanded=True)[0]) > 10


def test_a_world_of_ones_own_is_filmed_by_two_methods(monkeypatch):
    def make_film(self, snapshots):
        puck = Body("puck", [Shape.ball(0.02)], slides("puck", "xy"), trail=True)
        places = Signals("puck", ("x", "y"), snapshots.times, snapshots.values)
        return Film([Model("puck", [puck])], [places])

    def place(self):
        return self.bullet.getBasePositionAndOrientation(self.puck)[0][:2]

    monkeypatch.setattr(World, "film_snapshot", place)
    monkeypatch.setattr(World, "make_film", make_film)
    run = trialtree.run(ROOT / "examples/6-push", trials=1, learner="random").run
    film, [row] = trial_film(run, 1), trialtree.rows(run)
    assert signal(film, "puck", "x")[1][[0, -1]] == pytest.approx([0, row["true_x"]], abs=1e-5)
    assert len(film["bodies"][0]["shapes"][0]["triangles"]) > 100


def test_a_task_with_no_film_of_its_own_has_its_keys_plotted():
    run = trialtree.run(LEVER, trials=2).run
    [key, *_] = trial_film(run, 2)["signals"]
    row = list(trialtree.rows(run))[1]
    assert key["values"][0] == pytest.approx([row[key["columns"][0]]], rel=1e-5)


def test_each_lane_of_a_users_task_ends_at_its_own_step():
    run = trialtree.run(CORRIDOR, trials=8, learner="random").run
    view = RunView(run)
    [observe] = [n for n, each in enumerate(view.tree.nodes) if each.tag == "Observe"]
    with Recording.read(run) as recording:
        events = [recording.pass_of(trial).events for trial in range(1, 9)]
    steps = [row["steps"] for row in trialtree.rows(run)]
    assert [(each["node"] == observe).sum() for each in events] == steps
    assert len(set(steps)) > 1
    assert all(each[-1][["node", "status"]].tolist() == (0, 2) for each in events)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "trials"), [("putt", 8), ("table-balance", 3), ("ball-throw", 3)])
def test_recording_changes_no_row(task, trials):
    runs = [trialtree.run(task, trials=trials, settings={"recording_mb": mb}).run for mb in (0, 9)]
    assert list(trialtree.rows(runs[0])) == list(trialtree.rows(runs[1]))
    assert trial_film(runs[1], trials)["trouble"] == ""


@pytest.mark.slow
def test_random_rides_agree_with_the_export_and_with_what_was_done(page, replay, monkeypatch):
    acted = spy(
        monkeypatch, Evolution, "act", lambda _, actions, seen: (seen.copy(), actions.copy())
    )
    ends = spy(
        monkeypatch, BicycleWorld, "referee", lambda world, _: (world.film_snapshot(), len(acted))
    )
    run = trialtree.run("bicycle", trials=512, settings={"rig.lanes": 256}).run
    rows = list(trialtree.rows(run))
    replay(run)
    for trial in np.random.default_rng(0).integers(1, 513, 5).tolist():
        row, (batch, lane) = rows[trial - 1], divmod(trial - 1, 256)
        seen, actions = acted[(ends[0][1] if batch else 0) + int(row["steps"]) - 1]
        go_to(page, trial)
        expect(page.locator("#outcome")).to_contain_text(f"{row['reward']:.5g}")
        expect(page.locator("#when")).to_contain_text(f"{0.025 * row['steps']:.2f} s"[:3])
        expect(page.locator("#film")).to_contain_text(f"Trial {trial} at")
        node(page, "Act").click()
        expect(port(page, "actions")).to_be_visible()
        taken = actions[lane].clip((-2, -0.2), (2, 0.2))
        assert numbers(port(page, "actions").inner_text()) == pytest.approx(taken, rel=1e-3)
        assert numbers(port(page, "observations").inner_text()) == pytest.approx(
            seen[lane], rel=1e-3
        )
        assert numbers(page.inner_text("#opinions")) == pytest.approx(taken, rel=6e-3)
        node(page, "Update").click()
        fell = row["true_fell"] or row["success"]
        expect(port(page, "result")).to_contain_text(f"terminated: {bool(fell)}")
        film = trial_film(run, trial)
        assert film["end"] == pytest.approx(0.025 * row["steps"], abs=1e-3)
        place = pose(page, trial, "bicycle", film["end"])[:2, 3]
        assert place == pytest.approx(ends[batch][0][2:4, lane], abs=1e-3)
        assert signal(film, "actions", "torque")[1][-1] == pytest.approx(taken[0], rel=1e-4)


@pytest.mark.slow
def test_random_desks_show_their_own_masks_motions_and_endings(page, replay, monkeypatch):
    views = spy(monkeypatch, ViewSkill, "set_output", lambda _, __, ___, view: view.masks)
    chosen = spy(monkeypatch, SelectMotion, "choose", lambda _, motions, *__: motions[:, 0])
    run = trialtree.run("tidy-up", trials=16, learner="random", settings={"most_motions": 14}).run
    rows = list(trialtree.rows(run))
    assert len({row["motions"] for row in rows}) > 1
    replay(run)
    for lane in np.random.default_rng(0).permutation(16)[:4].tolist():
        motions = int(rows[lane]["motions"])
        with Recording.read(run) as recording:
            notes = recording.pass_of(lane + 1).notes.values()
        sights = [sight for note in notes for sight in note.get("sights", ())]
        masks = [mask_of(each["runs"], *each["size"]) for each in sights if "runs" in each]
        assert np.array_equal(masks, [view[lane] for view in views[: motions + 2]])
        taken = [int(step[lane]) for step in chosen[:motions]]
        assert [int(n["ports"]["motion"]) for n in notes if "motion" in n["ports"]] == taken
        go_to(page, lane + 1)
        expect(page.locator("#outcome")).to_contain_text(f"motions {motions}")
        expect(page.locator("#when")).to_contain_text(f"tick {motions} ")
        expect(page.locator("#opinions tr").nth(1 + taken[-1])).to_have_class("chosen")
        expect(page.locator("#scenes .key").first).to_be_visible()
        expect(page.locator("#film")).to_contain_text(f"Trial {lane + 1} at")


@pytest.mark.slow
def test_a_throw_plays_in_step_with_the_tree(page, replay, monkeypatch):
    def truth(world, _):
        times = np.linspace(0, 0.9, 4) + world.released_at - 0.1
        return [(time, world.bottle_pose(time)) for time in times.tolist()]

    poses = spy(monkeypatch, BottleWorld, "referee", truth)
    replay(trialtree.run("bottle-flip", trials=2).run)
    assert pose(page, 2, "held bottle", 0) is None
    for n, (time, (x, z, tilt)) in enumerate(poses[1]):
        shown, hidden = ("bottle", "held bottle") if n else ("held bottle", "bottle")
        drawn = pose(page, 2, shown, time)
        assert drawn[::2, 3] == pytest.approx([x, z], abs=0.004)
        assert drawn[::2, 2] == pytest.approx([-math.sin(tilt), math.cos(tilt)], abs=0.03)
        assert pose(page, 2, hidden, time) is None
    landed, end = picture(page), page.inner_text("#when")
    page.fill("#at", "0")
    expect(node(page, "WatchFlip")).to_have_attribute("data-status", "-")
    assert picture(page) != landed
    expect(page.locator("#scenes figure")).to_have_count(0)
    page.click("#play")
    expect(node(page, "WatchFlip")).to_have_attribute("data-status", "r")
    expect(page.locator("#play")).to_contain_text("Play")
    expect(page.locator("#when")).to_have_text(end)
    assert picture(page) == landed
    chart = page.locator('.chart[data-name="elbow"] svg')
    chart.click(position={"x": chart.bounding_box()["width"] / 2, "y": 10})
    expect(node(page, "WatchFlip")).to_have_attribute("data-status", "r")
    assert float(chart.locator(".cursor").get_attribute("x1")) == pytest.approx(500, abs=15)


@pytest.mark.slow
def test_a_scene_is_filmed_as_it_was_simulated_with_what_was_expected(page, replay, monkeypatch):
    def truth(world, _):
        simulation = world.simulation
        ticks = range(0, simulation.tick, simulation.tick // 7)
        robot, ball = simulation.robots["arm"], simulation.objects["ball"]
        tool = f"arm/{robot.assembly.tool_link}"
        return tool, [
            (n * simulation.period, robot.tool_pose(n), ball.track.at(n)[0]) for n in ticks
        ]

    seen = spy(monkeypatch, SceneWorld, "referee", truth)
    run = trialtree.run("putt", trials=7).run
    replay(run)
    tool, states = seen[-1]
    for time, tool_pose, ball in states:
        assert pose(page, 7, tool, time)[:, 3] == pytest.approx(tool_pose[:3, 3], abs=0.002)
        assert pose(page, 7, "ball/centre", time)[:, 3] == pytest.approx(ball, abs=0.003)
    film = trial_film(run, 7)
    times, measured = signal(film, "arm", "shoulder_pan")
    commanded = signal(film, "arm", "shoulder_pan", commanded=True)
    errors = [np.abs(np.interp(times - lag, *commanded) - measured).max() for lag in (0, 0.09)]
    assert errors[1] < errors[0] / 2  # The servo lags.
    expect(page.locator('.chart[data-name="shoulder_pan"] path')).to_have_count(2)
    row = list(trialtree.rows(run))[-1]
    expected, low, high, happened = numbers(
        page.locator(".expectations tr", has_text="roll y").inner_text()
    )
    assert low < expected < high
    assert happened == pytest.approx(row["roll_y"], rel=6e-3)
    page.select_option("#plots select", "{numbers}")
    miss = numbers(page.inner_text('.chart[data-name="miss"] b'))[0]
    assert miss == pytest.approx(row["miss"], rel=6e-3)


@pytest.mark.slow
def test_at_a_pause_the_learners_view_is_the_ports(page, live):
    live("bicycle", trials=10**6)
    node(page, "Drive").click()
    for _ in range(3):
        before = port(page, "actions").all_inner_texts()
        page.click("#pause")
        expect(page.locator("#pause")).to_have_text("Pause")
        page.wait_for_timeout(150)
        page.check("#break-before")
        expect(page.locator("#state")).to_contain_text("before Drive")
        page.uncheck("#break-before")
        expect(port(page, "actions")).not_to_have_text(before or "")
        taken = numbers(port(page, "actions").inner_text())
        assert numbers(page.inner_text("#opinions")) == pytest.approx(taken, rel=6e-3)


@pytest.mark.slow
def test_the_arm_moves_live_and_the_last_landing_is_gone_when_the_next_trial_begins(page, live):
    live("bottle-flip", trials=3)
    page.select_option("#speed", "0.25")
    node(page, "Update").click()
    page.check("#break-before")
    page.click("#pause")
    pictures = set()
    wait_until(lambda: pictures.add(picture(page)) or len(pictures) > 5)
    page.select_option("#speed", "")
    expect(page.locator("#scenes")).to_contain_text("it landed at")
    page.uncheck("#break-before")
    node(page, "Swing").click()
    page.check("#break-before")
    page.click("#pause")
    expect(page.locator("#state")).to_contain_text("before Swing")
    expect(page.locator("#film")).to_contain_text("Trial 2 at")
    expect(page.locator("#scenes figure")).to_have_count(0)
