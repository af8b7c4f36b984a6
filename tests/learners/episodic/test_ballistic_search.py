from dataclasses import replace

import numpy as np
import pytest

from tests.support import bench
from trialtree.core.trial import Trial
from trialtree.learners.episodic.ballistic.learner import BallisticSearch, BallisticSettings


@pytest.fixture(scope="module")
def problem():
    with bench("ball-throw") as ball:
        return replace(ball.problem, feasible=lambda point: True)


def test_it_stops_throwing_where_throws_are_lost(problem):
    settings = BallisticSettings(guesses=64, moves=3)
    learner, goal = (
        BallisticSearch(problem, settings, np.random.default_rng(0)),
        problem.context.middle,
    )

    def trial_at(point, success=None):
        values = problem.space.label(point) | problem.context.label(goal)
        return Trial(1, success=success, parameters=values)

    def distance():
        points = [learner.propose(goal, explore=False) for _ in range(5)]
        offsets = problem.space.normalise(np.array(points)) - problem.space.normalise(favourite)
        return np.linalg.norm(offsets, axis=1).mean()

    favourite = learner.propose(goal, explore=False)
    for _ in range(4):
        learner.update(trial_at(favourite, success=True))
    before = distance()
    for _ in range(30):
        learner.update_lost(trial_at(favourite))
    assert distance() > before + 0.5
