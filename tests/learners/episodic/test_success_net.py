from dataclasses import replace

import numpy as np
import pytest
import torch

from trialtree.core.spaces import Box
from trialtree.core.trial import Trial
from trialtree.learners.episodic.success_net.learner import SuccessNet, SuccessNetSettings
from trialtree.learners.episodic.success_net.screening import screen
from trialtree.learners.problem import Problem

PROBLEM = Problem(
    Box(("a", "b"), np.zeros(2), np.array([10.0, 100])),
    context=Box(("goal",), np.array([3.0]), np.array([7.0])),
)


def make(problem=PROBLEM):
    return SuccessNet(problem, SuccessNetSettings(candidates=2000), np.random.default_rng(0))


def train(learner, trials, hits=lambda a, goal: abs(a - goal) < 0.7):
    won = []
    for number, goal in enumerate(PROBLEM.context.sample(np.random.default_rng(1), trials)):
        point = learner.propose(goal, explore=True)
        assert learner.problem.allows(point)
        won.append(bool(hits(point[0], goal[0])))
        parameters = PROBLEM.space.label(point) | PROBLEM.context.label(goal)
        learner.update(Trial(number, success=won[-1], parameters=parameters))
    return won


@pytest.mark.slow
def test_it_learns_to_follow_a_goal_that_random_choices_hit_14_percent_of_the_time():
    assert np.mean(train(make(), 200)[-50:]) > 0.8


@pytest.mark.parametrize(("trials", "outcome"), [(1, False), (1, True), (30, False)])
def test_it_copes_with_a_single_trial_and_with_no_success(trials, outcome):
    train(learner := make(), trials, hits=lambda a, goal: outcome)
    chances = learner.success_probabilities(PROBLEM.space.sample(learner.rng, 50), np.array([5.0]))
    assert np.isfinite(chances).all()
    assert PROBLEM.allows(learner.propose(np.array([5.0]), explore=True))


@pytest.mark.slow
def test_it_keeps_to_what_the_robot_allows_when_it_would_rather_not():
    train(learner := make(), 60)
    learner.problem = replace(PROBLEM, feasible=lambda point: point[0] > 8)
    assert learner.propose(np.array([4.0]), explore=True)[0] > 8


def test_what_it_learned_means_the_same_on_a_rig_with_other_ranges():
    train(old := make(), 20)
    wider = Box(("goal",), np.array([0.0]), np.array([20.0]))
    new = make(
        replace(PROBLEM, context=wider, space=replace(PROBLEM.space, high=np.array([6.0, 50])))
    )
    new.transfer(old.state())
    points, goal = new.problem.space.sample(new.rng, 20), np.array([5.0])
    np.testing.assert_array_equal(
        new.success_probabilities(points, goal), old.success_probabilities(points, goal)
    )
    assert new.problem.allows(new.propose(goal, explore=True))


def test_screening_gives_what_the_network_itself_gives():
    train(learner := make(), 20)
    candidates = np.random.default_rng(0).uniform(-1, 1, (2500, 2)).astype(np.float32)
    inputs = torch.from_numpy(np.insert(candidates, 2, 0.3, axis=1))
    expected = learner.network.layers(inputs).detach()[:, 0]
    np.testing.assert_allclose(
        screen(learner.network.layers, candidates, np.array([0.3])), expected, atol=1e-4
    )


def test_it_leaves_torchs_global_generator_alone():
    before = torch.random.get_rng_state()
    train(make(), 3)
    assert torch.equal(torch.random.get_rng_state(), before)


@pytest.mark.slow
def test_it_leaves_a_region_in_which_trials_are_lost():
    train(learner := make(), 10, hits=lambda a, goal: True)
    goal, lost = np.array([5.0]), []
    favourite = learner.propose(goal, explore=True)
    for number in range(30):
        point = learner.propose(goal, explore=True)
        lost.append(abs(point[0] - favourite[0]) < 2)
        trial = Trial(number, success=True, parameters=PROBLEM.space.label(point) | {"goal": 5.0})
        (learner.update_lost if lost[-1] else learner.update)(trial)
    assert sum(lost[-15:]) < 5
