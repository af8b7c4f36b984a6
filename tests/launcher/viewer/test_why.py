"""The viewer when things go wrong: endings, causes, misses and the operator."""

import os
import pty
import re
import shlex
import shutil
import signal
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import trialtree
from tests.desks import EVAL_RIG, SCRIPTED
from tests.drivers.hardware.rigs import RIGS
from tests.drivers.hardware.stand_ins import nao
from tests.launcher.viewer.test_live import go_on, held_at
from tests.launcher.viewer.test_replay import RECOVERY, go_to, node
from tests.support import LEVER, ROOT, cli, started, wait_until, write_tree
from trialtree.core.errors import DeviceError, TreeError
from trialtree.core.trial import Trial, TrialStatus, Verdict
from trialtree.drivers import operator
from trialtree.launcher.storage.criteria import Cost, Criteria
from trialtree.launcher.storage.store import Record
from trialtree.launcher.viewer.misses import judgements, misses
from trialtree.launcher.viewer.run_view import RunView
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.faces.model import drawn_model
from trialtree.skills.tasks.tidy_up import manipulating as desk_skills
from trialtree.trees import bottle_flip

UNPLUGGED = 'rig.gripper.fault={kind="disconnect", during="Grasp", from_trial=3}'
MISSES = {"rig.gripper.miss_rate": 1.0}


def why(run, trial=1, **options):
    found = RunView(Path(run)).frame(trial, move="why", **options)["why"]
    return " ".join([found["headline"], *found["lines"]])


def says(page, text):
    expect(page.locator("#explanation")).to_contain_text(text)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


@pytest.mark.parametrize(
    ("test", "sentence"),
    [
        (
            "miss < radius",
            "Success needs miss < radius, but miss was 0.5: 0.3 over the bound of 0.2.",
        ),
        ("0.7 < miss < 2", "but miss was 0.5: 0.2 under the bound of 0.7."),
        ("miss > 0 && held", "Success needs held, but that was false."),
        ("hypot(miss, 1.2) <= 1", "but hypot(miss, 1.2) was 1.3: 0.3 over the bound of 1."),
        ("!(miss > 0)", "Success needs !(miss > 0), but it had miss 0.5."),
    ],
)
def test_a_declared_success_is_explained_by_its_false_part(test, sentence):
    trial = Trial(1, TrialStatus.COMPLETED, 0.0, False, measurements={"miss": 0.5, "held": 0.0})
    criteria = Criteria(success=test, constants={"radius": 0.2})
    [said] = misses(Record(trial, None), {"": criteria})
    assert said.endswith(sentence)


def test_limits_come_first_then_the_costliest_term_and_then_the_referee():
    measured = {"force": 12.0, "x": 1.0, "y": 5.0}
    trial = Trial(1, TrialStatus.COMPLETED, -22.0, False, {"goal": 2.0}, measured)
    criteria = Criteria(
        costs={"x": Cost(weight=4, target="goal"), "y": Cost(weight=2, target=2)},
        limits={"force": (None, 10), "x": (0, 3)},
        referee={"fell": (0, 0)},
    )
    assert misses(Record(trial, Verdict(False, {"fell": 1.0})), {"": criteria}) == [
        "Force was 12: 2 over its max of 10.",
        "Y was 5: 3 over its target of 2, which took 18 from the reward.",
        "X was 1: 1 under its target of 2, which took 4 from the reward.",
        "By the referee, fell was 1, and should be 0.",
    ]
    assert judgements(Record(trial, Verdict(False)), None)["disagreement"] == ""


def test_a_device_is_named_by_its_role_though_its_driver_never_says_it(monkeypatch):
    def jam(self):
        raise DeviceError("it is jammed")

    tree = write_tree(
        '<Sequence><Propose parameters="{f}"/><Pull force="{f}" lever="spare"/><Update/></Sequence>'
    )

    class Jammer:
        def watching(self, run):
            monkeypatch.setattr(type(run.context.rig.devices["spare"]), "pull", jam)
            return monkeypatch.context()

    with pytest.raises(TreeError, match="Pull: the spare: it is jammed"):
        trialtree.run(LEVER, tree=tree, out="run", watchers=[Jammer()])
    assert why("run").endswith("The device at fault is the spare.")


