from dataclasses import replace

import numpy as np
import pytest

from tests.support import bench
from trialtree.core.trial import Trial
from trialtree.learners.episodic.ballistic.ballistics import BallisticModel
from trialtree.learners.episodic.ballistic.learner import BallisticSearch, BallisticSettings


@pytest.fixture(scope="module")
def problem():
    with bench("ball-throw") as ball:
        return replace(ball.problem, feasible=lambda point: True)


def test_a_late_release_is_a_throw_from_the_angles_that_the_arm_has_by_then(problem):
    model = BallisticModel(problem.space, problem.context)

    def miss(throw, delay):
        particle = np.zeros((1, model.dimensions))
        particle[0, -1] = delay / 0.01
        inputs = np.append(problem.space.normalise(throw), [0, 0])
        return model.landings(particle, model.features(inputs[None])).miss.item()

    throw = np.array([20.0, 55, -10, 110, 370, 500])
    later = throw + np.append(0.002 * throw[3:], np.zeros(3))
    assert abs(miss(later, 0) - miss(throw, 0)) > 0.02
    assert miss(throw, 0.002) == pytest.approx(miss(later, 0), abs=0.002)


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
