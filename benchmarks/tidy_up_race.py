"""Our Rainbow and Tianshou's, on one Gymnasium environment and one network. It needs `peers`."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from time import process_time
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
from torch.nn import functional

from trialtree.launcher.config.plan import new_plan
from trialtree.learners.learner import Transitions
from trialtree.learners.rl.rainbow.learner import Rainbow
from trialtree.learners.rl.rainbow.patches import Patches
from trialtree.learners.rl.rainbow.settings import RainbowSettings
from trialtree.sims.desk.environment import DeskEnvironment

LANES, STEPS_BETWEEN_TESTS, TEST_DESKS, MAX_SECONDS = 16, 256, 200, 300
TEST_SEED = 10**6
WARM_UP_ROUNDS = 3
"""One sets up, and after two more both libraries are updating."""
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
    """Our network without its elimination head, which Tianshou cannot train.

    Args:
        learner: Whose layers are taken.
        patches: Whether to lend Tianshou our convolutions over distinct patches. If not, the same
            weights run as torch's own layers, in the layout that is quickest for them.
    """

    def __init__(self, learner: Rainbow, patches: bool) -> None:
        super().__init__()
        self.encoder, self.values = learner.trainer.online.features, learner.trainer.online.values
        self._patches = patches

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        features = self.encoder(Patches.of(obs)) if self._patches else self._dense(obs)
        return self.values(features).softmax(2), state

    def _dense(self, masks: np.ndarray) -> torch.Tensor:
        classes = torch.as_tensor(masks).permute(0, 2, 3, 1).int()
        planes = functional.embedding(classes, self.encoder.one_hot).flatten(3)
        maps = self.encoder.layers(planes.permute(0, 3, 1, 2))
        return functional.adaptive_max_pool2d(maps, 1).flatten(1).relu()


def tianshou(seed: int, patches: bool = False, **changes: float) -> Iterator[Policy]:
    peer, same = PEER | changes, RainbowSettings()
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (Tianshou draws from the global generator)
    network = _ValuesOnly(Rainbow(PROBLEM, same, np.random.default_rng(seed)), patches)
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
            began = process_time()
            policy = next(training)
            seconds, steps = seconds + process_time() - began, steps + STEPS_BETWEEN_TESTS
            if passes(policy, desk):
                return seconds, steps
    return math.inf, steps


RUNNERS: dict[str, Callable[[int], Iterator[Policy]]] = {
    "ours without elimination": partial(ours, elimination=False, target_period=200, target_rate=1),
    "Tianshou": tianshou,
}


def compare(seeds: Iterable[int]) -> None:
    """Print each one's processor seconds to 95%."""
    runners = {"ours": ours, **RUNNERS}
    results = [[seconds_to_pass(runner(seed)) for runner in runners.values()] for seed in seeds]
    for name, (seconds, steps) in zip(runners, np.transpose(results, (1, 2, 0)), strict=True):
        print(
            f"  {name}: median {np.median(seconds):.1f} s ({seconds.min():.1f} to "
            f"{seconds.max():.1f}), {np.median(steps):.0f} steps"
        )


def compare_steps(rounds: int) -> None:
    """Print each one's processor time for the same steps and updates, taken in turns."""
    runners = RUNNERS | {"Tianshou, lent our convolutions": partial(tianshou, patches=True)}
    trainings = {name: runner(0) for name, runner in runners.items()}
    seconds = dict.fromkeys(trainings, 0.0)
    with threadpool_limits(1):
        for number in range(-WARM_UP_ROUNDS, rounds):
            for name, training in trainings.items():
                began = process_time()
                next(training)
                seconds[name] += (process_time() - began) * (number >= 0)
    steps, first = rounds * STEPS_BETWEEN_TESTS, next(iter(seconds.values()))
    print(f"  {steps} steps and {steps * PEER['updates_per_step']:.0f} updates")
    for name, each in seconds.items():
        print(f"  {name}: {each:.1f} s, {1000 * each / steps:.1f} ms a step, {each / first:.2f}×")
