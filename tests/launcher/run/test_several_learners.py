"""A tree with named learners: what each is taught, what is stored, and what is refused."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.kills import contents
from tests.processes import PROCESSES
from tests.support import ROOT, cli, write_tree
from tests.tasks.yard import task as yard
from trialtree import Config, Proposer, Subtask
from trialtree.core.errors import InputError, TreeError
from trialtree.drivers.command import Command
from trialtree.launcher.config.plan import stored_plan
from trialtree.launcher.run.frozen import frozen_learner
from trialtree.launcher.run.review import review
from trialtree.launcher.storage.export import write_csv
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.viewer.run_view import RunView

YARD = ROOT / "tests/tasks/yard"
PROPOSE = '<Propose learner="grasp" parameters="{width}"/>'
SQUEEZE = '<Squeeze width="{width}" seat="{seat}"/>'
SCORE = '<Score learner="grasp" objective="{gently}"/>'
UPDATE = '<Update learner="grasp"/>'
GRASP = PROPOSE + SQUEEZE + SCORE + UPDATE
TOSS = (
    '<Propose learner="toss" context="{seat}" parameters="{speed}"/><Fling speed="{speed}"/>'
    '<Score learner="toss" objective="{far}"/><Update learner="toss"/>'
)


class Reach(Config):
    high: float = 0.6


class Diary(Proposer):
    """Its state is each parameter and reward that it was taught. A lost trial's reward is 9."""

    Settings = Reach

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.taught = np.empty((0, 2))

    def propose(self, context, explore):
        return self.rng.uniform(0.1, self.settings.high, 1)

    def update(self, trial):
        self.update_lost(trial, trial.reward)

    def update_lost(self, trial, reward=9):
        [value] = self.problem.space.point(trial.parameters)
        self.taught = np.vstack([self.taught, [value, reward]])

    def state(self):
        return {"taught": self.taught}

    def restore(self, state):
        self.taught = state["taught"]


TASK = replace(
    yard.task,
    subtasks={"grasp": Subtask(yard.grasp, "diary"), "toss": Subtask(yard.toss, "diary")},
    provides={**yard.task.provides, "diary": Diary},
    trials=20,
)


def taught(run, name):
    with RunFolder.read(Path(run)) as folder:
        return folder.load_checkpoint()[1][f"{name}/taught"].tolist()


def in_rows(run, name, parameter):
    """What the rows say that a learner should have been taught."""
    return [
        [
            row[f"{title}.{parameter}"],
            9 if row[f"{title}.reward"] is None else row[f"{title}.reward"],
        ]
        for row in trialtree.rows(run)
        for title in (name, f"{name}.2", f"{name}.3")
        if row.get(f"{title}.status") and row["status"] != "void"
    ]


def test_each_learner_is_taught_just_what_the_hand_did_for_it_and_the_rows_say():
    yard.Hand.told.clear()
    run = trialtree.run(TASK).run
    rows = list(trialtree.rows(run))
    for name, parameter, command in (("grasp", "width", "grasp"), ("toss", "speed", "throw")):
        assert taught(run, name) == in_rows(run, name, parameter)
        done = [number for _, told, number in yard.Hand.told if told == command]
        assert [value for value, _ in taught(run, name)] == done
    assert len({value for value, _ in taught(run, "grasp")}) > len(rows)
    assert any(row["grasp.message"] == "it slipped" and row["toss.status"] for row in rows)
    unreached = [row for row in rows if row["toss.status"] is None]
    assert {row["status"] for row in unreached} == {"unobserved"}
    for row in (row for row in rows if row["toss.status"]):
        last = next(title for title in ("grasp.3", "grasp.2", "grasp") if row[f"{title}.status"])
        assert row["toss.offset"] == row[f"{last}.offset"]
        assert row["reward"] == pytest.approx(-(row["offset"] ** 2) - (row["distance"] - 1) ** 2)
        assert row["success"] == row["toss.success"]


def test_a_decision_can_wait_for_a_later_one_s_outcome():
    late = '<Score learner="grasp" objective="{far}"/>' + UPDATE
    tree = write_tree(f"<Sequence>{PROPOSE}{SQUEEZE}{TOSS}{late}</Sequence>")
    for row in trialtree.rows(trialtree.run(TASK, tree=tree, trials=3).run):
        assert row["grasp.reward"] == row["toss.reward"] == -((row["distance"] - 1) ** 2)
        assert row["grasp.success"] == (abs(row["offset"]) < 0.1)


