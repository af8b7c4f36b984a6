"""The control loop of one SO-101, which its arm and its gripper share."""

import os
import time
from abc import abstractmethod
from threading import Event, RLock, Thread
from typing import Annotated
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field, FiniteFloat, field_validator

from trialtree.core.clock import Alarm, Clock, WallClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, unknown
from trialtree.core.spaces import Array
from trialtree.drivers.hardware.so101.bus import Fault, Register, ServoBus, ServoStates
from trialtree.drivers.hardware.so101.calibration import JOINTS, SERVOS, Calibration, Kind
from trialtree.drivers.polled import PolledDevice

PERIOD = 0.02
"""Seconds between two goals. The real arm is known to keep this rate."""
MAX_STEP = 3 * PERIOD
"""If the computer stalls, a motion goes on from where it was, and does not leap to catch up."""
FAULT_READINGS = 3
"""How many readings in a row must show a servo's fault, since a single one may be a glitch."""
ACCELERATION = 254
"""In 100 ticks/s², as LeRobot sets it."""
MAX_SAG = 0.15
"""Radians by which gravity and friction may keep a servo from its goal."""
FAULTS = {
    Fault.OVERLOAD: "is overloaded. Free it, and switch its power off and on",
    Fault.CURRENT: "draws too much current. Free it, and switch its power off and on",
    Fault.VOLTAGE: "has the wrong supply voltage, {volts:.1f} V",
    Fault.ANGLE_SENSOR: "cannot read its angle",
    Fault.HEAT: "is too hot, at {celsius} °C. Let it cool",
}


class BusSettings(Config):
    """Where an SO-101 is plugged in, and how it is calibrated."""

    port: Annotated[str, Field(min_length=1)]
    """A path in /dev/serial/by-id. No default, so that no other machine is moved by mistake."""
    calibration: Annotated[str, Field(min_length=1)]
    """The id that was given to `lerobot-calibrate`, or the path of the .json file that it wrote."""
    zero_offsets: dict[str, FiniteFloat] = {}
    """By joint, the model's angle in radians when the servo is in the middle of its range."""
    max_temperature: Annotated[int, Field(ge=30, le=70)] = 65
    """In °C. A hotter servo ends the run, before it cuts its own torque at 70 °C."""
    timeout: Annotated[float, Field(gt=0, le=1)] = 0.05
    """Seconds to wait for the servos' replies, before asking again."""

    @field_validator("zero_offsets")
    @classmethod
    def _are_small_and_of_joints(cls, offsets: dict[str, float]) -> dict[str, float]:
        for joint, offset in offsets.items():
            if joint not in SERVOS[JOINTS]:
                raise ValueError(unknown("joint", joint, SERVOS[JOINTS]))
            if abs(offset) > (np.pi if joint == "wrist_roll" else 0.5):
                raise ValueError(f"{joint} cannot be {offset:g} radians off. Is that in degrees?")
        return offsets

    @property
    def zeros(self) -> Array:
        """`zero_offsets` in the joints' order, shape (5,)."""
        return np.array([self.zero_offsets.get(joint, 0.0) for joint in SERVOS[JOINTS]])


