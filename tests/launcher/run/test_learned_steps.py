"""A learned task as a leaf of another tree."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.kills import contents
from tests.support import CORRIDOR, LEVER, write_tree
from tests.tasks.yard import task as yard
from trialtree import Box, Problem, Proposer, Task
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.run.listing import list_runs
from trialtree.launcher.viewer.run_view import RunView

AIM = """
from pathlib import Path
from tests.launcher.run.test_learned_steps import Ratio, aim, yard
from trialtree import Task

Path("imported").touch()
task = Task(
    "aim", "", Path(__file__).parent, {"hand": yard.Hand}, aim, {"ratio": {}}, 3,
    calibration=yard.Calibration, provides={**yard.task.provides, "ratio": Ratio},
)
"""
AIM_TREE = """<Sequence>
  <DrawContext context="{goal}"/><Propose context="{goal}" parameters="{speed}"/>
  <Fling speed="{speed}"/><Reward value="1"/><Update/>
</Sequence>"""
BOTH = """<Sequence>
  <Learned name="first" run="runs/aim" hand="left" goal="0.8" distance="{far}" success="{ok}"/>
  <ScriptCondition code="ok"/>
  <Script code="speed := 7; goal := far * 2"/>
  <Learned name="second" run="runs/aim" hand="right" goal="{goal}"/>
  <ScriptCondition code="speed == 7"/>