def test_a_measurement_of_an_earlier_decision_never_scores_a_later_one():
    unmeasured = PROPOSE + '<Fling speed="{width}"/>' + SCORE + UPDATE
    with pytest.raises(TreeError, match="offset"):
        trialtree.run(TASK, tree=write_tree(f"<Sequence>{GRASP}{unmeasured}</Sequence>"), out="r")
    [row] = trialtree.rows("r")
    statuses = [row[key] for key in ("status", "grasp.status", "grasp.2.status")]
    assert statuses == ["interrupted", "completed", "interrupted"]


def test_a_key_of_an_earlier_decision_never_scores_a_later_one():
    body = f"""<Sequence><Script code="tries := 0"/><Repeat num_cycles="2"><Sequence>
        {PROPOSE}{SQUEEZE}<Script code="tries += 1"/><Script code="r := 5" _skipIf="tries == 2"/>
        <Reward learner="grasp" value="{{r}}"/>{UPDATE}
    </Sequence></Repeat></Sequence>"""
    with pytest.raises(TreeError, match="needs the key 'r'"):
        trialtree.run(TASK, tree=write_tree(body), out="r")
    assert [(row["grasp.reward"], row["grasp.2.reward"]) for row in trialtree.rows("r")] == [
        (5, None)
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (GRASP.replace('Propose learner="grasp"', "Propose"), "say which learner"),
        (
            GRASP.replace('Update learner="grasp"', 'Update learner="grsp"'),
            "unknown learner 'grsp'",
        ),
        (PROPOSE + SQUEEZE + SCORE + TOSS, 'add <Update learner="grasp"/>'),
        (PROPOSE + GRASP, "asks grasp again although nothing failed"),
        (GRASP + UPDATE, "no new decision from grasp"),
        (PROPOSE + SQUEEZE + SQUEEZE + SCORE + UPDATE, "carries out one decision a second time"),
    ],
)
def test_mistakes_are_refused_at_load(body, message):
    with pytest.raises(InputError, match=f"tree.xml:2: .*{message}"):
        trialtree.check(TASK, tree=write_tree(f"<Sequence>{body}</Sequence>"))


def test_a_task_with_one_learner_takes_no_name():
    tree = write_tree('<Sequence><Propose learner="a" parameters="{x}"/><Update/></Sequence>')
    with pytest.raises(InputError, match="one learner, with no name"):
        trialtree.check(ROOT / "tests/tasks/lever", tree=tree)


def test_each_learner_and_its_settings_can_be_chosen():
    settings = {"learner.grasp.high": 0.11}
    result = trialtree.run(TASK, learner="toss=random", settings=settings, trials=2)
    assert result.learner == "grasp=diary+toss=random"
    assert max(value for value, _ in taught(result.run, "grasp")) < 0.11
    for options, message in (
        ({"learner": "tos=random"}, "unknown name 'tos'"),
        ({"learner": "toss=cma-es"}, "toss: cma-es ignores this task's context"),
        ({"settings": {"learner.high": 1}}, "unknown learner 'high'"),
        ({"settings": {"learner.toss.hi": 1}}, "learner.toss.hi: unknown key"),
    ):
        with pytest.raises(InputError, match=message):
            trialtree.check(TASK, **options)


def die_at(trial, out):
    def kill(progress):
        if progress.done == trial:
            os.kill(os.getpid(), signal.SIGKILL)

    trialtree.run(TASK, out=out, on_progress=kill)


def test_a_killed_run_is_resumed_to_the_same_rows_and_learners():
    (process := PROCESSES.Process(target=die_at, args=(7, Path("cut").resolve()))).start()
    process.join()
    with RunFolder.read(Path("cut")) as folder:  # As a real rig's would be caught up.
        members = frozen_learner(folder, stored_plan(folder, TASK)).members
    assert members["grasp"].taught.tolist() == in_rows("cut", "grasp", "width")
    assert trialtree.resume("cut", task=TASK).notes == []
    assert contents("cut") == contents(trialtree.run(TASK).run)


