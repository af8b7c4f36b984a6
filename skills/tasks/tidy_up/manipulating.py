"""General skills of a Panda that works from above, and of its gripper."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from trialtree.core.errors import DeviceError, LimitError, TreeError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.robots.panda import PandaArm
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill
from trialtree.skills.tasks.tidy_up.routes import Route

ROUTE = {"route": port(Route, "from FindRoute")}
MAX_STRAY = 0.2
"""Radians from the pose that points down, beyond which rising would swing the tool about."""
AT_HEIGHT = 0.005


class ToolSkill(DeskSkill):
    ROLES: ClassVar[Mapping[str, type[Device]]] = {"arm": PandaArm}

    @property
    def arm(self) -> PandaArm:
        return self.device("arm", PandaArm)

    @property
    def here(self) -> Pose:
        if not np.isfinite(angles := self.arm.angles).all():
            raise DeviceError("the arm's angles are not numbers")
        return self.calibration.tool.pose(angles)

    def above(self, spot: Pose) -> Pose:
        return replace(spot, z=max(spot.z, self.calibration.travel_height))

    def descent(self, spot: Pose) -> list[Array]:
        """The pose above a spot, and those on the way down to it."""
        tool = self.calibration.tool
        with _reachable():
            top = tool.inverse_kinematics(self.above(spot))
            return [top, *tool.straight_line(tool.pose(top), spot)]

    def lines(self, start: Pose, spots: tuple[Pose, ...]) -> list[Array]:
        tool, poses = self.calibration.tool, []
        with _reachable():
            for spot in spots:
                poses += tool.straight_line(start, spot)
                start = tool.pose(poses[-1])
        return poses

    def rise(self) -> Steps:
        yield from self.while_(lambda: self.arm.moving)
        if (here := self.here).z > self.calibration.travel_height - AT_HEIGHT:
            return
        with _reachable():
            upright = self.calibration.tool.inverse_kinematics(here, near_yaw=here.yaw)
        if np.abs(upright - self.arm.angles).max() > MAX_STRAY:
            raise TreeError("the gripper is low and not pointing down. Guide it clear of the desk")
        yield from self.through(self.lines(here, (self.above(here),)))

    def through(self, poses: list[Array]) -> Steps:
        for pose in poses:
            yield self.arm.move_to(pose)


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise Failure(str(error)) from None


class CheckReach(ToolSkill):
    """Fail now, before anything is picked up, if the arm could not follow a route."""

    READS = ("arm",)
    INPUT_PORTS = ROUTE

    def run(self) -> None:
        first, *rest = self.get_input("route").spots
        self.lines(self.calibration.tool.pose(self.descent(first)[-1]), tuple(rest))


class Approach(ToolSkill):
    """Take the fingertips up, across, and straight down to the start of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        down = self.descent(self.get_input("route").spots[0])
        yield from self.rise()
        yield from self.through(down)


class Follow(ToolSkill):
    """Move the fingertips in straight lines along the rest of a route."""

    INPUT_PORTS = ROUTE

    def run(self) -> Steps:
        yield from self.while_(lambda: self.arm.moving)
        yield from self.through(self.lines(self.here, self.get_input("route").spots[1:]))


class MoveToLookPose(ToolSkill):
    """Rise clear of the desk, and go where the wrist camera sees all of it."""

    def run(self) -> Steps:
        yield from self.rise()
        yield self.arm.move_to(self.calibration.tool.inverse_kinematics(self.calibration.look))


class GripperSkill(Skill):
    ROLES: ClassVar[Mapping[str, type[Device]]] = {"gripper": Gripper}

    @property
    def gripper(self) -> Gripper:
        return self.device("gripper", Gripper)


class OpenGripper(GripperSkill):
    """Open the fingers, and let go of whatever they hold."""

    def run(self) -> Steps:
        yield self.gripper.open()


class CloseGripper(GripperSkill):
    """Close the fingers, to push with them."""

    def run(self) -> Steps:
        yield self.gripper.close()


class Grip(GripperSkill):
    """Close the fingers, and fail if there was nothing between them."""

    def run(self) -> Steps:
        yield self.gripper.close()
        if not self.gripper.holding:
            self.count("failed_grasps")
            raise Failure("the gripper closed on nothing")


class EmptyGripper(GripperSkill):
    """Open the fingers. If a failed motion left something in them, the operator takes it."""

    ROLES = {"gripper": Gripper, "operator": Operator}

    def run(self) -> Steps:
        operator, holding = self.device("operator", Operator), self.gripper.holding
        if holding:
            yield operator.choose("Take hold of what is in the gripper.", {ENTER: "let go of it"})
        yield self.gripper.open()
        if holding:
            yield operator.choose("Put it on the desk, and stand clear.", {ENTER: "go on"})
