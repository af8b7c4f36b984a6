"""Our learners and Stable-Baselines3's on the same Gymnasium environment. It needs `peers`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import stable_baselines3
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv
from threadpoolctl import threadpool_limits

from trialtree.core.spaces import Box
from trialtree.launcher.catalogue import LEARNERS
from trialtree.learners.learner import Transitions
from trialtree.learners.problem import Problem
from trialtree.sims.bicycle.environment import BicycleVectorEnvironment

TEST_RIDES, TEST_SEED = 1000, 10**6
SMALL = {"net_arch": [32, 32], "log_std_init": -0.7}
PPO = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "policy_kwargs": SMALL}
OFF_POLICY = {"batch_size": 256, "tau": 0.03, "learning_starts": 2000, "learning_rate": 3e-3}
Policy = Callable[[np.ndarray], np.ndarray]


def _unit_box(size: int) -> Box:
    return Box(tuple(map(str, range(size))), -np.ones(size), np.ones(size))


def ours(name: str, lanes: int, seed: int) -> Iterator[Policy]:
    """As under the tree, a lane whose ride has ended waits for the others."""
    rides, rng = BicycleVectorEnvironment(lanes), np.random.default_rng(seed)
    observation_space = _unit_box(rides.observation_space.shape[1])
    problem = Problem(_unit_box(rides.action_space.shape[1]), observations=observation_space)
    kind = LEARNERS[name]
    learner = kind(problem, kind.Settings(), rng)
    while True:
        seen, going = rides.reset(seed=int(rng.integers(2**32)))[0], np.arange(lanes)
        learner.begin_trial(rng)
        while len(going):
            actions = learner.act(seen, explore=True)
            after, rewards, ended, late, info = rides.step(actions)
            columns = seen, actions, rewards, info.get("final_obs", after), ended, late
            learner.observe(Transitions(going, *(column[going] for column in columns)))
            seen, going = after, going[~(ended | late)[going]]
        yield lambda seen: learner.act(seen, explore=False)


def passes(policy: Policy) -> bool:
    """Whether 99% of 1,000 rides arrive. It stops as soon as they cannot."""
    rides = BicycleVectorEnvironment(TEST_RIDES)
    seen, going, failures = rides.reset(seed=TEST_SEED)[0], np.ones(TEST_RIDES, bool), 0
    while going.any():
        seen, _, ended, late, info = rides.step(policy(seen))
        if info:
            failures += (going & (ended | late) & ~info["final_info"]["success"]).sum()
        going &= ~(ended | late)
        if failures > TEST_RIDES // 100:
            return False
    return True


def seconds_to_pass(training: Iterator[Policy], most: float = 15) -> float:
    """To 99%. Testing is not timed."""
    seconds = 0.0
    while seconds < most:
        began = perf_counter()
        policy = next(training)
        seconds += perf_counter() - began
        if passes(policy):
            return seconds
    return math.inf


def peer(name: str, lanes: int, seed: int, chunk: int, **settings: Any) -> Iterator[Policy]:
    """It is tested after each `chunk` of steps."""
    model = getattr(stable_baselines3, name)(
        "MlpPolicy", _Lanes(lanes), seed=seed, device="cpu", **settings
    )

    def training() -> Iterator[Policy]:
        while True:
            model.learn(chunk, reset_num_timesteps=False)
            yield lambda seen: model.predict(seen, deterministic=True)[0]

    return training()  # Building the model is not timed.


class _Lanes(VecEnv):
    """Stable-Baselines3 has its own interface for vector environments."""

    def __init__(self, lanes: int) -> None:
        self._rides = rides = BicycleVectorEnvironment(lanes)
        super().__init__(lanes, rides.single_observation_space, rides.single_action_space)

    def reset(self) -> np.ndarray:
        return self._rides.reset(seed=self._seeds[0])[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, ...]:
        seen, rewards, ended, late, info = self._rides.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in seen]
        for lane in np.flatnonzero(ended | late):
            last = info["final_obs"][lane]
            infos[lane] = {"terminal_observation": last, "TimeLimit.truncated": late[lane]}
        return seen, rewards, ended | late, infos

    def get_attr(self, *_: Any, **__: Any) -> list[None]:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def compare(seeds: Sequence[int]) -> None:
    """The two settings of PPO were the best of eight on the tuning seeds."""

    def off_policy(name: str, seed: int, **settings: Any) -> Iterator[Policy]:
        return peer(
            name, 32, seed, 16_384, policy_kwargs={"net_arch": [64, 64]}, **OFF_POLICY, **settings
        )

    noise = NormalActionNoise(np.zeros(2), np.full(2, 0.2))
    runners = {
        "ours": partial(ours, "evolution", 256),
        "PPO": partial(peer, "PPO", 256, chunk=8192, learning_rate=5e-3, **PPO),
        "PPO, hastier": partial(
            peer, "PPO", 256, chunk=8192, learning_rate=1e-2, gamma=0.98, **PPO
        ),
        "TD3": partial(off_policy, "TD3", action_noise=noise),
        "SAC": partial(off_policy, "SAC", ent_coef="auto_0.02"),
    }
    for threads, names in ((1, list(runners)), (2, ["PPO"])):
        for name in names:
            with threadpool_limits(threads):
                seconds = [seconds_to_pass(runners[name](seed)) for seed in seeds]
            each = ", ".join(f"{value:.2f}" for value in seconds)
            print(
                f"  {name}, {threads} threads: median {np.median(seconds):.2f} s ({each})",
                flush=True,
            )
