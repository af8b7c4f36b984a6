"""Skills that move a Panda's gripper along routes from above, and that open and close it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from trialtree.core.errors import DeviceError, LimitError, TreeError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.device import Device
from trialtree.drivers.robots.panda import PandaArm
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill
from trialtree.skills.tasks.tidy_up.routes import Route

ROUTE = {"route": port(Route, "from FindRoute")}
MAX_JOINT_DEVIATION = 0.2
"""Radians from the angles that point the tool down, beyond which rising would swing it about."""
HEIGHT_TOLERANCE = 0.005
"""How many metres below the travel height still count as being at it."""


class ToolSkill(DeskSkill):
    """The base of skills that move the fingertips, pointing down. A subclass writes `run`.

    Planning a motion that is out of reach raises `Failure`, so that the tree can recover.
    """

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"arm": PandaArm}

    @property
    def arm(self) -> PandaArm:
        """The device in the role `arm`."""
        return self.device("arm", PandaArm)

    @property
    def tool_pose(self) -> Pose:
        """Where the fingertips are now."""
        angles = self.arm.angles
        if not np.isfinite(angles).all():
            raise DeviceError("the arm's angles are not numbers")
        return self.calibration.tool.pose(angles)

    def above(self, pose: Pose) -> Pose:
        """The pose, raised to the travel height if it is lower."""
        return replace(pose, z=max(pose.z, self.calibration.travel_height))

    def plan_descent(self, pose: Pose) -> list[Array]:
        """Joint-space waypoints that begin above a pose, and go straight down to it."""
        tool = self.calibration.tool
        with _failing_if_unreachable():
            top = tool.inverse_kinematics(self.above(pose))
            return [top, *tool.straight_line(tool.pose(top), pose)]

    def plan_lines(self, start: Pose, waypoints: Sequence[Pose]) -> list[Array]:
        """Joint-space waypoints that go from `start` through these poses, in straight lines."""
        tool = self.calibration.tool
        path: list[Array] = []
        with _failing_if_unreachable():
            for waypoint in waypoints:
                path += tool.straight_line(start, waypoint)
                start = tool.pose(path[-1])
        return path

    def rise(self) -> Steps:
        """Wait for the arm to be still, then go straight up to the travel height."""
        yield from self.while_(lambda: self.arm.moving)
        start = self.tool_pose
        if start.z > self.calibration.travel_height - HEIGHT_TOLERANCE:
            return
        with _failing_if_unreachable():
            pointing_down = self.calibration.tool.inverse_kinematics(start, near_yaw=start.yaw)
        if np.abs(pointing_down - self.arm.angles).max() > MAX_JOINT_DEVIATION:
            raise TreeError("the gripper is low and not pointing down. Guide it clear of the desk")
        yield from self.move_along(self.plan_lines(start, [self.above(start)]))

    def move_along(self, path: list[Array]) -> Steps:
        """Move to each of these joint-space waypoints in turn."""
        for angles in path:
            yield self.arm.move_to(angles)


@contextmanager
def _failing_if_unreachable() -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise Failure(str(error)) from None


class CheckReach(ToolSkill):
    """Fail now, before anything is picked up, if the arm could not follow a route."""

    READS = ("arm",)
    INPUT_PORTS = ROUTE

    def run(self) -> None:
        first, *rest = self.get_input("route").waypoints
        descent = self.plan_descent(first)
        self.plan_lines(self.calibration.tool.pose(descent[-1]), rest)


class Approach(ToolSkill):
    """Take the fingertips up, across, and straight down to the start of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        descent = self.plan_descent(self.get_input("route").waypoints[0])
        yield from self.rise()
        yield from self.move_along(descent)


class Follow(ToolSkill):
    """Move the fingertips in straight lines along the rest of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        yield from self.while_(lambda: self.arm.moving)
        rest = self.get_input("route").waypoints[1:]
        yield from self.move_along(self.plan_lines(self.tool_pose, rest))


class MoveToLookPose(ToolSkill):
    """Rise clear of the desk, and go where the wrist camera sees all of it."""

    def run(self) -> Steps:
        yield from self.rise()
        yield self.arm.move_to(self.calibration.look_angles)
