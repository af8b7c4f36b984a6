"""Judging whether the bottle stands at the end of a clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtree.core.frame import Frame
from trialtree.perception.bottle_finder import BottleDetection, BottleFinder, BottleView

REST_SECONDS = 0.1
"""The length of the clip's end that is judged."""
UPRIGHT_TILT = math.radians(10)
"""The max tilt of a bottle that stands."""
TABLE_TOLERANCE = 0.025
"""Metres by which a bottle on the table may seem off it, through the marks or perspective."""
DETECTION_NOISE = 0.005
"""Metres. A smaller offset from the table line is not corrected for."""


@dataclass(frozen=True)
class RestState:
    """How the bottle has come to rest."""

    upright: bool = False
    """Whether the bottle stands on its base."""
    table_height: float = 0.0
    """Metres above the calibrated table line at which the bottle rests, if that is plausible."""
    doubt: str = ""
    """Why `upright` is unknown, if it is."""


def find_rest(frames: Sequence[Frame], finder: BottleFinder, view: BottleView) -> RestState:
    """Judge how the bottle rests from three late frames, so that one bad frame decides nothing."""
    ending = [frame for frame in frames if frame.time >= frames[-1].time - REST_SECONDS]
    detections: list[BottleDetection] = []
    for frame in (ending[0], ending[len(ending) // 2], ending[-1]):
        if detection := finder.find(frame, detections[-1].pixel if detections else None):
            detections.append(detection)
    if len(detections) < 2:
        return RestState()  # It has left the picture.
    on_end = [detection for detection in detections if abs(detection.axis) < UPRIGHT_TILT]
    if len(on_end) < 2:
        height = float(np.median([detection.z for detection in detections])) - view.radius
        # It may have rolled towards the camera, and too low a table would let bounces into the fit.
        return RestState(table_height=height if DETECTION_NOISE < height < TABLE_TOLERANCE else 0.0)
    cap_side = sum(np.sign(detection.cap_side) for detection in on_end)
    if cap_side < 0:
        return RestState()
    z, length = np.median(
        [(detection.z, detection.length) for detection in on_end], axis=0
    ).tolist()
    base = z - length / 2
    if abs(base) > TABLE_TOLERANCE:
        where = f"{100 * abs(base):.0f} cm {'above' if base > 0 else 'below'} the table"
        return RestState(
            doubt=f"the bottle ends upright {where}: it is held, or table_marks_px are off"
        )
    if not cap_side and base > view.cap_length / 2:
        return RestState(doubt="the bottle ends on end, and its cap was not seen")
    height = z - view.body_length / 2
    return RestState(upright=True, table_height=height if abs(height) > DETECTION_NOISE else 0.0)
