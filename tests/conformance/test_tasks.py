"""What holds for every task in the catalogue, with its default learner on its simulated rig."""

from functools import cache

import pytest

import trialtree
from tests.kills import contents
from tests.support import BALL_CAMERA
from trialtree.launcher.catalogue import LEARNERS, TASKS
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.viewer.run_view import RunView

pytestmark = pytest.mark.parametrize("task", list(TASKS))
LANES = {"bicycle": 4, "gymnasium": 4, "tidy-up": 4}
"""Fewer than the default, which is all that makes these runs short."""
CONFIGS = {"ballistic-miss": BALL_CAMERA}


def passes(task, count):
    return count * LANES.get(task, 1)


def run(task, count=2, **options):
    settings = {"rig.lanes": LANES[task]} if task in LANES else {}
    return trialtree.run(task, trials=passes(task, count), settings=settings, **options).run


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Gives a task's run of two passes. Do not change it."""
    return cache(lambda task: run(task, out=tmp_path_factory.mktemp(task)))


def test_it_has_its_name_a_summary_and_learners_that_exist(task):
    assert TASKS[task].name == task
    assert TASKS[task].summary.endswith(".")
    assert set(TASKS[task].learners) <= set(LEARNERS)


def test_each_of_its_learners_and_presets_passes_the_check(task):
    choices = [{"learner": name, "config": CONFIGS.get(name)} for name in TASKS[task].learners]
    for choice in [*choices, *({"preset": name} for name in TASKS[task].presets)]:
        assert trialtree.check(task, **choice).children


def test_its_rows_are_numbered_rewarded_and_within_its_problem(task, finished):
    with new_plan(task).set_up() as setup:
        problem = setup.learner.problem
    rows = list(trialtree.rows(finished(task)))
    assert [row["trial"] for row in rows] == list(range(1, passes(task, 2) + 1))
    completed = [row for row in rows if row["status"] == "completed"]
    assert completed
    for row in completed:
        assert None not in [row[name] for name in ("reward", *problem.measurements)]
        if problem.observations is None:
            assert problem.allows(problem.space.point(row))
            assert problem.context.contains(problem.context.point(row))


def test_a_run_in_two_sittings_equals_one_in_one(task, finished):
    trialtree.resume(broken := run(task, 1), trials=passes(task, 2))
    assert contents(broken) == contents(finished(task))


def test_another_seed_gives_another_run(task, finished):
    assert contents(run(task, seed=1)) != contents(finished(task))


def test_the_random_learner_can_play_it(task):
    assert len(list(trialtree.rows(run(task, 1, learner="random")))) == passes(task, 1)


def test_an_evaluation_learns_nothing(task, finished):
    before = contents(finished(task))
    short = {"most_motions": 1} if task == "tidy-up" else {}
    evaluation = trialtree.evaluate(finished(task), trials=1, settings=short)
    assert evaluation.trials >= 1
    assert contents(evaluation.run)[1] == before[1]
    assert contents(finished(task)) == before


@pytest.mark.slow
def test_it_has_a_report(task, finished):
    assert task in trialtree.write_report([finished(task)], "report.html").read_text()


def test_it_has_a_replay(task, finished):
    assert "s" in RunView(finished(task)).frame(1, -1, "", None)["statuses"]