def test_a_pass_that_fails_after_its_row_is_stored_is_still_recorded():
    tree = write_tree("""<Sequence><Propose parameters="{f}"/><Pull force="{f}"/><Update/>
        <Script name="Tidy" code="n := 1 / 0"/></Sequence>""")
    with pytest.raises(TreeError):
        trialtree.run(LEVER, tree=tree, out="run")
    assert RunView(Path("run")).ending()["cause"].startswith("Tidy failed: ")


@pytest.mark.slow
@pytest.mark.parametrize("terminal", [True, False], ids=["in a terminal", "in a script"])
def test_the_page_outlives_a_failed_run_and_its_command_resumes_it(page, terminal):
    ours, theirs = pty.openpty() if terminal else os.pipe()[::-1]
    command = (
        "run",
        "bottle-flip",
        "--paused",
        "--trials",
        4,
        "--out",
        "a run",
        "--set",
        UNPLUGGED,
    )
    with started(*command, stdin=theirs) as process:
        page.goto(process.stderr.readline().split()[-1])
        go_on(page)
        banner = page.locator("#ending")
        expect(banner).to_contain_text("failed in trial 3. Grasp failed: the gripper: it was told")
        expect(node(page, "Grasp")).to_have_attribute("data-status", "f")
        says(page, "The device at fault is the gripper.")
        resume = shlex.split(banner.locator("code").first.inner_text())
        go_to(page, 1)
        assert cli(*resume[1:]).returncode == 0
        expect(banner).to_be_empty()
        go_to(page, 4)
        expect(node(page, "Update")).to_have_attribute("data-status", "s")
        assert process.poll() is None
        process.send_signal(signal.SIGINT) if terminal else page.goto("about:blank")
        assert process.wait(60) == 1
        assert process.stderr.read().count("the gripper: it was told to disconnect") == 1
    for end in (ours, theirs):
        os.close(end)


@pytest.mark.slow
def test_a_failed_run_that_nobody_watches_ends_at_once():
    done = cli("run", "bottle-flip", "--view", "--set", UNPLUGGED)
    assert (done.returncode, "the gripper" in done.stderr) == (1, True)


@pytest.mark.slow
def test_the_page_keeps_the_cause_once_a_programs_viewer_has_closed(page):
    class Opener:
        def watching(self, run):
            page.goto(viewer.url)
            expect(page.locator("#state")).to_contain_text("Live")
            return pytest.MonkeyPatch.context()

    fault = {"rig.operator.fault": {"kind": "timeout"}}
    with pytest.raises(Exception, match="the operator"), trialtree.Viewer() as viewer:
        trialtree.run("bottle-flip", settings=fault, out="run", watchers=[viewer, Opener()])
    expect(page.locator("#ending")).to_contain_text("To look further: trialtree view run")
    expect(page.locator("#ending")).to_contain_text("the operator: it timed out")


@pytest.mark.slow
def test_a_stop_with_lanes_is_shown_and_a_resume_redraws_its_trials(page, live):
    running = live("bicycle", trials=8, learner="random", settings={"rig.lanes": 4})
    held_at(page, "SetOff")
    page.click("#stop")
    with pytest.raises(KeyboardInterrupt):
        running.result(60)
    expect(page.locator("#ending")).to_contain_text("was stopped in trial 4. SetOff was cut short")
    expect(page.locator("#ending")).to_contain_text("trialtree resume run")
    marks = "import('./store.js').then(store => store.state.marks)"
    assert page.evaluate(marks) == "llll"
    trialtree.resume("run")
    wait_until(lambda: page.evaluate(marks) == "f" * 8, 20)
    trialtree.void("run", 2)
    wait_until(lambda: page.evaluate(marks) == RunView(Path("run")).curve()["marks"] != "f" * 8, 20)


