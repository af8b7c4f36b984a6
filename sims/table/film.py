"""The film of the table balance: the NAO, the table and the partner, from the side."""

from functools import cache

import numpy as np

from trialtree.core.film import Body, Film, Joint, Model, Shape, Signals, Snapshots, Viewpoint, Y
from trialtree.core.geometry import transform
from trialtree.drivers.tasks.humanoid import SHIN, THIGH, leg_pitches
from trialtree.sims.table.renderer import (
    ANKLE_HEIGHT,
    BLUE,
    HANDS_FROM_HIPS,
    SKIN,
    TABLE_LENGTH,
    TABLE_THICKNESS,
    WHITE,
)
from trialtree.sims.table.room import HANDS_APART, TABLE_WIDTH, WOOD

SIDE_VIEW = Viewpoint(azimuth_deg=-90, elevation_deg=10)
SIDES = (-1, 1)


def table_film(snapshots: Snapshots) -> Film:
    """Return the film of snapshots of the robot's crouch in metres, and the tilt in radians."""
    times, values = snapshots.times, snapshots.values
    if first := int((values[:, 1] != 0).argmax()):  # The partner tilts it at once.
        times = np.insert(times, first, times[first])
        values = np.insert(values, first, (values[first, 0], 0), axis=0)
    legs = [leg_pitches(drop)[:2] for drop in values[:, 0].tolist()]
    signals = [
        Signals("table", ("crouch", "tilt"), times, values),
        Signals("robot", ("hip pitch", "knee pitch"), times, np.array(legs)),
    ]
    return Film([_model()], signals, SIDE_VIEW)


@cache
def _model() -> Model:
    def legs(length: float) -> list[Shape]:
        return [Shape.box((0.055, 0.055, length), (0, 0.05 * s, -length / 2), WHITE) for s in SIDES]

    hands = HANDS_FROM_HIPS.tolist()
    trunk = [
        Shape.box((0.09, 0.13, 0.17), (0, 0, 0.085), WHITE),
        Shape.box((0.09, 0.11, 0.1), (0, 0, 0.235), BLUE),
        *(Shape.rod((0, 0.09 * s, 0.15), (hands[0], 0.17 * s, hands[2]), 0.018) for s in SIDES),
    ]
    table = [Shape.box((TABLE_LENGTH, TABLE_WIDTH, TABLE_THICKNESS), (HANDS_APART / 2, 0, 0), WOOD)]
    table += [
        Shape.rod((HANDS_APART, 0.17 * s, 0), (0.38, 0.15 * s, 0.03), 0.02, SKIN) for s in SIDES
    ]
    still = [Shape.box((0.15, 0.17, ANKLE_HEIGHT), (0.02, 0, ANKLE_HEIGHT / 2), BLUE)]
    still.append(Shape.box((0.16, 0.3, 0.62), (0.6, 0, 0.31), (0.45, 0.55, 0.5)))
    hips = transform((0, 0, ANKLE_HEIGHT + SHIN + THIGH))
    knees, tilt = transform((0, 0, -THIGH)), Joint("turn", "table/tilt", Y, scale=-1)
    bodies = [
        Body("floor", [Shape.box((4, 2, 0.02), (0, 0, -0.01))], scenery=True),
        Body("feet and partner", still),
        Body("trunk", trunk, [Joint("slide", "table/crouch", scale=-1)], origin=hips),
        Body("thighs", legs(THIGH), [Joint("turn", "robot/hip pitch", Y)], "trunk"),
        Body("shins", legs(SHIN), [Joint("turn", "robot/knee pitch", Y)], "thighs", knees),
        Body("table", table, [tilt], "trunk", transform(hands)),
    ]
    return Model("table", bodies)
