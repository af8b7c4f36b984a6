"""Calibrating the ball throw's net and camera."""

import math

from trialtree.core.errors import DeviceError
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import ENTER
from trialtree.drivers.tasks.goal import Goal
from trialtree.trees.procedures import Procedure, RigValues, Workbench
from trialtree.trees.procedures.cameras import lens_procedure
from trialtree.trees.throwing.procedures import ARM_PROCEDURES, find_at_two_marks

REPEATS = 4
"""How many hits are measured, and how many near misses."""
MIN_CONTRAST = 1.2
"""The softest hit must read this many times the hardest near miss."""
CAMERA_TABLE = "calibration.camera"


def net(bench: Workbench) -> RigValues:
    """Measure `hit_threshold`: the geometric mean of the softest hit and the hardest near miss."""
    goal = bench.rig.device("goal", Goal)

    def measure(request: str, number: int) -> float:
        bench.choose("Empty the net, and let it hang still.", {ENTER: "it is still"})
        since = bench.rig.clock.now()
        bench.confirm(f"{request} ({number + 1} of {REPEATS}).")
        return goal.peak_acceleration(since)

    hit = min(measure("Toss the ball gently into the net", n) for n in range(REPEATS))
    miss = max(
        measure("Bounce the ball off the rim, so that it stays out", n) for n in range(REPEATS)
    )
    if hit <= MIN_CONTRAST * miss:
        raise DeviceError(
            f"the softest hit ({hit:.1f} m/s²) cannot be told from the hardest miss ({miss:.1f}). "
            "Hang the sensor lower in the net, away from the rim"
        )
    return {"goal.hit_threshold": round(math.sqrt(hit * max(miss, hit / 10)), 1)}


def ball(bench: Workbench) -> RigValues:
    """Measure the ball's colour and the table line, from marks that are `bench.size` apart."""
    first, second = find_at_two_marks(bench, "ball")
    return {
        f"{CAMERA_TABLE}.ball_colour.hue_deg": first.body_hue_deg,
        f"{CAMERA_TABLE}.table_marks_px": [list(first.base_px), list(second.base_px)],
        f"{CAMERA_TABLE}.marks_apart": bench.size,
    }


PROCEDURES = {
    **ARM_PROCEDURES,
    "net": Procedure(net, {"goal": Goal}, moves=False),
    "lens": lens_procedure(CAMERA_TABLE),
    "ball": Procedure(
        ball, {"camera": Camera}, moves=False, size=1.0, picture_size_key=f"{CAMERA_TABLE}.size_px"
    ),
}
