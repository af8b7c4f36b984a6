"""The SO-101's five joints, to which a trajectory is streamed as a series of nearby goals."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from trialtree.core.clock import Clock
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm, ArmSettings, Pace
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.so101.bus import ServoStates
from trialtree.drivers.hardware.so101.calibration import JOINTS, RADIANS_PER_TICK, SERVOS
from trialtree.drivers.hardware.so101.gripper import So101Gripper
from trialtree.drivers.hardware.so101.loop import (
    PERIOD,
    BusSettings,
    ControlLoop,
    So101Part,
    followers,
    held_angles,
    port_key,
)
from trialtree.drivers.polled import RecoverableError, Work
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.planning import plan_unfolding
from trialtree.drivers.robots.trajectory import Trajectory

MAX_LAG = 0.3
"""Seconds by which a joint may be behind its goals. A real one is about 0.12 s behind."""
REST_READINGS, REST_ANGLE = 4, 2.5 * RADIANS_PER_TICK
"""The arm is at rest once so many readings in a row lie within this angle."""
MIN_SETTLING, MAX_SETTLING = 0.1, 1.0
"""Seconds after its last goal. A servo that hunts around its goal never quite rests."""
MAX_HALT_SAG = 0.05
"""Radians of sag that a halt makes up for."""
TRACKING_PACE = 0.6
"""The fraction of its top speeds at which it follows a leader."""
UNFOLDING_REQUESTS = 5
FREE_SPEED = 4.8
"""In rad/s, of an unloaded servo at its full duty cycle."""
FORCE_DAMPING = 0.02
"""In metres. It keeps the force's estimate finite where the arm is stretched out."""
FORCE_SMOOTHING = 0.4
"""The weight of each new reading of the torques."""


class So101Settings(BusSettings, ArmSettings):
    """An SO-101's port and calibration, besides what any arm has."""

    model: str = "so101"
    """A URDF of your own must have the same five joints."""
    pace: Pace = 0.3
    """The fraction of its top speeds and accelerations for a move that is given no timing."""
    stall_torque: Annotated[float, Field(gt=0, le=10)] = 2.94
    """A servo's in N·m, which scales the estimate of force. The default is the 12 V model's."""

    @model_validator(mode="after")
    def _has_its_joints(self) -> Self:
        if (names := tuple(load_model(self).joint_names)) != tuple(SERVOS[JOINTS]):
            raise ValueError(
                f"an SO-101's joints are {', '.join(SERVOS[JOINTS])}, but the model "
                f"{self.model!r} has {', '.join(names)}"
            )
        return self


@dataclass
class Motion:
    """A motion under way. It is first played, and then the joints are left to settle."""

    trajectory: Trajectory | None
    """None while the arm tracks a leader."""
    sag: Array
    """How far the joints were from their goals at its start."""
    elapsed: float = -math.inf
    """Seconds of the trajectory that have been sent. It starts at the loop's next tick."""
    settling: float | None = None
    """Seconds since its last goal."""
    error: str | None = None
    readings: deque[Array] = field(default_factory=lambda: deque(maxlen=REST_READINGS))


