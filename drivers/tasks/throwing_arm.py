"""The base of the throwing arm's drivers."""

from dataclasses import replace
from typing import ClassVar

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.contract import MotionProbe, clause, expect
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.planar_arm import PlanarArmSettings
from trialtree.drivers.robots.planning import plan_joint_move


class ThrowingArm(Arm):
    """An arm that switches its gripper's valve on its own clock, and needs no URDF.

    Its table of a rig file may be `PlanarArmSettings`. `settings` and `model` are then made from
    those, and are like any other arm's.

    Attributes:
        planar: That table, or None if the arm was given as a model.
    """

    Settings: ClassVar[type[Config]] = PlanarArmSettings

    def __init__(self, settings: Config, clock: Clock) -> None:
        self.planar = settings if isinstance(settings, PlanarArmSettings) else None
        super().__init__(self.planar.general if self.planar else settings, clock)
        if self.planar:
            self.model = self.planar.robot


@clause(ThrowingArm)
def opens_the_gripper_in_a_swing_unless_that_is_halted(rig: Rig, arm: ThrowingArm) -> None:
    """A trajectory opens the gripper at `open_at`, but not if it was cancelled before then."""
    gripper = rig.devices.get("gripper")
    if not isinstance(gripper, Gripper):
        return
    probe = MotionProbe.of(rig, arm)

    def throw(goal: Array) -> Command:
        move = plan_joint_move(arm.model, arm.commanded, goal, arm.settings.pace)
        return arm.follow(replace(move, open_at=0.8 * move.duration))

    rig.finish(gripper.close())
    opened = gripper.confirm_open()
    replace(probe, go=throw).start_moving().cancel()
    probe.expect_rest_short_of_the_end()
    rig.sleep(1.0)
    expect(opened.pending, "a halted swing opened the gripper")
    rig.finish(throw(probe.there))
    rig.sleep(0.3)
    expect(not opened.pending, "a whole swing did not open the gripper")
