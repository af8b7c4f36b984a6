"""A table with a throwing arm above it. A subclass adds what is thrown."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.drivers.robots.throw_plane import ThrowPlane
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.world import World


class ThrowingSettings(Config):
    """The noise of a throw."""

    angle_noise_deg: Annotated[float, Field(ge=0, le=10)] = 0.47
    """Standard deviation of each joint's angle at the release. It stands for slip and flex."""
    speed_noise_deg_s: Annotated[float, Field(ge=0, le=100)] = 3.1
    """The same for each joint's speed."""


@dataclass(frozen=True)
class HandState:
    """The pose and velocity of the fingers, which a held object shares."""

    position: Array
    """(x, z), in metres."""
    tilt: float
    """In radians: zero with the fingers pointing down."""
    velocity: Array
    """Along x and z, in m/s."""
    spin: float
    """The tilt's rate, in rad/s."""


class ThrowingWorld(World):
    """The base of the throwing worlds. A subclass writes `_simulate_flight` and `referee`.

    The arm follows its trajectories exactly, as a stiff servo does, and collides with nothing.
    What is thrown stays in the arm's `ThrowPlane`.
    """

    Settings = ThrowingSettings
    settings: ThrowingSettings
    arm: ThrowPlane
    """Set by the arm's driver."""

    def __init__(
        self, settings: ThrowingSettings, lanes: int, calibration: Config | None = None
    ) -> None:
        super().__init__(settings, lanes, calibration)
        self.on_valve_open: Callable[[], object] = lambda: None
        """The line from the arm's controller to the gripper, whose driver listens to it."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.motions = [(-np.inf, Trajectory.still(self.arm.model.home))]
        """Each trajectory that the arm has followed, with the time at which it began."""
        self.loaded = False
        """Whether the object is between the fingers."""
        self.released_at = np.inf

    def lacks(self) -> str | None:
        return None if hasattr(self, "arm") else "arm"

    def film_snapshot(self) -> tuple[float, ...]:
        return (self.loaded,)

    def move_arm(self, time: float, trajectory: Trajectory) -> None:
        """Have the arm follow a trajectory from `time` on, in place of any earlier one."""
        self.motions.append((time, trajectory))

    @property
    def arm_rests_at(self) -> float:
        """When the arm's latest trajectory ends, on the rig's clock."""
        start, trajectory = self.motions[-1]
        return start + trajectory.duration

    def joints(self, time: float) -> tuple[Array, Array]:
        """Return the three plane angles and their speeds, in radians, at any time in this trial."""
        angles, speeds = self.arm_state(time)
        return self.arm.to_plane(angles), self.arm.signs * speeds[self.arm.joints]

    def arm_state(self, time: float) -> tuple[Array, Array]:
        """Return the same for all of the joints, as the arm's model counts them."""
        start, trajectory = next(motion for motion in self.motions[::-1] if motion[0] <= time)
        return trajectory.at(time - start)

    def hand(self, angles: Array, speeds: Array) -> HandState:
        """Return the state of the fingers at these plane angles and speeds."""
        velocity = self.arm.finger_velocity(angles, speeds)
        position, tilt = self.arm.joint_positions(angles)[-1], float(self.arm.tilt(angles))
        return HandState(position, tilt, velocity, speeds.sum())

    def load(self) -> None:
        """Put the object between the fingers."""
        self.loaded = True
        self.released_at = np.inf

    def release(self, time: float) -> None:
        """Let the object go at `time`, with noise on the joints, and simulate its whole flight."""
        angles, speeds = self.joints(time)
        angles = self._rng.normal(angles, np.radians(self.settings.angle_noise_deg))
        speeds = self._rng.normal(speeds, np.radians(self.settings.speed_noise_deg_s))
        self.loaded = False
        self.released_at = time
        self._simulate_flight(self.hand(angles, speeds))

    @abstractmethod
    def _simulate_flight(self, hand: HandState) -> None:
        """Work out the object's whole path from the moment that it leaves the hand."""