class So101Arm(So101Part, Arm):
    """An SO-101 follower arm, calibrated with LeRobot.

    It holds its position when it is stopped or disconnected, and so does it if this program dies.
    """

    Settings = So101Settings
    settings: So101Settings
    can_go_limp = True

    def __init__(self, settings: So101Settings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self.loop = followers(clock)[port_key(settings.port)] = ControlLoop(settings, "follower")
        self._zeros = settings.zeros
        self._motion: Motion | None = None
        self._recent_goals: deque[Array] = deque(maxlen=round(MAX_LAG / PERIOD))

    @property
    def angles(self) -> Array:
        return self.loop.state.angles[JOINTS] + self._zeros

    @property
    def moving(self) -> bool:
        return self._motion is not None and not self.loop.failure

    @property
    def commanded(self) -> Array:
        motion = self._motion
        if motion and motion.trajectory and motion.settling is None:
            return np.array(motion.trajectory.angles[-1])
        if self.loop.is_powered(JOINTS):
            return self._recent_goals[-1].copy()
        return held_angles(self.loop.state)[JOINTS] + self._zeros

    @property
    def force(self) -> Array:
        """An estimate from the servos' loads, less gravity. Friction in the gears is ignored."""
        angles = self.angles
        jacobian = self.model.jacobian(angles)[:3]
        external = self.model.gravity(angles) - self._torques
        damped = jacobian @ jacobian.T + FORCE_DAMPING**2 * np.eye(3)
        return np.asarray(np.linalg.solve(damped, jacobian @ external))

    def prepare(self) -> Iterator[str]:
        if not self.loop.state.powered[JOINTS].all():
            yield "Its motors will switch on, and hold it where it is. Check that it is free."
            # Switched off, it may have slumped into a pose from which no motion may begin.
            for _ in range(UNFOLDING_REQUESTS):
                if self.loop.state.powered[JOINTS].any() or not (why := self._why_not_home()):
                    break
                yield f"From there it cannot get home ({why}). Unfold it by hand, and support it."
        self._hold()

    def self_test(self) -> str:
        """Say how its servos are, and name a joint whose calibration looks incomplete."""
        halves = self.loop.bus.calibration.half_ranges[JOINTS]
        shares = 2 * halves / (self.joint_range.high - self.joint_range.low)
        notes = [
            f"; {name} was calibrated over only {share:.0%} of its range, so its zero may be off"
            for name, share in zip(SERVOS[JOINTS], shares, strict=True)
            if share < 0.85
        ]
        return self.loop.summary() + "".join(notes)

    def track(self, target: Callable[[], Array]) -> Command:
        """Keep moving towards the angles `target()`, until the command is cancelled."""
        self._require_ready()
        low, high = self._servo_range()
        low, high = np.maximum(low, self.joint_range.low), np.minimum(high, self.joint_range.high)
        reach = min(TRACKING_PACE, self.max_pace) * self.model.max_speeds * PERIOD

        def lead(motion: Motion) -> Work:
            while motion.settling is None:
                goal, wanted = self._recent_goals[-1], self.model.require_angles(target())
                goal = goal + np.clip(wanted.clip(low, high) - goal, -reach, reach)
                if self.model.collisions.is_clear(goal[None])[0]:
                    with self.loop.lock:
                        self._check()
                        if motion.settling is None:
                            self._send(goal)
                yield from self._sleep(0.999 * PERIOD)

        return self._start(None, lead)

    def adopt(self, state: ServoStates) -> None:
        self._motion, self.limp = None, False
        self._torques = self._motor_torques(state)

    def step(self, state: ServoStates, seconds: float) -> float:
        self._torques += FORCE_SMOOTHING * (self._motor_torques(state) - self._torques)
        if (motion := self._motion) is None:
            return PERIOD
        angles = self.angles
        motion.readings.append(angles)
        goals = np.array(self._recent_goals)
        behind = np.abs(angles - angles.clip(goals.min(axis=0), goals.max(axis=0)))
        if motion.settling is None and behind.max() > self.max_tracking_error:
            self.halt(self._blocked(behind))
        elif motion.settling is not None:
            self._settle(motion, seconds)
        elif motion.trajectory:
            return self._play(motion, motion.trajectory, seconds)
        return PERIOD

    def halt(self, reason: str) -> None:
        motion = self._motion
        if motion and motion.error is None:
            motion.error, motion.settling = reason, 0.0
            # A goal right at the measured position would let the arm sag once more.
            self._send(self.angles + motion.sag)

    def _follow(self, trajectory: Trajectory) -> Command:
        self._check()
        low, high = self._servo_range()
        lowest, highest = trajectory.extremes
        # A servo would silently stop at the end of its calibrated range.
        beyond = np.maximum(
            np.minimum(low, trajectory.start) - lowest, highest - np.maximum(high, trajectory.start)
        )
        if beyond[joint := beyond.argmax()] > RADIANS_PER_TICK:
            raise LimitError(
                f"{SERVOS[joint]} would leave its calibrated range, {low[joint]:.3f} to "
                f"{high[joint]:.3f} rad"
            )
        if trajectory.open_at is not None and not self._gripper:
            raise LimitError("the motion opens the gripper, but no so101-gripper is connected")
        return self._start(trajectory, lambda motion: iter(()))

    def _go_limp(self) -> None:
        self.loop.release(JOINTS)

    def _hold(self) -> None:
        with self.loop.lock:
            goals = self.loop.power(JOINTS) + self._zeros
            self._recent_goals.clear()
            self._recent_goals.append(goals)

    def _start(self, trajectory: Trajectory | None, lead: Callable[[Motion], Work]) -> Command:
        """Begin a motion, whose command ends once `lead` has and the joints have settled."""
        motion = Motion(
            trajectory, (self.commanded - self.angles).clip(-MAX_HALT_SAG, MAX_HALT_SAG)
        )

        def work() -> Work:
            with self.loop.lock:
                if not self.loop.is_powered(JOINTS):
                    self._hold()
                self._motion = motion
            yield from lead(motion)
            while self._motion is motion:
                yield
            if motion.error:
                raise RecoverableError(motion.error)

        def cancel() -> None:
            with self.loop.lock:
                if self._motion is motion and not self.loop.failure:
                    self.halt("cancelled")

        return self._begin(work(), cancel)

    def _play(self, motion: Motion, trajectory: Trajectory, seconds: float) -> float:
        """Send the trajectory's next goal. Return the seconds until the one after it."""
        before = motion.elapsed
        motion.elapsed = now = max(before + seconds, 0.0)
        # A goal stands for a whole period, so it is the one for the middle of that.
        self._send(trajectory.at(now + PERIOD / 2)[0])
        if now >= trajectory.duration:
            motion.settling = 0.0
        if trajectory.open_at is None:
            return PERIOD
        due = trajectory.open_at - 1e-9
        if before < due <= now and (gripper := self._gripper):
            gripper.begin_stroke(opens=True)
        return min(PERIOD, trajectory.open_at - now) if now < due else PERIOD

    def _settle(self, motion: Motion, seconds: float) -> None:
        motion.settling = settling = (motion.settling or 0.0) + seconds
        at_rest = np.ptp(motion.readings, axis=0).max() < REST_ANGLE
        if not ((at_rest and settling >= MIN_SETTLING) or settling >= MAX_SETTLING):
            return
        goal = self._recent_goals[-1]
        behind = np.abs(goal - self.angles)
        if behind.max() > self.max_tracking_error and motion.error is None:
            self.halt(self._blocked(behind))
        else:
            self._recent_goals.clear()
            self._recent_goals.append(goal)
            self._motion = None

    def _send(self, goal: Array) -> None:
        self._recent_goals.append(goal)
        if self.loop.is_powered(JOINTS):
            self.loop.bus.write_goals(JOINTS, goal - self._zeros)

    def _motor_torques(self, state: ServoStates) -> Array:
        # The load's sign is not documented, but a servo pushes towards its goal. A moving motor
        # spends part of its duty cycle on its back EMF.
        duties = np.sign(state.goals - state.angles) * state.loads
        torques = self.settings.stall_torque * (duties - state.speeds / FREE_SPEED)
        return np.asarray(np.where(state.powered, torques, 0.0)[JOINTS])

    def _servo_range(self) -> tuple[Array, Array]:
        halves = self.loop.bus.calibration.half_ranges[JOINTS]
        return self._zeros - halves, self._zeros + halves

    def _why_not_home(self) -> str | None:
        try:
            self.check(plan_unfolding(self.model, self.angles, self.model.home, self.max_pace))
        except LimitError as error:
            return str(error)
        return None

    def _blocked(self, behind: Array) -> str:
        servo = self.loop.bus.calibration.label(int(behind.argmax()))
        return f"{servo} is {math.degrees(behind.max()):.0f}° from its goal. Is it blocked?"

    @property
    def _gripper(self) -> So101Gripper | None:
        return next((part for part in self.loop.parts if isinstance(part, So101Gripper)), None)
