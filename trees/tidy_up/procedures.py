"""The tidy-up's calibrations: measuring a desk with the fingertips, and photographing its goal."""

import math
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.images import write_picture
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import ENTER
from trialtree.drivers.tasks.desk_tool import Fingertips, Tool
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.things import Container, Drawer, Fixture, HingedLid
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration
from trialtree.trees.procedures import Procedure, RigValues, Workbench
from trialtree.trees.procedures.cameras import SETTLING_SECONDS

CORNERS = ("one front corner", "the other front corner", "a back corner")
FIXTURES: dict[type, tuple[str, float]] = {
    HingedLid: ("closed {}, whose back is its hinge", 1.0),
    Drawer: ("{}", 0.0),
    Container: ("{}'s rim, without any lid", 0.5),
}
"""How a prompt describes each kind, and how far behind its front `at` is, as a share of depth."""
MIN_SIZE = 0.02
"""A measured side that is shorter than this many metres is a mistake."""


class DeskOnly(Config):
    """Of a calibration, the desk file alone. The rest may be yet to be measured."""

    model_config = ConfigDict(extra="ignore")
    desk: Desk


def measure_desk(bench: Workbench) -> RigValues:
    """Measure the mat and the desk file's furniture, as the operator guides the arm."""
    calibration = bench.rig.calibration
    assert isinstance(calibration, DeskOnly | DeskCalibration)
    arm = bench.rig.device("arm", Arm)
    fingertips = Fingertips.of(arm, Tool(length=bench.size))

    def touch(place: str) -> Array:
        bench.choose(f"Guide the closed fingertips to {place}.", {ENTER: "there"})
        return fingertips.pose(arm.angles).point

    mat = np.array([touch(f"{which} corner of the free area") for which in ("one", "the opposite")])
    surface = mat[:, 2].mean()
    values = {"surface": surface, "mat.x": np.sort(mat[:, 0]), "mat.y": np.sort(mat[:, 1])}
    for thing in calibration.desk.of_kind(Fixture):
        name, (prompt, share) = thing.name, FIXTURES[type(thing)]
        description = prompt.format(spoken(thing.body if isinstance(thing, Drawer) else name))
        corners = np.array([touch(f"{each} of the top of the {description}") for each in CORNERS])
        for key, value in _rectangle(name, corners[:, :2], share).items():
            values[f"{name}.{key}"] = value
        if not isinstance(thing, HingedLid):  # Its base and its lid are measured apart.
            values[f"{name}.height"] = corners[:, 2].mean() - surface
    for drawer in calibration.desk.of_kind(Drawer):
        handle = f"the end of the handle, with the {spoken(drawer.moving_part)}"
        shut, out = touch(f"{handle} shut"), touch(f"{handle} right out")
        values[f"{drawer.name}.travel"] = np.linalg.norm((out - shut)[:2])
    return {f"calibration.desk.{key}": np.round(v, 4).tolist() for key, v in values.items()}


def capture_goal(bench: Workbench) -> RigValues:
    """Move to the look pose, and save a picture of the tidy desk as the rig's goal."""
    arm = bench.rig.device("arm", Arm)
    calibration = bench.rig.calibration
    assert isinstance(calibration, DeskCalibration)
    fingertips = Fingertips.of(arm, calibration.tool)
    if fingertips.pose(arm.angles).z < calibration.travel_height:
        raise InputError(f"guide the fingertips above {calibration.travel_height:.2f} m first")
    bench.choose("Tidy the desk, and stand clear.", {ENTER: "move the arm"})
    bench.rig.finish(arm.move_to(fingertips.angles(calibration.look_pose)))
    bench.rig.sleep(SETTLING_SECONDS)
    candidates = (Path(f"goal-{number}.png") for number in count(1))
    path = next(path for path in candidates if not path.exists())
    write_picture(path, bench.photograph())
    return {"goal": {"driver": "picture-file", "path": str(path.resolve())}}


def _rectangle(name: str, corners: Array, share: float) -> dict[str, Any]:
    """A fixture's keys, from the x and y of its two front corners and a back one, shape (3, 2)."""
    first, second, back = (complex(*corner) for corner in corners)
    width = abs(second - first)
    normal = 1j * (second - first) / max(width, MIN_SIZE)
    backward = normal * ((back - first) * normal.conjugate()).real
    if min(width, abs(backward)) < MIN_SIZE:
        raise InputError(f"those three points are not three corners of the {name}")
    at = (first + second) / 2 + share * backward
    facing = math.degrees(np.angle(-backward))
    return {"at": [at.real, at.imag], "facing_deg": facing, "width": width, "depth": abs(backward)}


PROCEDURES = {
    "desk": Procedure(
        measure_desk, {"arm": Arm}, moves=False, calibration=DeskOnly, size=Tool().length
    ),
    "goal": Procedure(capture_goal, {"arm": Arm, "camera": Camera}, calibration=DeskCalibration),
}
