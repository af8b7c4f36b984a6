"""The serial bus of one SO-101: its servos' registers in SI units, through rustypot."""

import errno
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import DeviceError, LinkError, import_extra
from trialtree.core.spaces import Array
from trialtree.drivers.hardware.so101.calibration import RADIANS_PER_TICK, Calibration
from trialtree.drivers.serial_link import ADVICE

BAUD = 1_000_000
STS3215 = 777
"""The servo's model number."""
POSITION_MODE = 0
ATTEMPTS = 3

Bytes = NDArray[np.int64]
Result = TypeVar("Result")


class Register(IntEnum):
    """Addresses in an STS3215's control table. A word is two bytes, the low one first."""

    MODEL = 3
    MIN_POSITION = 9
    MAX_POSITION = 11
    HOMING_OFFSET = 31
    MODE = 33
    TORQUE_ENABLE = 40
    ACCELERATION = 41
    GOAL_POSITION = 42
    GOAL_TIME = 44
    GOAL_SPEED = 46
    TORQUE_LIMIT = 48
    POSITION = 56
    SPEED = 58
    LOAD = 60
    VOLTAGE = 62
    TEMPERATURE = 63


class Fault(IntFlag):
    """The error bits in each reply of a servo."""

    VOLTAGE = 1
    ANGLE_SENSOR = 2
    HEAT = 4
    CURRENT = 8
    OVERLOAD = 32


@dataclass(frozen=True)
class ServoStates:
    """One reading of all servos. Each field has the shape (6,)."""

    angles: Array
    """In radians from the middle of the calibrated range."""
    goals: Array
    speeds: Array
    """In radians a second."""
    loads: Array
    """The magnitude of each motor's duty cycle, from 0 to 1."""
    powered: NDArray[np.bool_]
    """Whether torque is on."""
    volts: Array
    celsius: Bytes
    faults: list[int]


