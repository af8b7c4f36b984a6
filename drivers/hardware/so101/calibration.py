"""LeRobot's calibration file for an SO-101, and the conversion between ticks and radians."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from trialtree.core.errors import DeviceError
from trialtree.core.spaces import Array

SERVOS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
"""From the base outward."""
JOINTS, GRIPPER = slice(0, 5), slice(5, 6)
"""The arm's and the gripper's part of an array over the servos."""
RADIANS_PER_TICK = 2 * math.pi / 4095
"""LeRobot's factor, so that angles agree with its recordings. A turn really has 4,096 ticks."""
FOLDERS = {
    "follower": ("robots/so_follower", "robots/so101_follower"),
    "leader": ("teleoperators/so_leader", "teleoperators/so101_leader"),
}
"""Where newer and older versions of LeRobot keep the files."""

Kind = Literal["follower", "leader"]
Tick = Annotated[int, Field(ge=0, le=4095)]


class ServoCalibration(BaseModel, frozen=True):
    """One servo's entry in the file. The servo stores the last three values too."""

    id: Annotated[int, Field(ge=0, le=253)]
    drive_mode: Literal[0]
    homing_offset: Annotated[int, Field(ge=-2047, le=2047)]
    range_min: Tick
    range_max: Tick


@dataclass(frozen=True)
class Calibration:
    """A calibration file, with its entries in the order of `SERVOS`."""

    path: Path
    servos: tuple[ServoCalibration, ...]

    @classmethod
    def load(cls, name: str, kind: Kind) -> "Calibration":
        """Read a file, given its path or the id under which `lerobot-calibrate` saved it.

        Raises:
            DeviceError: It is missing or is no calibration of an SO-101.
        """
        path = Path(name).expanduser() if name.endswith(".json") else _find(name, kind)
        try:
            text = path.read_text(encoding="utf-8-sig")
            entries = TypeAdapter(dict[str, ServoCalibration]).validate_json(text)
        except (OSError, UnicodeError) as error:
            raise DeviceError(f"cannot read the calibration {path}: {error}") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise DeviceError(
                f"{path} is not as lerobot-calibrate writes it: {where}: {first['msg']}"
            ) from None
        for servo in SERVOS:
            if servo not in entries:
                raise DeviceError(f"{path} has no entry for {servo}. Is it an SO-101's?")
            if entries[servo].range_min >= entries[servo].range_max:
                raise DeviceError(f"{path}: {servo} has no range. Calibrate again, and move it")
        if len({entries[servo].id for servo in SERVOS}) < len(SERVOS):
            raise DeviceError(f"{path} gives two servos the same id")
        return cls(path, tuple(entries[servo] for servo in SERVOS))

    @property
    def ids(self) -> list[int]:
        """The servos' addresses on the bus."""
        return [servo.id for servo in self.servos]

    @property
    def middles(self) -> Array:
        """The tick in the middle of each servo's range, which is its angle 0."""
        return np.array([(servo.range_min + servo.range_max) / 2 for servo in self.servos])

    @property
    def half_ranges(self) -> Array:
        """How far each servo may turn either way from 0, in radians."""
        spans = np.array([servo.range_max - servo.range_min for servo in self.servos])
        return np.asarray(spans / 2 * RADIANS_PER_TICK)

    def label(self, index: int) -> str:
        """A servo's name and id, for a message."""
        return f"{SERVOS[index]} (servo {self.servos[index].id})"


def _find(robot_id: str, kind: Kind) -> Path:
    hub = os.environ.get(
        "HF_HOME", Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface")
    )
    home = os.environ.get("HF_LEROBOT_HOME", Path(hub, "lerobot"))
    root = Path(os.environ.get("HF_LEROBOT_CALIBRATION", Path(home, "calibration"))).expanduser()
    files = [file for folder in FOLDERS[kind] for file in sorted((root / folder).glob("*.json"))]
    for file in files:
        if file.stem == robot_id:
            return file
    found = ", ".join(file.stem for file in files) or "none"
    raise DeviceError(
        f"LeRobot has no {kind} calibration with the id {robot_id!r} in {root / FOLDERS[kind][0]} "
        f"(found: {found}). Run lerobot-calibrate, or give the path of a .json file"
    )
