"""Any Gymnasium environment as a world, with one copy in each lane."""

import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import PositiveFloat, PositiveInt

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box, Choice, Pictures
from trialtree.core.trial import Verdict
from trialtree.drivers.command import Command, timer
from trialtree.drivers.environment import Environment, StepResult
from trialtree.sims.world import SimulatedDevice, World

USUAL_RATE = 30
BOUNDLESS = 1e6


class GymnasiumSettings(Config):
    id: str
    options: dict[str, Any] = {}
    """For `gymnasium.make`."""
    most_steps: PositiveInt | None = None
    """Without it, the environment's own limit, or else 1,000."""
    success_return: float | None = None
    """The least return of a success. Without it: `is_success`, or the reward threshold."""
    observation_size: PositiveFloat = 1.0
    """The usual size of an observation that has no bounds. Learners scale by it."""


class GymnasiumWorld(World):
    """A Gymnasium environment with box or discrete actions."""

    Settings = GymnasiumSettings
    settings: GymnasiumSettings
    most_lanes = 1024

    def __init__(self, settings: GymnasiumSettings, lanes: int, calibration: Config | None = None):
        super().__init__(settings, lanes, calibration)
        self.copies = [self.cleanup.enter_context(self._make()) for _ in range(lanes)]
        first = self.copies[0]
        self.action_space, self.observation_space = first.action_space, first.observation_space
        self._enough = settings.success_return
        if self._enough is None and first.spec:
            self._enough = first.spec.reward_threshold
        seen = self.observation_space
        self.shows_pictures = seen.dtype == np.uint8 and (seen.shape or ())[2:] == (3,)

    def begin_trial(self, rng: np.random.Generator) -> None:
        seeds = rng.integers(2**32, size=self.lanes).tolist()
        seen = [
            self._flat(copy.reset(seed=n)[0]) for copy, n in zip(self.copies, seeds, strict=True)
        ]
        self._returns, never = np.zeros(self.lanes), np.zeros(self.lanes, bool)
        self.latest = StepResult(np.array(seen), np.zeros(self.lanes), never, never, never)

    def step(self, actions: list[Any]) -> None:
        last, rewards = self.latest, np.zeros(self.lanes)
        seen, ended, cut, won = map(
            np.copy, (last.observations, last.terminated, last.truncated, last.successes)
        )
        for lane in np.flatnonzero(~(ended | cut)):
            after, reward, ended[lane], cut[lane], info = self.copies[lane].step(actions[lane])
            seen[lane], rewards[lane] = self._flat(after), float(reward)
            self._returns[lane] += rewards[lane]
            won[lane] = self._enough is not None and self._returns[lane] >= self._enough
            if self.settings.success_return is None:
                won[lane] = info.get("is_success", won[lane])
        self.latest = StepResult(seen, rewards, ended, cut, won)

    def referee(self) -> list[Verdict]:
        return [Verdict(won) for won in self.latest.successes.tolist()]

    def _make(self) -> gymnasium.Env[Any, Any]:
        settings = self.settings
        # Gymnasium imports what stands before a colon, and a stored run may say anything there.
        top = settings.id.rpartition(":")[0].partition(".")[0]
        if top and top not in sys.modules and (Path(top).exists() or Path(f"{top}.py").exists()):
            raise InputError(
                f"world.id: {top} is in the working folder. Install it, or import it first"
            )
        try:
            made = gymnasium.make(settings.id, settings.most_steps, **settings.options)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise InputError(f"world.id, world.options: {error}") from None
        endless = not (made.spec and made.spec.max_episode_steps)
        return gymnasium.wrappers.TimeLimit(made, 1000) if endless else made

    def _flat(self, observation: Any) -> Any:
        if self.shows_pictures:
            return observation
        return np.asarray(spaces.flatten(self.observation_space, observation), float)


class SimEnvironment(SimulatedDevice, Environment):
    """Steps a Gymnasium environment."""

    world_type = GymnasiumWorld
    world: GymnasiumWorld

    def __init__(self, settings: Config, clock: Clock, world: GymnasiumWorld) -> None:
        super().__init__(settings, clock, world)
        does, sees = world.action_space, world.observation_space
        if not (isinstance(does, spaces.Box | spaces.Discrete) and sees.is_np_flattenable):
            raise InputError(f"{world.settings.id}: it needs box or discrete actions, not {does}")
        self._period = 1 / (world.copies[0].metadata.get("render_fps") or USUAL_RATE)
        # Learners for continuous actions give each discrete one a score, and the best is taken.
        self.actions = _box("action", does, 1.0)
        self.observations = _box("observation", sees, world.settings.observation_size)
        if world.shows_pictures and sees.shape:
            self.observations = Pictures((sees.shape[0], sees.shape[1], 3))
            if isinstance(does, spaces.Discrete):
                self.actions = Choice.of("action", self.actions.names)

    def read(self) -> StepResult:
        return self.world.latest

    def stop(self) -> None:
        """It moves only when it is stepped."""

    def _step(self, actions: Array) -> Command:
        does = self.world.action_space
        if isinstance(does, spaces.Discrete):
            taken = actions[:, 0] if isinstance(self.actions, Choice) else actions.argmax(axis=1)
            self.world.step((taken.astype(int) + does.start).tolist())
        else:
            self.world.step([row.astype(does.dtype).reshape(does.shape or ()) for row in actions])
        return timer(self.clock, self.clock.now() + self._period)


def _box(name: str, space: spaces.Space[Any], size: float) -> Box:
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    low, high = flat.low.astype(float), flat.high.astype(float)
    low, high = np.where(low < -BOUNDLESS, np.minimum(high, size) - 2 * size, low), high
    high = np.where(high > BOUNDLESS, np.maximum(low, -size) + 2 * size, high)
    return Box(tuple(f"{name}_{n}" for n in range(len(low))), low, high)
