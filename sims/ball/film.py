"""The film of a ball throw."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from trialtree.core.film import Body, Film, Model, Shape, Signals, Snapshots, slides
from trialtree.sims.ball.physics import Ball, Basket
from trialtree.sims.throwing.film import PLANE, throw_film, thrown_model

if TYPE_CHECKING:
    from trialtree.sims.ball.world import BallWorld

BALL, WIRE = (0.15, 0.7, 0.2), (0.3, 0.3, 0.33)
WIRE_WIDTH = 0.008


def ball_film(world: "BallWorld", snapshots: Snapshots) -> Film:
    """Return the film of a world whose snapshots are (loaded, the goal's x, its z)."""
    flight = None
    if world.flight:
        flight = np.column_stack([world.flight.path, np.zeros(len(world.flight.path))])
    film = throw_film(world, snapshots, _ball(world.settings.ball), flight)
    goal = Signals("goal", ("x", "z"), snapshots.times, snapshots.values[:, 1:])
    models = [*film.models, _basket(world.settings.basket)]
    return replace(film, models=models, signals=[*film.signals, goal])


@lru_cache(maxsize=8)
def _ball(ball: Ball) -> Model:
    return thrown_model("ball", [Shape.ball(ball.radius, colour=BALL)])


@lru_cache(maxsize=8)
def _basket(basket: Basket) -> Model:
    """It is open towards the viewer, so that the ball is seen in it."""
    width, depth = basket.width, basket.depth
    shapes = [
        Shape.box(
            (WIRE_WIDTH, width, depth), (side * (width + WIRE_WIDTH) / 2, 0, -depth / 2), WIRE
        )
        for side in (-1, 1)
    ]
    shapes.append(Shape.box((width, width, WIRE_WIDTH), (0, 0, -depth - WIRE_WIDTH / 2), WIRE))
    return Model("goal", [Body("goal", shapes, slides("goal", "xz"), PLANE)])
