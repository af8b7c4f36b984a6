"""Any Gymnasium environment as a world, with one copy in each lane."""

import shlex
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Choice, Pictures
from trialtree.core.step_spaces import GoalObservations, Scores
from trialtree.core.trial import Verdict
from trialtree.drivers.command import Command, timer
from trialtree.drivers.environment import Environment, StepResult
from trialtree.sims.world import SimulatedDevice, World

DEFAULT_RATE = 30
"""Steps a second, for an environment that gives no `render_fps`."""
DEFAULT_MAX_STEPS = 1000
MAX_OBSERVATION_BOUND = 1e6
"""A wider bound says nothing of an observation's usual size."""
MAX_ACTION_BOUND = 2e9
"""A wider bound stands in for infinity, as the largest int32 or float32 does."""
GOAL_KEYS = frozenset({"achieved_goal", "desired_goal"})
"""With `compute_reward`, these mark Gymnasium-Robotics' interface for goals."""


class GymnasiumSettings(Config):
    """Which environment to make, what counts as a success, and the bounds that its spaces lack."""

    id: str
    """As for `gymnasium.make`: `CartPole-v1`, or `module:Name-v0` to import a module first."""
    options: dict[str, Any] = {}
    """Keyword arguments for `gymnasium.make`."""
    most_steps: PositiveInt | None = None
    """The max steps of an episode. Without it, the environment's own limit, or else 1,000."""
    success_return: float | None = None
    """The minimum return of a success. Without it: `is_success`, or the reward threshold."""
    observation_size: PositiveFloat = 1.0
    """The usual size of an observation that has no bounds. Learners scale by it."""
    action_limit: PositiveFloat | None = None
    """An action that has no bounds stays within ± this. Such an action needs it."""


class GymnasiumWorld(World):
    """A Gymnasium environment with box or discrete actions.

    Attributes:
        copies: One instance of the environment for each lane.
        latest: The result of the last step, or the first observations after a reset.
        shows_pictures: Whether observations are RGB images. All others are flattened to vectors.
    """

    Settings = GymnasiumSettings
    settings: GymnasiumSettings
    max_lanes = 1024
    success_hint = "Set rig.world.success_return to the minimum return that counts as one."

    def __init__(self, settings: GymnasiumSettings, lanes: int, calibration: Config | None = None):
        super().__init__(settings, lanes, calibration)
        self.copies = [self.cleanup.enter_context(self._make()) for _ in range(lanes)]
        first = self.copies[0]
        self.action_space, self.observation_space = first.action_space, first.observation_space
        self.external_code = (type(first.unwrapped),)
        self._success_return = settings.success_return
        if self._success_return is None:
            self._success_return = _reward_threshold(first, settings.most_steps)
        space = self.observation_space
        self._flatten = spaces.flatten.dispatch(type(space))
        self.shows_pictures = space.dtype == np.uint8 and (space.shape or ())[2:] == (3,)

    def begin_trial(self, rng: np.random.Generator) -> None:
        seeds = rng.integers(2**32, size=self.lanes).tolist()
        observations = []
        for environment, seed in zip(self.copies, seeds, strict=True):
            observation, _ = environment.reset(seed=seed)
            observations.append(self._flat(observation))
        self._returns = [0.0] * self.lanes
        self._is_success: dict[int, bool] = {}
        self._going = list(range(self.lanes))
        ended = np.zeros(self.lanes, bool)
        self.latest = StepResult(
            np.array(observations, None if self.shows_pictures else float),
            np.zeros(self.lanes),
            ended,
            ended,
            self._successes(),
        )

    def step(self, actions: list[int] | NDArray[Any]) -> None:
        """Step each lane whose episode has not ended with its action, from `action_space`."""
        latest = self.latest
        observations, rewards = latest.observations.copy(), np.zeros(self.lanes)
        terminated, truncated, successes = latest.terminated, latest.truncated, latest.successes
        endings = {}
        for lane in self._going:
            observation, reward, *ending, info = self.copies[lane].step(actions[lane])
            observations[lane] = self._flat(observation)
            rewards[lane] = reward = float(reward)
            self._returns[lane] += reward
            if "is_success" in info and self.settings.success_return is None:
                self._is_success[lane] = bool(info["is_success"])
            if any(ending):
                endings[lane] = ending
        if endings:
            terminated, truncated = terminated.copy(), truncated.copy()
            for lane, ending in endings.items():
                terminated[lane], truncated[lane] = ending
                self._going.remove(lane)
        if endings or self._is_success:
            successes = self._successes()
        self.latest = StepResult(observations, rewards, terminated, truncated, successes)

    def referee(self) -> list[Verdict]:
        if self.latest.successes is None:
            return [Verdict(None)] * self.lanes
        return [Verdict(success) for success in self.latest.successes.tolist()]

    def _successes(self) -> NDArray[np.bool_] | None:
        """Each lane's success so far, or None if nothing defines one."""
        if self._success_return is not None:
            # Only a whole episode counts: with negative rewards, any start beats the threshold.
            successes = np.array(self._returns) >= self._success_return
            successes[self._going] = False
        elif self._is_success:
            successes = np.zeros(self.lanes, bool)
        else:
            return None
        for lane, success in self._is_success.items():
            successes[lane] = success
        return successes

    def _make(self) -> gymnasium.Env[Any, Any]:
        settings = self.settings
        # Gymnasium imports what stands before a colon, and a stored run may say anything there.
        package = settings.id.rpartition(":")[0].partition(".")[0]
        needs_import = bool(package) and package not in sys.modules
        if needs_import and (Path(package).exists() or Path(f"{package}.py").exists()):
            raise InputError(
                f"world.id: {package} is in the working folder, from which nothing is imported. "
                f"Run this from another folder, with PYTHONPATH={shlex.quote(str(Path.cwd()))} "
                "before the command. In Python, import it first"
            )
        try:
            environment = gymnasium.make(settings.id, settings.most_steps, **settings.options)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            not_imported = needs_import and package not in sys.modules
            missing = isinstance(error, ModuleNotFoundError) and not_imported
            advice = " Install it, or name its folder in PYTHONPATH" if missing else ""
            raise InputError(f"world.id, world.options: {error}{advice}") from None
        if environment.spec and environment.spec.max_episode_steps:
            return environment
        return gymnasium.wrappers.TimeLimit(environment, DEFAULT_MAX_STEPS)

    def _flat(self, observation: Any) -> Any:
        if self.shows_pictures:
            return observation
        return self._flatten(self.observation_space, observation)


