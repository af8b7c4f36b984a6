"""Skills of the throwing arm and its gripper."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.trial import TrialStatus
from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.robots.planar_arm import JOINTS
from trialtree.drivers.robots.swing import plan_move, plan_swing
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.skills import arm as arm_skills
from trialtree.skills.skill import Failure, Skill, Steps, port


class ThrowingArmSkill(Skill):
    """The base of the skills that use the throwing arm. A subclass writes `run`."""

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"arm": ThrowingArm}

    @property
    def arm(self) -> ThrowingArm:
        """The rig's throwing arm."""
        return self.device("arm", ThrowingArm)

    def arm_at_rest(self) -> Steps:
        """Wait until the arm is still, as it may not be just after a halted swing."""
        return self.while_(lambda: self.arm.moving)

    def follow(self, trajectory: Trajectory) -> Steps:
        """Follow a trajectory to its end. The skill fails if the arm refuses it."""
        try:
            yield self.arm.follow(trajectory)
        except LimitError as error:
            raise Failure(str(error)) from error


class PlanSwing(ThrowingArmSkill):
    """Plan a throw, and refuse it before anything moves if it would break a limit."""

    READS = ("arm",)
    INPUT_PORTS = {"throw": port(np.ndarray, "three angles (°) and three speeds (°/s) at release")}
    OUTPUT_PORTS = {"swing": port(Trajectory, "the whole motion, from the load pose")}

    def run(self) -> None:
        angles, speeds = np.radians(self.get_input("throw")).reshape(2, len(JOINTS))
        try:
            self.set_output("swing", plan_swing(self.arm.settings, angles, speeds))
        except LimitError as error:
            raise Failure(str(error), TrialStatus.REFUSED) from error


class MoveJoints(arm_skills.MoveJoints):
    """Move the arm to joint angles, in a straight line in joint space."""

    ROLES = {"arm": Device}  # The throwing arm is not an `Arm`.

    def run(self) -> Steps:
        arm = self.device("arm", Device)
        if not isinstance(arm, ThrowingArm):
            yield from super().run()
            return
        goal = np.radians(self.get_input("angles", np.degrees(arm.settings.load_pose)))
        if len(goal) != len(JOINTS):
            raise Failure(f"the arm has {len(JOINTS)} joints, but {len(goal)} angles were given")
        yield from self.while_(lambda: arm.moving)
        try:
            yield arm.follow(plan_move(arm.settings, arm.angles, goal))
        except LimitError as error:
            raise Failure(str(error)) from error


class Grasp(ThrowingArmSkill):
    """With the arm still, have the operator load the gripper and then stand clear."""

    ROLES = {"arm": ThrowingArm, "gripper": Gripper, "operator": Operator}
    INPUT_PORTS = {"item": port(str, "what to ask the operator for", default="object")}

    def run(self) -> Steps:
        item = self.get_input("item")
        gripper = self.device("gripper", Gripper)
        operator = self.device("operator", Operator)
        yield from self.arm_at_rest()
        if not gripper.holding:  # After a halted swing it still is, and opening would drop it.
            yield gripper.open()
            yield operator.load(item)
            yield gripper.close()
        if not gripper.holding:
            raise Failure(f"the gripper closed without the {item}")
        yield operator.choose("Stand clear.", {ENTER: "go on"})


class Swing(ThrowingArmSkill):
    """Hand the arm a whole swing, with its moment of release, and wait until it has braked."""

    INPUT_PORTS = {"swing": port(Trajectory, "from PlanSwing")}

    def run(self) -> Steps:
        yield from self.follow(self.get_input("swing"))


class Release(Skill):
    """Wait for the gripper to confirm that the swing opened it."""

    ROLES = {"gripper": Gripper}
    READS = ("gripper",)
    OUTPUT_PORTS = {"at": port(float, "when the fingers opened, on the rig's clock")}

    def run(self) -> Steps:
        gripper = self.device("gripper", Gripper)
        yield gripper.confirm_open()
        opened_at = float(gripper.opened_at)
        if not np.isfinite(opened_at):
            raise Failure("the gripper gave no time for its opening", TrialStatus.UNOBSERVED)
        self.set_output("at", opened_at)