@pytest.mark.slow
def test_why_reaches_the_grasp_at_a_breakpoint_and_in_replay(page, live):
    running = live("bottle-flip", tree=RECOVERY, settings=MISSES, trials=2)
    held_at(page, "Propose")
    expect(page.locator("#why")).to_be_disabled()
    node(page, "GiveUp").click()
    page.check("#break-failure")
    go_on(page)
    held_at(page, "GiveUp")
    page.uncheck("#break-failure")
    page.click("#why")
    says(page, "Grasp failed: the gripper closed without the bottle.")
    expect(page.locator("#node-name")).to_contain_text("Retry/Grasp")
    go_on(page)
    running.result(60)
    go_to(page, 2)
    node(page, "Score").click()
    page.click("#why")
    says(page, "Grasp failed: the gripper closed without the bottle.")
    says(page, "It failed 5 times")
    for _ in range(5):
        place = page.inner_text("#when")
        page.click("#previous-failure")
        expect(page.locator("#when")).not_to_have_text(place)
    expect(page.locator("#outcome")).to_contain_text("Trial 1 was")
    page.click("#failure")
    expect(page.locator("#outcome")).to_contain_text("Trial 2 was")
    says(page, "Grasp failed")


@pytest.mark.slow
def test_on_a_desk_why_passes_the_routine_branches_and_the_failed_one_stays_marked(
    page, replay, monkeypatch
):
    class Blind:
        def __getattr__(self, name):
            raise NotSeenError("the tumbler was not seen")

    monkeypatch.setattr(desk_skills, "Locator", lambda *_: Blind())
    settings = {f"rig.{role}.driver": "sim-desk-masks" for role in ("camera", "goal")}
    settings |= {"rig.teacher.driver": "sim-desk-teacher", "most_failures": 3, "most_motions": 2}
    run = trialtree.run(
        SCRIPTED, rig=EVAL_RIG, settings=settings | {"learner.order": [0, 0]}, trials=1
    )
    replay(run.run)
    expect(node(page, "WithTheArm")).to_have_attribute("data-status", "-")
    expect(node(page, "WithTheArm")).to_have_class(re.compile("failed"))
    expect(node(page, "PerformAtOnce")).not_to_have_class(re.compile("failed"))
    page.click("#why")
    says(page, "FindRoute failed: the tumbler was not seen.")
    page.fill("#at", "0")
    expect(page.locator("#when")).to_contain_text("event 1 ")
    for _ in range(2):
        place = page.inner_text("#when")
        page.click("#failure")
        expect(page.locator("#when")).not_to_have_text(place)
        says(page, "FindRoute failed")
    page.click("#failure")
    expect(page.locator("#notice")).to_contain_text("No failure comes after")


@pytest.mark.slow
def test_why_looks_inside_a_learned_step(page, replay):
    trialtree.run("bottle-flip", tree=RECOVERY, trials=1, out="flip")
    Path("show").mkdir()
    shutil.copy(bottle_flip.task.folder / "sim.toml", "show")
    Path("show/task.toml").write_text('summary = "Show it."\nsuccess = "stood"')
    step = f'<Learned name="flip" run="{Path("flip").resolve()}" success="{{stood}}"/>'
    write_tree(f"<Sequence>{step}<Score/></Sequence>", "show/tree.xml")
    trialtree.run("show", trials=1, out="fell")
    assert re.match(r"In flip, landing angle was .* its target of 90", why("fell"))
    with pytest.raises(TreeError):
        trialtree.run("show", settings={"rig.gripper.fault.kind": "disconnect"}, out="unplugged")
    assert re.match(r"flip > \w+ failed: the gripper: .* at fault is the gripper", why("unplugged"))
    replay(trialtree.run("show", trials=1, settings=MISSES).run)
    page.click("#why")
    says(page, "flip > Grasp failed: the gripper closed without the bottle.")


