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

THIGH = 0.1  # m, from hip to knee
SHIN = 0.1029  # m, from knee to ankle


class HumanoidSettings(Config):
    """The depth and the speed of a crouch."""

    max_drop: Annotated[float, Field(gt=0, le=0.08)] = 0.05
    """The deepest crouch, in metres below straight legs. Its balance is untested at any depth."""
    move_seconds: Annotated[float, Field(ge=0.5, le=30)] = 1.5
    """The duration of each motion."""


class Humanoid(Device):
    """A humanoid that stands in place, and changes the height of its hands by crouching.

    A subclass writes `drop`, `moving`, `_crouch`, `_hold` and `stop`.
    """

    Settings: ClassVar[type[Config]] = HumanoidSettings
    settings: HumanoidSettings

    @property
    @abstractmethod
    def drop(self) -> float:
        """The depth of the crouch: how far the hips are below their full height, in metres."""

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether a motion is under way."""

    @final
    def crouch(self, drop: float) -> Command:
        """Start moving to a crouch `drop` metres deep, with the trunk upright.

        Raises:
            LimitError: If `drop` is outside 0 to `max_drop`, or the robot is still moving.
        """
        self._require_rest()
        if not 0 <= drop <= self.settings.max_drop:
            raise LimitError(f"a crouch of {drop:g} m is outside 0 to {self.settings.max_drop:g}")
        return self._crouch(drop)

    @final
    def hold(self) -> Command:
        """Start putting the arms out to hold the table.

        Raises:
            LimitError: If the robot is still moving.
        """
        self._require_rest()
        return self._hold()

    @abstractmethod
    def _crouch(self, drop: float) -> Command:
        """Start a crouch that has been checked. The command finishes when the robot is at rest."""

    @abstractmethod
    def _hold(self) -> Command:
        """Start moving the arms, from rest. The command finishes when they are in place."""

    def _require_rest(self) -> None:
        if self.moving:  # A NAO would queue the second motion, and make it after a halt.
            raise LimitError("the robot is still moving")


def leg_pitches(drop: float) -> tuple[float, float, float]:
    """Inverse kinematics of a crouch `drop` metres deep: hip, knee and ankle pitch, in radians.

    The hip stays above the ankle, and the trunk upright.
    """
    hip_to_ankle = THIGH + SHIN - drop
    knee = math.acos(min((hip_to_ankle**2 - THIGH**2 - SHIN**2) / (2 * THIGH * SHIN), 1))
    hip = -math.atan2(SHIN * math.sin(knee), THIGH + SHIN * math.cos(knee))
    return hip, knee, -knee - hip


def drop_at(knee: float) -> float:
    """Forward kinematics of a crouch: its depth in metres, from the knee's pitch in radians."""
    return THIGH + SHIN - math.sqrt(THIGH**2 + SHIN**2 + 2 * THIGH * SHIN * math.cos(knee))


@ways(Humanoid)
def _safe_motion(robot: Humanoid) -> Ways:
    """For the contract's clauses on motion: between 20% and 70% of the deepest crouch."""
    low, high = robot.settings.max_drop * np.array([[0.2], [0.7]])
    return lambda: np.array([robot.drop]), lambda drop: robot.crouch(drop[0]), low, high


@clause(Humanoid)
def takes_the_holding_pose_without_leaving_its_crouch(rig: Rig, robot: Humanoid) -> None:
    """`hold` finishes, and changes the depth of the crouch by less than 2 mm."""
    before = robot.drop
    rig.finish(robot.hold())
    expect(abs(robot.drop - before) < 0.002, "its crouch changed")