class ServoBus:
    """An open port to six servos that match their calibration. It is for one thread at a time.

    Args:
        port: The adapter's path.
        calibration: LeRobot's file for this arm.
        timeout: Seconds to wait for a reply, before asking again.

    Raises:
        DeviceError: Here and in each method, naming the port and any servo at fault. It is a
            LinkError if the port or a servo does not answer properly.
    """

    def __init__(self, port: str, calibration: Calibration, timeout: float) -> None:
        self.port, self.calibration = port, calibration
        self._ids, self._middles = calibration.ids, calibration.middles
        rustypot = import_extra("rustypot", "so101")
        try:
            self._controller = rustypot.Sts3215PyController(port, BAUD, timeout)
        except OSError as error:
            raise LinkError(f"{port}: {_why_not_opened(port, error)}") from None
        try:
            self._verify()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Free the port. The servos go on holding their goals."""
        self._controller.close()

    def read(self) -> ServoStates:
        """Read the state of every servo, in one request."""
        table, faults = self._read(Register.TORQUE_ENABLE, Register.TEMPERATURE)
        positions, goals, speeds = (
            _word(table, address, sign_bit=15)
            for address in (Register.POSITION, Register.GOAL_POSITION, Register.SPEED)
        )
        return ServoStates(
            angles=(positions - self._middles) * RADIANS_PER_TICK,
            goals=(goals - self._middles) * RADIANS_PER_TICK,
            speeds=np.asarray(speeds * RADIANS_PER_TICK, dtype=float),
            loads=np.abs(_word(table, Register.LOAD, sign_bit=10)) / 1000,
            powered=table[:, Register.TORQUE_ENABLE] != 0,
            volts=table[:, Register.VOLTAGE] / 10,
            celsius=table[:, Register.TEMPERATURE],
            faults=faults,
        )

    def write_goals(self, servos: slice, angles: Array) -> None:
        """Send goal positions in radians. A servo that gets one switches its torque on."""
        ticks = np.rint(angles / RADIANS_PER_TICK + self._middles[servos]).clip(0, 4095)
        self.write(servos, Register.GOAL_POSITION, ticks.astype(int).tolist(), size=2)

    def write(self, servos: slice, address: int, values: int | Sequence[int], size: int) -> None:
        """Write a register of `size` bytes, with one value or one for each servo. None replies."""
        ids = self._ids[servos]
        each = [values] * len(ids) if isinstance(values, int) else values
        data = [list(value.to_bytes(size, "little")) for value in each]
        self._retrying(lambda: self._controller.sync_write_raw_data(ids, address, data))

    def _read(self, first: int, last: int) -> tuple[Bytes, list[int]]:
        """Return a table that is indexed by servo and address, and each servo's error bits."""
        size = last + 1 - first
        replies: Any = self._retrying(
            lambda: self._controller.sync_read_raw_data_with_error(self._ids, first, size)
        )
        table = np.zeros((len(replies), last + 1), np.int64)
        table[:, first:] = [data for data, _ in replies]
        return table, [error for _, error in replies]

    def _retrying(self, request: Callable[[], Result]) -> Result:
        for _ in range(ATTEMPTS):
            try:
                return request()
            except RuntimeError as error:
                cause = str(error)
        raise LinkError(f"{self.port}: {self._diagnose(cause)}")

    def _diagnose(self, cause: str) -> str:
        """Find out why a request failed, by asking each servo alone."""
        if not _exists(self.port):
            return "the port is gone. Is the USB cable plugged in?"
        silent = [n for n, servo_id in enumerate(self._ids) if not self._answers(servo_id)]
        if len(silent) == len(self._ids):
            return "no servo answers. Is the arm's power supply on? USB alone does not power it"
        if silent:
            names = ", ".join(map(self.calibration.label, silent))
            return f"no answer from {names}. Check the cable that leads to the first of these"
        return f"the replies are garbled ({cause}). Check the cables, and that no id is used twice"

    def _answers(self, servo_id: int) -> bool:
        try:
            return any(self._controller.ping(servo_id) for _ in range(2))
        except RuntimeError:
            return False

    def _verify(self) -> None:
        table, _ = self._read(Register.MODEL, Register.MODE)
        stored = {
            "homing_offset": _word(table, Register.HOMING_OFFSET, sign_bit=11),
            "range_min": _word(table, Register.MIN_POSITION),
            "range_max": _word(table, Register.MAX_POSITION),
        }
        for n, entry in enumerate(self.calibration.servos):
            servo = f"{self.port}: {self.calibration.label(n)}"
            if (model := _word(table, Register.MODEL)[n]) != STS3215:
                raise DeviceError(f"{servo} is model {model}, not an STS3215 ({STS3215})")
            if table[n, Register.MODE] != POSITION_MODE:
                raise DeviceError(f"{servo} is not in position mode. Run lerobot-calibrate")
            for key, values in stored.items():
                if values[n] != getattr(entry, key):
                    raise DeviceError(
                        f"{servo} stores {key} {values[n]}, but {self.calibration.path} has "
                        f"{getattr(entry, key)}. Are the port and the file of the same arm? If so, "
                        "run lerobot-calibrate, which writes the file to the servos"
                    )


def _word(table: Bytes, address: int, sign_bit: int = 16) -> Bytes:
    """Decode a register of two bytes. Feetech's signed values are sign and magnitude."""
    raw = table[:, address] | table[:, address + 1] << 8
    magnitude = raw & ((1 << sign_bit) - 1)
    return np.where(raw >> sign_bit & 1, -magnitude, magnitude)


def _exists(port: str) -> bool:
    return os.name == "nt" or Path(port).exists()  # A COM port is no file.


def _why_not_opened(port: str, error: OSError) -> str:
    # rustypot's errors have no errno.
    if not _exists(port):
        return ADVICE[errno.ENOENT]
    if not os.access(port, os.R_OK | os.W_OK):
        return ADVICE[errno.EACCES]
    return f"{error}. Is another program, such as LeRobot, using it?"