class ControlLoop:
    """Reads all servos every `PERIOD`, checks their health, and lets each part send its goals.

    On the wall clock it has a thread of its own, so a busy tree does not make a motion stutter.
    On any other clock it runs on that clock's alarms. Hold `lock` to use `bus` from outside it.
    """

    bus: ServoBus
    state: ServoStates
    """The latest reading."""

    def __init__(self, settings: BusSettings, kind: Kind) -> None:
        self.settings, self._kind = settings, kind
        self.lock = RLock()
        self.parts: list[So101Part] = []
        self.failure: DeviceError | None = DeviceError("it is not connected")
        self._alarm: Alarm | None = None

    def attach(self, part: "So101Part") -> None:
        """Connect a part. The first one opens the bus, which moves nothing."""
        with self.lock:
            if not self.parts:
                self._open()
                self.parts.append(part)
                self._start(part.clock)
            elif part not in self.parts:
                self.parts.append(part)
            part.adopt(self.state)

    def detach(self, part: "So101Part") -> None:
        """Disconnect a part. The last one closes the bus, and the servos go on holding."""
        with self.lock:
            if part not in self.parts:
                return
            self.parts.remove(part)
            if not self.parts:
                self.failure = DeviceError("it is not connected")
                self._closed.set()
                if self._alarm:
                    part.clock.cancel(self._alarm)
                self.bus.close()

    def check(self) -> None:
        """Raise DeviceError, with the cause, if the bus or a servo has failed."""
        if self.failure:
            raise type(self.failure)(*self.failure.args)

    def refresh(self) -> ServoStates:
        """Read the servos now. The caller holds `lock`."""
        self.check()
        self.state = self.bus.read()
        return self.state

    def power(self, servos: slice) -> Array:
        """Switch torque on where these servos are, and return their goals in radians."""
        with self.lock:
            state = self.refresh()
            goals = held_angles(state)[servos]
            # Goals first, or a servo would snap to a stale one. Another program may also have
            # left a time or a speed, which would slow every goal.
            self.bus.write_goals(servos, goals)
            self.bus.write(servos, Register.TORQUE_ENABLE, 1, size=1)
            self.bus.write(servos, Register.ACCELERATION, ACCELERATION, size=1)
            self.bus.write(servos, Register.GOAL_TIME, 0, size=2)
            self.bus.write(servos, Register.GOAL_SPEED, 0, size=2)
            self._confirm_torque(servos, on=True)
            return goals

    def release(self, servos: slice) -> None:
        """Switch these servos' torque off."""
        with self.lock:
            self.check()
            self._powered[servos] = False
            self.bus.write(servos, Register.TORQUE_ENABLE, 0, size=1)
            self._confirm_torque(servos, on=False)

    def is_powered(self, servos: slice) -> bool:
        """Whether `power` has switched these servos on. Only then may they be sent goals."""
        return bool(self._powered[servos].all())

    def summary(self) -> str:
        """A few words on the servos' state, for `trialtree doctor`."""
        state = self.state
        torque = "on" if state.powered.any() else "off"
        angles = ", ".join(f"{angle:.0f}°" for angle in np.degrees(state.angles[JOINTS]))
        return (
            f"6 servos match {self.bus.calibration.path.name}; {state.volts.min():.1f} V, up to "
            f"{state.celsius.max()} °C, torque {torque}, at {angles}"
        )

    def restart_alarm(self, clock: Clock) -> None:
        """Set the next alarm anew, since a simulated clock drops its alarms for each trial."""
        if self._alarm and self.parts:
            clock.cancel(self._alarm)
            self._start(clock)

    def _open(self) -> None:
        settings = self.settings
        calibration = Calibration.load(settings.calibration, self._kind)
        self.bus = ServoBus(settings.port, calibration, settings.timeout)
        self._powered = np.zeros(len(SERVOS), bool)
        self._closed = Event()
        try:
            for _ in range(FAULT_READINGS):
                self.state = self.bus.read()
                if not (problem := self._servo_problem()):
                    break
            else:
                raise DeviceError(problem)
        except BaseException:
            self.bus.close()
            raise
        self.failure, self._bad_readings = None, 0

    def _confirm_torque(self, servos: slice, on: bool) -> None:
        """A servo does not acknowledge a write to several, so read it back."""
        wrong = np.flatnonzero(self.refresh().powered[servos] != on)
        if len(wrong):
            servo = self.bus.calibration.label(servos.start + wrong[0])
            raise DeviceError(f"{self.bus.port}: {servo} did not switch {'on' if on else 'off'}")
        self._powered[servos] = on

    def _start(self, clock: Clock) -> None:
        self._ticked_at = clock.now()
        if isinstance(clock, WallClock):
            arguments = clock, self._closed
            Thread(target=self._run, args=arguments, name=self.bus.port, daemon=True).start()
        else:
            self._alarm = clock.call_at(clock.now() + PERIOD, lambda: self._ring(clock))

    def _run(self, clock: Clock, closed: Event) -> None:
        while True:
            with self.lock:
                if closed.is_set() or self.failure:
                    return
                due = self._tick(clock)
            time.sleep(max(due - clock.now(), 0.001))  # Never 0, so that others get the lock.

    def _ring(self, clock: Clock) -> None:
        with self.lock:
            due = self._tick(clock) if not self.failure else clock.now() + PERIOD
        self._alarm = clock.call_at(due, lambda: self._ring(clock))

    def _tick(self, clock: Clock) -> float:
        """Read, check and write once. Return when the next tick is due."""
        now = clock.now()
        seconds, self._ticked_at = min(now - self._ticked_at, MAX_STEP), now
        try:
            state = self.refresh()
            if problem := self._servo_problem():
                self._bad_readings += 1
                # A goal would switch a servo that lost power back on, wherever it has fallen to.
                if (lost := self._powered & ~state.powered).any():
                    self._powered &= ~lost
                    raise DeviceError(problem)
                if self._bad_readings >= FAULT_READINGS:
                    for part in self.parts:
                        part.halt("a servo has failed")
                    raise DeviceError(problem)
            else:
                self._bad_readings = 0
            return now + min(part.step(state, seconds) for part in self.parts)
        except Exception as error:  # The servos hold their last goals, which are nearby.
            kind = type(error) if isinstance(error, DeviceError) else None
            self.failure = kind(*error.args) if kind else DeviceError(repr(error))
            return now + PERIOD

    def _servo_problem(self) -> str | None:
        state = self.state
        for n, faults in enumerate(state.faults):
            if state.celsius[n] > self.settings.max_temperature:
                faults |= Fault.HEAT
            if self._powered[n] and not state.powered[n]:
                problem = "has lost its torque, as after a power cut"
            elif not faults:
                continue
            else:
                problem = f"reports the error bits {faults:#04x}"
            problem = next((text for bit, text in FAULTS.items() if faults & bit), problem)
            problem = problem.format(volts=state.volts[n], celsius=state.celsius[n])
            return f"{self.bus.port}: {self.bus.calibration.label(n)} {problem}"
        return None