</Sequence>"""


class Ratio(Proposer):
    """It learns how far a unit of speed throws, and adds noise only when it explores."""

    gain = np.ones(1)

    def propose(self, context, explore):
        return context / self.gain + explore * self.rng.normal(0, 0.01)

    def update(self, trial):
        self.gain = np.array([trial.measurements["distance"] / trial.parameters["speed"]])

    def state(self):
        return {"gain": self.gain}

    def restore(self, state):
        self.gain = state["gain"]


def aim(settings, rig, rng):
    goals = Box.between(goal=(0.5, 2))
    return Problem(Box.between(speed=(0, 2)), context=goals, measurements=("distance",))


@pytest.fixture
def pair():
    """A task with two hands and no learner, beside a run that learned to aim with its own scale."""
    Path("aim").mkdir()
    Path("aim/task.py").write_text(AIM)
    Path("aim/sim.toml").write_text(
        'world.name = "yard"\nhand.driver = "hand"\ncalibration.scale = 2'
    )
    write_tree(AIM_TREE, "aim/tree.xml")
    trialtree.run("aim", out="runs/aim")
    Path("sim.toml").write_text('world.name = "yard"\nleft.driver = "hand"\nright.driver = "hand"')
    write_tree(BOTH)
    yard.Hand.told.clear()
    roles = {"left": yard.Hand, "right": yard.Hand}
    return Task("pair", "", Path.cwd(), roles, trials=2, eval_trials=2, provides=yard.task.provides)


def rows_of(task, body, **options):
    return list(trialtree.rows(trialtree.run(task, tree=write_tree(body), **options).run))


def test_each_step_has_its_own_keys_calibration_and_role_and_is_recorded(pair):
    result = trialtree.run(pair)
    hands, _, speeds = zip(*yard.Hand.told, strict=True)
    assert speeds == pytest.approx([0.2, 0.4, 0.2, 0.4])  # A unit of speed reads as 2 × 2.
    assert hands[0] is hands[2] is not hands[1]
    for row in trialtree.rows(result.run):
        assert (row["status"], row["success"], row["reward"]) == ("completed", True, 2)
        assert (row["first.goal"], row["second.distance"]) == pytest.approx((0.8, 1.6))
    assert result.decisions["second"].successes == 2
    assert [each.run for each in list_runs(result.run)] == [result.run]
    frame = RunView(result.run).frame(1, -1, "", None)
    assert [sight["title"] for sight in frame["sights"]] == ["first", "second"]


def test_a_run_is_resumed_and_evaluated_alike_when_its_source_is_gone(pair):
    write_tree('<Learned run="runs/aim" hand="left"/>')
    whole, cut = trialtree.run(pair, trials=4).run, trialtree.run(pair).run
    assert len({row["aim.goal"] for row in trialtree.rows(whole)}) == 4
    shutil.rmtree("runs/aim")
    assert trialtree.resume(shutil.move(cut, "moved"), trials=4, task=pair).notes == []
    assert contents("moved") == contents(whole)
    evaluation = trialtree.evaluate("moved", task=pair).run
    shutil.rmtree("moved")
    assert trialtree.evaluate(evaluation, task=pair).success_rate == 1


def test_a_learner_chooses_a_step_s_context_and_is_scored_by_its_measurement(pair):
    Path("outer").mkdir()
    shutil.copy("sim.toml", "outer")
    Path("outer/task.toml").write_text("parameters.ask = [0.5, 2]\nobjective.far = 1.5")
    Path("outer/task.py").write_text(
        "from pathlib import Path\nfrom tests.tasks.yard.task import task as yard\n"
        "from trialtree import declared_task\n"
        "task = declared_task(Path(__file__).parent, yard.provides)"
    )
    step = '<Learned run="runs/aim" hand="right" goal="{ask}" distance="{far}"/>'
    write_tree(f"<Sequence><Propose/>{step}<Score/><Update/></Sequence>", "outer/tree.xml")
    run = trialtree.run("outer", learner="cma-es", trials=3).run
    for row in trialtree.rows(run):
        assert row["far"] == row["aim.distance"] == pytest.approx(row["ask"])
        assert row["reward"] == pytest.approx(-((row["ask"] - 1.5) ** 2))
    assert trialtree.relabel(run, 1, reward=0).retaught
    Path("imported").unlink()
    assert 0.5 <= trialtree.load_policy(run)()["ask"] <= 2
    assert not Path("imported").exists()


def test_steps_run_side_by_side_but_never_on_one_hand(pair):
    steps = '<Learned run="runs/aim" hand="left"/><Learned run="runs/aim" hand="{}"/>'
    body = f'<Parallel success_count="-1">{steps}</Parallel>'
    [row] = rows_of(pair, f'<Timeout msec="1500">{body.format("right")}</Timeout>', trials=1)
    assert row["aim.success"] is row["aim.2.success"] is True
    with pytest.raises(InputError, match="could command the left at once"):
        rows_of(pair, body.format("left"))


def test_halting_a_step_stops_its_device(pair):
    step = '<Timeout msec="500"><Learned run="runs/aim" hand="left"/></Timeout>'
    [row] = rows_of(pair, f"<Fallback>{step}<GiveUp/></Fallback>", trials=1)
    assert [command for _, command, _ in yard.Hand.told] == ["throw", "cancel"]
    assert (row["status"], row["aim.message"]) == ("unobserved", "it was halted")


def test_a_context_that_was_never_learned_moves_nothing(pair):
    step = '<Learned run="runs/aim" hand="left" goal="{goal}"/>'
    [row] = rows_of(pair, f'<Sequence><Script code="goal := 3"/>{step}</Sequence>', trials=1)
    assert (row["status"], row["aim.status"], yard.Hand.told) == ("refused", "refused", [])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('run="runs/aim"', "needs a Hand in the role 'hand'"),
        ('run="runs/aim" hand="left" gaol="1"', "unknown port 'gaol'"),
        ('run="runs/aim" hand="left" goal="9"', "goal is 9, but the step was learned for"),
        ('run="runs/aym" hand="left"', "there is no run at"),
        ('run="aim" hand="left"', "not a run folder"),
        ('run="{where}"', "the folder of a run, written out"),
    ],
)
def test_mistakes_are_refused_at_load(pair, attributes, message):
    with pytest.raises(InputError, match=f"tree.xml:2: .*{message}"):
        trialtree.check(pair, tree=write_tree(f"<Learned {attributes}/>"))


def test_a_run_that_learned_nothing_is_refused(pair):
    trialtree.run("aim", tree=write_tree("<GiveUp/>", "lost.xml"), out="runs/lost")
    with pytest.raises(InputError, match="it has learned nothing"):
        rows_of(pair, '<Learned run="runs/lost" hand="left"/>')


def test_steps_nest_up_to_a_limit(pair):
    pair, body = replace(pair, uses=[pair]), '<Learned run="runs/aim" hand="left"/>'
    for depth in "abcd":
        [row] = rows_of(pair, body, trials=1, out=depth)
        body = f'<Learned run="{depth}" left="right" right="left"/>'
    assert row["c.b.a.aim.success"]
    with pytest.raises(InputError, match="nested 4 deep"):
        rows_of(pair, body)


@pytest.mark.slow
def test_a_step_s_code_is_never_taken_from_a_run_nor_run_by_a_report(pair):
    run = trialtree.run(pair).run
    Path("imported").unlink()
    assert "<h3>second" in trialtree.write_report(run, task=pair).read_text()
    [file] = run.glob("learned/*/run.json")
    inside = shutil.copytree("aim", run / "aim")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"task_reference": str(inside)}))
    with pytest.raises(InputError, match="names code inside itself"):
        trialtree.resume(run, trials=3, task=pair)
    assert not Path("imported").exists()


def test_a_step_s_task_that_has_moved_can_be_named(pair):
    shutil.move("aim", "elsewhere")
    with pytest.raises(InputError, match=r'no longer at .*task="FOLDER"'):
        trialtree.check(pair)
    step = '<Learned run="runs/aim" hand="left" task="elsewhere"/>'
    run = trialtree.run(pair, tree=write_tree(step)).run
    assert trialtree.evaluate(run, task=pair).success_rate == 1


def test_a_real_rig_refuses_a_simulator_s_calibration(pair):
    with pytest.raises(InputError, match=r"a simulator's calibration.*eval"):
        trialtree.check(LEVER, tree=write_tree('<Learned run="runs/aim"/>'))


def test_a_step_can_be_a_policy_that_acts_many_times():
    trialtree.run(CORRIDOR, out="walk", trials=40)
    outer = Task("outer", "", CORRIDOR, {})  # Its rig names the step's own world and driver.
    body = '<Sequence><Learned run="walk"/><Learned run="walk"/></Sequence>'
    [row] = rows_of(outer, body, trials=1, settings={"rig.lanes": 1})
    assert row["walk.steps"] > 1
    assert row["walk.success"] is row["true_success"] is True


def test_an_error_inside_a_step_names_both_places(pair, monkeypatch):
    monkeypatch.setattr(yard.Hand, "throw", lambda self, speed: 1 / 0)
    with pytest.raises(TreeError, match=r"Sequence/first: .*aim/tree.xml:4: .*ZeroDivision"):
        trialtree.run(pair, out="broken")
    [row] = trialtree.rows("broken")
    assert row["status"] == row["first.status"] == "interrupted"
