import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy import special, stats
from torch import distributions
from torch.nn import functional

import trialtree
from trialtree.core.errors import InputError
from trialtree.core.spaces import Box, Choice, Pictures
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.learner import Transitions
from trialtree.learners.loss_curve import stored_curves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Batch
from trialtree.learners.rl.sac.learner import Sac
from trialtree.learners.rl.sac.moments import RunningMoments
from trialtree.learners.rl.sac.replay import LaneStep, ReplayBuffer
from trialtree.learners.rl.sac.settings import SacSettings

LINE, PLANE = Box.between(x=(-1, 1)), Box.between(x=(-1, 1), y=(0, 4))
DOORS = Choice.of("door", ("left", "middle", "right"))


def rng(seed=0):
    return np.random.default_rng(seed)


def sac(space=PLANE, **settings):
    return Sac(Problem(space, observations=LINE), SacSettings(**settings), rng())


def play(learner, reward, lanes=1, steps=1, terminated=True):
    """One trial in each lane. `reward` is a function of the observations and actions."""
    learner.begin_trial(learner.rng)
    for step in range(1, steps + 1):
        observations, last = learner.rng.uniform(-1, 1, (lanes, 1)), np.full(lanes, step == steps)
        actions = learner.act(observations, explore=True)
        rewards = np.broadcast_to(reward(observations, actions), lanes).astype(float)
        ends = last & terminated, last & (not terminated)
        learner.observe(
            Transitions(np.arange(lanes), observations, actions, rewards, observations, *ends)
        )


def shaken(learner):
    """With weights large enough for every term to matter."""
    for index, each in enumerate(
        [learner.policy.network, *learner.critics, *learner.target_critics]
    ):
        each.weights += rng(index).normal(0, 0.15, each.weights.shape)
    return learner


class Twin:
    """A network in torch, in double precision."""

    def __init__(self, network):
        self.layers = [torch.tensor(layer).double().requires_grad_() for layer in network.layers]

    def __call__(self, x):
        for index, layer in enumerate(self.layers):
            x = (
                functional.layer_norm(x, x.shape[1:]).relu()
                if index
                else torch.as_tensor(x).double()
            )
            x = x @ layer[:-1] + layer[-1]
        return x

    def gradient(self, loss):
        return pytest.approx(
            torch.cat([each.flatten() for each in torch.autograd.grad(loss, self.layers)]).numpy(),
            abs=2e-4,
            rel=1e-3,
        )


STATES = np.linspace(-1, 1, 50, dtype=np.float32)[:, None]


def test_running_moments_are_those_of_all_rows():
    rows, moments = rng().normal([1e6, -3], [0.1, 20], (50, 2)), RunningMoments(2)
    for part in np.split(rows, [1, 2, 30]):
        moments.add(part)
    assert moments.standardise(rows) == pytest.approx(stats.zscore(rows), abs=1e-4)
    assert moments.root_mean_square() == pytest.approx(np.sqrt(np.mean(rows[:, 0] ** 2)))


@pytest.mark.parametrize("space", [PLANE, DOORS])
def test_the_critics_gradient_is_autograds(space):
    learner, targets = shaken(sac(space)), rng().random(50, np.float32)
    twin = Twin(critic := learner.critics[0])
    actions = learner.policy.sample(STATES, rng())
    if space is DOORS:
        values = twin(STATES)[range(50), actions.argmax(axis=1)]
    else:
        values = twin(np.hstack([STATES, actions]))[:, 0]
    loss = functional.mse_loss(values, torch.tensor(targets).double())
    assert learner.policy.critic_loss(critic, STATES, actions, targets) == pytest.approx(
        loss.item(), rel=1e-4
    )
    assert critic.gradient == twin.gradient(loss)


def test_the_continuous_actors_loss_is_that_of_a_gaussian_through_tanh():
    learner = shaken(sac())
    learner.policy.network.layers[-1][-1, 2] += 1  # So that some deviations are at their limit.
    policy, twin = learner.policy, Twin(learner.policy.network)
    mean, log_std = twin(STATES).chunk(2, dim=1)
    assert 0 < (log_std > 1).sum() < 50
    gaussian = distributions.Normal(mean, log_std.clamp(-5, 1).exp())
    unsquashed = mean + gaussian.stddev * torch.tensor(rng().standard_normal((50, 2), np.float32))
    squashed = distributions.TransformedDistribution(gaussian, distributions.TanhTransform())
    entropy = -squashed.log_prob(unsquashed.tanh()).sum(dim=1).mean()
    inputs = torch.cat([torch.tensor(STATES), unsquashed.tanh()], dim=1)
    loss = -0.3 * entropy - sum(Twin(critic)(inputs).mean() for critic in learner.critics) / 2
    found = policy.actor_loss(learner.critics, STATES, 0.3, rng())
    assert found == pytest.approx((loss.item(), entropy.item()), abs=1e-4)
    assert policy.network.gradient == twin.gradient(loss)
    policy.network.layers[-1][-1, :2] = 100, -100
    assert np.isfinite(policy.draw(STATES, rng()).log_probabilities).all()


