import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from trialtree.core.errors import InputError
from trialtree.core.spaces import Box
from trialtree.launcher.catalogue import LEARNERS
from trialtree.learners.learner import Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch
from trialtree.learners.rl.mlp import Adam
from trialtree.learners.rl.ppo import generalised_advantages

PLANE = Box(("x", "y"), -np.ones(2), np.ones(2))
PROBLEM = Problem(Box(("u", "v"), -np.full(2, 3.0), np.full(2, 3.0)), observations=PLANE)
OFF_POLICY = {"warm_up": 256, "target_rate": 0.05, "discount": 0.9, "learning_rate": 3e-3}
SMALL = {
    "evolution": {"population": 64},
    "ddpg": OFF_POLICY | {"actor": (32, 32), "critic": (32, 32), "capacity": 9000},
    "naf": OFF_POLICY | {"hidden": (32, 32), "capacity": 9000},
    "ppo": {"hidden": (32,), "rollout": 1000, "batch": 250, "discount": 0.9},
}
LANES, STEPS = 32, 20


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def make(name, **settings):
    kind = LEARNERS[name]
    return kind(PROBLEM, kind.Settings(**SMALL[name] | settings), np.random.default_rng(0))


def steer_home(learner, seed, learning=True):
    """A point that drifts outward, with crossed controls. Returns how far from home it ends."""
    rng = np.random.default_rng(seed)
    learner.begin_trial(rng)
    places, never = PLANE.sample(rng, LANES), np.zeros(LANES, bool)
    for step in range(STEPS):
        actions = learner.act(places, explore=learning)
        after = np.clip(1.05 * places + np.clip(actions, -3, 3) @ [[0, 0.1], [-0.1, 0]], -2, 2)
        if learning:
            late, rewards = never | (step == STEPS - 1), -np.linalg.norm(after, axis=1)
            learner.observe(
                Transitions(np.arange(LANES), places, actions, rewards, after, never, late)
            )
        places = after
    return np.linalg.norm(places, axis=1).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_it_solves_a_toy_problem(name):
    learner = make(name)
    assert steer_home(learner, 999, learning=False) > 1
    for seed in range(60):
        steer_home(learner, seed)
    assert steer_home(learner, 999, learning=False) < 0.15


@pytest.mark.parametrize("name", SMALL)
def test_a_restored_learner_goes_on_exactly_alike(name):
    often = {} if name == "evolution" else OFTEN
    first, second = make(name, **often), make(name, **often)
    for seed in range(3):
        steer_home(first, seed)
    second.restore(first.state())
    for learner in (first, second):
        for seed in range(3, 6):
            steer_home(learner, seed)
    np.testing.assert_equal(first.state(), second.state())
    other = Problem(Box(("u",), -np.ones(1), np.ones(1)), observations=PLANE)
    with pytest.raises(InputError, match="other sizes"):
        type(first)(other, first.settings, first.rng).restore(first.state())


@pytest.mark.parametrize("capacity", [600, 9000])
def test_a_replay_buffer_that_has_gone_round_is_refused_at_another_capacity(capacity):
    steer_home(learner := make("ddpg", capacity=620), 0)
    with pytest.raises(InputError, match="another capacity"):
        make("ddpg", capacity=capacity).restore(learner.state())


@pytest.mark.slow
def test_evolution_keeps_its_best_when_the_search_goes_astray():
    learner = make("evolution")
    for seed in range(40):
        steer_home(learner, seed)
    learner.restore((state := learner.state()) | {"mean": -state["mean"]})
    for seed in range(4):
        steer_home(learner, seed)
    assert steer_home(learner, 999, learning=False) < 0.15


OFTEN = {"exploring_trials": 2, "validation_trials": LANES}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ddpg", "naf", "ppo"])
def test_the_best_validated_policy_outlasts_a_collapse_and_is_where_a_transfer_starts(name):
    learner = make(name, **OFTEN)
    for seed in range(60):
        steer_home(learner, seed)
    network = learner.network if name == "naf" else learner.actor
    for seed in range(60, 68):
        network.layers[-1][:-1], network.layers[-1][-1] = 0, 1
        steer_home(learner, seed)
    assert steer_home(learner, 999, learning=False) < 0.2
    moved = make(name, **OFTEN)
    moved.transfer(learner.state())
    assert moved.validation.under_test() is None
    assert steer_home(moved, 999, learning=False) == steer_home(learner, 999, learning=False)


