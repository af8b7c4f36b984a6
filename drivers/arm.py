"""The interface of an arm with any number of joints."""

from abc import abstractmethod
from collections import deque
from functools import cached_property
from typing import Annotated, ClassVar, Self, final

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, InputError, LimitError
from trialtree.core.spaces import Array, Box
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.robots.model import RobotModel, load_model
from trialtree.drivers.robots.planning import plan_line, plan_unfolding
from trialtree.drivers.robots.settings import RobotSettings
from trialtree.drivers.robots.trajectory import Trajectory

Pace = Annotated[float, Field(gt=0, le=1)]
ReleaseDelay = Annotated[float, Field(ge=0, le=0.2)]
AT_REST = 1e-4
"""In rad/s."""
MAX_FOLLOWED = 1000


class ArmSettings(RobotSettings):
    """What a rig file says of any arm."""

    pace: Pace = 0.1
    """The fraction of its top speeds and accelerations for a move that is given no timing."""
    max_pace: Pace = 1.0
    """The fraction that a timed motion may use. It is never less than `pace`."""
    gripper_lead: ReleaseDelay = 0.0
    """Seconds before a throw's release at which to open the gripper: its measured delay."""
    follow_through: ReleaseDelay = 0.03
    """Seconds for which the joints keep their speed after that release, for a late gripper."""

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        try:
            load_model(self)
        except InputError as error:
            raise ValueError(str(error)) from None
        return self