def held_angles(state: ServoStates) -> Array:
    """The goals that leave every servo where it is, shape (6,).

    A servo that already holds keeps its goal, since a new one at its sagging position would let
    it sag again, or drop what it grips.
    """
    holds = state.powered & (np.abs(state.goals - state.angles) <= MAX_SAG)
    return np.where(holds, state.goals, state.angles)


_followers: WeakKeyDictionary[Clock, dict[str, ControlLoop]] = WeakKeyDictionary()


def followers(clock: Clock) -> dict[str, ControlLoop]:
    """The loops of the follower arms in the rig that has this clock, by `port_key`."""
    return _followers.setdefault(clock, {})


def port_key(port: str) -> str:
    """One name for all the links to a port."""
    return os.path.realpath(port)


class So101Part(PolledDevice):
    """Base of a device whose servos are in a `ControlLoop`, which calls it with its lock held."""

    loop: ControlLoop

    def connect(self) -> None:
        self.loop.attach(self)

    def begin_trial(self, rng: np.random.Generator) -> None:
        if hasattr(self, "loop"):
            self.loop.restart_alarm(self.clock)

    def stop(self) -> None:
        if not hasattr(self, "loop"):
            return
        # The lock is held only for requests that time out, so this wait is short.
        with self.loop.lock:
            if self in self.loop.parts and not self.loop.failure:
                self.halt("stopped")
        self._fail_all("stopped")

    def disconnect(self) -> None:
        if hasattr(self, "loop"):
            self.loop.detach(self)

    def _check(self) -> None:
        self.loop.check()

    def adopt(self, state: ServoStates) -> None:
        """Take over the servos as they are found on connecting, without writing to them."""

    @abstractmethod
    def step(self, state: ServoStates, seconds: float) -> float:
        """Send the goals for `seconds` later than the last. Return the seconds until the next."""

    @abstractmethod
    def halt(self, reason: str) -> None:
        """End any motion, and hold the servos where they are."""
