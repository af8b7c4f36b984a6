"""A board's step-and-direction axes: limits, homing, and playing a trajectory."""

from abc import abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Event
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.errors import DeviceError, InputError, LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.arduino.link import BoardDevice, BoardSettings
from trialtree.drivers.hardware.arduino.protocol import (
    AXES,
    MAX_BRAKING_SECONDS,
    MAX_SEGMENTS,
    ONE_STEP,
    Ending,
    Flag,
    Opcode,
    Result,
    Status,
    request,
)
from trialtree.drivers.polled import RecoverableError, Work
from trialtree.drivers.robots.trajectory import Trajectory

# The board's limits are a little wider than ours, so that rounding to ticks never trips them.
STEP_MARGIN = 3
RATE_MARGIN = 1.01
STOPPING_SECONDS = 3.0
MIN_SECONDS = 0.02
"""A shorter motion is slowed to this, or its few ticks would round its accelerations too far."""
MAX_OVERRUN = 10
"""Times its duration that a motion may take. The board ends it, so this only catches a hang."""
ALARM = "a drive reports an alarm, or its alarm wire is open. Clear it; it must be homed again"


class AxesSettings(BoardSettings):
    """The timing of a board's servo drives."""

    max_pulse_rate: Annotated[float, Field(gt=0, le=2e6)] = 200_000
    """Unconfirmed for the MINAS A4: check its manual. A board's own tick rate may be lower."""
    servo_delay: Annotated[float, Field(ge=0, le=5)] = 0.1
    """Seconds from servo-on until the drives take pulses. Unconfirmed too."""


@dataclass(frozen=True)
class Axes:
    """The gearing and limits of a board's axes, in radians or metres. Arrays have shape (axes,)."""

    names: tuple[str, ...]
    steps_per_unit: Array
    """Negative where a drive turns the other way."""
    home: Array
    low: Array
    high: Array
    speeds: Array
    accelerations: Array

    def check(self) -> None:
        """Raise ValueError if a home is out of range, or an axis could not brake in time."""
        for index, name in enumerate(self.names):
            if not self.low[index] <= self.home[index] <= self.high[index]:
                raise ValueError(f"the home of the {name} must lie within its range")
            if self.speeds[index] > MAX_BRAKING_SECONDS * self.accelerations[index]:
                raise ValueError(
                    f"the {name} must be able to brake from its top speed in "
                    f"{MAX_BRAKING_SECONDS} s, to stop in time if the link fails: lower its speed "
                    "or raise its acceleration"
                )


def program(trajectory: Trajectory, axes: Axes, tick_rate: int) -> list[bytes]:
    """The requests that load a trajectory and play it."""
    scale = _padded(axes.steps_per_unit) * ONE_STEP / tick_rate
    speed, elapsed, valve_tick = np.zeros(AXES), 0, 0
    messages: list[bytes] = []
    for index, duration in enumerate(trajectory.durations):
        if trajectory.open_at is not None and trajectory.times[index] <= trajectory.open_at:
            into = trajectory.open_at - trajectory.times[index]
            valve_tick = elapsed + max(round(into * tick_rate), 1)
        if ticks := round(duration * tick_rate):
            # Towards the speed that is due, so that rounding does not add up.
            acceleration = np.rint((_padded(trajectory.speeds[index + 1]) * scale - speed) / ticks)
            speed += acceleration * ticks
            elapsed += ticks
            messages.append(request(Opcode.LOAD, len(messages), ticks, *map(int, acceleration)))
    if not 0 < len(messages) <= MAX_SEGMENTS:
        raise LimitError(f"the board plays from 1 to {MAX_SEGMENTS} segments, not {len(messages)}")
    return [*messages, request(Opcode.PLAY, len(messages), valve_tick)]


def _padded(values: Array) -> Array:
    return np.pad(values, (0, AXES - len(values)))


