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
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill
from trialtree.skills.tasks.tidy_up.routes import Route

ROUTE = {"route": port(Route, "from FindRoute")}
MAX_TILT = 0.2
"""Radians from pointing down, beyond which rising would swing the tool about."""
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

    def plan_descent(self, pose: Pose) -> Trajectory:
        """The motion that begins above a pose, and goes straight down to it."""
        tool = self.calibration.tool
        with _failing_if_unreachable():
            return tool.plan_line(self.arm, tool.inverse_kinematics(self.above(pose)), pose)

    def plan_lines(self, start: Array, waypoints: Sequence[Pose]) -> list[Trajectory]:
        """The straight lines that go from these angles through these poses."""
        lines = []
        with _failing_if_unreachable():
            for waypoint in waypoints:
                lines.append(self.calibration.tool.plan_line(self.arm, start, waypoint))
                start = lines[-1].angles[-1]
        return lines

    def rise(self) -> Steps:
        """Wait for the arm to be still, then go straight up to the travel height."""
        yield from self.while_(lambda: self.arm.moving)
        start = self.tool_pose
        if start.z > self.calibration.travel_height - HEIGHT_TOLERANCE:
            return
        if self.calibration.tool.transform(self.arm.angles)[2, 2] < np.cos(MAX_TILT):
            raise TreeError("the gripper is low and not pointing down. Guide it clear of the desk")
        yield from self.move_through([self.above(start)])

    def move_through(self, waypoints: Sequence[Pose]) -> Steps:
        """Plan straight lines through all of these poses, and then follow them."""
        for line in self.plan_lines(self.arm.commanded, waypoints):
            yield self.arm.follow(line)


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
        self.plan_lines(self.plan_descent(first).angles[-1], rest)


class Approach(ToolSkill):
    """Take the fingertips up, across, and straight down to the start of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        descent = self.plan_descent(self.get_input("route").waypoints[0])
        yield from self.rise()
        yield self.arm.move_to(descent.start)
        yield self.arm.follow(descent)


class Follow(ToolSkill):
    """Move the fingertips in straight lines along the rest of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        yield from self.while_(lambda: self.arm.moving)
        yield from self.move_through(self.get_input("route").waypoints[1:])


class MoveToLookPose(ToolSkill):
    """Rise clear of the desk, and go where the wrist camera sees all of it."""

    def run(self) -> Steps:
        yield from self.rise()
        yield self.arm.move_to(self.calibration.look_angles)
