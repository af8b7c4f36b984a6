"""The Robotiq 2F-85, over Modbus RTU."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from threading import Event
from typing import Annotated

import minimalmodbus
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LinkError
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.polled import PolledDevice, RecoverableError, Work
from trialtree.drivers.serial_link import SerialLink

COMMAND_REGISTER, STATUS_REGISTER, READ_INPUTS = 1000, 2000, 4
ACTIVATE, GO_TO = 0x0100, 0x0800
ACTIVATED_BITS, GOING_BIT = 0x31, 0x08
OPEN, CLOSED = 0, 255
WIDE_OPEN = 13
"""The largest position that fully open fingers report."""
ATTEMPTS = 5
START_SECONDS = 0.2
"""For this long after a command, the status may still describe the move before it."""
STROKE_SECONDS, ACTIVATION_SECONDS, STOPPING_SECONDS = 6.0, 10.0, 2.0
CLEARED_BY_ACTIVATION = {
    0x0A: "its supply voltage is too low",
    0x0B: "an emergency release is running",
    0x0C: "it has an internal fault",
    0x0D: "its activation failed",
    0x0E: "it drew too much current",
    0x0F: "it has made an emergency release",
}
FAULTS = {0x08: "it is too hot; let it cool", **CLEARED_BY_ACTIVATION}
"""Not 0x09, a second without traffic: that clears by itself, and every connection may meet it."""

Registers = tuple[int, int, int]
Byte = Annotated[int, Field(ge=0, le=255)]


class RobotiqSettings(Config):
    """A Robotiq's port, Modbus address, speed and force, in the gripper's own counts."""

    port: Annotated[str, Field(min_length=1)]
    """A path in /dev/serial/by-id."""
    slave: Annotated[int, Field(ge=1, le=247)] = 9
    speed: Byte = 64
    """0 is 20 mm/s, and 255 is 150 mm/s."""
    force: Byte = 32
    """It has no fixed value in newtons."""
    closed_position: Byte = 225
    """Fingers that stop short of this hold something. Empty, they close to about 230."""


class Contact(IntEnum):
    """The object detection field, gOBJ."""

    MOVING = 0
    STOPPED_OPENING = 1
    STOPPED_CLOSING = 2
    AT_TARGET = 3


@dataclass(frozen=True)
class RobotiqStatus:
    """The gripper's three status registers, decoded."""

    ready: bool
    going: bool
    contact: Contact
    """It means something only while `going`."""
    fault: int
    target: int
    position: int
    """From 0, open, to 255. A count is about 0.4 mm."""

    @classmethod
    def unpack(cls, registers: list[int]) -> "RobotiqStatus":
        """Decode the three 16-bit registers from STATUS_REGISTER on."""
        state = registers[0] >> 8
        fault, target = divmod(registers[1], 256)
        return cls(
            ready=state & ACTIVATED_BITS == ACTIVATED_BITS,
            going=bool(state & GOING_BIT),
            contact=Contact(state >> 6),
            fault=fault & 0x0F,
            target=target,
            position=registers[2] >> 8,
        )

    def arrived(self, target: int) -> bool:
        """Whether the stroke towards `target` has ended, there or on an object."""
        return self.going and self.target == target and self.contact != Contact.MOVING


class ModbusLink(SerialLink[Registers, RobotiqStatus]):
    """The Modbus RTU link to one gripper. A request is its three command registers."""

    def __init__(self, port: str, slave: int) -> None:
        super().__init__(port)
        self._slave = slave

    def _greet(self) -> RobotiqStatus:
        self._serial.timeout = 0.1
        self._modbus = minimalmodbus.Instrument(self._serial, self._slave)
        return self._exchange(None)

    def _exchange(self, registers: Registers | None) -> RobotiqStatus:
        for _ in range(ATTEMPTS):  # A command is a state to be in, so repeating one is harmless.
            try:
                if registers:
                    self._modbus.write_registers(COMMAND_REGISTER, list(registers))
                status = self._modbus.read_registers(STATUS_REGISTER, 3, READ_INPUTS)
                return RobotiqStatus.unpack(status)
            except minimalmodbus.NoResponseError:
                problem: DeviceError = LinkError(
                    "it does not answer. Is it powered, and set to 115200 baud?"
                )
            except minimalmodbus.InvalidResponseError:
                problem = LinkError("its replies are garbled or cut short")
            except minimalmodbus.ModbusException as error:
                problem = DeviceError(f"slave {self._slave} refuses the request ({error})")
        raise problem


