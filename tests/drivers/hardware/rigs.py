"""The example rig files, pointed at stand-ins."""

import tomllib
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import trialtree
from tests.support import LEVER, ROOT
from trialtree.drivers.device import Device
from trialtree.launcher.workbench.rig import only, open_rig
from trialtree.trees import bottle_flip

RIGS = ROOT / "examples/rigs"
UNPLUGGED = {
    "ball-throw": {key: key for key in ("arm.port", "gripper.port", "goal.port")},
    "tidy-up": {"arm.address": "127.0.0.1", "gripper.port": "none"},
}


@contextmanager
def unready_rig(name, roles, settings):
    """Some devices of an example rig, with an operator who always agrees."""
    values = {"operator.driver": "person"} | UNPLUGGED.get(name, {}) | settings
    keys = {f"rig.{key}": value for key, value in values.items()}
    # A Panda is built even if it is then left out, and would ask for its extra.
    library = (
        nullcontext() if "arm" in roles else patch("trialtree.drivers.hardware.franka.import_extra")
    )
    no_bootloader = patch("trialtree.drivers.hardware.arduino.link.BOOTLOADER_SECONDS", 0)
    with library, no_bootloader, open_rig(RIGS / f"{name}.toml", str(LEVER), keys) as rig:
        yield only(rig, dict.fromkeys([*roles, "operator"], Device))


@contextmanager
def ready_rig(name, roles, settings):
    with unready_rig(name, roles, settings) as rig, rig.connected():
        rig.prepare()
        yield rig


def arm_rig(board, rig=ready_rig, **settings):
    ports = {"arm.port": board.port, "gripper.port": board.port}
    fast = {"arm.pace": 1, "gripper.stroke_seconds": 0.05}
    return rig("ball-throw", ["arm", "gripper"], ports | fast | settings)


def goal_rig(board, rig=ready_rig):
    quick = {"goal.speed": 0.3, "goal.acceleration": 3}
    return rig("ball-throw", ["goal"], {"goal.port": board.port} | quick)


def flip_through(program, **options):
    """Run the bottle flip through the real serial drivers, and a board that moves the world."""
    twin = ROOT / "tests/drivers/hardware/twin"
    sim = tomllib.loads((bottle_flip.task.folder / "sim.toml").read_text())
    settings = {"rig.world.program": program, "rig.calibration": sim["calibration"]}
    return trialtree.run(twin, rig=twin / "rig.toml", settings=settings, **options)
