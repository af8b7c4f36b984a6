"""The bottle in the viewer's film."""

from functools import lru_cache

from trialtree.core.film import Model, Shape
from trialtree.sims.bottle.bottle import Bottle
from trialtree.sims.throwing.film import thrown_model

BODY, CAP = (0.1, 0.45, 0.85), (0.85, 0.12, 0.12)


@lru_cache(maxsize=8)
def bottle_model(bottle: Bottle) -> Model:
    """Return its body and its cap."""
    half = bottle.body_length / 2
    shapes = [
        Shape.rod((0, 0, -half), (0, 0, half), bottle.radius, BODY),
        Shape.rod((0, 0, half), (0, 0, half + bottle.cap_length), bottle.cap_radius, CAP),
    ]
    return thrown_model("bottle", shapes, bottle.grip_offset)
