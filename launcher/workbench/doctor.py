"""`trialtree doctor`: what is plugged in, and whether each device of a rig answers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from serial.tools import list_ports

from trialtree.core.errors import TrialtreeError
from trialtree.drivers.contract import clauses_for
from trialtree.drivers.rig import Rig, named

Say = Callable[[str], None]
CAMERAS = Path("/sys/class/video4linux")
BOARDS = {0x003D: "Due, programming port", 0x003E: "Due, native port: use its other socket"}
ARDUINO_VENDORS = (0x2341, 0x2A03)


def list_hardware(say: Say) -> None:
    ports = [port for port in sorted(list_ports.comports()) if port.vid]
    say(f"USB serial ports:{'' if ports else ' none'}")
    for port in ports:
        board = BOARDS.get(port.pid or 0) if port.vid in ARDUINO_VENDORS else None
        say(f"  {port.device}  {board or port.description}")
    cameras = sorted(CAMERAS.glob("video*/name"))
    say(f"Cameras:{'' if cameras else ' none found'}")
    for name in cameras:
        say(f"  /dev/{name.parent.name}  {name.read_text(encoding='utf-8').strip()}")


def try_devices(rig: Rig, say: Say) -> bool:
    """Connect each device by itself, which moves nothing. Whether all are well."""
    well = True
    for role, device in rig.devices.items():
        try:
            with replace(rig, devices={role: device}).connected(), named(role):
                device.poll()
            say(f"ok    the {role} ({type(device).__name__})")
        except TrialtreeError as error:
            say(f"FAIL  {error}")
            well = False
    return well


def run_contract(rig: Rig, say: Say) -> bool:
    """This moves the robot. It ends at the first failure, since the robot may then be anywhere."""
    with rig.connected():
        rig.prepare()
        for role, device in rig.devices.items():
            for check in clauses_for(device):
                promise = f"the {role} {check.__name__.replace('_', ' ')}"
                try:
                    check(rig, device)
                except TrialtreeError as error:
                    say(f"FAIL  {promise}: {error}")
                    return False
                say(f"ok    {promise}")
    return True