def test_the_discrete_actors_loss_is_the_cross_entropy_to_the_boltzmann_distribution():
    learner = shaken(sac(DOORS))
    twin = Twin(learner.policy.network)
    boltzmann = (
        (sum(Twin(critic)(STATES) for critic in learner.critics) / 2 / 0.3).softmax(1).detach()
    )
    loss = functional.cross_entropy(twin(STATES), boltzmann)
    found = learner.policy.actor_loss(learner.critics, STATES, 0.3, rng())
    assert found == pytest.approx((loss.item(), stats.entropy(boltzmann, axis=1).mean()), abs=1e-4)
    assert learner.policy.network.gradient == twin.gradient(loss)


def test_discrete_actions_are_drawn_by_their_probabilities():
    policy, states = shaken(sac(DOORS)).policy, np.ones((20_000, 1), np.float32)
    expected = special.softmax(policy.network(states[:1])[0])
    assert policy.sample(states, rng()).mean(axis=0) == pytest.approx(expected, abs=0.015)


def test_targets_are_the_soft_bellman_backup():
    learner = sac(DOORS, initial_temperature=0.7)
    shaken(learner)
    learner.rewards.add(np.array([[2.0], [-2.0]]))
    learner.policy.observations.add(np.array([[0.0], [2.0]]))
    after, returns, discounts = np.float32([[0.5], [3]]), np.float32([1, 6]), np.float32([0.9, 0])
    states = after - 1
    probabilities = special.softmax(learner.policy.network(states), axis=1)
    q_values = np.mean([critic(states) for critic in learner.target_critics], axis=0)
    values = (probabilities * q_values).sum(axis=1) + 0.7 * stats.entropy(probabilities, axis=1)
    targets = learner.targets(Batch(None, None, returns[:, None], after, discounts[:, None]))
    assert targets == pytest.approx([0.5 + 0.9 * values[0], 3], abs=1e-5)


def test_values_are_relative_to_surviving_for_ever_where_every_step_pays():
    learner = sac(DOORS, discount=0.9, initial_temperature=1e-9)
    play(learner, lambda *_: np.array([2.0]))
    for critic in learner.target_critics:
        critic.weights[:] = 0
    rewards, discounts = np.float32([[2], [2]]), np.float32([[0.9], [0]])
    targets = learner.targets(Batch(None, None, rewards, np.zeros((2, 1)), discounts))
    # In units of the reward: going on loses nothing, and ending loses 0.9 + 0.81 + ...
    assert targets == pytest.approx([0, -9], abs=1e-5)
    play(learner, lambda *_: np.array([0.0]))
    assert learner.survival_value == 0


def test_a_saturated_categorical_policy_still_has_a_gradient_towards_the_better_action():
    learner = sac(DOORS)
    learner.policy.network.layers[-1][-1, 0] = 50
    for critic in learner.critics:
        critic.layers[-1][-1, 1] = 5
    learner.policy.actor_loss(learner.critics, STATES, learner.temperature, rng())
    assert learner.policy.network.gradient[-3:] == pytest.approx([1, -1, 0], abs=1e-3)


@pytest.mark.slow
def test_the_policy_becomes_the_boltzmann_distribution_of_its_values_at_the_target_entropy():
    learner = sac(DOORS, validation_trials=0, warm_up=0, critic_steps=1, batch=32)
    rewards = np.array([0.0, 1.0, 0.8])
    for _ in range(600):
        play(learner, lambda _, actions: rewards[actions[:, 0].astype(int)])
    states, temperature = np.zeros((1, 1), np.float32), learner.temperature
    probabilities = special.softmax(learner.policy.network(states)[0])
    q_values = np.mean([critic(states)[0] for critic in learner.critics], axis=0)
    curves = {name: losses for name, _, losses in stored_curves(learner.state())}
    assert curves["Critic loss"][-1] < curves["Critic loss"].max() / 10
    assert q_values * learner.rewards.root_mean_square() == pytest.approx(rewards, abs=0.05)
    assert probabilities == pytest.approx(special.softmax(q_values / temperature), abs=0.05)
    assert stats.entropy(probabilities) == pytest.approx(np.log(3) / 2, abs=0.1)


