"""Planning a skill's motions one after another, so that all are checked before the first starts."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import scipy

from trialtree.core.errors import LimitError
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.kinematics import pose_error
from trialtree.drivers.robots.model import tool_down
from trialtree.drivers.robots.planning import plan_line, plan_unfolding
from trialtree.drivers.robots.trajectory import Trajectory

T = TypeVar("T")
MAX_ROLL_ERROR = 0.1
"""Radians about the tool's axis by which an arm with few joints may miss an approach."""
HEIGHT_TOLERANCE = 0.005
"""Metres below the height of an approach that need no rise before it."""
SAMPLES_PER_SEGMENT = 6
"""At how many points between two via points a spline of the tool is solved."""


def tool_pose(position: Array, yaw: float = 0.0, tilt: float = 0.0, roll: float = 0.0) -> Array:
    """Return the 4×4 pose of a tool that starts out pointing down. Angles are in radians.

    Args:
        position: Of its centre point, shape (3,).
        yaw: Its heading about the vertical. The fingers close across that direction.
        tilt: How far it then swings its tip towards that heading. At π/2 it is level.
        roll: How far it then turns about its own axis.
    """
    return tool_down(position, yaw) @ transform(rpy=(0, tilt, 0)) @ transform(rpy=(0, 0, roll))


def yaw_of(pose: Array) -> float:
    """Return the `yaw` of a pose that `tool_pose` made without a roll."""
    return math.atan2(pose[0, 1], -pose[1, 1])


def shifted(pose: Array, offset: Array) -> Array:
    """Return a 4×4 pose, moved by an offset along the bench's axes."""
    return transform(offset) @ pose


class Planner:
    """Plans and checks an arm's motions, each from where the one before ends. Nothing moves.

    Each method raises LimitError if the arm would refuse its motion.

    Attributes:
        angles: Where the motions so far end, in radians.
    """

    def __init__(self, arm: Arm) -> None:
        self._arm, self._model = arm, arm.model
        self.angles = arm.commanded

    @property
    def pose(self) -> Array:
        """The tool's 4×4 pose at `angles`."""
        return self._model.forward(self.angles)

    def add(self, trajectory: Trajectory) -> Trajectory:
        """Check a trajectory that starts at `angles`, and return it."""
        self._arm.check(trajectory)
        self.angles = trajectory.angles[-1]
        return trajectory

    def to_angles(self, angles: Array, pace: float | None = None) -> Trajectory:
        """Plan a straight line in joint space, at a fraction of top speed or else the rig's."""
        if pace is not None and not pace > 0:
            raise LimitError(f"its pace must be above zero, not {pace:g}")
        pace = pace or self._arm.settings.pace
        return self.add(plan_unfolding(self._model, self.angles, angles, pace))

    def to_pose(self, pose: Array, pace: float | None = None) -> Trajectory:
        """Plan a straight line in joint space, that ends with the tool at a pose."""
        return self.to_angles(self._model.inverse(pose, near=self.angles), pace)

    def line(self, pose: Array, speed: float | None = None, *, exact: bool = False) -> Trajectory:
        """Plan a straight line of the tool. `speed` and `exact` are as for `plan_line`."""
        pace = self._arm.settings.pace if speed is None else self._arm.max_pace
        return self.add(plan_line(self._model, self.angles, pose, speed, pace, exact=exact))

    def rise(self, height: float) -> Trajectory:
        """Plan to lift the tool straight up by so many metres."""
        return self.line(shifted(self.pose, np.array([0, 0, height])))

    def approach(self, pose: Array, clearance: float) -> list[Trajectory]:
        """Plan to go up if the tool is low, across, and then along the tool's axis to a pose.

        Args:
            pose: The tool's at the end.
            clearance: The length of the last line, in metres.
        """
        if clearance < 0:
            raise LimitError(f"its clearance cannot be negative, as {clearance:g} is")
        before = shifted(pose, -clearance * pose[:3, 2])
        climb = before[2, 3] - self.pose[2, 3]
        legs = [self.rise(climb)] if climb > HEIGHT_TOLERANCE else []
        legs += [self.to_pose(before), self.line(pose)]
        if abs(pose_error(self.pose, pose)[5]) > MAX_ROLL_ERROR:
            raise LimitError("the arm cannot turn its tool that far")
        return legs

    def tool_spline(self, times: Array, via: Array) -> Trajectory:
        """Return the unchecked motion along a cubic spline of the tool, from rest to rest.

        Args:
            times: Rising, in seconds, shape (points,).
            via: The x, y, z, yaw and tilt at those times, (points, 5). The first is at `angles`.
        """
        steps = np.arange((len(times) - 1) * SAMPLES_PER_SEGMENT + 1) / SAMPLES_PER_SEGMENT
        samples = np.interp(steps, np.arange(len(times)), times)
        path = [self.angles]
        for row in scipy.interpolate.CubicSpline(times, via, bc_type="clamped")(samples[1:]):
            path.append(self._model.inverse(tool_pose(row[:3], *row[3:]), near=path[-1]))
        return Trajectory.through(samples, path)

    def either_way_round(self, pose: Array, plan: Callable[[Array], T]) -> T:
        """Plan with a pose or its half turn about the tool's axis, whichever the arm can take.

        The way that is nearer to home is tried first, so that the wrist does not wind up. But a
        gripper with a fixed finger is not alike both ways round, and is turned only if it must be.
        """
        poses, model = [pose, pose @ transform(rpy=(0, 0, math.pi))], self._model
        turned_away = pose[:3, 1] @ model.forward(model.home)[:3, 1] < 0
        if turned_away and not (model.fingers and model.fingers.one_sided):
            poses.reverse()
        return self.first_possible(poses, plan)

    def first_possible(self, poses: Iterable[Array], plan: Callable[[Array], T]) -> T:
        """Return `plan(pose)` for the first pose that is allowed, or raise the first refusal."""
        start, refusals = self.angles, []
        for pose in poses:
            try:
                return plan(pose)
            except LimitError as refusal:
                refusals.append(refusal)
                self.angles = start
        raise refusals[0]