@pytest.mark.slow
def test_a_disagreement_of_robot_operator_and_referee_is_said(page, replay, trained):
    shutil.copytree(trained.run, "run")
    trialtree.relabel("run", 1, success=True)
    replay("run")
    go_to(page, 1)
    says(page, "the robot says a failure, the operator says a success, the referee says a failure")
    angle = next(trialtree.rows("run"))["true_landing_angle"]
    says(page, f"The referee measured landing angle {angle:.3g}")


@pytest.mark.realtime
def test_the_operator_on_the_page_loads_a_simulated_bottle(page, live):
    running = live("bottle-flip", trials=1, settings={"rig.operator.driver": "viewer"})
    expect(page.locator("#about")).to_contain_text("simulated, with a real operator")
    press(page, "start")
    go_on(page)
    for answer in ("close them", "go on", "right"):
        press(page, answer)
    assert running.result(60).statuses == {"completed": 1}


@pytest.mark.realtime
def test_an_emulated_arm_is_held_only_once_it_has_thrown_and_then_goes_on(page, live, programs):
    twin = ROOT / "tests/drivers/hardware/twin"
    sim = tomllib.loads((bottle_flip.task.folder / "sim.toml").read_text())
    settings = {"rig.world.program": programs("native"), "rig.calibration": sim["calibration"]}
    running = live(twin, rig=twin / "rig.toml", settings=settings, trials=2)
    expect(page.locator("#about")).to_contain_text("real rig")
    held_at(page, "Flip")
    node(page, "Swing").click()
    page.check("#break-before")
    go_on(page)
    expect(page.locator("#state")).to_contain_text("A breakpoint, before Swing", timeout=200_000)
    held_at(page, "Flip")
    [row] = trialtree.rows("run")
    assert row["true_wrist_speed"] > 0  # The pins saw the throw, though a busy computer spoils it.
    page.wait_for_timeout(1000)  # Longer than the firmware's watchdog, which the pause must feed.
    page.uncheck("#break-before")
    go_on(page)
    assert running.result(200).trials == 2


@pytest.mark.realtime
def test_an_emulated_nao_replays_with_no_face_stored(page, live, monkeypatch):
    magenta = (255, 0, 255)
    np.save("top-camera.npy", np.full((480, 640, 3), magenta, np.uint8))
    monkeypatch.setattr(operator.ViewerOperator, "choose", usual_answer, raising=False)
    with nao() as (_, addresses):
        settings = {f"rig.{key}": address for key, address in addresses.items()} | {
            "rig.operator.driver": "viewer",
            "rig.robot.move_seconds": 0.5,
            "rig.calibration.faces": str(drawn_model("gradients")),
            "rig.calibration.allow_synthetic_models": True,
        }
        running = live("table-balance", rig=RIGS / "nao.toml", settings=settings, trials=1)
        go_on(page)
        running.result(120)
    go_to(page, 1)
    expect(page.locator("#scenes")).to_contain_text("pictures of people are not stored")
    page.click("#why")
    says(page, "ReadFace failed: no face was seen.")
    stored = b"".join(file.read_bytes() for file in Path("run").rglob("*") if file.is_file())
    starts = [match.start() for match in re.finditer(b"\xff\xd8\xff", stored)]
    pictures = [cv2.imdecode(np.frombuffer(stored, np.uint8, offset=n), 1) for n in starts]
    colours = [picture[-1, -1] for picture in pictures if picture is not None]
    assert any(np.allclose(colour, (200, 100, 1), atol=9) for colour in colours)  # The table's.
    assert not any(np.allclose(colour, magenta, atol=30) for colour in colours)
    assert not list(Path("run").rglob("*.mp4")) + list(Path("run").rglob("*.avi"))


def usual_answer(self, question, choices):
    return operator.Command.finished(next(iter(choices)))
