"""Our Rainbow and Tianshou's, on one Gymnasium environment and one network. It needs `peers`."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.rainbow import RainbowDQN
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, PrioritizedVectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.torch_utils import policy_within_training_step

from trialtree.launcher.config.plan import new_plan
from trialtree.learners.learner import Transitions
from trialtree.learners.rl.rainbow.learner import Rainbow
from trialtree.learners.rl.rainbow.settings import RainbowSettings
from trialtree.sims.desk.environment import DeskEnvironment

LANES, STEPS_BETWEEN_TESTS, TEST_DESKS, MAX_SECONDS = 16, 256, 200, 150
TEST_SEED = 10**6
PEER = {"rate": 2e-3, "target_period": 200, "epsilon": 0.1, "steps": 2, "updates_per_step": 0.25}
Policy = Callable[[np.ndarray], int]

with new_plan("tidy-up").set_up() as setup:
    PROBLEM, environment = (
        setup.learner.problem,
        partial(DeskEnvironment, setup.built.rig.calibration),
    )


def ours(seed: int, **settings: Any) -> Iterator[Policy]:
    learner = Rainbow(PROBLEM, RainbowSettings(**settings), np.random.default_rng(seed))
    desks = [environment() for _ in range(LANES)]
    now = [desk.reset(seed=LANES * seed + lane) for lane, desk in enumerate(desks)]
    while True:
        yield lambda seen: int(learner.act(seen[None], explore=False)[0, 0])
        for _ in range(STEPS_BETWEEN_TESTS // LANES):
            seen = np.array([observation for observation, _ in now])
            actions = learner.act(seen, explore=True)
            steps = [desk.step(action) for desk, [action] in zip(desks, actions, strict=True)]
            after, rewards, ended, late, _ = map(np.array, zip(*steps, strict=True))
            labels = (
                np.array([each[-1]["unnecessary"] for each in group]) for group in (now, steps)
            )
            learner.observe(
                Transitions(np.arange(LANES), seen, actions, rewards, after, ended, late, *labels)
            )
            now = [
                desk.reset() if step[2] or step[3] else (step[0], step[4])
                for desk, step in zip(desks, steps, strict=True)
            ]


class _ValuesOnly(torch.nn.Module):
    """Tianshou has no elimination, so that head is left out."""

    def __init__(self, learner: Rainbow) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(learner.online.features, learner.online.values)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        return self.layers(torch.as_tensor(obs)).softmax(2), state


def tianshou(seed: int, **changes: float) -> Iterator[Policy]:
    peer, same = PEER | changes, RainbowSettings()
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (Tianshou draws from the global generator)
    network = _ValuesOnly(Rainbow(PROBLEM, same, np.random.default_rng(seed)))
    desks = DummyVectorEnv([environment] * LANES)
    policy = C51Policy(
        network, desks.action_space[0], None, same.atoms, 0, 1, eps_training=peer["epsilon"]
    )
    algorithm = RainbowDQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=peer["rate"], eps=1.5e-4),
        gamma=same.discount,
        n_step_return_horizon=int(peer["steps"]),
        target_update_freq=int(peer["target_period"]),
    )
    replay = PrioritizedVectorReplayBuffer(same.capacity, LANES, alpha=0.5, beta=0.4)
    desks.seed(LANES * seed)
    collector = Collector(algorithm, desks, replay, exploration_noise=True)
    collector.reset()

    @torch.no_grad()
    def greedy(seen: np.ndarray) -> int:
        return int((network.eval()(seen[None])[0] @ policy.support).argmax())

    while True:
        yield greedy
        network.train()
        with policy_within_training_step(policy):
            for _ in range(STEPS_BETWEEN_TESTS // LANES):
                collector.collect(n_step=LANES)
                for _ in range(
                    int(LANES * peer["updates_per_step"]) * (len(replay) > same.warm_up)
                ):
                    algorithm.update(buffer=replay, sample_size=same.batch)


def passes(policy: Policy, desk: DeskEnvironment) -> bool:
    """Whether it tidies 95% of the test desks. It stops as soon as it cannot."""
    failures = 0
    for number in range(TEST_DESKS):
        (seen, info), ended, late = desk.reset(seed=TEST_SEED + number), False, False
        while not (ended or late):
            seen, _, ended, late, info = desk.step(np.int64(policy(seen)))
        failures += not info["success"]
        if failures > 0.05 * TEST_DESKS:
            return False
    return True


def seconds_to_pass(training: Iterator[Policy]) -> tuple[float, int]:
    """Setting up and testing are not timed. Returns the steps too."""
    next(training)
    seconds, steps = 0.0, 0
    with threadpool_limits(1), closing(environment()) as desk:
        while seconds < MAX_SECONDS:
            began = perf_counter()
            policy = next(training)
            seconds, steps = seconds + perf_counter() - began, steps + STEPS_BETWEEN_TESTS
            if passes(policy, desk):
                return seconds, steps
    return math.inf, steps


def compare(seeds: Iterable[int]) -> None:
    runners = {
        "ours": ours,
        "ours without elimination": partial(
            ours, elimination=False, target_period=200, target_rate=1
        ),
        "Tianshou": tianshou,
    }
    results = [[seconds_to_pass(runner(seed)) for runner in runners.values()] for seed in seeds]
    for name, (seconds, steps) in zip(runners, np.transpose(results, (1, 2, 0)), strict=True):
        print(
            f"  {name}: median {np.median(seconds):.1f} s ({seconds.min():.1f} to "
            f"{seconds.max():.1f}), {np.median(steps):.0f} steps"
        )
