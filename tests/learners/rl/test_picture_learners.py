import numpy as np
import pytest

from tests.support import slow
from trialtree.core.spaces import Choice, Pictures
from trialtree.learners.learner import Transitions
from trialtree.learners.loss_curve import stored_curves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.dqn import Dqn, DqnSettings
from trialtree.learners.rl.kernel import KernelChoice, KernelSettings
from trialtree.learners.rl.trust import TrainerModel

PROBLEM = Problem(Choice.of("side", ("a", "b", "c")), observations=Pictures((36, 36, 3)))


def bar(place, rng):
    picture = rng.integers(60, 80, (1, 36, 36, 3), np.uint8)
    picture[0, 3 + 11 * place : 9 + 11 * place] = rng.integers(150, 255, 3)
    return picture


def teach(learner, steps, wrong=0.0, trainer=None, level=True):
    """`trainer` is the probabilities of approval after a right action and after a wrong one."""
    for step in steps:
        learner.begin_trial(rng := np.random.default_rng(step))
        seen = bar(place := rng.integers(3), rng)
        action = learner.act(seen, explore=True)
        right = (action.item() == place) != (rng.random() < wrong)
        ended, reward = np.array([right]), np.array([0.5 if right else -0.3]) * level
        face = np.array([0.5 if rng.random() < trainer[not right] else -0.3]) if trainer else None
        reward = reward + face if trainer else reward
        learner.observe(
            Transitions(np.zeros(1, int), seen, action, reward, seen, ended, ~ended, feedback=face)
        )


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
    errors = values[rows, replay.actions[rows]] - wanted
    learner.network.update(replay, rows, np.zeros(12))
    [(_, _, losses)] = stored_curves(learner.state())
    assert losses[-1] == pytest.approx(np.mean(errors**2), 1e-4)


def test_the_dqn_keeps_feedback_out_of_its_returns_and_lets_it_fade():
    teach(learner := dqn(batch=4), range(10), trainer=(1, 0))
    seen = bar(0, np.random.default_rng(0))

    def weight():
        alone, with_feedback = (learner.network.values(seen, weight) for weight in (0, 1))
        return np.mean((learner.appraise(seen)[0] - alone) / (with_feedback - alone))

    assert weight() == pytest.approx(learner.trust, 0.01)
    teach(learner, range(10, 40))
    assert weight() == pytest.approx(learner.trust / 4, 0.01)
    assert np.unique(learner.replay.returns[:80:2]) == pytest.approx([-0.3, 0.5])


@pytest.mark.parametrize("rates", [(0.95, 0.05), (0.7, 0.3), (0.1, 0.9), (0.95, 0.95), (0.9, 0.5)])
def test_trust_is_the_difference_of_the_trainers_rates_even_from_unsure_outcomes(rates):
    rng, trainer = np.random.default_rng(0), TrainerModel()
    probabilities = rng.beta(0.3, 0.3, 2000)
    right = rng.random(2000) < probabilities
    trainer.update(rng.random(2000) < np.where(right, *rates), probabilities)
    assert trainer.trust == pytest.approx(rates[0] - rates[1], abs=0.08)
    assert trainer.evidence(np.zeros(1)) == 0


@pytest.mark.parametrize("level", [True, False])
@pytest.mark.parametrize("trainer", [(1, 0), (0.8, 0.2), (0, 1)])
def test_the_kernel_learns_from_an_honest_a_noisy_and_a_contrary_trainer(trainer, level):
    teach(learner := kernel(), range(100), trainer=trainer, level=level)
    assert learner.trust == pytest.approx(trainer[0] - trainer[1], abs=0.2)
    assert accuracy(learner) == 1


@pytest.mark.slow
@pytest.mark.parametrize("trainer", [(1, 0), (0, 1)])
def test_the_dqn_learns_from_an_honest_or_a_contrary_trainer_alone(trainer):
    teach(learner := dqn(batch=16), range(150), trainer=trainer, level=False)
    assert learner.trust * (trainer[0] - trainer[1]) > 0.3
    assert accuracy(learner) == 1


@pytest.mark.parametrize("make", [kernel, dqn, slow(lambda: dqn(optimiser="adagrad"))])
def test_a_restored_learner_goes_on_exactly(make):
    whole, resumed = make(), make()
    teach(whole, range(50), trainer=(0.9, 0.1))
    resumed.restore(whole.state())
    for learner in (whole, resumed):
        teach(learner, range(50, 60), trainer=(0.9, 0.1))
    for name, array in whole.state().items():
        np.testing.assert_array_equal(resumed.state()[name], array)
