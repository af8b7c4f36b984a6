"""The kinematics and the limits of a planar shoulder-elbow-wrist arm.

The arm hangs from its shoulder above the table. x points forward and z up, from the table below
the shoulder. With all angles at zero the arm points straight down, and a positive angle swings
its link forward and up. Lengths are in metres, and angles in radians unless a name ends in `_deg`.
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
TOLERANCE = 1e-9
"""By how much rounding may take a value beyond its limit."""
CHECKS_PER_SEGMENT = 48
"""The poses in each segment of a trajectory that are checked against the limits."""


class Joint(Config):
    """A joint's limits, and the length of the link that it turns."""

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
    """A throwing arm's settings. Its dimensions have no defaults: a guess could hit the table."""

    shoulder: Joint
    elbow: Joint
    wrist: Joint
    shoulder_height: PositiveFloat
    """The height of the shoulder's axis above the table."""
    payload_length: NonNegativeFloat
    """How far the held object reaches beyond the fingers."""
    clearance: PositiveFloat
    """The min height of any joint or the payload's axis: their radius and a margin."""
    gripper_lead: Annotated[float, Field(ge=0, le=0.2)]
    """Seconds before the release at which to switch the valve: the gripper's measured delay."""
    follow_through: Annotated[float, Field(ge=0, le=0.2)] = 0.03
    """Seconds for which the joints keep their speed after the release, for a late gripper."""
    pace: Annotated[float, Field(gt=0, le=1)] = 1
    """The fraction of the joints' speed and acceleration limits that may be used."""
    travel_pace: Annotated[float, Field(gt=0, le=1)] = 0.15
    """The fraction of that again which is used outside a swing."""

    @model_validator(mode="after")
    def _load_pose_clears_table(self) -> Self:
        if self.min_height(self.load_pose) < self.clearance:
            raise ValueError("at the joints' load_deg the arm or its payload touches the table")
        return self

    def _radians(self, key: str) -> Array:
        return np.radians([getattr(getattr(self, joint), key) for joint in JOINTS])

    @cached_property
    def lengths(self) -> Array:
        """The links' lengths, (3,), from the shoulder outwards."""
        return np.array([self.shoulder.length, self.elbow.length, self.wrist.length])

    @cached_property
    def min_angles(self) -> Array:
        """The joints' lower limits, (3,)."""
        return self._radians("min_deg")

    @cached_property
    def max_angles(self) -> Array:
        """The joints' upper limits, (3,)."""
        return self._radians("max_deg")

    @cached_property
    def max_speeds(self) -> Array:
        """The joints' speed limits at this `pace`, (3,), in rad/s."""
        return self.pace * self._radians("max_speed_deg_s")

    @cached_property
    def max_accelerations(self) -> Array:
        """The joints' acceleration limits at this `pace`, (3,), in rad/s²."""
        return self.pace * self._radians("max_acceleration_deg_s2")

    @cached_property
    def load_pose(self) -> Array:
        """The joints' angles while the operator loads the gripper, (3,)."""
        return self._radians("load_deg")

    def joint_positions(self, angles: Array) -> Array:
        """Forward kinematics: return the (x, z) of shoulder, elbow, wrist and fingers, (4, 2)."""
        headings = np.cumsum(angles)
        links = self.lengths[:, None] * np.column_stack([np.sin(headings), -np.cos(headings)])
        return np.cumsum(np.vstack([[0.0, self.shoulder_height], links]), axis=0)

    def finger_velocity(self, angles: Array, speeds: Array) -> Array:
        """Return the fingers' velocity along x and z in m/s, given joint speeds in rad/s."""
        headings = np.cumsum(angles)
        tip_speeds = self.lengths * np.cumsum(speeds)  # Of each link's tip around its joint.
        return np.array([tip_speeds @ np.cos(headings), tip_speeds @ np.sin(headings)])

    def min_height(self, angles: Array) -> float:
        """Return the min height of the arm and its payload, over poses of shape (..., 3)."""
        reach = self.lengths + np.array([0.0, 0.0, self.payload_length])
        drops = np.cumsum(reach * np.cos(np.cumsum(angles, axis=-1)), axis=-1)
        return self.shoulder_height - float(drops.max())

    def check(self, trajectory: Trajectory) -> None:
        """Check a whole motion, with the payload taken to be held throughout.

        Raises:
            LimitError: It breaks a joint's limit, comes within `clearance` of the table, or does
                not begin and end at rest.
        """
        if not np.isfinite(trajectory.angles).all() or (trajectory.durations < 0).any():
            raise LimitError("the motion has a value that is not a number, or runs backwards")
        _require_within("speed", "°/s", trajectory.speeds, -self.max_speeds, self.max_speeds)
        limits = self.max_accelerations
        _require_within("acceleration", "°/s²", trajectory.accelerations, -limits, limits)
        if np.abs(trajectory.speeds[[0, -1]]).max() > TOLERANCE:
            raise LimitError("the motion must begin and end at rest")
        fractions = np.linspace(0, 1, CHECKS_PER_SEGMENT)
        times = trajectory.times[:-1, None] + trajectory.durations[:, None] * fractions
        angles, _ = trajectory.at(times.ravel())
        _require_within("angle", "°", angles, self.min_angles, self.max_angles)
        height = self.min_height(angles)
        if height < self.clearance:
            raise LimitError(
                f"the arm would hit the table: it gets down to {height:.3f} m, "
                f"and its clearance is {self.clearance:g} m"
            )


def _require_within(quantity: str, unit: str, values: Array, low: Array, high: Array) -> None:
    excess = np.maximum(low - values, values - high)
    row, joint = np.unravel_index(excess.argmax(), excess.shape)
    if excess[row, joint] > TOLERANCE:
        value, lower, upper = np.degrees([values[row, joint], low[joint], high[joint]])
        raise LimitError(
            f"the {JOINTS[joint]}'s {quantity} would reach {value:.1f}{unit}, "
            f"outside {lower:g} to {upper:g}{unit}"
        )
