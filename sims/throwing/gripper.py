"""The simulated pneumatic gripper."""

from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.sims.gripper import TimedGripper
from trialtree.sims.throwing.world import ThrowingWorld


class SimGripperSettings(Config):
    """The settings of the driver `sim-gripper`."""

    delay: Annotated[float, Field(ge=0, le=0.5)] = 0.02
    """Seconds from switching the valve until the fingers move."""
    miss_rate: Annotated[float, Field(ge=0, le=1)] = 0.02
    """The share of grasps in which the object slips out as the fingers close."""


class SimGripper(TimedGripper):
    """A simulated pneumatic gripper whose fingers follow the valve after a delay."""

    Settings = SimGripperSettings
    settings: SimGripperSettings
    world_type = ThrowingWorld
    world: ThrowingWorld

    def __init__(self, settings: SimGripperSettings, clock: Clock, world: ThrowingWorld) -> None:
        super().__init__(settings, clock, world)
        world.on_valve_open = self.open

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._closed = False

    @property
    def holding(self) -> bool:
        return self._closed and self.world.loaded

    @property
    def stroke_seconds(self) -> float:
        return self.settings.delay

    @property
    def is_open(self) -> bool:
        return not self._closed

    def on_opened(self, time: float) -> None:
        if self.holding:
            self.world.release(time)
        self._closed = False

    def on_closed(self) -> None:
        if not self._closed and self.rng.random() < self.settings.miss_rate:
            self.world.loaded = False
        self._closed = True
