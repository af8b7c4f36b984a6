"""`check` refuses a learner that would leave a part of its task unused."""

from dataclasses import replace

import pytest

import trialtree
from tests.support import ROOT, write_tree
from tests.tasks.lever import task as lever
from trialtree.core.errors import InputError, TreeError
from trialtree.learners.learner import Takes
from trialtree.learners.random import Random

NEAREST_MARK = ROOT / "examples/2-nearest-mark"
MOVING_MARK = {"rig.goal.x_range": [0.9, 1.2]}
UNJUDGED = """<Sequence><Propose parameters="{t}"/><SubTree ID="Throw" throw="{t}"/>
    <Reward value="1"/><Update/></Sequence>"""


class FromSuccess(Random):
    TAKES = Takes.SUCCESS


BIT = replace(lever.task, provides={**lever.task.provides, "bit": FromSuccess})


@pytest.mark.parametrize(
    ("task", "learner", "settings", "message"),
    [
        (NEAREST_MARK, "local-model", MOVING_MARK, "context: .* the same for any goal_x$"),
        ("ball-throw", "weighted-sum", {}, "context: .*\n.*own learners: ballistic"),
        (BIT, "bit", {}, "reward: it learns from success alone"),
        ("bottle-flip", "success-net", {}, "reward: it learns from success alone"),
    ],
    ids=range(4),
)
def test_a_learner_that_ignores_the_context_or_the_reward(task, learner, settings, message):
    with pytest.raises(InputError, match=f"{learner} ignores this task's {message}"):
        trialtree.check(task, learner=learner, settings=settings)


def test_a_learner_of_measurements_ignores_a_reward_that_comes_from_elsewhere():
    tree = write_tree(UNJUDGED, extra='<include path="throw.xml"/>')
    with pytest.raises(InputError, match="local-model ignores this task's reward"):
        trialtree.check("bottle-flip", tree=tree)
    assert trialtree.check("bottle-flip", learner="weighted-sum", tree=tree)


def test_a_fixed_context_is_none_and_random_takes_anything():
    assert trialtree.check(NEAREST_MARK, learner="local-model")
    assert trialtree.check(NEAREST_MARK, learner="random", settings=MOVING_MARK)


def test_a_success_that_no_skill_records_stops_the_run_before_it_is_taught(monkeypatch):
    def run(self):
        self.trial.reward = 1.0

    monkeypatch.setattr(lever.Pull, "run", run)
    with pytest.raises(TreeError, match="needs success, which no skill has recorded"):
        trialtree.run(replace(BIT, reward_is_success=True), learner="bit", out="run")
    assert [row["status"] for row in trialtree.rows("run")] == ["interrupted"]


def test_a_stored_run_goes_on_with_a_learner_that_a_new_run_would_refuse():
    run = trialtree.run(replace(BIT, reward_is_success=True), learner="bit", trials=2).run
    assert trialtree.resume(run, task=BIT, trials=3).trials == 3
    assert trialtree.evaluate(run, task=BIT, trials=2).trials == 2
