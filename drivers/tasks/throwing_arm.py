"""The interface of the throwing arm."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, final

import numpy as np

from trialtree.core.config import Config
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.contract import MotionProbe, Ways, clause, expect, ways
from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.planar_arm import PlanarArmModel
from trialtree.drivers.robots.swing import plan_move
from trialtree.drivers.robots.trajectory import Trajectory

START_TOLERANCE = np.radians(0.5)
"""How far a joint may be from a trajectory's start: a couple of steps of the coarsest drive."""


class ThrowingArm(Device):
    """A planar three-joint arm that can also switch its gripper's valve on its own clock.

    A driver writes `angles`, `moving` and `_play`.
    """

    Settings: ClassVar[type[Config]] = PlanarArmModel
    settings: PlanarArmModel

    @property
    @abstractmethod
    def angles(self) -> Array:
        """The angles of shoulder, elbow and wrist now, (3,), in radians."""

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether the arm is following a trajectory, or still braking from one."""

    @final
    def follow(self, trajectory: Trajectory) -> Command:
        """Start a whole trajectory. Every driver's motions pass these checks first.

        Raises:
            LimitError: The arm is moving or is not at the start, or the motion breaks a limit.
        """
        if self.moving:
            raise LimitError("the arm is still moving")
        if not np.abs(self.angles - trajectory.start).max() <= START_TOLERANCE:
            raise LimitError("the motion does not begin where the arm is")
        self.settings.check(trajectory)
        return self._play(trajectory)

    @abstractmethod
    def _play(self, trajectory: Trajectory) -> Command:
        """Start a checked trajectory. Cancelling it brakes the arm and leaves the valve alone."""


@ways(ThrowingArm)
def _safe_motion(arm: ThrowingArm) -> Ways:
    def go(angles: Array) -> Command:
        return arm.follow(plan_move(arm.settings, arm.angles, angles))

    home = arm.settings.load_pose
    lifted = min(arm.settings.max_angles[0] - home[0], 0.3) * np.array([0.9, 0, 0])
    return lambda: arm.angles, go, home, home + lifted


@clause(ThrowingArm)
def opens_the_gripper_in_a_swing_unless_that_is_halted(rig: Rig, arm: ThrowingArm) -> None:
    """A trajectory opens the gripper at `open_at`, but not if it was cancelled before then."""
    gripper = rig.devices.get("gripper")
    if not isinstance(gripper, Gripper):
        return
    probe = MotionProbe.of(rig, arm)

    def throw(goal: Array) -> Command:
        move = plan_move(arm.settings, arm.angles, goal)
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
