"""Nothing outside the bounds or `feasible` reaches a skill, and what does is what is recorded."""

from dataclasses import replace

import numpy as np
import pytest

import trialtree
from tests.support import ROOT
from tests.tasks.corridor import task as corridor
from tests.tasks.lever import task as lever
from trialtree import Box, Problem
from trialtree.core.errors import TreeError
from trialtree.core.spaces import Choice
from trialtree.learners.random import Random
from trialtree.skills.decisions import bounded


class Stubborn(Random):
    """Always gives one answer, and keeps what it is taught."""

    answer, taught = None, None

    def propose(self, context, explore):
        return self.answer

    def act(self, observations, explore):
        return self.answer

    def update(self, trial):
        self.taught.append(trial.parameters["force"])

    def observe(self, transitions):
        self.taught.extend(transitions.actions.ravel())


@pytest.fixture
def commanded(monkeypatch):
    """Each number that reaches the lever's skill or the corridor's."""
    numbers = []
    for skill, name in ((lever.Pull, "force"), (corridor.Walk, "strides")):

        def run(self, own=skill.run, name=name):
            numbers.extend(self.get_input(name).ravel())
            yield from own(self)

        monkeypatch.setattr(skill, "run", run)
    monkeypatch.setattr(Stubborn, "taught", [])
    return numbers


def limited(task, high=1.0, **options):
    problem = Problem(Box.between(force=(-1, high)), **options)
    return replace(task, problem=lambda *_: problem, provides={**task.provides, "it": Stubborn})


def answering(monkeypatch, answer, task, **options):
    monkeypatch.setattr(Stubborn, "answer", answer)
    return list(trialtree.rows(trialtree.run(limited(task, **options), learner="it", trials=2).run))


def test_a_proposal_is_clipped_and_that_is_what_is_stored_and_taught(monkeypatch, commanded):
    rows = answering(monkeypatch, np.array([2.21]), lever.task)
    assert commanded == Stubborn.taught == [row["force"] for row in rows] == [1, 1]
    assert rows[0]["message"] == "the proposal was clipped to the bounds of force"


def test_actions_are_clipped_and_that_is_what_is_taught(monkeypatch, commanded):
    answering(monkeypatch, np.array([[5.0], [-5], [5], [-5]]), corridor.task)
    assert set(commanded) == set(Stubborn.taught) == {-1, 1}


@pytest.mark.parametrize(
    ("task", "answer", "feasible"),
    [
        (lever.task, [0.5], lambda point: point[0] < 0),
        (lever.task, [3.0], lambda point: point[0] < 2),
        (lever.task, [3.0], lambda point: point[0] > 2),
        (corridor.task, [[-1], [-1], [0.5], [-1]], lambda point: point[0] < 0),
    ],
    ids=["inside", "feasible only once clipped", "feasible only outside", "one lane"],
)
def test_what_is_not_feasible_is_refused(monkeypatch, commanded, task, answer, feasible):
    rows = answering(monkeypatch, np.array(answer), task, feasible=feasible)
    assert {row["status"] for row in rows} == {"refused"}
    assert "not feasible: force" in rows[0]["message"]
    assert commanded == Stubborn.taught == []


@pytest.mark.parametrize(
    ("task", "answer", "message"),
    [
        (lever.task, np.zeros(2), r"shape \(1,\), not \(2,\)"),
        (lever.task, np.zeros((1, 1)), r"not \(1, 1\)"),
        (lever.task, 0.5, r"not \(\)"),
        (lever.task, None, "array of numbers, not None"),
        (lever.task, np.array([np.inf]), "diverged"),
        (corridor.task, np.zeros(4), r"shape \(4, 1\), not \(4,\)"),
        (corridor.task, np.zeros((1, 1)), r"shape \(4, 1\)"),
        (corridor.task, [[0], [0, 1]], "array of numbers"),
    ],
    ids=range(8),
)
def test_a_malformed_answer_stops_the_run(monkeypatch, commanded, task, answer, message):
    with pytest.raises(TreeError, match=message):
        answering(monkeypatch, answer, task)
    assert commanded == []


@pytest.mark.parametrize("option", [-1, 0.5, 3])
def test_an_option_that_does_not_exist_is_never_rounded_to_one(option):
    learner = Random(Problem(Choice.of("motion", ("a", "b", "c"))), None, None)
    with pytest.raises(TreeError, match=f"chose {option}, but the options are 0 to 2"):
        bounded(learner, np.array([[0], [option]]), 2)


def test_the_tidy_up_takes_no_motion_that_does_not_exist():
    with pytest.raises(TreeError, match=r"SelectMotion: .*chose -1"):
        trialtree.run(ROOT / "tests/tasks/scripted_desk", settings={"learner.order": [-1]})


@pytest.mark.parametrize("mode", ["eval", "resume", "from"])
def test_a_run_goes_on_within_bounds_that_were_narrowed(commanded, mode):
    trained = trialtree.run(lever.task, trials=24).run
    assert max(commanded) > 0.2
    commanded.clear()
    narrow = limited(lever.task, high=0.1)
    if mode == "eval":
        result = trialtree.evaluate(trained, task=narrow, trials=4)
    elif mode == "resume":
        result = trialtree.resume(trained, task=narrow, trials=28)
    else:
        result = trialtree.run(narrow, from_run=trained, trials=4)
    assert commanded == [row["force"] for row in trialtree.rows(result.run)][-4:]
    assert max(commanded) <= 0.1