def test_a_checkpoints_policy_keeps_its_scale_and_one_from_format_1_has_none():
    plain, scaled = make("ppo"), make("ppo", observation_scale=4)
    here, state = np.array([[0.1, -0.2]]), scaled.state()
    wanted = plain.act(4 * here, explore=False), plain.act(here, explore=False)
    old = {name: array.copy() for name, array in plain.arrays().items()}
    plain.restore(state)
    scaled.restore(old)
    np.testing.assert_allclose([each.act(here, explore=False) for each in (plain, scaled)], wanted)


def test_ppo_learns_nothing_from_a_validation():
    learner = make("ppo", rollout=500, **OFTEN)
    for seed in range(2):
        steer_home(learner, seed)
    before = learner.state()
    steer_home(learner, 2)
    after = learner.state()
    assert before["validation.best_return"] < after["validation.best_return"]
    np.testing.assert_equal(*({n: s[n] for n in learner.arrays()} for s in (before, after)))


@pytest.mark.parametrize("name", ["ddpg", "naf", "ppo"])
def test_on_a_real_rig_updates_wait_for_the_trials_end_even_after_a_lost_trial(name):
    learner = make(name, **({"rollout": 500} if name == "ppo" else {}))
    first = learner.kept.weights.copy()
    with pytest.raises(KeyError), learner.postponing_updates():
        raise KeyError(steer_home(learner, 0))
    with learner.postponing_updates():
        steer_home(learner, 1)
        np.testing.assert_array_equal(learner.kept.weights, first)
    assert not np.array_equal(learner.kept.weights, first)


def test_n_step_returns_keep_to_their_lane_and_their_trial():
    learner = make("ddpg", n_steps=3, discount=0.5, reward_scale=2, capacity=7)

    def step(places, terminated=(), truncated=()):
        lanes, rewards = np.array(list(places)), np.array(list(places.values()), float)
        here, ends = np.outer(rewards, [1, 0]), [np.isin(lanes, e) for e in (terminated, truncated)]
        learner.observe(Transitions(lanes, here, here, rewards, here + 0.5, *ends))
        # The observation, the return, the observation that is bootstrapped from, and its discount.
        return {tuple(row) for row in learner.state()["replay"][:, [0, 4, 5, 7]].tolist()}

    step({0: 1, 1: 10})
    step({0: 2, 1: 20}, terminated=[1])
    step({0: 4})
    assert step({0: 8}, truncated=[0]) == {
        *[(1, 6, 4.5, 0.125), (2, 12, 8.5, 0.125), (4, 16, 8.5, 0.25), (8, 16, 8.5, 0.5)],
        *[(10, 40, 20.5, 0), (20, 40, 20.5, 0)],
    }
    step({0: 3})
    learner.begin_trial(learner.rng)  # That trial was lost.
    assert {(8, 16, 8.5, 0.5), (3, 6, 3.5, 0.5), (5, 10, 5.5, 0.5)} < step({0: 5})
    for place in (30, 31):
        stored = step(dict(enumerate(range(place * 10, place * 10 + 6))))
    assert (310, 620, 310.5, 0.5) in stored  # It lies where a transition that was still open did.
    assert (305, 925, 315.5, 0.25) in stored


@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 2)])
def test_a_time_limit_is_no_terminal_state(terminated, value):
    learner = make("naf", discount=0.5, warm_up=1, noise_spread=0, updates=600)
    here, ends = np.zeros((1, 2)), np.array([terminated])
    learner.observe(Transitions(np.arange(1), here, here, np.ones(1), here, ends, ~ends))
    assert learner.network(here.astype(np.float32))[0, 0] == pytest.approx(value, abs=0.05)


def test_ornstein_uhlenbeck_noise_has_its_spread_and_its_memory():
    learner = make("ddpg", noise_spread=0.1)
    steer_home(learner, 0)
    still = learner.act(here := np.zeros((2000, 2)), explore=False)
    learner.begin_trial(learner.rng)
    noise = [(learner.act(here, explore=True) - still).ravel() / 3 for _ in range(40)]
    assert np.std(noise[-1]) == pytest.approx(0.1 / np.sqrt(1 - 0.85**2), rel=0.05)
    assert np.corrcoef(noise[-2:])[0, 1] == pytest.approx(0.85, abs=0.02)


