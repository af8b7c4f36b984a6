"""The link to one board."""

import os
import time
from collections import deque
from typing import Annotated
from weakref import WeakKeyDictionary

from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LinkError
from trialtree.drivers.hardware.arduino import protocol
from trialtree.drivers.hardware.arduino.protocol import Flag, Opcode, Result, Status, request
from trialtree.drivers.polled import PolledDevice
from trialtree.drivers.serial_link import HEARTBEAT, SerialLink

BOOTLOADER_SECONDS = 2.0
"""Opening the port resets a board. A Mega's bootloader starts the sketch after about 1 s of
silence, and never while bytes keep coming."""
GREETING_SECONDS = 3.0
REPLY_TIMEOUT = 0.5
MAX_FRAME_BYTES = 256
PEAKS_KEPT = 6000


class BoardLink(SerialLink[bytes, Status]):
    """The serial link to one board, which sends each numbered request until it is answered."""

    def __init__(self, port: str) -> None:
        super().__init__(port)
        self.users: set[PolledDevice] = set()
        self.has_axes_taken = False
        self.opened_at = 0.0
        self.peak_accelerations: deque[tuple[float, float]] = deque(maxlen=PEAKS_KEPT)
        """When each status came, and the largest acceleration in g since the one before."""
        self._sequence = 0
        self._unread = b""

    def _greet(self) -> Status:
        self._serial.timeout = HEARTBEAT / 5
        time.sleep(BOOTLOADER_SECONDS)
        try:
            status = self._send_until_answered(request(Opcode.HELLO), GREETING_SECONDS)
        except DeviceError as error:
            raise type(error)(f"{error}. Is this the board, with Trialtree's firmware?") from None
        self.opened_at = time.monotonic()
        return status

    def _exchange(self, message: bytes | None) -> Status:
        try:
            status = self._send_until_answered(message or request(Opcode.POLL), REPLY_TIMEOUT)
        except DeviceError:
            self._write(request(Opcode.BRAKE), self._sequence + 1)  # It may yet be able to hear.
            raise
        if status.result is Result.NO_SESSION:
            raise DeviceError("the board was reset, so its motors are off and it must be homed")
        if Flag.FINGERS_OPEN in status.flags & ~self.status.flags:
            self.opened_at = time.monotonic() - status.open_for
        self.peak_accelerations.append((time.monotonic(), status.peak_acceleration_g))
        return status

    def _send_until_answered(self, message: bytes, timeout: float) -> Status:
        """Send under one number until answered. The board obeys each number only once."""
        self._sequence = (self._sequence + 1) % 256
        received_bytes = 0
        # Counted and not timed, so that a pause of this process is not blamed on the board.
        for _ in range(round(timeout / HEARTBEAT)):
            self._write(message, self._sequence)
            deadline = time.monotonic() + HEARTBEAT
            while time.monotonic() < deadline:
                data = self._serial.read(self._serial.in_waiting or 1)
                received_bytes += len(data)
                *frames, rest = (self._unread + data).split(protocol.END)
                self._unread = rest[-MAX_FRAME_BYTES:]
                for payload in filter(None, map(protocol.unframe, frames)):
                    if payload[0] == self._sequence:
                        return _status(payload)
        raise LinkError(
            "its replies are garbled or cut short" if received_bytes else "it does not answer"
        )

    def _write(self, message: bytes, sequence: int) -> None:
        self._serial.write(protocol.frame(bytes([sequence % 256]) + message))


def _status(payload: bytes) -> Status:
    if payload[1] != protocol.VERSION:
        raise DeviceError(f"its firmware speaks protocol {payload[1]}, not {protocol.VERSION}")
    return Status.unpack(payload)


class BoardSettings(Config):
    """Where a board is plugged in."""

    port: Annotated[str, Field(min_length=1)]
    """A path in /dev/serial/by-id. No default, so that no other machine is moved by mistake."""


_links: WeakKeyDictionary[Clock, dict[str, BoardLink]] = WeakKeyDictionary()


class BoardDevice(PolledDevice):
    """Base of a device on a board. Devices of one rig that name one port share its link."""

    def __init__(self, settings: BoardSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        links = _links.setdefault(clock, {})
        self.link = links.setdefault(os.path.realpath(settings.port), BoardLink(settings.port))

    def connect(self) -> None:
        if not self.link.users:
            self.link.open()
        self.link.users.add(self)

    def disconnect(self) -> None:
        self.link.users.discard(self)
        if not self.link.users:
            self.link.close()

    def _check(self) -> None:
        self.link.check()

    def _has(self, flag: Flag) -> bool:
        return flag in self.link.status.flags
