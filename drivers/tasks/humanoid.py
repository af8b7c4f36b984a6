"""The interface of a NAO that holds one end of a table and moves it by crouching."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, final

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.drivers.command import Command
from trialtree.drivers.contract import Ways, clause, expect, ways
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig

THIGH, SHIN = 0.1, 0.1029


class HumanoidSettings(Config):
    max_drop: Annotated[float, Field(gt=0, le=0.08)] = 0.05
    """The deepest crouch, in metres below straight legs. Its balance is untested at any depth."""
    move_seconds: Annotated[float, Field(ge=0.5, le=30)] = 1.5


class Humanoid(Device):
    Settings: ClassVar[type[Config]] = HumanoidSettings
    settings: HumanoidSettings

    @property
    @abstractmethod
    def drop(self) -> float:
        """How far its hips are below where straight legs would put them."""

    @property
    @abstractmethod
    def moving(self) -> bool: ...

    @final
    def crouch(self, drop: float) -> Command:
        """Lower or raise the trunk, keeping it upright."""
        self._require_rest()
        if not 0 <= drop <= self.settings.max_drop:
            raise LimitError(f"a crouch of {drop:g} m is outside 0 to {self.settings.max_drop:g}")
        return self._crouch(drop)

    @final
    def hold(self) -> Command:
        """Put the arms out to hold the table."""
        self._require_rest()
        return self._hold()

    @abstractmethod
    def _crouch(self, drop: float) -> Command: ...

    @abstractmethod
    def _hold(self) -> Command: ...

    def _require_rest(self) -> None:
        if self.moving:  # A NAO would queue the second motion, and make it after a halt.
            raise LimitError("the robot is still moving")


def leg_pitches(drop: float) -> tuple[float, float, float]:
    """Of hip, knee and ankle, with the hip above the ankle and the trunk upright."""
    span = THIGH + SHIN - drop
    knee = math.acos(min((span**2 - THIGH**2 - SHIN**2) / (2 * THIGH * SHIN), 1))
    hip = -math.atan2(SHIN * math.sin(knee), THIGH + SHIN * math.cos(knee))
    return hip, knee, -knee - hip


def drop_at(knee: float) -> float:
    return THIGH + SHIN - math.sqrt(THIGH**2 + SHIN**2 + 2 * THIGH * SHIN * math.cos(knee))


@ways(Humanoid)
def _safe_motion(robot: Humanoid) -> Ways:
    low, high = robot.settings.max_drop * np.array([[0.2], [0.7]])
    return lambda: np.array([robot.drop]), lambda drop: robot.crouch(drop[0]), low, high


@clause(Humanoid)
def takes_the_holding_pose_without_leaving_its_crouch(rig: Rig, robot: Humanoid) -> None:
    before = robot.drop
    rig.finish(robot.hold())
    expect(abs(robot.drop - before) < 0.002, "its crouch changed")