def stored(replay, discount=0.5):
    batch = replay.sample(500, discount, rng())
    columns = batch.observations, batch.rewards, batch.next_observations, batch.discounts
    return set(map(tuple, np.column_stack(columns).tolist()))


def walk(replay, lane, place, ended=False, terminated=False):
    step = LaneStep(np.array([place]), np.zeros(1), place, np.array([place + 1]), terminated)
    replay.add(lane, step, ended, rng())


def test_n_step_returns_stay_in_their_lane_and_only_a_true_end_has_no_value():
    replay = ReplayBuffer(LINE, 1, capacity=9, n_steps=3, hindsight_goals=0)
    for place in (1, 2):
        walk(replay, 0, place)
        walk(replay, 1, 10 * place, ended=place == 2)
    walk(replay, 0, 3)
    walk(replay, 0, 4, ended=True, terminated=True)
    assert len(replay) == 6
    assert stored(replay) == {
        *[(1, 1 + 2 / 2 + 3 / 4, 4, 1 / 8), (2, 2 + 3 / 2 + 4 / 4, 5, 0), (3, 3 + 4 / 2, 5, 0)],
        *[(4, 4, 5, 0), (10, 10 + 20 / 2, 21, 1 / 4), (20, 20, 21, 1 / 2)],
    }


def test_a_lost_trial_is_not_joined_to_the_next_and_the_oldest_rows_go_first():
    learner = sac(LINE, capacity=2, n_steps=3)
    walk(learner.replay, 0, 7)
    learner.begin_trial(rng())
    walk(learner.replay, 0, 1, ended=True)
    assert stored(learner.replay) == {(1, 1, 2, 0.5)}
    for place in (2, 3):
        walk(learner.replay, 0, place, ended=True)
    assert stored(learner.replay) == {(2, 2, 3, 0.5), (3, 3, 4, 0.5)}


@pytest.mark.parametrize(("steps", "discount"), [(10, 0.95), (200, 0.975), (1000, 0.99)])
def test_the_discount_suits_the_time_limit(steps, discount):
    learner = sac(warm_up=10_000)
    play(learner, lambda *_: 0, steps=20)
    assert learner.discount == 0.99
    play(learner, lambda *_: 0, steps=steps, terminated=False)
    assert learner.discount == pytest.approx(discount)


def test_the_best_validated_policy_outlasts_a_collapse():
    learner = sac(warm_up=0, exploring_trials=2, validation_trials=2, batch=8)

    def evaluated(learner):
        return learner.act(np.array([[0.3]]), explore=False).tolist()

    def trials(*returns):
        for earned in returns:
            play(learner, lambda *_, earned=earned: earned)

    trials(1, 1)
    frozen = evaluated(learner)
    assert learner.act(np.array([[0.3]]), explore=True).tolist() == frozen
    trials(5, 5)
    assert evaluated(learner) == frozen
    trials(0, 0, 1, 2)
    assert learner.act(np.array([[0.3]]), explore=True).tolist() == frozen
    trials(5, 5)
    assert evaluated(learner) == frozen
    moved = sac(**dict(learner.settings))
    moved.transfer(learner.state())
    assert evaluated(moved) == frozen
    play(moved, lambda *_: -9)
    assert evaluated(moved) != frozen
    trials(0, 0, 4, 4, 3, 3)  # The best's first scores were lucky.
    assert (better := evaluated(learner)) != frozen
    trials(30)
    assert evaluated(learner) not in (frozen, better)


def test_on_a_real_rig_nothing_is_learned_until_the_trial_has_ended():
    learner = sac(warm_up=0, batch=8)
    with learner.postponing_updates():
        play(learner, lambda *_: 1, steps=5)
        assert not learner.trained
    assert learner.state()["policy.steps"] == 5


