"""The shape and the limits of a planar shoulder-elbow-wrist arm.

The arm hangs from its shoulder above the table. x points forward and z up, from the table below
the shoulder. With all angles at zero the arm points straight down, and a positive angle swings
its link forward and up.
"""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.robots.trajectory import Trajectory

JOINTS = ("shoulder", "elbow", "wrist")
ROUNDING = 1e-9
CHECKS_PER_STRETCH = 48


class Joint(Config):
    """A joint and the link that it turns."""

    length: PositiveFloat
    min_deg: Annotated[float, Field(ge=-180)]
    max_deg: Annotated[float, Field(le=180)]
    max_speed_deg_s: PositiveFloat
    max_acceleration_deg_s2: PositiveFloat
    load_deg: float
    """Its angle while the operator loads the gripper."""

    @model_validator(mode="after")
    def _load_within_range(self) -> Self:
        if not self.min_deg < self.load_deg < self.max_deg:
            raise ValueError("load_deg must lie between min_deg and max_deg")
        return self


class PlanarArmModel(Config):
    """An arm's settings. Its measures have no defaults, since a guess could hit the table."""

    shoulder: Joint
    elbow: Joint
    wrist: Joint
    shoulder_height: PositiveFloat
    payload_length: NonNegativeFloat
    """How far the held object reaches beyond the fingers."""
    clearance: PositiveFloat
    """The least height of any joint or the payload's axis: their radius and a margin."""
    gripper_lead: Annotated[float, Field(ge=0, le=0.2)]
    """How long before the release to switch the valve: the gripper's delay, as measured."""
    follow_through: Annotated[float, Field(ge=0, le=0.2)] = 0.03
    """How long the joints keep their speed after the release, in case the gripper is late."""
    pace: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of the joints' speed and acceleration limits that may be used."""
    travel_pace: Annotated[float, Field(gt=0, le=1)] = 0.15
    """The share of that again which is used outside a swing."""

    @model_validator(mode="after")
    def _load_pose_clears_table(self) -> Self:
        if self.min_height(self.load_pose) < self.clearance:
            raise ValueError("at the joints' load_deg the arm or its payload touches the table")
        return self

    def _radians(self, key: str) -> Array:
        return np.radians([getattr(getattr(self, joint), key) for joint in JOINTS])

    @cached_property
    def lengths(self) -> Array:
        return np.array([self.shoulder.length, self.elbow.length, self.wrist.length])

    @cached_property
    def min_angles(self) -> Array:
        return self._radians("min_deg")

    @cached_property
    def max_angles(self) -> Array:
        return self._radians("max_deg")

    @cached_property
    def max_speeds(self) -> Array:
        return self.pace * self._radians("max_speed_deg_s")

    @cached_property
    def max_accelerations(self) -> Array:
        return self.pace * self._radians("max_acceleration_deg_s2")

    @cached_property
    def load_pose(self) -> Array:
        return self._radians("load_deg")

    def joint_positions(self, angles: Array) -> Array:
        """The (x, z) of shoulder, elbow, wrist and fingers."""
        headings = np.cumsum(angles)
        links = self.lengths[:, None] * np.column_stack([np.sin(headings), -np.cos(headings)])
        return np.cumsum(np.vstack([[0.0, self.shoulder_height], links]), axis=0)

    def finger_velocity(self, angles: Array, speeds: Array) -> Array:
        headings, rims = np.cumsum(angles), self.lengths * np.cumsum(speeds)
        return np.array([rims @ np.cos(headings), rims @ np.sin(headings)])

    def min_height(self, angles: Array) -> float:
        """The least height of the arm and its payload, over one pose or many."""
        reach = self.lengths + np.array([0.0, 0.0, self.payload_length])
        drops = np.cumsum(reach * np.cos(np.cumsum(angles, axis=-1)), axis=-1)
        return self.shoulder_height - float(drops.max())

    def check(self, trajectory: Trajectory) -> None:
        """Raise LimitError unless the whole motion is safe. The payload counts throughout."""
        if not np.isfinite(trajectory.angles).all() or (trajectory.durations < 0).any():
            raise LimitError("the motion has a value that is not a number, or runs backwards")
        _within("speed", "°/s", trajectory.speeds, -self.max_speeds, self.max_speeds)
        most = self.max_accelerations
        _within("acceleration", "°/s²", trajectory.accelerations, -most, most)
        if np.abs(trajectory.speeds[[0, -1]]).max() > ROUNDING:
            raise LimitError("the motion must begin and end at rest")
        shares = np.linspace(0, 1, CHECKS_PER_STRETCH)
        times = trajectory.times[:-1, None] + trajectory.durations[:, None] * shares
        angles, _ = trajectory.at(times.ravel())
        _within("angle", "°", angles, self.min_angles, self.max_angles)
        if (height := self.min_height(angles)) < self.clearance:
            raise LimitError(
                f"the arm would hit the table: it gets down to {height:.3f} m, "
                f"and its clearance is {self.clearance:g} m"
            )


def _within(quantity: str, unit: str, values: Array, low: Array, high: Array) -> None:
    excess = np.maximum(low - values, values - high)
    row, joint = np.unravel_index(excess.argmax(), excess.shape)
    if excess[row, joint] > ROUNDING:
        value, least, most = np.degrees([values[row, joint], low[joint], high[joint]])
        raise LimitError(
            f"the {JOINTS[joint]}'s {quantity} would reach {value:.1f}{unit}, "
            f"outside {least:g} to {most:g}{unit}"
        )
