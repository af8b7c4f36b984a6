"""The bicycle interface. Its arrays have an entry for each lane."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, final

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.command import Command
from trialtree.drivers.contract import clause, expect
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig

CONTROLS = ("torque", "shift", "pedal")


class BicycleSettings(Config):
    """A control whose limit is zero is not offered to the learner."""

    max_torque: Annotated[float, Field(gt=0, le=100)] = 2.0
    """On the handlebar, in N m."""
    max_shift: Annotated[float, Field(ge=0, le=1)] = 0.2
    """Of the rider, sideways."""
    max_pedal: Annotated[float, Field(ge=0, le=2000)] = 0.0
    """In N."""
    period: Annotated[float, Field(ge=0.002, le=0.1)] = 0.025

    @cached_property
    def limits(self) -> Array:
        return np.array([self.max_torque, self.max_shift, self.max_pedal])

    @cached_property
    def controls(self) -> Box:
        names = tuple(name for name, limit in zip(CONTROLS, self.limits, strict=True) if limit)
        return Box(names, -self.limits[self.limits > 0], self.limits[self.limits > 0])

    def within_limits(self, actions: Array) -> Array:
        """From a row of the offered controls for each lane, a row for each of CONTROLS."""
        if actions.shape[1:] != self.controls.low.shape or not np.isfinite(actions).all():
            raise LimitError(f"it needs a finite {', '.join(self.controls.names)} for each lane")
        every, limits = np.zeros((len(CONTROLS), len(actions))), self.limits[:, None]
        every[self.limits > 0] = actions.T
        return np.asarray(every.clip(-limits, limits))


@dataclass(frozen=True, eq=False)
class Readings:
    lean: Array
    lean_rate: Array
    lean_acceleration: Array
    steer: Array
    steer_rate: Array
    speed: Array
    x: Array
    y: Array
    """Of the rear wheel."""
    heading: Array
    """0 along y, and positive anticlockwise."""


class Bicycle(Device):
    Settings: ClassVar[type[Config]] = BicycleSettings
    settings: BicycleSettings

    @property
    def busy(self) -> bool:
        """It falls if it is left alone."""
        return True

    @abstractmethod
    def route(self) -> Array:
        """Where it is to go, by lane, waypoint and coordinate. The last waypoint is the goal."""

    @abstractmethod
    def read(self) -> Readings: ...

    @final
    def drive(self, actions: Array) -> Command:
        """Hold these controls for one period. What is beyond a limit is cut to it."""
        return self._drive(self.settings.within_limits(actions))

    @abstractmethod
    def _drive(self, controls: Array) -> Command: ...

    @abstractmethod
    def park(self, lanes: NDArray[np.bool_]) -> None:
        """Stop these for the rest of the trial, whatever they are then told."""


@clause(Bicycle)
def rides_for_one_period_unless_it_is_parked(rig: Rig, bicycle: Bicycle) -> None:
    idle, before = np.zeros((rig.lanes, len(bicycle.settings.controls))), bicycle.read()
    command = bicycle.drive(idle)
    expect(command.pending, "the command blocked")
    rig.finish(command)
    expect(np.all(bicycle.read().lean != before.lean), "its readings did not change")
    bicycle.park(np.ones(rig.lanes, bool))
    before = bicycle.read()
    for _ in range(40):
        rig.finish(bicycle.drive(idle))
    moved = np.hypot(bicycle.read().x - before.x, bicycle.read().y - before.y)
    expect(np.all(moved < 1), "it rode on after it was parked")
