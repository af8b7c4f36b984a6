"""The bytes on the line. firmware/trialtree_board/protocol.h and framing.h are the other side."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag

VERSION = 1
AXES = 3
ONE_STEP = 2**30
"""One motor step in the firmware's fixed point, for speeds and accelerations per tick."""
MAX_SEGMENTS = 16
MAX_BRAKING_SECONDS = 0.18
SENSOR_UNITS_PER_G = 1024
END, ESCAPE = b"\xc0", b"\xdb"

Opcode = IntEnum("Opcode", "HELLO POLL LIMIT MOTORS_OFF HOME LOAD PLAY BRAKE VALVE")
Result = IntEnum("Result", "OK NO_SESSION BAD_REQUEST BUSY NOT_HOMED OVER_LIMIT ALARM", start=0)
Ending = IntEnum("Ending", "FINISHED BRAKED SILENCE ALARM", start=0)
Flag = IntFlag(
    "Flag",
    "MOVING HOMED MOTORS_ON DRIVE_ALARM VALVE_OPEN FINGERS_OPEN FINGERS_HOLDING SENSOR_WORKS",
)
ARGUMENTS = {Opcode.LIMIT: "B4i", Opcode.LOAD: "BI3i", Opcode.PLAY: "BI", Opcode.VALVE: "?"}


@dataclass(frozen=True)
class Status:
    """The board's answer to every request."""

    result: Result
    ending: Ending
    flags: Flag
    steps: tuple[int, ...]
    """Each axis's position, in motor steps from its home."""
    tick_rate: int
    open_for: float
    """Seconds since the fingers last opened."""
    peak_acceleration_g: float
    """The largest acceleration of the net since the last request, in g."""
    unknown_sensor: int
    """The WHO_AM_I of a sensor that answers but is no MPU6050, or else 0."""

    @classmethod
    def unpack(cls, payload: bytes) -> "Status":
        """Decode a reply's payload, which begins with its sequence number and version."""
        ticks_per_ms, result, ending, flags, *steps, ticks, sensed = struct.unpack(
            "<2x4B3i2I", payload
        )
        tick_rate, sensor_works = 1000 * ticks_per_ms, Flag.SENSOR_WORKS in Flag(flags)
        return cls(
            Result(result),
            Ending(ending),
            Flag(flags),
            tuple(steps),
            tick_rate,
            open_for=ticks / tick_rate,
            peak_acceleration_g=sensed**0.5 / SENSOR_UNITS_PER_G if sensor_works else 0.0,
            unknown_sensor=0 if sensor_works else sensed,
        )


def request(opcode: Opcode, *arguments: int) -> bytes:
    """The bytes of a request: its opcode, and the arguments that ARGUMENTS lists for it."""
    return struct.pack(f"<B{ARGUMENTS.get(opcode, '')}", opcode, *arguments)


def frame(payload: bytes) -> bytes:
    """A payload as it goes on the line: with its CRC-32, in SLIP's framing."""
    checked = payload + struct.pack("<I", zlib.crc32(payload))
    return END + checked.replace(ESCAPE, b"\xdb\xdd").replace(END, b"\xdb\xdc") + END


def unframe(escaped: bytes) -> bytes | None:
    """The payload of what came between two ENDs, or None if that was damaged."""
    checked = escaped.replace(b"\xdb\xdc", END).replace(b"\xdb\xdd", ESCAPE)
    payload, crc = checked[:-4], checked[-4:]
    return payload if payload and crc == struct.pack("<I", zlib.crc32(payload)) else None
