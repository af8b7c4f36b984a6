"""Calibrating cameras: colours, the table line, the lens, and the place on a robot's wrist."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Picture

from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.panda import JOINT_RANGE, PandaArm, flange_pose
from trialtree.launcher.workbench.rig import photograph
from trialtree.perception.boards import SQUARES, BoardViews, board_picture
from trialtree.perception.standing import Standing, find_standing

BOARD_FILE = Path("calibration-board.png")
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


def bottle(rig: Rig, operator: Operator, apart: float) -> dict[str, Any]:
    first, second = _two_marks(rig, operator, "bottle", apart)
    return {
        "calibration.body_colour.hue_deg": first.body_hue_deg,
        "calibration.cap_colour.hue_deg": first.top_hue_deg,
        "calibration.table_marks_px": [list(first.base_px), list(second.base_px)],
        "calibration.marks_apart": apart,
    }


def ball(rig: Rig, operator: Operator, apart: float) -> dict[str, Any]:
    first, second = _two_marks(rig, operator, "ball", apart)
    return {
        "calibration.camera.ball_colour.hue_deg": first.body_hue_deg,
        "calibration.camera.table_marks_px": [list(first.base_px), list(second.base_px)],
        "calibration.camera.marks_apart": apart,
    }


def lens(rig: Rig, operator: Operator, square: float) -> dict[str, Any]:
    views, seen = _print_board(rig, operator, square), True
    while len(views) < LENS_VIEWS:
        request = f"Hold it still at a new place and slant ({len(views) + 1} of {LENS_VIEWS})."
        rig.finish(operator.choose(f"{'' if seen else 'Not seen. '}{request}", {ENTER: "take it"}))
        seen = views.add(photograph(rig))
    return _lens_values(views)


def hand_eye(rig: Rig, operator: Operator, square: float) -> dict[str, Any]:
    arm, views = rig.device("arm", PandaArm), _print_board(rig, operator, square)
    request = "Lay it in the middle of the wrist camera's view, 30 cm or more away. Stand clear."
    rig.finish(operator.choose(request, {ENTER: "move the arm"}))
    start, flanges = arm.angles, []
    for turns in WRIST_TURNS:
        pose = np.clip(start + np.pad(turns, (3, 0)), JOINT_RANGE.low, JOINT_RANGE.high)
        rig.finish(arm.move_to(pose))
        rig.sleep(SETTLING_SECONDS)
        if views.add(photograph(rig)):
            flanges.append(flange_pose(arm.angles))
    rig.finish(arm.move_to(start))
    camera = views.camera_on_flange(flanges).round(5).tolist()
    placed = {"calibration.size_px": list(views.size), "calibration.camera_on_flange": camera}
    return _lens_values(views) | placed


def _two_marks(rig: Rig, operator: Operator, item: str, apart: float) -> list[Standing]:
    rig.finish(operator.confirm(f"Take the {item} out of the camera's view, and yourself too."))
    empty, found = photograph(rig), []
    for place in ("below the arm's shoulder", f"{apart:g} m further forward"):
        request = f"Stand the {item} on the table in the arm's plane, {place}, and step away."
        rig.finish(operator.confirm(request))
        found.append(find_standing(empty, photograph(rig)))
    return found


def _print_board(rig: Rig, operator: Operator, square: float) -> BoardViews:
    if not BOARD_FILE.exists():
        picture = board_picture()
        dots_per_inch = 0.0254 * picture.shape[1] / SQUARES[0] / square
        Picture.fromarray(picture).save(BOARD_FILE, dpi=(dots_per_inch, dots_per_inch))
    request = f"Print {BOARD_FILE} with squares of {1000 * square:g} mm, on something flat."
    rig.finish(operator.confirm(request))
    return BoardViews(square)


def _lens_values(views: BoardViews) -> dict[str, Any]:
    return {f"calibration.{name}": value for name, value in asdict(views.lens()).items()}
