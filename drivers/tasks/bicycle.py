"""The interface of a bicycle that steers, shifts its rider and pedals, in every lane at once."""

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
from trialtree.drivers.tasks.bicycle_path import Path

CONTROLS = ("torque", "shift", "pedal")


class BicycleSettings(Config):
    """The bicycle's control limits and rate. A control whose limit is 0 is not an action."""

    max_torque: Annotated[float, Field(gt=0, le=100)] = 2.0
    """The max torque on the handlebar, in N m."""
    max_shift: Annotated[float, Field(ge=0, le=1)] = 0.2
    """The max sideways displacement of the rider, in metres."""
    max_pedal: Annotated[float, Field(ge=0, le=2000)] = 0.0
    """The max force on the pedals, in N. A negative force brakes."""
    period: Annotated[float, Field(ge=0.002, le=0.1)] = 0.025
    """The control period, in seconds."""

    @cached_property
    def limits(self) -> Array:
        """The limit of each of CONTROLS, of shape (3,)."""
        return np.array([self.max_torque, self.max_shift, self.max_pedal])

    @cached_property
    def controls(self) -> Box:
        """The action space: the controls whose limit is not 0."""
        names = tuple(name for name, limit in zip(CONTROLS, self.limits, strict=True) if limit)
        return Box(names, -self.limits[self.limits > 0], self.limits[self.limits > 0])

    def within_limits(self, actions: Array) -> Array:
        """Clip actions to their limits, and fill in 0 for each control that is not an action.

        Args:
            actions: Shape (lanes, len(controls)).

        Returns:
            Shape (3, lanes), with a row for each of CONTROLS.

        Raises:
            LimitError: If the shape is wrong, or a value is not finite.
        """
        if actions.shape[1:] != self.controls.low.shape or not np.isfinite(actions).all():
            raise LimitError(f"it needs a finite {', '.join(self.controls.names)} for each lane")
        controls = np.zeros((len(CONTROLS), len(actions)))
        controls[self.limits > 0] = actions.T
        limits = self.limits[:, None]
        return np.asarray(controls.clip(-limits, limits))


@dataclass(frozen=True, eq=False)
class Readings:
    """One sample of a bicycle's sensors. Each field has shape (lanes,)."""

    lean: Array
    """The roll angle from upright, in radians, positive to the left."""
    lean_rate: Array
    """In rad/s."""
    lean_acceleration: Array
    """In rad/s²."""
    steer: Array
    """The handlebar's angle, in radians, positive to the left."""
    steer_rate: Array
    """In rad/s."""
    speed: Array
    """The forward speed, in m/s."""
    x: Array
    y: Array
    """With `x`, the rear wheel's contact point, in metres."""
    heading: Array
    """The yaw angle, in radians: 0 along y, and positive anticlockwise."""


class Bicycle(Device):
    """A bicycle that is controlled at a fixed rate, and knows its route.

    A subclass writes `route`, `read`, `_drive`, `park` and `stop`.
    """

    Settings: ClassVar[type[Config]] = BicycleSettings
    settings: BicycleSettings

    @property
    def busy(self) -> bool:
        """Always true: a bicycle needs control at every moment, or it falls."""
        return True

    @abstractmethod
    def route(self) -> Array:
        """The waypoints, of shape (lanes, waypoints, 2), in metres. The last is the goal."""

    def path(self) -> Path | None:
        """The path through the waypoints that it must keep to, if there is one."""
        return None

    @abstractmethod
    def read(self) -> Readings:
        """The latest sample of its sensors."""

    @final
    def drive(self, actions: Array) -> Command:
        """Hold actions of shape (lanes, len(settings.controls)) for one period, within limits.

        Raises:
            LimitError: If the shape is wrong, or a value is not finite.
        """
        return self._drive(self.settings.within_limits(actions))

    @abstractmethod
    def _drive(self, controls: Array) -> Command:
        """Hold clipped controls of shape (3, lanes). The command finishes when the period ends."""

    @abstractmethod
    def park(self, lanes: NDArray[np.bool_]) -> None:
        """Stop the lanes in this mask for the rest of the trial. They ignore later controls."""


@clause(Bicycle)
def rides_for_one_period_unless_it_is_parked(rig: Rig, bicycle: Bicycle) -> None:
    """`drive` does not block and changes the readings, and a parked bicycle stays within 1 m."""
    idle = np.zeros((rig.lanes, len(bicycle.settings.controls)))
    before = bicycle.read()
    command = bicycle.drive(idle)
    expect(command.pending, "the command blocked")
    rig.finish(command)
    _coast(rig, bicycle, periods=8)  # Its readings may be delayed.
    expect(np.all(bicycle.read().lean != before.lean), "its readings did not change")
    bicycle.park(np.ones(rig.lanes, bool))
    before = bicycle.read()
    _coast(rig, bicycle, periods=40)
    moved = np.hypot(bicycle.read().x - before.x, bicycle.read().y - before.y)
    expect(np.all(moved < 1), "it rode on after it was parked")


def _coast(rig: Rig, bicycle: Bicycle, periods: int) -> None:
    for _ in range(periods):
        rig.finish(bicycle.drive(np.zeros((rig.lanes, len(bicycle.settings.controls)))))
