"""Calibration procedures for any camera: its lens, and its pose on a robot's wrist."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Picture

from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import ENTER
from trialtree.drivers.robots.panda import PandaArm, flange_pose
from trialtree.perception.boards import SQUARES, BoardViews, board_picture
from trialtree.trees.procedures import Procedure, RigValues, Workbench

BOARD_FILE = Path("calibration-board.png")
BOARD_SQUARE = 0.035
"""The default side of a square, in metres."""
METRES_PER_INCH = 0.0254
LENS_VIEWS = 12
SETTLING_SECONDS = 0.5
# From the first pose: turns of the three wrist joints and the elbow, which keep the board in view.
WRIST_TURNS = 0.25 * np.array(
    [
        [0, 0, 0, 0],
        [0, 0.7, 0, 2],
        [0, -0.7, 0, -2],
        [0.5, 0, 0, 1],
        [0.5, 0.7, -0.8, -1],
        [0.5, -0.7, -0.8, 2],
        [0, 0, 0.6, -2],
        [0, 0.5, 0.5, 0],
        [0, -0.5, -0.6, 1],
        [0.8, 0, -1, -2],
    ]
)


def lens(bench: Workbench, table: str = "calibration") -> RigValues:
    """Measure a camera's intrinsics from a hand-held board, for this table of the rig file."""
    views = _print_board(bench)
    seen = True
    while len(views) < LENS_VIEWS:
        request = f"Hold it still at a new place and slant ({len(views) + 1} of {LENS_VIEWS})."
        bench.choose(f"{'' if seen else 'Not seen. '}{request}", {ENTER: "take it"})
        seen = views.add(bench.photograph())
    return _lens_values(views, table)


def hand_eye(bench: Workbench) -> RigValues:
    """Measure a wrist camera's intrinsics and its pose on the flange. This moves the arm."""
    arm, views = bench.rig.device("arm", PandaArm), _print_board(bench)
    request = "Lay it in the middle of the wrist camera's view, 30 cm or more away. Stand clear."
    bench.choose(request, {ENTER: "move the arm"})
    start, flanges = arm.angles, []
    for turns in WRIST_TURNS:
        pose = arm.joint_range.snap(start + np.pad(turns, (len(start) - len(turns), 0)))
        bench.rig.finish(arm.move_to(pose))
        bench.rig.sleep(SETTLING_SECONDS)
        if views.add(bench.photograph()):
            flanges.append(flange_pose(arm.angles))
    bench.rig.finish(arm.move_to(start))
    camera = views.camera_on_flange(flanges).round(5).tolist()
    placed = {"calibration.size_px": list(views.size), "calibration.camera_on_flange": camera}
    return _lens_values(views, "calibration") | placed


def _print_board(bench: Workbench) -> BoardViews:
    square = bench.size
    if not BOARD_FILE.exists():
        picture = board_picture()
        dots_per_inch = METRES_PER_INCH * picture.shape[1] / SQUARES[0] / square
        Picture.fromarray(picture).save(BOARD_FILE, dpi=(dots_per_inch, dots_per_inch))
    request = f"Print {BOARD_FILE} with squares of {1000 * square:g} mm, on something flat."
    bench.confirm(request)
    return BoardViews(square)


def _lens_values(views: BoardViews, table: str) -> dict[str, Any]:
    values = views.intrinsics().model_dump(mode="json", exclude={"size_px"})
    return {f"{table}.{name}": value for name, value in values.items()}


def lens_procedure(table: str = "calibration") -> Procedure:
    """Return the lens calibration, for a task that keeps its camera in this table of the rig."""
    return Procedure(
        partial(lens, table=table),
        {"camera": Camera},
        moves=False,
        size=BOARD_SQUARE,
        picture_size_key=f"{table}.size_px",
    )


GENERAL_PROCEDURES = {
    "lens": lens_procedure(),
    # It measures all of its camera anew, so it may change the picture size.
    "hand-eye": Procedure(hand_eye, {"arm": PandaArm, "camera": Camera}, size=BOARD_SQUARE),
}
"""The procedures that need no task."""