class Twin:
    """A network's copy in torch, which finds the gradients by itself."""

    def __init__(self, network):
        network.weights[:] = np.random.default_rng(len(network.weights)).normal(
            0, 0.3, network.weights.shape
        )
        self.network = network
        self.layers = [torch.tensor(layer, requires_grad=True) for layer in network.layers]

    def __call__(self, x):
        for number, layer in enumerate(self.layers):
            x = (x.relu() if number else x) @ layer[:-1] + layer[-1]
        return x

    def assert_gradient_of(self, loss):
        wanted = torch.cat(
            [g.flatten() for g in torch.autograd.grad(loss, self.layers, retain_graph=True)]
        )
        np.testing.assert_allclose(self.network.gradient, wanted, rtol=1e-3, atol=1e-5)


def some(*shape, seed):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


BATCH = Batch(*(some(16, width, seed=n) for n, width in enumerate([2, 2, 1, 2, 1])))


def test_ddpgs_gradients_agree_with_autograd():
    learner = make("ddpg", learning_rate=1e-12)
    actor, critic = Twin(learner.actor), Twin(learner.critic)
    slow_actor, slow_critic = Twin(learner.target_actor), Twin(learner.target_critic)
    learner.update(BATCH)
    seen, actions, rewards, after, discounts = map(torch.tensor, BATCH)
    wanted = rewards + discounts * slow_critic(torch.cat([after, slow_actor(after).tanh()], 1))
    critic.assert_gradient_of((critic(torch.cat([seen, actions], 1)) - wanted).square().mean())
    values = critic(torch.cat([seen, actor(seen).tanh()], 1))
    actor.assert_gradient_of(-values.mean())


def test_nafs_gradient_agrees_with_autograd():
    learner = make("naf", huber_delta=0.5)
    network, target = Twin(learner.network), Twin(learner.target)
    learner.update(BATCH)
    seen, actions, rewards, after, discounts = map(torch.tensor, BATCH)
    value, u, v, a, b, c = network(seen).T
    lower = torch.stack([a.exp(), 0 * a, b, c.exp()], 1).view(-1, 2, 2)
    apart = (actions - torch.stack([u, v], 1).tanh())[..., None]
    values = value - (apart.mT @ lower @ lower.mT @ apart).flatten() / 2
    targets = (rewards + discounts * target(after))[:, 0].detach()
    network.assert_gradient_of(2 * torch.nn.functional.huber_loss(values, targets, delta=0.5))


def test_ppos_gradients_agree_with_autograd():
    learner = make("ppo")
    actor, critic = Twin(learner.actor), Twin(learner.critic)
    spread = torch.tensor(learner.log_std, requires_grad=True)
    seen, actions = map(torch.tensor, BATCH[:2])
    logs = torch.distributions.Normal(actor(seen), spread.exp()).log_prob(actions).sum(1)
    shift, advantages, returns = (some(16, seed=n) for n in range(3))
    before = learner.log_probabilities(*BATCH[:2])[0] + shift / 2
    learner.gradients(*BATCH[:2], before, advantages, returns)
    ratios, advantages = (
        (logs - logs.detach() - torch.tensor(shift) / 2).exp(),
        torch.tensor(advantages),
    )
    loss = -torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
    actor.assert_gradient_of(loss)
    np.testing.assert_allclose(
        learner.log_std_gradient, torch.autograd.grad(loss, spread)[0], rtol=1e-3
    )
    critic.assert_gradient_of((critic(seen)[:, 0] - torch.tensor(returns)).square().mean())


def test_advantages_stop_at_a_trials_end_and_keep_to_their_lane():
    values, lanes = np.array([1.0, 10, 2, 20, 4, 8]), np.array([0, 1, 0, 1, 0, 0])
    ends = np.array([0, 0, 0, 1, 1, 0], bool)
    assert generalised_advantages(values, lanes, ends, 0.5).tolist() == [3, 20, 4, 20, 4, 8]


def test_adams_moments_of_a_dead_unit_never_become_denormal():
    adam = Adam(np.ones(1, np.float32), 0.01)
    for step in range(1200):
        adam.step(np.array([step == 0], np.float32))
        assert adam.arrays()["first"] > np.finfo(np.float32).tiny


def test_adam_agrees_with_torchs():
    weights = some(50, seed=0)
    theirs = torch.tensor(weights, requires_grad=True)
    ours, optimiser = Adam(weights, 0.01), torch.optim.Adam([theirs], 0.01)
    for seed in range(30):
        theirs.grad = torch.tensor(gradient := some(50, seed=seed))
        ours.step(gradient)
        optimiser.step()
    np.testing.assert_allclose(weights, theirs.detach(), atol=1e-5)
