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
    """Places are those of the middle of the rim, from the table below the arm's shoulder."""

    x_range: tuple[float, float]
    z_range: tuple[float, float]
    hit_threshold: PositiveFloat
    """The least jolt of the net, in m/s², that counts as a ball in it."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if (self.reach.low > self.reach.high).any():
            raise ValueError("x_range and z_range must each give the lower end first")
        return self

    @property
    def reach(self) -> Box:
        low, high = np.transpose([self.x_range, self.z_range])
        return Box(("goal_x", "goal_z"), low, high)


class Goal(Device):
    """A two-axis positioner that carries a net with an accelerometer on it."""

    Settings: ClassVar[type[Config]] = GoalSettings
    settings: GoalSettings

    @final
    def move_to(self, position: Array) -> Command:
        if self.moving:
            raise LimitError("the goal is still moving")
        self.settings.reach.require(position)
        return self._move_to(position)

    @final
    def hit(self, since: float) -> bool:
        """Whether the net has felt a ball from that time until now."""
        return self.peak_acceleration(since) >= self.settings.hit_threshold

    @property
    @abstractmethod
    def position(self) -> Array: ...

    @property
    @abstractmethod
    def moving(self) -> bool: ...

    @abstractmethod
    def peak_acceleration(self, since: float) -> float:
        """The net's largest acceleration from that time until now, gravity apart, in m/s²."""

    @abstractmethod
    def _move_to(self, position: Array) -> Command: ...


@ways(Goal)
def _safe_motion(goal: Goal) -> Ways:
    reach = goal.settings.reach
    return lambda: goal.position, goal.move_to, reach.middle, reach.denormalise(np.full(2, 0.5))


@clause(Goal)
def feels_no_hit_while_nothing_touches_it(rig: Rig, goal: Goal) -> None:
    rig.sleep(0.5)
    since = rig.clock.now()
    rig.sleep(0.3)
    expect(not goal.hit(since), f"it felt {goal.peak_acceleration(since):.1f} m/s²")
