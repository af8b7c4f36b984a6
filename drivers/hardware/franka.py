"""The Franka Emika Panda, through franky."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.clock import Clock
from trialtree.core.errors import DeviceError, LimitError, import_extra
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Pace
from trialtree.drivers.command import Command
from trialtree.drivers.polled import PolledDevice, RecoverableError, Work
from trialtree.drivers.robots.panda import PandaArm, PandaArmSettings
from trialtree.drivers.robots.trajectory import Trajectory

STOPPING_SECONDS = 3.0
ARRIVED = 0.1
"""Radians. It allows for the arm's lag behind a motion that has only just ended."""
# franky 2.0.0 gives a Panda the FR3's limits, and the reverse. These are within both robots'.
MAX_SPEEDS = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
MAX_ACCELERATIONS = np.array([10, 7.5, 10, 10, 10, 10, 10])
MAX_JERKS = np.array([5000.0, 3750, 5000, 5000, 5000, 5000, 5000])
WAYPOINT_MS = 20
"""The time between the states of a trajectory that franky is given."""
HEADROOM = 2.5
"""How many times a trajectory's own top speed and acceleration franky may use, to catch up."""
MIN_DYNAMICS = 0.05
BRAKING_MARGIN = 0.01
"""Seconds of travel added to the braking distance, for the jerk limit and the command's delay."""
REALTIME_FLAG = Path("/sys/kernel/realtime")
REALTIME_ADVICE = "Boot a PREEMPT_RT kernel, and allow this user an rtprio of 99"
CONNECTION_ADVICE = {
    "IncompatibleVersionException": (
        "A Panda needs franky's build for its protocol, not PyPI's: see docs/hardware.md"
    ),
    "NetworkException": "Is that its address, and is FCI activated in Desk?",
    "RealtimeException": REALTIME_ADVICE,
    "CommandException": (
        "After a collision, free the arm, then press its user stop and release it. "
        "Its brakes must be open"
    ),
}
"""By the name of franky's exception."""
MODE_REQUESTS = {
    "Reflex": "It has stopped with an error. Free it from whatever it touches, to recover.",
    "UserStopped": "Its user stop is pressed. Release it.",
    "Guiding": "It is being guided. Let go of its buttons.",
    "Other": "It is not ready. In Desk, open its brakes and activate FCI.",
}
"""What the operator must do in each mode in which the robot refuses to move."""

Scheduling = tuple[int, "os.sched_param"]


class PandaSettings(PandaArmSettings):
    """Where a Panda is, and when it takes a contact for a collision."""

    address: Annotated[str, Field(min_length=1)]
    """It has no default, so that no other robot is moved by mistake."""
    max_pace: Pace = 0.5
    """Above this, franky has too little in reserve to keep to a trajectory's timing."""
    realtime: bool = True
    """Insist on a real-time kernel. Turn this off only for a simulator."""
    collision_torque: PositiveFloat = 20.0
    """The external torque at any joint that stops it, in N·m."""
    collision_force: PositiveFloat = 30.0
    """The external force or torque at the end effector that stops it, in N or N·m."""


