"""Skills that open and close a gripper."""

from collections.abc import Mapping
from typing import ClassVar

from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER, Operator
from trialtree.skills.skill import Failure, Skill, Steps


class GripperSkill(Skill):
    """The base of skills that use the gripper. A subclass writes `run`."""

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"gripper": Gripper}

    @property
    def gripper(self) -> Gripper:
        """The device in the role `gripper`."""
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
        operator = self.device("operator", Operator)
        holding = self.gripper.holding
        if holding:
            yield operator.choose("Take hold of what is in the gripper.", {ENTER: "let go of it"})
        yield self.gripper.open()
        if holding:
            yield operator.choose("Put it down, and stand clear.", {ENTER: "go on"})
