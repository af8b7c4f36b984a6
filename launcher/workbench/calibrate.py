"""`trialtree calibrate`: guided measurements, which are written into the rig file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.files import read_text, write_atomically
from trialtree.drivers.camera import Camera
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.panda import PandaArm
from trialtree.drivers.robots.tool import Tool
from trialtree.drivers.tasks.goal import Goal
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.launcher.config.layers import Layers
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.workbench.calibrate_cameras import ball, bottle, hand_eye, lens
from trialtree.launcher.workbench.calibrate_desk import desk, goal
from trialtree.launcher.workbench.calibrate_face import face
from trialtree.launcher.workbench.calibrate_throwing import joints, net, ramp
from trialtree.launcher.workbench.rig import only, open_rig, photograph
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Procedure:
    measure: Callable[[Rig, Operator, float], Values]
    """From the rig, its operator and `size`, to new values for the rig file's dotted keys."""
    roles: Mapping[str, type]
    moves: bool = False
    size: float = 0.0
    """The default of the one length that the person measures with a ruler."""
    settings: Values = field(default_factory=dict)
    calibration: type[Config] | None = None
    """For one that needs the rest of the calibration to be finished."""


PROCEDURES = {
    "joints": Procedure(joints, {"arm": ThrowingArm}, moves=True),
    "ramp": Procedure(
        ramp, {"arm": ThrowingArm, "gripper": Gripper}, moves=True, settings={"rig.arm.pace": 1}
    ),
    "net": Procedure(net, {"goal": Goal}),
    "bottle": Procedure(bottle, {"camera": Camera}, size=0.7),
    "ball": Procedure(ball, {"camera": Camera}, size=1.0),
    "lens": Procedure(lens, {"camera": Camera}, size=0.035),
    "hand-eye": Procedure(hand_eye, {"arm": PandaArm, "camera": Camera}, True, size=0.035),
    "desk": Procedure(desk, {"arm": PandaArm}, size=Tool().length),
    "goal": Procedure(
        goal, {"arm": PandaArm, "camera": Camera}, moves=True, calibration=DeskCalibration
    ),
}


def calibrate(
    name: str,
    file: Path,
    size: float | None = None,
    task: str | None = None,
    keep: Path | None = None,
) -> Values:
    """Run a procedure. Returns what the operator agreed to have written."""
    values = face(file, task, keep) if name == "face" else _measure(name, file, size, task)
    if values:
        write_into(file, values)
    return values


def _measure(name: str, file: Path, size: float | None, task: str | None) -> Values:
    procedure = PROCEDURES[name]
    with open_rig(file, task, procedure.settings, procedure.calibration) as whole:
        rig = only(whole, {**procedure.roles, "operator": Operator})
        operator = rig.device("operator", Operator)
        with rig.connected():
            if procedure.moves:
                rig.prepare()
            values = procedure.measure(rig, operator, size or procedure.size)
            if name in ("lens", "bottle", "ball"):
                values = {**values, **_picture_size(rig, name)}
            # For the ball throw, the camera is a table of its own.
            if name == "lens" and isinstance(whole.devices.get("goal"), Goal):
                values = {k.replace(".", ".camera.", 1): value for k, value in values.items()}
            if name != "hand-eye":  # That measures all of its camera anew.
                _require_same_size(file, values)
            lines = "".join(f"  {key} = {value}\n" for key, value in values.items())
            question = f"Measured:\n{lines}Write this into {file}?"
            if not values or rig.finish(operator.choose(question, {"y": "yes", "n": "no"})) != "y":
                return {}
    return values


def _picture_size(rig: Rig, procedure: str) -> Values:
    height, width, _ = photograph(rig).shape
    table = "calibration.camera" if procedure == "ball" else "calibration"
    return {f"{table}.size_px": [width, height]}


def _require_same_size(file: Path, values: Values) -> None:
    """The lens and the table's marks must be in the pixels of one picture size."""
    for key, size in values.items():
        *tables, name = key.split(".")
        if name == "size_px":
            before = Layers(rig_layers(file)).table(("rig", *tables)).get(name)
            if before is not None and before != size:
                raise InputError(
                    f"{file}: {key} is {before}, but the camera now gives {size}. Set the camera "
                    "back, or delete that key and calibrate both the lens and the rest anew"
                )


def write_into(file: Path, values: Values) -> None:
    """Change these keys of a TOML file, or of a file that it names. Comments and all else stay."""
    documents = {file: tomlkit.parse(read_text(file))}
    for key, value in values.items():
        *tables, name = key.split(".")
        table: Any = documents[file]
        for part in tables:
            if part not in table:
                table[part] = {}
            table = table[part]
            if isinstance(table, str):
                named = file.parent / table
                table = documents.setdefault(named, tomlkit.parse(read_text(named)))
        table[name] = value
    for path, document in documents.items():
        write_atomically(path.resolve(), tomlkit.dumps(document).encode())
