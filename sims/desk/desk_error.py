"""How a simulated desk differs from its desk file."""

import math

import numpy as np

from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.things import Fixture, Thing

SIZES = (
    *("length", "width", "depth", "diameter", "height", "lid_thickness"),
    *("knob_diameter", "knob_height", "travel", "handle_length", "handle_width", "handle_height"),
)
MAX_SIZE_ERROR = 0.2
"""As a share of the size, so that a thin lid does not vanish."""
MAX_DRAWS = 100


def true_desk(desk: Desk, error: float, rng: np.random.Generator) -> Desk:
    """A desk as it may really be, if its file was measured to within `error` metres.

    Each of these is off by a uniform draw from ± that: the surface's height, every size, each
    fixture's x and y, and the ends of its front by a turn about their middle. A desk whose objects
    would not fit where they belong is drawn again.
    """
    if not error:
        return desk
    surface = desk.surface + rng.uniform(-error, error)
    for _ in range(MAX_DRAWS):
        things = [_mismeasured(thing, error, rng) for thing in desk.things.values()]
        if (drawn := desk.altered(things, surface=surface)).objects_fit:
            return drawn
    fixtures = [_misplaced(thing, error, rng) for thing in desk.of_kind(Fixture)]
    return desk.altered(fixtures, surface=surface)


def _mismeasured(thing: Thing, error: float, rng: np.random.Generator) -> Thing:
    sizes = {
        key: size + rng.uniform(-1, 1) * min(error, MAX_SIZE_ERROR * size)
        for key in SIZES
        if (size := getattr(thing, key, None))
    }
    resized = thing.model_copy(update=sizes)
    return _misplaced(resized, error, rng) if isinstance(resized, Fixture) else resized


def _misplaced(fixture: Fixture, error: float, rng: np.random.Generator) -> Fixture:
    x, y, ends = rng.uniform(-error, error, 3).tolist()
    at = fixture.at[0] + x, fixture.at[1] + y
    facing = fixture.facing_deg + math.degrees(math.atan2(ends, fixture.width / 2))
    return fixture.model_copy(update={"at": at, "facing_deg": facing})
