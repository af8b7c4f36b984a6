import numpy as np
import pytest
import torch

from trialtree.core.spaces import Choice, Pictures
from trialtree.learners.learner import Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.dqn import Dqn, DqnSettings
from trialtree.learners.rl.kernel import KernelChoice, KernelSettings

PROBLEM = Problem(Choice.of("side", ("a", "b", "c")), observations=Pictures((36, 36, 3)))


def bar(place, rng):
    picture = rng.integers(60, 80, (1, 36, 36, 3), np.uint8)
    picture[0, 3 + 11 * place : 9 + 11 * place] = rng.integers(150, 255, 3)
    return picture


def teach(learner, steps, wrong=0.0):
    for step in steps:
        learner.begin_trial(rng := np.random.default_rng(step))
        seen = bar(place := rng.integers(3), rng)
        action = learner.act(seen, explore=True)
        right = (action.item() == place) != (rng.random() < wrong)
        ended, reward = np.array([right]), np.array([0.5 if right else -0.3])
        learner.observe(Transitions(np.zeros(1, int), seen, action, reward, seen, ended, ~ended))


def accuracy(learner):
    rng = np.random.default_rng(10**6)
    return np.mean([learner.act(bar(n % 3, rng), explore=False).item() == n % 3 for n in range(60)])


def kernel(**settings):
    return KernelChoice(PROBLEM, KernelSettings(**settings), np.random.default_rng(0))


def dqn(**settings):
    return Dqn(PROBLEM, DqnSettings(epsilon_steps=100, **settings), np.random.default_rng(0))


def test_the_kernel_learns_although_a_fifth_of_its_rewards_are_wrong():
    teach(learner := kernel(capacity=80), range(150), wrong=0.2)
    assert accuracy(learner) == 1
    assert len(learner.state()["edges"]) < 85


@pytest.mark.slow
@pytest.mark.parametrize("optimiser", ["sgd", "adam", "adagrad", "adadelta"])
def test_the_dqn_learns_with_each_optimiser(optimiser):
    teach(learner := dqn(optimiser=optimiser), range(300))
    assert accuracy(learner) == 1


def test_the_dqn_looks_ahead_only_after_a_step_that_did_not_end():
    teach(learner := dqn(), range(12))
    replay, rows = learner.replay, np.arange(0, 24, 2)
    values = learner.appraise(replay.observations[:24])[0]
    rewards = replay.returns[rows]
    wanted = rewards + 0.9 * values[rows + 1].max(axis=1) * (rewards < 0)
    assert set(np.sign(rewards)) == {-1, 1}
    with torch.no_grad():
        loss = learner.loss(rows).item()
    assert loss == pytest.approx(np.mean((values[rows, replay.actions[rows]] - wanted) ** 2), 1e-4)


@pytest.mark.parametrize("make", [kernel, dqn, lambda: dqn(optimiser="adagrad")])
def test_a_restored_learner_goes_on_exactly(make):
    whole, resumed = make(), make()
    teach(whole, range(50))
    resumed.restore(whole.state())
    for learner in (whole, resumed):
        teach(learner, range(50, 60))
    for name, array in whole.state().items():
        np.testing.assert_array_equal(resumed.state()[name], array)