class Robotiq(PolledDevice, Gripper):
    """A Robotiq 2F-85 on a Modbus RTU serial port."""

    Settings = RobotiqSettings
    settings: RobotiqSettings

    def __init__(self, settings: RobotiqSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._link = ModbusLink(settings.port, settings.slave)
        self._stroke = Command.finished()
        self._halted = Event()
        self._prepared = self._travelling = False

    @property
    def holding(self) -> bool:
        status = self._link.status
        # The contact flag can miss a thin object, which still keeps the fingers apart.
        held_apart = WIDE_OPEN < status.position < self.settings.closed_position
        return status.arrived(CLOSED) and (status.contact == Contact.STOPPED_CLOSING or held_apart)

    @property
    def opened_at(self) -> float:
        return self._opened_at

    def connect(self) -> None:
        self._link.open()
        self._opened_at = self.clock.now()

    def prepare(self) -> Iterator[str]:
        link = self._link
        if not link.status.ready or link.status.fault in CLEARED_BY_ACTIVATION:
            yield "Its fingers will sweep their whole range. Empty them and stand clear."
            self._finish(link.ask((0, 0, 0)))
            self._finish(link.ask((ACTIVATE, 0, 0)))
            late = f"{link.port}: the gripper did not activate"
            self._finish(self._until(lambda: link.status.ready, ACTIVATION_SECONDS, late))
        self._prepared = True

    def open(self) -> Command:
        return self._go(OPEN)

    def close(self) -> Command:
        return self._go(CLOSED)

    def confirm_open(self) -> Command:
        return self._begin(self._until(lambda: self._link.status.arrived(OPEN)))

    def stop(self) -> None:
        # The fingers have no watchdog, but they stop by themselves at the end of a stroke.
        self._halt()
        self._stroke.fail("stopped")
        if self._link.alive:
            answer = self._link.send(None)  # Once this is answered, the halt has gone out.
            self._link.wait_until(answer.done, STOPPING_SECONDS, "it did not confirm the stop")

    def disconnect(self) -> None:
        self._prepared = False
        self._link.close()

    def _check(self) -> None:
        self._link.check()
        status = self._link.status
        if self._prepared and (status.fault in FAULTS or not status.ready):
            why = FAULTS.get(status.fault, "it has lost its activation, as after a power cut")
            raise DeviceError(f"{self._link.port}: {why}")

    def _go(self, target: int) -> Command:
        self._stroke.fail("a newer command replaced it")
        self._check()
        self._halted = halted = Event()
        self._travelling = True
        self._stroke = self._begin(self._travel(target, halted), on_cancel=self._halt)
        return self._stroke

    def _halt(self) -> None:
        """Any thread may call this. Fingers that have arrived keep their grip."""
        self._halted.set()
        if self._travelling:
            self._travelling = False
            self._link.send((ACTIVATE, 0, 0))

    def _travel(self, target: int, halted: Event) -> Work:
        link, settings = self._link, self.settings
        registers = ACTIVATE | GO_TO, target, settings.speed << 8 | settings.force
        yield from link.ask(registers, unless=halted)
        if halted.is_set():
            raise RecoverableError("stopped")
        started = self.clock.now() + START_SECONDS
        while link.status.contact != Contact.MOVING and self.clock.now() < started:
            yield
        late = f"{link.port}: the fingers did not finish their stroke"
        yield from self._until(lambda: link.status.arrived(target), STROKE_SECONDS, late)
        self._travelling = False
        if target == OPEN and link.status.contact == Contact.STOPPED_OPENING:
            raise RecoverableError("something stopped the fingers from opening")
        if target == OPEN:
            self._opened_at = self.clock.now()
