"""The simulated pneumatic gripper."""

from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.drivers.command import Command, timer
from trialtree.drivers.gripper import Gripper
from trialtree.sims.throwing.world import ThrowingWorld
from trialtree.sims.world import SimulatedDevice


class SimGripperSettings(Config):
    delay: Annotated[float, Field(ge=0, le=0.5)] = 0.02
    """Seconds from switching the valve until the fingers move."""
    miss_rate: Annotated[float, Field(ge=0, le=1)] = 0.02
    """The share of grasps in which the object slips out as the fingers close."""


class SimGripper(SimulatedDevice, Gripper):
    """A simulated pneumatic gripper whose fingers follow the valve after a delay."""

    Settings = SimGripperSettings
    settings: SimGripperSettings
    world_type = ThrowingWorld
    world: ThrowingWorld

    def __init__(self, settings: SimGripperSettings, clock: Clock, world: ThrowingWorld) -> None:
        super().__init__(settings, clock, world)
        world.on_valve_open = self.open
        self._stroke: Command | None = None

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._closed = False
        self._opened_at = self.clock.now()
        self._confirmations: list[Command] = []

    @property
    def holding(self) -> bool:
        return self._closed and self.world.loaded

    @property
    def opened_at(self) -> float:
        return self._opened_at

    def open(self) -> Command:
        self.stop()
        due = self.clock.now() + self.settings.delay
        self._stroke = timer(self.clock, due, lambda: self._let_go(due))
        return self._stroke

    def close(self) -> Command:
        self.stop()
        self._stroke = timer(self.clock, self.clock.now() + self.settings.delay, self._grip)
        return self._stroke

    def confirm_open(self) -> Command:
        if not self._closed:
            return Command.finished()
        self._confirmations.append(confirmation := Command())
        return confirmation

    def stop(self) -> None:
        if self._stroke:
            self._stroke.cancel()

    def _grip(self) -> None:
        if not self._closed and self.rng.random() < self.settings.miss_rate:
            self.world.loaded = False
        self._closed = True

    def _let_go(self, time: float) -> None:
        if self.holding:
            self.world.release(time)
        self._closed = False
        self._opened_at = time
        while self._confirmations:
            self._confirmations.pop().finish()
