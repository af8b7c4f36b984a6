"""A table with a throwing arm above it. What is thrown is a subclass's business."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.drivers.robots.planar_arm import PlanarArmModel
from trialtree.drivers.robots.swing import plan_move
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.world import World


class ThrowingSettings(Config):
    angle_noise_deg: Annotated[float, Field(ge=0, le=10)] = 0.47
    """Standard deviation of each joint's angle at the release. It stands for slip and flex."""
    speed_noise_deg_s: Annotated[float, Field(ge=0, le=100)] = 3.1
    """The same for each joint's speed."""


@dataclass(frozen=True)
class Hand:
    """The state of the fingers, which a held object shares."""

    position: Array
    tilt: float
    """The sum of the joint angles: zero with the fingers pointing down."""
    velocity: Array
    spin: float


class ThrowingWorld(World):
    """The arm follows its trajectories exactly, as a stiff servo does, and touches nothing."""

    Settings = ThrowingSettings
    settings: ThrowingSettings
    arm: PlanarArmModel
    """Set by the arm's driver."""

    def __init__(
        self, settings: ThrowingSettings, lanes: int, calibration: Config | None = None
    ) -> None:
        super().__init__(settings, lanes, calibration)
        self.on_valve_open: Callable[[], object] = lambda: None
        """The line from the arm's controller to the gripper, whose driver listens to it."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._motions = [(-np.inf, plan_move(self.arm, self.arm.load_pose, self.arm.load_pose))]
        self.loaded = False
        """Whether the object is between the fingers."""
        self.released_at = np.inf

    def lacks(self) -> str | None:
        return None if hasattr(self, "arm") else "arm"

    def move_arm(self, time: float, trajectory: Trajectory) -> None:
        self._motions.append((time, trajectory))

    @property
    def arm_rests_at(self) -> float:
        began, trajectory = self._motions[-1]
        return began + trajectory.duration

    def joints(self, time: float) -> tuple[Array, Array]:
        """Angles and speeds at any time in this trial."""
        began, trajectory = next(motion for motion in self._motions[::-1] if motion[0] <= time)
        return trajectory.at(time - began)

    def hand(self, angles: Array, speeds: Array) -> Hand:
        velocity = self.arm.finger_velocity(angles, speeds)
        return Hand(self.arm.joint_positions(angles)[-1], angles.sum(), velocity, speeds.sum())

    def load(self) -> None:
        self.loaded = True
        self.released_at = np.inf

    def release(self, time: float) -> None:
        angles, speeds = self.joints(time)
        angles = self._rng.normal(angles, np.radians(self.settings.angle_noise_deg))
        speeds = self._rng.normal(speeds, np.radians(self.settings.speed_noise_deg_s))
        self.loaded = False
        self.released_at = time
        self._fly(self.hand(angles, speeds))

    @abstractmethod
    def _fly(self, hand: Hand) -> None:
        """Work out the object's whole path from the moment that it leaves the hand."""