class Arm(Device):
    """An arm that follows timed trajectories, each checked against its `model` before it moves.

    Angles are in radians, shape (joints,). Poses are 4×4 transforms of the tool centre point (TCP)
    in the bench frame. Each method that starts a motion returns at once, or raises LimitError and
    moves nothing.

    A driver writes `angles`, `moving`, `_follow` and `stop`. If it can, it also writes `force`,
    and `_go_limp` and `_hold` with `can_go_limp`. One that knows its setpoint writes `commanded`.
    """

    Settings: ClassVar[type[Config]] = ArmSettings
    settings: ArmSettings
    can_go_limp: ClassVar[bool] = False
    """Whether a person can move it by hand, after `go_limp`."""
    max_tracking_error: ClassVar[float] = 0.2
    """Radians of sag, beyond which the arm is taken to have been moved from where it was left."""
    start_tolerance: ClassVar[float] = 0.005
    """How many radians from the commanded angles a trajectory may begin."""
    limp = False
    """Whether it has been let go limp."""
    _last_motion: tuple[Command | None, Array] | None = None

    @cached_property
    def model(self) -> RobotModel:
        """Its limits, kinematics and surroundings."""
        return load_model(self.settings)

    @cached_property
    def followed_motions(self) -> deque[tuple[float, Trajectory, Command]]:
        """Its latest motions, each with the time at which it began. The recording empties this."""
        return deque(maxlen=MAX_FOLLOWED)

    @property
    def joint_range(self) -> Box:
        """Each joint's name and position limits, from the base outward."""
        return self.model.joint_range

    @property
    def max_pace(self) -> float:
        """The fraction of the model's top speeds and accelerations that any motion may use."""
        return max(self.settings.pace, self.settings.max_pace)

    @property
    @abstractmethod
    def angles(self) -> Array:
        """The measured joint angles."""

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether a motion is under way, or the arm is still braking from one."""

    @property
    def commanded(self) -> Array:
        """The angles from which the next motion starts.

        They are where the last motion ended, since real joints sag and lag. After a halt, or if
        the arm has been moved since, they are the measured ones.
        """
        angles = np.array(self.angles, dtype=float)
        if not np.isfinite(angles).all():
            raise DeviceError("the arm's angles are not numbers")
        if self._last_motion and not self.limp:
            command, end = self._last_motion
            if command and command.pending:
                return end.copy()
            halted = command and command.error
            if not halted and np.abs(end - angles).max() <= self.max_tracking_error:
                return end.copy()
        if not (self.moving or self.limp):  # Kept, so that noise cannot outdate a plan.
            self._last_motion = None, angles.copy()
        return angles

    @property
    def pose(self) -> Array:
        """The TCP's measured pose."""
        return self.model.forward(self.angles)

    @property
    def force(self) -> Array:
        """The force that the surroundings put on the tool, in N along the bench's axes: (3,)."""
        raise DeviceError("this arm's driver cannot measure force")

    @property
    def measures_force(self) -> bool:
        """Whether its driver gives `force`."""
        return type(self).force is not Arm.force

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._last_motion = None  # A simulated arm has been put back.

    @final
    def check(self, trajectory: Trajectory) -> None:
        """Raise LimitError, naming the cause, unless the arm could follow this from its start.

        It must run from rest to rest, and pass `RobotModel.check`. Nothing moves.
        """
        self.model.check(trajectory, self.max_pace)
        if np.abs(trajectory.speeds[[0, -1]]).max() > AT_REST:
            raise LimitError("a motion must begin and end at rest")
        if trajectory.open_at is not None and not 0 <= trajectory.open_at <= trajectory.duration:
            raise LimitError(f"it cannot let go at {trajectory.open_at:g} s, outside the motion")

    @final
    def follow(self, trajectory: Trajectory) -> Command:
        """Check a trajectory that begins at `commanded`, and start to follow it."""
        self._require_ready()
        self.check(trajectory)
        jumps = np.abs(trajectory.start - self.commanded)
        if jumps.max() > self.start_tolerance:
            name = self.model.joint_names[jumps.argmax()]
            raise LimitError(f"the motion begins {jumps.max():.3f} rad from where {name} is")
        command = self._follow(trajectory)
        self.followed_motions.append((self.clock.now(), trajectory, command))
        self._last_motion = command, trajectory.angles[-1]
        return command

    @final
    def move_to(self, angles: ArrayLike) -> Command:
        """Start along a straight line in joint space, at the rig's `pace`. See `plan_unfolding`."""
        self._require_ready()
        return self.follow(plan_unfolding(self.model, self.commanded, angles, self.settings.pace))

    @final
    def move_to_pose(self, pose: Array) -> Command:
        """Start a `move_to` that ends with the TCP at a pose."""
        return self.move_to(self.model.inverse(pose, near=self.commanded))

    @final
    def move_along_line(self, pose: Array, speed: float | None = None) -> Command:
        """Start to take the TCP to a pose in a straight line.

        Args:
            pose: Where it ends.
            speed: In m/s, lowered to what the joints allow. Without it, at the rig's `pace`.
        """
        self._require_ready()
        pace = self.settings.pace if speed is None else self.max_pace
        return self.follow(plan_line(self.model, self.commanded, pose, speed, pace))

    @final
    def go_limp(self) -> None:
        """Let a person move it by hand, until `hold`. It may fall, so they must be holding it."""
        if not self.can_go_limp:
            raise DeviceError("this arm's driver cannot let it go limp")
        if self.moving:
            raise LimitError("the arm is still moving")
        self.limp, self._last_motion = True, None
        self._go_limp()

    @final
    def hold(self) -> None:
        """Make a limp arm hold the angles that it has now. Otherwise this does nothing."""
        if self.limp:
            self._hold()
            self.limp = False

    def _require_ready(self) -> None:
        if self.limp:
            raise LimitError("the arm is limp")
        if self.moving:
            raise LimitError("the arm is still moving")

    @abstractmethod
    def _follow(self, trajectory: Trajectory) -> Command:
        """Start a trajectory that has been checked, and return at once. It may last no time."""

    def _go_limp(self) -> None:
        """Switch the motors off, or compensate for gravity alone."""
        raise NotImplementedError

    def _hold(self) -> None:
        """Switch the motors on again, without a jump."""
        raise NotImplementedError