class SimEnvironment(SimulatedDevice, Environment):
    """Steps a Gymnasium environment."""

    world_type = GymnasiumWorld
    world: GymnasiumWorld

    def __init__(self, settings: Config, clock: Clock, world: GymnasiumWorld) -> None:
        super().__init__(settings, clock, world)
        self._period = 1 / (world.copies[0].metadata.get("render_fps") or DEFAULT_RATE)
        self.observations, self.actions = _observations(world), _actions(world)

    def read(self) -> StepResult:
        return self.world.latest

    def stop(self) -> None:
        """Do nothing, since an environment moves only when it is stepped."""

    def _step(self, actions: Array) -> Command:
        space = self.world.action_space
        if isinstance(space, spaces.Discrete):
            chosen = actions[:, 0] if isinstance(self.actions, Choice) else actions.argmax(axis=1)
            self.world.step((chosen.round().astype(int) + space.start).tolist())
        else:
            assert space.dtype is not None
            if space.dtype.kind != "f":
                actions = actions.round()
            self.world.step(actions.astype(space.dtype).reshape(-1, *space.shape or ()))
        return timer(self.clock, self.clock.now() + self._period)


def _reward_threshold(environment: gymnasium.Env[Any, Any], max_steps: int | None) -> float | None:
    """The registered threshold, which holds only for episodes of the registered length."""
    if environment.spec is None:
        return None
    registered = gymnasium.spec(environment.spec.id)
    same_length = max_steps in (None, registered.max_episode_steps)
    return registered.reward_threshold if same_length else None


def _observations(world: GymnasiumWorld) -> Box | Pictures:
    space = world.observation_space
    if world.shows_pictures and space.shape:
        return Pictures((space.shape[0], space.shape[1], 3))
    if not space.is_np_flattenable:
        raise InputError(
            f"{world.settings.id}: its observations must flatten to a fixed number of values, "
            f"and {space} does not"
        )
    box, size = _flat_box("observation", space), world.settings.observation_size
    low = np.where(box.low < -MAX_OBSERVATION_BOUND, np.minimum(box.high, size) - 2 * size, box.low)
    high = np.where(box.high > MAX_OBSERVATION_BOUND, np.maximum(low, -size) + 2 * size, box.high)
    reward = getattr(world.copies[0].unwrapped, "compute_reward", None)
    if not (reward and isinstance(space, spaces.Dict) and space.keys() >= GOAL_KEYS):
        return Box(box.names, low, high)
    ends = np.cumsum([0, *map(spaces.flatdim, space.values())]).tolist()
    columns = dict(zip(space.keys(), map(slice, ends, ends[1:]), strict=True))

    def goal_reward(achieved: Array, desired: Array) -> float:
        goals = (spaces.unflatten(space["desired_goal"], goal) for goal in (achieved, desired))
        try:
            return float(reward(*goals, {}))
        except KeyError as error:
            raise InputError(
                f"{world.settings.id}: compute_reward needs the step's info[{error}], "
                "which a replay does not keep. Set learner.hindsight_goals=0"
            ) from None

    achieved, desired = columns["achieved_goal"], columns["desired_goal"]
    return GoalObservations(
        box.names, low, high, achieved=achieved, desired=desired, reward=goal_reward
    )


def _actions(world: GymnasiumWorld) -> Box:
    space, settings = world.action_space, world.settings
    if not isinstance(space, spaces.Box | spaces.Discrete):
        raise InputError(f"{settings.id}: it needs box or discrete actions, not {space}")
    box = _flat_box("action", space)
    if isinstance(space, spaces.Discrete):
        if world.shows_pictures:
            return Choice.of("action", box.names)
        return Scores(box.names, box.low, box.high)
    limit = settings.action_limit or np.inf
    if not np.issubdtype(space.dtype, np.floating):
        limit = np.floor(limit)  # Or rounding would pass it.
    no_low, no_high = box.low < -MAX_ACTION_BOUND, box.high > MAX_ACTION_BOUND
    low, high = np.where(no_low, -limit, box.low), np.where(no_high, limit, box.high)
    if not np.isfinite([low, high]).all() or (low > high).any():
        raise InputError(
            f"{settings.id}: its actions are unbounded: {space}. "
            "Set rig.world.action_limit to the largest size that may be tried"
        )
    return Box(box.names, low, high)


def _flat_box(name: str, space: spaces.Space[Any]) -> Box:
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    names = tuple(f"{name}_{n}" for n in range(len(flat.low)))
    return Box(names, flat.low.astype(float), flat.high.astype(float))
