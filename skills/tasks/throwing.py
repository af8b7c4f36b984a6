"""Skills that throw, with any arm that has three parallel pitch joints."""

import numpy as np

from trialtree.core.trial import TrialStatus
from trialtree.drivers.arm import Arm
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.robots.planar_arm import JOINTS
from trialtree.drivers.robots.swing import plan_swing
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.skills.arm import ArmSkill
from trialtree.skills.skill import Failure, Skill, Steps, port


class PlanSwing(ArmSkill):
    """Plan a throw, and refuse it before anything moves if it would break a limit."""

    READS = ("arm",)
    INPUT_PORTS = {"throw": port(np.ndarray, "three angles (°) and three speeds (°/s) at release")}
    OUTPUT_PORTS = {"swing": port(Trajectory, "the whole motion, from the arm's home")}

    def run(self) -> None:
        angles, speeds = np.radians(self.get_input("throw")).reshape(2, len(JOINTS))
        with self.planning():
            self.set_output("swing", plan_swing(self.arm, angles, speeds))


class Grasp(ArmSkill):
    """With the arm still, have the operator load the gripper and then stand clear."""

    ROLES = {"arm": Arm, "gripper": Gripper, "operator": Operator}
    INPUT_PORTS = {"item": port(str, "what to ask the operator for", default="object")}

    def run(self) -> Steps:
        item = self.get_input("item")
        gripper = self.device("gripper", Gripper)
        operator = self.device("operator", Operator)
        yield from self.at_rest()
        if not gripper.holding:  # After a halted swing it still is, and opening would drop it.
            yield gripper.open()
            yield operator.load(item)
            yield gripper.close()
        if not gripper.holding:
            raise Failure(f"the gripper closed without the {item}")
        yield operator.choose("Stand clear.", {ENTER: "go on"})


class Swing(ArmSkill):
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
