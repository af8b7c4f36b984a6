"""How a bottle lies at the end of a clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtree.core.frame import Frame
from trialtree.perception.bottle_finder import BottleFinder, BottleView, Sighting

REST_SECONDS = 0.1
UPRIGHT_TILT = math.radians(10)
TABLE_TOLERANCE = 0.025
"""Metres by which a bottle on the table may seem off it, through the marks or perspective."""
SIGHTING_NOISE = 0.005


@dataclass(frozen=True)
class Rest:
    """What the last frames show."""

    upright: bool = False
    """Whether the bottle stands on its base."""
    table_height: float = 0.0
    """Metres above the calibrated table line at which the bottle rests, if that is plausible."""
    doubt: str = ""
    """Why `upright` is unknown, if it is."""


def find_rest(frames: Sequence[Frame], finder: BottleFinder, view: BottleView) -> Rest:
    """Judge from three of the last frames, so that one bad frame decides nothing."""
    ending = [frame for frame in frames if frame.time >= frames[-1].time - REST_SECONDS]
    seen: list[Sighting] = []
    for frame in (ending[0], ending[len(ending) // 2], ending[-1]):
        if sighting := finder.find(frame, seen[-1].pixel if seen else None):
            seen.append(sighting)
    if len(seen) < 2:
        return Rest()  # It has left the picture.
    on_end = [sighting for sighting in seen if abs(sighting.axis) < UPRIGHT_TILT]
    if len(on_end) < 2:
        height = float(np.median([sighting.z for sighting in seen])) - view.radius
        # It may have rolled towards the camera, and too low a table would let bounces into the fit.
        return Rest(table_height=height if SIGHTING_NOISE < height < TABLE_TOLERANCE else 0.0)
    cap_side = sum(np.sign(sighting.cap_side) for sighting in on_end)
    if cap_side < 0:
        return Rest()
    z, length = np.median([(sighting.z, sighting.length) for sighting in on_end], axis=0).tolist()
    base = z - length / 2
    if abs(base) > TABLE_TOLERANCE:
        where = f"{100 * abs(base):.0f} cm {'above' if base > 0 else 'below'} the table"
        return Rest(doubt=f"the bottle ends upright {where}: it is held, or table_marks_px are off")
    if not cap_side and base > view.cap_length / 2:
        return Rest(doubt="the bottle ends on end, and its cap was not seen")
    height = z - view.body_length / 2
    return Rest(upright=True, table_height=height if abs(height) > SIGHTING_NOISE else 0.0)
