"""Teaching in a desk with the Panda's fingertips, and taking the picture of its goal."""

import math
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.images import write_picture
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import ENTER
from trialtree.drivers.robots.panda import PandaArm
from trialtree.drivers.robots.tool import Tool
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration
from trialtree.trees.procedures import Procedure, RigValues, Workbench
from trialtree.trees.procedures.cameras import SETTLING_SECONDS

CORNERS = ("one front corner", "the other front corner", "a back corner")
THINGS = {
    "laptop": ("closed laptop, whose back is its hinge", 1.0),
    "cabinet": ("drawer's cabinet", 0.0),
    "box": ("box's rim, without the lid", 0.5),
}
"""What to ask for, and how far back its `at` lies as a share of its depth."""
MIN_SIZE = 0.02


def desk(bench: Workbench) -> RigValues:
    """The person guides the arm by hand. Nothing is commanded."""
    arm, tool = bench.rig.device("arm", PandaArm), Tool(length=bench.size)

    def touch(place: str) -> Array:
        bench.choose(f"Guide the closed fingertips to {place}.", {ENTER: "there"})
        return tool.pose(arm.angles).point

    mat = np.array([touch(f"{which} corner of the free area") for which in ("one", "the opposite")])
    surface = mat[:, 2].mean()
    values = {"surface": surface, "mat.x": np.sort(mat[:, 0]), "mat.y": np.sort(mat[:, 1])}
    for name, (words, share) in THINGS.items():
        corners = np.array([touch(f"{corner} of the top of the {words}") for corner in CORNERS])
        values |= {f"{name}.{key}": v for key, v in _rectangle(name, corners[:, :2], share).items()}
        if name != "laptop":  # Its base and its lid are measured apart.
            values[f"{name}.height"] = corners[:, 2].mean() - surface
    shut, out = (
        touch(f"the end of the handle, with the drawer {s}") for s in ("shut", "right out")
    )
    values["cabinet.travel"] = np.linalg.norm((out - shut)[:2])
    return {f"calibration.desk.{key}": np.round(v, 4).tolist() for key, v in values.items()}


def goal(bench: Workbench) -> RigValues:
    arm, calibration = bench.rig.device("arm", PandaArm), bench.rig.calibration
    assert isinstance(calibration, DeskCalibration)
    if calibration.tool.pose(arm.angles).z < calibration.travel_height:
        raise InputError(f"guide the fingertips above {calibration.travel_height:.2f} m first")
    bench.choose("Tidy the desk, and stand clear.", {ENTER: "move the arm"})
    bench.rig.finish(arm.move_to(calibration.tool.inverse_kinematics(calibration.look)))
    bench.rig.sleep(SETTLING_SECONDS)
    path = next(path for n in count(1) if not (path := Path(f"goal-{n}.png")).exists())
    write_picture(path, bench.photograph())
    return {"goal": {"driver": "picture-file", "path": str(path.resolve())}}


def _rectangle(name: str, corners: Array, share: float) -> dict[str, Any]:
    first, second, back = (complex(*corner) for corner in corners)
    width = abs(second - first)
    across = 1j * (second - first) / max(width, MIN_SIZE)
    backward = across * ((back - first) * across.conjugate()).real
    if min(width, abs(backward)) < MIN_SIZE:
        raise InputError(f"those three points are not three corners of the {name}")
    at = (first + second) / 2 + share * backward
    facing = math.degrees(np.angle(-backward))
    return {"at": [at.real, at.imag], "facing_deg": facing, "width": width, "depth": abs(backward)}


PROCEDURES = {
    "desk": Procedure(desk, {"arm": PandaArm}, moves=False, size=Tool().length),
    "goal": Procedure(goal, {"arm": PandaArm, "camera": Camera}, calibration=DeskCalibration),
}
