"""Calibrating the bottle flip's camera."""

from trialtree.drivers.camera import Camera
from trialtree.trees.procedures import Procedure, RigValues, Workbench
from trialtree.trees.throwing.procedures import ARM_PROCEDURES, find_at_two_marks


def bottle(bench: Workbench) -> RigValues:
    """Measure the bottle's colours and the table line, from marks that are `bench.size` apart."""
    first, second = find_at_two_marks(bench, "bottle")
    return {
        "calibration.body_colour.hue_deg": first.body_hue_deg,
        "calibration.cap_colour.hue_deg": first.top_hue_deg,
        "calibration.table_marks_px": [list(first.base_px), list(second.base_px)],
        "calibration.marks_apart": bench.size,
    }


PROCEDURES = {
    **ARM_PROCEDURES,
    "bottle": Procedure(
        bottle, {"camera": Camera}, moves=False, size=0.7, picture_size_key="calibration.size_px"
    ),
}
