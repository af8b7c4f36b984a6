"""The pneumatic gripper on the arm's board."""

from threading import Event
from typing import Annotated

from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.hardware.arduino.link import BoardDevice, BoardSettings
from trialtree.drivers.hardware.arduino.protocol import Flag, Opcode, request
from trialtree.drivers.polled import RecoverableError, Work

SWITCH_SECONDS = 0.5
"""How long after a stroke the reed switch may still disagree with the valve."""


class ArduinoGripperSettings(BoardSettings):
    """The gripper's port, which is the arm's, and its timing."""

    stroke_seconds: Annotated[float, Field(gt=0, le=5)] = 0.3
    """By when the fingers have surely finished moving."""


class ArduinoGripper(BoardDevice, Gripper):
    """A pneumatic gripper with two reed switches, on the same Arduino as the arm."""

    Settings = ArduinoGripperSettings
    settings: ArduinoGripperSettings

    def __init__(self, settings: ArduinoGripperSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._stopped = Event()

    @property
    def holding(self) -> bool:
        return self._has(Flag.FINGERS_HOLDING) and not self._has(Flag.VALVE_OPEN)

    @property
    def opened_at(self) -> float:
        return self.link.opened_at

    def open(self) -> Command:
        return self._begin(self._stroke(self._stopped, to_open=True))

    def close(self) -> Command:
        return self._begin(self._stroke(self._stopped, to_open=False))

    def confirm_open(self) -> Command:
        return self._begin(self._until(lambda: self._has(Flag.FINGERS_OPEN)))

    def stop(self) -> None:
        """The valve stays as it is. Air cannot stop half way, and opening would drop the load."""
        stopped, self._stopped = self._stopped, Event()
        stopped.set()
        self._fail_all("stopped")

    def _stroke(self, stopped: Event, to_open: bool) -> Work:
        yield from self.link.ask(request(Opcode.VALVE, to_open), unless=stopped)
        yield from self._sleep(self.settings.stroke_seconds)
        deadline = self.clock.now() + SWITCH_SECONDS
        while (Flag.FINGERS_OPEN in (yield from self.link.ask(None)).flags) != to_open:
            if self.clock.now() > deadline:
                raise RecoverableError(
                    "the fingers did not follow the valve: check the air and the switch"
                )
