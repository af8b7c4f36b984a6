"""Our learners and Stable-Baselines3's on the same Gymnasium environment. It needs `peers`."""

import math
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import numpy as np
import stable_baselines3
from stable_baselines3.common.vec_env import VecEnv

from trialtree.core.spaces import Box
from trialtree.launcher.catalogue import LEARNERS
from trialtree.learners.learner import Transitions
from trialtree.learners.problem import Problem
from trialtree.sims.bicycle.environment import BicycleVectorEnvironment

TEST_RIDES, TEST_SEED = 1000, 10**6
Policy = Callable[[np.ndarray], np.ndarray]


def _unit_box(size: int) -> Box:
    return Box(tuple(map(str, range(size))), -np.ones(size), np.ones(size))


def ours(name: str, lanes: int, seed: int, world: Any = None, **settings: Any) -> Iterator[Policy]:
    """As under the tree, a lane whose ride has ended waits for the others."""
    rides, rng = BicycleVectorEnvironment(lanes, **world or {}), np.random.default_rng(seed)
    sees, does = (_unit_box(s.shape[1]) for s in (rides.observation_space, rides.action_space))
    kind = LEARNERS[name]
    learner = kind(Problem(does, observations=sees), kind.Settings(**settings), rng)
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


def success_rate(policy: Policy, world: Any = None, enough: float = 0.0) -> float:
    """Of 1,000 rides. It gives up, with 0, once `enough` is out of reach."""
    rides = BicycleVectorEnvironment(TEST_RIDES, **world or {})
    seen, going, failures = rides.reset(seed=TEST_SEED)[0], np.ones(TEST_RIDES, bool), 0
    while going.any():
        seen, _, ended, late, info = rides.step(policy(seen))
        if info:
            failures += (going & (ended | late) & ~info["final_info"]["success"]).sum()
        going &= ~(ended | late)
        if failures > round((1 - enough) * TEST_RIDES):
            return 0.0
    return 1 - failures / TEST_RIDES


def seconds_to_pass(training: Iterator[Policy], most: float = 30) -> float:
    """To 99%. Testing is not timed."""
    seconds = 0.0
    while seconds < most:
        began = perf_counter()
        policy = next(training)
        seconds += perf_counter() - began
        if success_rate(policy, enough=0.99):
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

    def __init__(self, lanes: int, **world: Any) -> None:
        self._rides = rides = BicycleVectorEnvironment(lanes, **world)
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
