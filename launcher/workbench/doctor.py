"""`trialtree doctor`: what is plugged in, and whether each device of a rig answers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from serial.tools import list_ports

from trialtree.core.errors import TrialtreeError
from trialtree.drivers.contract import clauses_for
from trialtree.drivers.rig import Rig, named

Output = Callable[[str], None]
DEVICES = Path("/dev")
CAMERAS = Path("/sys/class/video4linux")
BOARDS = {0x003D: "Due, programming port", 0x003E: "Due, native port: use its other socket"}
ARDUINO_VENDORS = (0x2341, 0x2A03)


@runtime_checkable
class SelfTesting(Protocol):
    """A driver with checks that are too slow, or too strict, for every connection."""

    def self_test(self) -> str:
        """Say in a few words what was found, or raise DeviceError. It must not move anything."""


def list_hardware(output: Output) -> None:
    """List the USB serial ports and the cameras, each by the path to put in a rig file."""
    ports = [port for port in sorted(list_ports.comports()) if port.vid]
    output(f"USB serial ports:{'' if ports else ' none'}")
    serial_numbers = Counter(port.serial_number for port in ports)
    for port in ports:
        board = BOARDS.get(port.pid or 0) if port.vid in ARDUINO_VENDORS else None
        path = stable_path(port.device, "serial", unique=serial_numbers[port.serial_number] == 1)
        output(f"  {path}  {board or port.description}")
    cameras = {
        node.name: (node / "name").read_text(encoding="utf-8").strip()
        for node in sorted(CAMERAS.glob("video*"))
        if (node / "index").read_text(encoding="ascii").strip() == "0"  # The next holds metadata.
    }
    output(f"Cameras:{'' if cameras else ' none found'}")
    names = Counter(cameras.values())
    for node, name in cameras.items():
        output(f"  {stable_path(str(DEVICES / node), 'v4l', unique=names[name] == 1)}  {name}")


def stable_path(node: str, subsystem: str, unique: bool) -> str:
    """A link to a device that survives replugging, as /dev/ttyACM0 and /dev/video0 may not.

    Args:
        node: The device's numbered path, which is returned if it has no such link.
        subsystem: "serial" or "v4l".
        unique: Whether it can be told from the others. If not, it is named by its USB socket.
    """
    for folder in ("by-id", "by-path") if unique else ("by-path",):
        for link in sorted((DEVICES / subsystem / folder).glob("*")):
            if link.resolve() == Path(node).resolve():
                return str(link)
    return node


def try_devices(rig: Rig, output: Output) -> bool:
    """Connect each device by itself, which moves nothing. Return whether all are healthy."""
    healthy = True
    for role, device in rig.devices.items():
        try:
            with replace(rig, devices={role: device}).connected(), named(role):
                device.poll()
                found = f": {device.self_test()}" if isinstance(device, SelfTesting) else ""
            output(f"ok    the {role} ({type(device).__name__}){found}")
        except TrialtreeError as error:
            output(f"FAIL  {error}")
            healthy = False
    return healthy


def run_contract(rig: Rig, output: Output) -> bool:
    """Check each driver against its contract, which moves the robot. Return whether all pass.

    It ends at the first failure, since the robot may then be anywhere.
    """
    with rig.connected():
        rig.prepare()
        for role, device in rig.devices.items():
            for check in clauses_for(device):
                promise = f"the {role} {check.__name__.replace('_', ' ')}"
                try:
                    check(rig, device)
                except TrialtreeError as error:
                    output(f"FAIL  {promise}: {error}")
                    return False
                output(f"ok    {promise}")
    return True
