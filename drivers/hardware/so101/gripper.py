"""The SO-101's gripper: one moving jaw, on the sixth servo of the arm's bus."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.hardware.so101.bus import Register, ServoStates
from trialtree.drivers.hardware.so101.calibration import GRIPPER
from trialtree.drivers.hardware.so101.loop import (
    PERIOD,
    So101Part,
    followers,
    held_angles,
    port_key,
)
from trialtree.drivers.polled import RecoverableError, Work

MOVING_TORQUE = 0.5
"""The fraction of its torque that the jaw may use during a stroke, as in LeRobot."""
MAX_LEAD = 0.35
"""Radians by which the goal may be ahead of the jaw."""
SQUEEZE = 0.1
"""Radians by which the goal stays inside an object that is held."""
TOLERANCE = 0.04
"""Radians within which the jaw counts as at its goal. That is about 3 mm at its tip."""
STALL_ANGLE, STALL_SECONDS = 0.01, 0.15
"""The jaw has stopped once it turns less than this many radians in this time."""


class So101GripperSettings(Config):
    """How an SO-101's gripper opens and grips. Its calibration is the arm's."""

    port: Annotated[str, Field(min_length=1)] | None = None
    """The port of its arm. It is needed only in a rig with several SO-101s."""
    opening: Annotated[float, Field(ge=0.1, le=1)] = 0.5
    """How far it opens, as a fraction of its calibrated range."""
    speed: Annotated[float, Field(ge=0.3, le=3)] = 2.0
    """The jaw's speed, in radians a second."""
    grip: Annotated[float, Field(ge=0.05, le=0.24)] = 0.2
    """The fraction of its torque with which it holds. LeRobot makes it trip at 0.25."""


@dataclass
class Stroke:
    """A stroke under way, and where the jaw was last seen to advance."""

    opens: bool
    progress: float
    stalled_for: float = 0.0
    ended: bool = False
    error: str | None = None


class So101Gripper(So101Part, Gripper):
    """The gripper of an SO-101 whose arm is in the same rig.

    When the jaw meets something, its goal and torque back off to a grip that it can keep up.
    """

    Settings = So101GripperSettings
    settings: So101GripperSettings

    def __init__(self, settings: So101GripperSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._stroke: Stroke | None = None
        self._gripping = False

    @property
    def holding(self) -> bool:
        # If the object slips out, the jaw goes on to its goal.
        return self._gripping and self._angle - self._goal > TOLERANCE

    @property
    def opened_at(self) -> float:
        return self._opened_at

    def connect(self) -> None:
        loops, port = followers(self.clock), self.settings.port
        found = [loop for key, loop in loops.items() if port is None or key == port_key(port)]
        if len(found) != 1:
            ports = ", ".join(loop.settings.port for loop in loops.values()) or "none"
            raise DeviceError(f"give it the port of an so101 arm in this rig (there are: {ports})")
        self.loop = found[0]
        super().connect()

    def open(self) -> Command:
        return self._command(opens=True)

    def close(self) -> Command:
        return self._command(opens=False)

    def confirm_open(self) -> Command:
        return self._begin(self._until(lambda: self._is_open))

    def self_test(self) -> str:
        """Say how far the jaw is open."""
        return f"{(self._angle - self._closed) / (-2 * self._closed):.0%} open"

    def begin_stroke(self, opens: bool) -> Stroke:
        """Start to open or close. The caller holds the loop's lock."""
        self._end("a newer command replaced it")
        self._limit_torque(MOVING_TORQUE)
        if not self.loop.is_powered(GRIPPER):
            self._goal = float(self.loop.power(GRIPPER)[0])
        self._stroke = Stroke(opens, self._angle)
        self._gripping &= not opens
        return self._stroke

    def adopt(self, state: ServoStates) -> None:
        self._closed = -float(self.loop.bus.calibration.half_ranges[GRIPPER][0])
        self._open = self._closed * (1 - 2 * self.settings.opening)
        self._goal = float(held_angles(state)[GRIPPER][0])
        self._stroke, self._gripping, self._opened_at = None, True, self.clock.now()

    def step(self, state: ServoStates, seconds: float) -> float:
        if (stroke := self._stroke) is None:
            return PERIOD
        angle, target = self._angle, self._open if stroke.opens else self._closed
        if abs(angle - stroke.progress) > STALL_ANGLE:
            stroke.progress, stroke.stalled_for = angle, 0.0
        elif self._goal == target or abs(self._goal - angle) > SQUEEZE:
            stroke.stalled_for += seconds
        arrived = abs(angle - target) < TOLERANCE
        if stroke.opens and arrived and self._goal == target:
            self._opened_at = self.clock.now()
            self._end(None)
        elif stroke.stalled_for < STALL_SECONDS:
            reach = self.settings.speed * seconds
            goal = np.clip(target, self._goal - reach, self._goal + reach)
            self._send(float(np.clip(goal, angle - MAX_LEAD, angle + MAX_LEAD)))
        elif stroke.opens:
            self._send(angle)
            self._end("something stopped the jaw from opening")
        else:
            self._grip(max(angle - SQUEEZE, self._closed))
            self._end(None)
        return PERIOD

    def halt(self, reason: str) -> None:
        if stroke := self._stroke:
            # A jaw that is closing may already bear an object, which must not drop.
            self._grip(self._angle if stroke.opens else max(self._angle - SQUEEZE, self._goal))
            self._gripping = not stroke.opens
            self._end(reason)

    @property
    def _angle(self) -> float:
        return float(self.loop.state.angles[GRIPPER][0])

    @property
    def _is_open(self) -> bool:
        return self._stroke is None and self._angle > self._open - TOLERANCE and not self.holding

    def _command(self, opens: bool) -> Command:
        self._check()
        strokes: list[Stroke] = []

        def work() -> Work:
            with self.loop.lock:
                strokes.append(self.begin_stroke(opens))
            while not strokes[0].ended:
                yield
            if strokes[0].error:
                raise RecoverableError(strokes[0].error)

        def cancel() -> None:
            with self.loop.lock:
                if strokes and strokes[0] is self._stroke and not self.loop.failure:
                    self.halt("cancelled")

        return self._begin(work(), cancel)

    def _grip(self, goal: float) -> None:
        self._limit_torque(self.settings.grip)
        self._send(goal)
        self._gripping = True

    def _limit_torque(self, fraction: float) -> None:
        self.loop.bus.write(GRIPPER, Register.TORQUE_LIMIT, round(1000 * fraction), size=2)

    def _send(self, goal: float) -> None:
        self._goal = goal
        if self.loop.is_powered(GRIPPER):
            self.loop.bus.write_goals(GRIPPER, np.array([goal]))

    def _end(self, error: str | None) -> None:
        stroke, self._stroke = self._stroke, None
        if stroke:
            stroke.error, stroke.ended = error, True