class AxesDevice(BoardDevice):
    """Base of a device whose axes a board steps. A subclass writes `_axes`.

    It calls `_play` to move, and `_position` to read where the axes are.
    """

    def __init__(self, settings: AxesSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        if self.link.has_axes_taken:
            raise InputError(
                f"{settings.port}: the arm and the goal each need a board of their own"
            )
        self.link.has_axes_taken = True
        self._drive = settings
        self._motion = Command.finished()
        self._halted = Event()
        """Set to halt the latest motion."""
        self._brake_reply: Future[Status] | None = None
        self._ready = False

    @property
    @abstractmethod
    def _axes(self) -> Axes:
        """The axes that this device uses."""

    @property
    def moving(self) -> bool:
        """Whether a motion is under way, or the board is still braking."""
        return self._motion.pending or (self.link.alive and not self._at_rest())

    def connect(self) -> None:
        super().connect()
        self._finish(self._wait_for_rest())
        self._finish(self._send_limits())
        if self._has(Flag.DRIVE_ALARM):
            raise DeviceError(f"{self.link.port}: {ALARM}")
        self._check()

    def prepare(self) -> Iterator[str]:
        if not self._has(Flag.HOMED):
            if self._has(Flag.MOTORS_ON):
                yield "Hold it: its motors are about to go off, so that it can be homed."
                self._finish(self._request(request(Opcode.MOTORS_OFF)))
            yield "Its motors are off. Put it against its home marks by hand, and hold it there."
            self._finish(self._request(request(Opcode.HOME)))
            self._finish(self._sleep(self._drive.servo_delay))
        self._ready = True

    def stop(self) -> None:
        self._brake()
        self._motion.fail("stopped")
        if self.link.alive:  # Otherwise the board has braked by itself.
            self.link.wait_until(self._at_rest, STOPPING_SECONDS, "the board is still moving")

    def disconnect(self) -> None:
        self._ready, self._brake_reply = False, None
        super().disconnect()

    def _check(self) -> None:
        super()._check()
        if self._ready and not self._has(Flag.HOMED):
            raise DeviceError(f"{self.link.port}: {ALARM}")

    def _position(self) -> Array:
        steps = self.link.status.steps[: len(self._axes.names)]
        return np.asarray(self._axes.home + steps / self._axes.steps_per_unit)

    def _play(self, trajectory: Trajectory) -> Command:
        if not trajectory.duration:
            return Command.finished()
        if trajectory.duration < MIN_SECONDS:
            trajectory = trajectory.slowed(MIN_SECONDS / trajectory.duration)
        messages = program(trajectory, self._axes, self.link.status.tick_rate)
        self._halted = halted = Event()
        self._motion = self._begin(self._run(messages, trajectory.duration, halted), self._brake)
        return self._motion

    def _run(self, messages: list[bytes], seconds: float, halted: Event) -> Work:
        for message in messages:
            yield from self._request(message, unless=halted)
        yield from self._wait_for_rest(MAX_OVERRUN * seconds)
        if halted.is_set():
            raise RecoverableError("stopped")
        if (ending := self.link.status.ending) is Ending.ALARM:
            raise DeviceError(f"{self.link.port}: {ALARM}")
        if ending is not Ending.FINISHED:
            raise RecoverableError("the board did not hear this computer for a moment, and braked")

    def _brake(self) -> None:
        """Any thread may call this, and it does not wait."""
        self._halted.set()
        if self.link.alive:
            self._brake_reply = self.link.send(request(Opcode.BRAKE))

    def _at_rest(self) -> bool:
        # Until a brake is answered, the status may be from before the motion began.
        answered = self._brake_reply is None or self._brake_reply.done()
        return answered and not self._has(Flag.MOVING)

    def _wait_for_rest(self, seconds: float = 0.0) -> Work:
        def at_rest() -> bool:
            self.link.check()
            return self._at_rest()

        return self._until(at_rest, seconds + STOPPING_SECONDS, "the board is still moving")

    def _request(self, message: bytes, unless: Event | None = None) -> Work:
        status = yield from self.link.ask(message, unless)
        if status.result is not Result.OK:
            why = status.result.name.lower().replace("_", " ")
            raise DeviceError(
                f"{self.link.port}: the board refused {Opcode(message[0]).name}: {why}"
            )

    def _send_limits(self) -> Work:
        axes, rate = self._axes, self.link.status.tick_rate
        ceiling = min(self._drive.max_pulse_rate, rate / RATE_MARGIN - 1)
        for index, name in enumerate(axes.names):
            steps = axes.steps_per_unit[index]
            if (pulses := axes.speeds[index] * abs(steps)) > ceiling:
                raise DeviceError(
                    f"at top speed the {name} needs {pulses:.0f} pulses a second, over the limit "
                    f"of {ceiling:.0f}: give its drive fewer steps, or lower its speed"
                )
            low, high = sorted(
                (end[index] - axes.home[index]) * steps for end in (axes.low, axes.high)
            )
            per_tick = abs(steps) * ONE_STEP / rate * RATE_MARGIN
            rates = axes.speeds[index] * per_tick, axes.accelerations[index] * per_tick / rate + 2
            limits = map(int, (low - STEP_MARGIN, high + STEP_MARGIN, *rates))
            yield from self._request(request(Opcode.LIMIT, index, *limits))