def test_corrections_reach_the_learner_that_they_name():
    run = trialtree.run(TASK).run
    row = next(
        r for r in trialtree.rows(run) if r["grasp.2.success"] and r["toss.success"] is False
    )
    trialtree.relabel(run, row["trial"], reward=-5, learner="grasp.2", task=TASK)
    trialtree.relabel(run, row["trial"], success=True, learner="toss", task=TASK)
    trialtree.void(run, row["trial"] + 1, task=TASK)
    now = list(trialtree.rows(run))[row["trial"] - 1]
    assert (now["success"], now["original_success"]) == (True, False)
    assert now["reward"] == -5 + row["toss.reward"]
    assert [row["grasp.2.width"], -5] in taught(run, "grasp") == in_rows(run, "grasp", "width")
    assert taught(run, "toss") == in_rows(run, "toss", "speed")
    whole = trialtree.relabel(run, row["trial"], success=False, task=TASK)
    assert "name one with --learner: grasp, grasp.2, toss" in str(whole)
    with pytest.raises(InputError, match=r"unknown decision 'toss\.2'"):
        trialtree.relabel(run, row["trial"], success=True, learner="toss.2", task=TASK)


def test_an_operator_who_corrects_a_trial_is_asked_about_each_decision():
    class Desk:
        keys = iter("sss")

        def choose(self, question, choices):
            return Command.finished(next(self.keys))

        def finish(self, command):
            return command.result

    run = trialtree.run(TASK, tree=write_tree(f"<Sequence>{GRASP}{TOSS}</Sequence>"), trials=5).run
    with RunFolder.read(run) as folder:
        trial = next(r.trial for r in folder.store.records() if not r.success)
    corrected = review(Desk(), Desk(), trial, TASK)
    assert [corrected.success, *(each.success for each in corrected.decisions)] == [True] * 3


def test_a_new_run_starts_from_the_learners_the_trials_or_the_export_of_another():
    first = trialtree.run(TASK, learner="toss=random").run
    with Path("rows.csv").open("w") as file:
        write_csv(trialtree.rows(first), file)
    earlier = in_rows(first, "grasp", "width"), in_rows(first, "toss", "speed")
    for source in (first, "rows.csv"):
        run = trialtree.run(TASK, learner="diary", from_run=source, trials=1).run
        assert taught(run, "grasp") == earlier[0] + in_rows(run, "grasp", "width")
        assert taught(run, "toss") == earlier[1] + in_rows(run, "toss", "speed")
    again = trialtree.run(TASK, from_run=first, trials=1, seed=1)
    assert again.learner == "grasp=diary+toss=random"
    assert taught(again.run, "grasp") == earlier[0] + in_rows(again.run, "grasp", "width")


def test_one_learner_starts_from_a_run_that_learned_its_part_alone():
    alone = replace(TASK, name="alone", subtasks={}, problem=yard.grasp, learners={"diary": {}})
    tree = write_tree(f"<Sequence>{GRASP}</Sequence>".replace(' learner="grasp"', ""))
    first = trialtree.run(alone, tree=tree, trials=4).run
    run = trialtree.run(TASK, from_run=first, trials=1).run
    assert taught(run, "grasp")[:4] == [[r["width"], r["reward"]] for r in trialtree.rows(first)]
    assert taught(run, "toss") == in_rows(run, "toss", "speed")


def test_the_summary_the_viewer_and_an_evaluation_know_each_learner():
    result = trialtree.run(TASK)
    assert result.decisions["grasp"].decisions == len(taught(result.run, "grasp"))
    row = next(r for r in trialtree.rows(result.run) if r["grasp.2.success"])
    frame = RunView(result.run).frame(row["trial"], -1, "", None)
    assert [each["title"] for each in frame["row"]["decisions"]] == ["grasp", "grasp.2", "toss"]
    assert [sight["title"] for sight in frame["sights"]] == ["grasp", "toss"]
    assert "Propose toss" in [node["label"] for node in RunView(result.run).overview()["nodes"]]
    evaluation = trialtree.evaluate(result.run, task=TASK)
    assert taught(evaluation.run, "toss") == taught(result.run, "toss")


@pytest.mark.slow
def test_two_learners_learn_together_and_are_swept_and_reported():
    run = trialtree.run(YARD, trials=30).run
    assert trialtree.evaluate(run, trials=20).success_rate >= 0.9
    page = trialtree.write_report(run, task=YARD).read_text()
    assert page.index("<h3>grasp") < page.index("<h3>toss") < page.index("What the learner expects")
    options = ["--seeds", "0", "--trials", "3", "--workers", "1", "--out", "s"]
    swept = cli("sweep", YARD, "--learner", "random,toss=random", *options)
    assert "grasp=random+toss=random" in swept.stdout
    assert "grasp=cma-es+toss=random" in swept.stdout
