"""The interface of a goal that moves in the arm's plane and feels a ball in its net."""

from abc import abstractmethod
from typing import ClassVar, Self, final

import numpy as np
from pydantic import PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.command import Command
from trialtree.drivers.contract import Ways, clause, expect, ways
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig


class GoalSettings(Config):
    """The goal's range of motion, and the threshold of its sensor.

    A position is the (x, z) of the middle of the rim, in metres from the table below the shoulder.
    """

    x_range: tuple[float, float]
    """The min and max distance forward."""
    z_range: tuple[float, float]
    """The min and max height."""
    hit_threshold: PositiveFloat
    """The min peak acceleration of the net, in m/s², that counts as a ball in it."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if (self.reach.low > self.reach.high).any():
            raise ValueError("x_range and z_range must each give the lower end first")
        return self

    @property
    def reach(self) -> Box:
        """The positions that the goal can take, as a box of `goal_x` and `goal_z`."""
        low, high = np.transpose([self.x_range, self.z_range])
        return Box(("goal_x", "goal_z"), low, high)


class Goal(Device):
    """A two-axis positioner that carries a net with an accelerometer on it.

    A driver writes `position`, `moving`, `peak_acceleration` and `_move_to`.
    """

    Settings: ClassVar[type[Config]] = GoalSettings
    settings: GoalSettings

    @final
    def move_to(self, position: Array) -> Command:
        """Start moving to a position (x, z), in metres.

        Raises:
            LimitError: It is still moving, or the position is out of its reach.
        """
        if self.moving:
            raise LimitError("the goal is still moving")
        self.settings.reach.require(position)
        return self._move_to(position)

    @final
    def hit(self, since: float) -> bool:
        """Return whether the net has felt a ball since that time on the rig's clock."""
        return self.peak_acceleration(since) >= self.settings.hit_threshold

    @property
    @abstractmethod
    def position(self) -> Array:
        """The (x, z) of the middle of the rim, in metres."""

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether either slide is in motion."""

    @abstractmethod
    def peak_acceleration(self, since: float) -> float:
        """Return the net's largest acceleration since that time, without gravity, in m/s²."""

    @abstractmethod
    def _move_to(self, position: Array) -> Command:
        """Start moving to a checked position. Cancelling the command stops both slides."""


@ways(Goal)
def _safe_motion(goal: Goal) -> Ways:
    reach = goal.settings.reach
    return lambda: goal.position, goal.move_to, reach.middle, reach.denormalise(np.full(2, 0.5))


@clause(Goal)
def feels_no_hit_while_nothing_touches_it(rig: Rig, goal: Goal) -> None:
    """The sensor's noise stays below `hit_threshold` while the net hangs still."""
    rig.sleep(0.5)
    since = rig.clock.now()
    rig.sleep(0.3)
    expect(not goal.hit(since), f"it felt {goal.peak_acceleration(since):.1f} m/s²")