class Reach(gymnasium.Env):
    """A point is paid only within 0.1 of its goal, which random moves seldom find."""

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(
        dict.fromkeys(["observation", "desired_goal", "achieved_goal"], spaces.Box(-9, 9, (2,)))
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = np.zeros(2, np.float32), self.np_random.uniform(-1, 1, 2)
        return self.observe(), {}

    def step(self, action):
        self.place = self.place + action / 4
        reward = self.compute_reward(self.place, self.goal, {})
        return self.observe(), reward, False, False, {"is_success": reward == 0}

    def observe(self):
        goal = self.goal.astype(np.float32)
        return {"observation": -self.place, "desired_goal": goal, "achieved_goal": self.place}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float(np.linalg.norm(achieved_goal - desired_goal) > 0.1)


@pytest.fixture
def reach(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Reach-v0", Reach, max_episode_steps=12)
    spec.disable_env_checker = True
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return {"rig.world.id": spec.id}


def test_hindsight_stores_each_step_with_goals_that_were_achieved_after_it(reach):
    with new_plan("gymnasium", settings=reach).set_up() as setup:
        replay = setup.learner.replay
    flat = [
        spaces.flatten(
            Reach.observation_space,
            {"observation": [7, 7], "desired_goal": [9, 9], "achieved_goal": [place, 0]},
        )
        for place in range(4)
    ]
    for now in range(3):
        replay.add(0, LaneStep(flat[now], np.zeros(2), -1.0, flat[now + 1], False), now == 2, rng())
    assert len(replay) == 3 * (1 + 4)
    batch, goals = replay.sample(200, 0.9, rng()), set()
    for rows in zip(batch.observations, batch.next_observations, batch.rewards, strict=True):
        before, after = (spaces.unflatten(Reach.observation_space, row) for row in rows[:2])
        goal, achieved = after["desired_goal"], after["achieved_goal"]
        assert before["desired_goal"].tolist() == goal.tolist()
        assert goal[0] >= achieved[0]
        assert rows[2] == (0 if goal[0] == achieved[0] else -1)
        goals.add(goal[0])
    assert goals == {1, 2, 3, 9}


@pytest.mark.slow
def test_several_lanes_reach_a_goal_from_a_sparse_reward(reach):
    run = trialtree.run("gymnasium", trials=48, settings=reach | {"rig.lanes": 4}).run
    assert trialtree.evaluate(run, trials=20).success_rate >= 0.8


def test_a_reward_that_needs_the_steps_info_is_named(reach, monkeypatch):
    monkeypatch.setattr(Reach, "step", lambda self, _: (self.observe(), 0, True, False, {}))
    monkeypatch.setattr(Reach, "compute_reward", lambda self, a, b, info: info["force"])
    with pytest.raises(Exception, match=r"info\['force'\].*learner.hindsight_goals=0"):
        trialtree.run("gymnasium", trials=1, settings=reach)
    trialtree.run("gymnasium", trials=1, settings=reach | {"learner.hindsight_goals": 0})


@pytest.mark.slow
def test_the_pendulum_swings_up_in_five_trials():
    settings = {"rig.world.id": "Pendulum-v1", "rig.world.success_return": -400}
    run = trialtree.run("gymnasium", trials=5, settings=settings).run
    assert trialtree.evaluate(run, trials=10).success_rate >= 0.8


@pytest.mark.parametrize(("discrete", "lanes"), [(False, 1), (True, 2)])
def test_a_resumed_run_is_the_run_that_never_stopped(reach, discrete, lanes):
    quick = {"warm_up": 15, "batch": 8, "updates": 0.3, "exploring_trials": 2, "capacity": 90}
    settings = {"learner": quick, "rig.lanes": lanes}
    settings |= {"rig.world.most_steps": 12} if discrete else reach
    whole = trialtree.run("gymnasium", trials=13 * lanes, settings=settings).run
    parts = trialtree.run("gymnasium", trials=lanes, settings=settings).run
    for passes in (3, 6, 11, 13):
        trialtree.resume(parts, trials=passes * lanes)
    with RunFolder.read(whole) as one, RunFolder.read(parts) as other:
        np.testing.assert_equal(one.load_checkpoint(), other.load_checkpoint())


@pytest.mark.parametrize("observations", [None, Pictures((8, 8, 3))])
def test_a_task_without_numbers_to_observe_is_refused(observations):
    with pytest.raises(InputError, match="observations are numbers"):
        Sac(Problem(LINE, observations=observations), SacSettings(), rng())


@pytest.mark.parametrize("other", [{"hidden": (8,)}, {"n_steps": 2}, {"capacity": 2}])
def test_a_state_of_other_sizes_is_refused(other):
    play(learner := sac(), lambda *_: 1, steps=5)
    with pytest.raises(InputError, match="these settings"):
        sac(**other).restore(learner.state())


def test_it_is_gymnasiums_default_and_the_other_learners_keep_their_length():
    plans = [new_plan("gymnasium", learner) for learner in (None, "evolution")]
    assert [(plan.learner, plan.trials) for plan in plans] == [("sac", 50), ("evolution", 512)]