class Panda(PolledDevice, PandaArm):
    """A Franka Emika Panda, through franky (the extra `panda`)."""

    Settings = PandaSettings
    settings: PandaSettings
    can_go_limp = True

    def __init__(self, settings: PandaSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._franky = import_extra("franky", "panda")
        self._robot: Any = None
        self._motion = Command.finished()
        self._halted = Event()

    @property
    def angles(self) -> Array:
        with self._errors():
            return np.array(self._robot.current_joint_positions, dtype=float)

    @property
    def commanded(self) -> Array:
        if self.moving:
            return super().commanded
        with self._errors():
            return np.array(self._robot.state.q_d, dtype=float)  # Where franky starts from.

    @property
    def force(self) -> Array:
        with self._errors():
            applied = np.array(self._robot.state.O_F_ext_hat_K[:3])  # By the robot.
        return np.asarray(-self.model.base[:3, :3] @ applied)

    @property
    def moving(self) -> bool:
        return self._motion.pending or (self._robot is not None and self._robot.is_in_control)

    def connect(self) -> None:
        settings, modes = self.settings, self._franky.RealtimeConfig
        mode = modes.Enforce if settings.realtime else modes.Ignore
        # libfranka raises the thread that connects to the top real-time priority, and leaves it so.
        with self._errors(CONNECTION_ADVICE), _scheduled(_scheduling()):
            robot = self._franky.Robot(settings.address, realtime_config=mode)
            self._control_scheduling = _scheduling()
        with self._errors():
            robot.joint_velocity_limit.set(MAX_SPEEDS.tolist())
            robot.joint_acceleration_limit.set(MAX_ACCELERATIONS.tolist())
            robot.joint_jerk_limit.set(MAX_JERKS.tolist())
        self._robot = robot

    def self_test(self) -> str:
        """Check the kernel, as libfranka 0.9.2 does only at the first motion, and give the mode."""
        if self.settings.realtime and not (
            REALTIME_FLAG.exists() and REALTIME_FLAG.read_text(encoding="ascii").strip() == "1"
        ):
            raise DeviceError(f"this computer's kernel is not real-time. {REALTIME_ADVICE}")
        return f"mode {self._mode()}"

    def prepare(self) -> Iterator[str]:
        settings = self.settings
        if request := MODE_REQUESTS.get(found := self._mode()):
            yield request
        with self._errors():
            if found == self._mode() == "Reflex":  # Only what the operator has just seen to.
                self._robot.recover_from_errors()
            if (mode := self._mode()) in MODE_REQUESTS:
                raise DeviceError(f"{settings.address}: it is still in mode {mode}; see Desk")
            self._robot.set_collision_behavior(settings.collision_torque, settings.collision_force)

    def stop(self) -> None:
        if (robot := self._robot) is None:
            return
        self._halted.set()
        self._motion.fail("stopped")
        try:
            with self._errors():
                if self._brake() and not robot.join_motion(STOPPING_SECONDS):
                    raise DeviceError(f"{self.settings.address}: it is still moving")
        except DeviceError:
            robot.stop()  # Abrupt, but certain.
            raise

    def disconnect(self) -> None:
        self._robot = None  # franky has no close: it hangs up when the object goes.

    def _mode(self) -> str:
        # After a collision `has_errors` clears by itself, but the mode stays Reflex.
        with self._errors():
            return "Reflex" if self._robot.has_errors else str(self._robot.state.robot_mode.name)

    def _go_limp(self) -> None:
        """An idle Panda is guided while the buttons on its wrist are held."""

    def _hold(self) -> None:
        """It holds still as soon as those buttons are let go."""

    def _follow(self, trajectory: Trajectory) -> Command:
        if trajectory.open_at is not None:
            raise LimitError("a Panda cannot open a gripper at a set time of its motion")
        self._halted = halted = Event()
        self._motion = self._begin(self._play(trajectory, halted), on_cancel=self._cancel)
        return self._motion

    def _waypoint_motion(self, trajectory: Trajectory) -> Any:
        """The trajectory as timed states, which franky's control thread joins without pausing."""
        franky = self._franky
        count = max(math.ceil(1000 * trajectory.duration / WAYPOINT_MS), 1)
        angles, speeds = trajectory.at(np.arange(1, count) * WAYPOINT_MS / 1000)
        step = franky.Duration(WAYPOINT_MS)
        # After a late packet franky plans the whole minimum_time anew, so each also has a deadline.
        waypoints = [
            franky.JointWaypoint(
                franky.JointState(*state), minimum_time=step, max_total_duration=step
            )
            for state in zip(angles, speeds, strict=True)
        ]
        waypoints.append(franky.JointWaypoint(franky.JointState(trajectory.angles[-1])))
        used = [
            np.abs(trajectory.speeds / MAX_SPEEDS).max(),
            np.abs(trajectory.accelerations / MAX_ACCELERATIONS).max(),
        ]
        speed, acceleration = np.clip(HEADROOM * np.array(used), MIN_DYNAMICS, 1)
        dynamics = franky.RelativeDynamicsFactor(speed, acceleration, acceleration)
        return franky.JointWaypointMotion(waypoints, dynamics)

    def _play(self, trajectory: Trajectory, halted: Event) -> Work:
        with self._errors():
            self._start(self._waypoint_motion(trajectory))
            if halted.is_set():  # Another thread's stop came while the motion was being sent.
                self._brake()
            while not self._robot.poll_motion():
                yield
            self._robot.join_motion()  # An asynchronous motion's error comes out only here.
        if halted.is_set():
            raise RecoverableError("stopped")
        # A motion whose link is lost can end without an error.
        if (short := np.abs(self.angles - trajectory.angles[-1]).max()) > ARRIVED:
            raise DeviceError(f"{self.settings.address}: it stopped {short:.2f} rad short")

    def _cancel(self) -> None:
        self._halted.set()
        with self._errors():
            self._brake()

    def _check(self) -> None:
        if self._robot is not None and not self._motion.pending:
            with self._errors():
                self._robot.poll_motion()  # It raises what went wrong while braking.

    def _brake(self) -> bool:
        """Begin the hardest braking that the limits allow. False if the arm is at rest already.

        franky's JointStopMotion would go back to where it was asked for, at the motion's pace.
        """
        franky, robot = self._franky, self._robot
        if not robot.is_in_control:
            return False
        speeds = np.array(robot.state.dq_d)
        distances = speeds * (np.abs(speeds) / (2 * MAX_ACCELERATIONS) + BRAKING_MARGIN)
        hardest = franky.RelativeDynamicsFactor.MAX_DYNAMICS
        self._start(franky.JointMotion(distances.tolist(), franky.ReferenceType.Relative, hardest))
        return True

    def _start(self, motion: Any) -> None:
        # franky's control thread is made here, and inherits this thread's priority.
        with _scheduled(self._control_scheduling):
            self._robot.move(motion, asynchronous=True)

    @contextmanager
    def _errors(self, advice: Mapping[str, str] | None = None) -> Iterator[None]:
        franky = self._franky
        try:
            yield
        except (franky.Exception, RuntimeError) as error:  # Neither derives from the other.
            words = [f"{self.settings.address}: {error}", (advice or {}).get(type(error).__name__)]
            raise DeviceError(". ".join(filter(None, words))) from None


def _scheduling() -> Scheduling:
    """The calling thread's policy and priority."""
    return os.sched_getscheduler(0), os.sched_getparam(0)


@contextmanager
def _scheduled(scheduling: Scheduling) -> Iterator[None]:
    """Run a block at this policy and priority, and then put the thread back as it was."""
    before = _scheduling()
    try:
        _reschedule(scheduling)
        yield
    finally:
        _reschedule(before)


def _reschedule(scheduling: Scheduling) -> None:
    if scheduling != _scheduling():
        os.sched_setscheduler(0, *scheduling)
