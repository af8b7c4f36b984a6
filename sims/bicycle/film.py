"""The film of a ride, for any plant that gives its position, heading, lean and steering angle."""

from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from trialtree.core.film import (
    Body,
    Film,
    Joint,
    Model,
    Shape,
    Signals,
    Snapshots,
    Viewpoint,
    Y,
    slides,
)
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.bicycle_path import Path
from trialtree.sims.bicycle.model import WHEEL_RADIUS, WHEELBASE

COLUMNS = ("lean", "steer", "x", "y", "heading")
"""Of a snapshot, each as in `Readings`."""
TYRE, FRAME, RIDER, FLAG = (0.2, 0.2, 0.22), (0.85, 0.2, 0.15), (0.2, 0.4, 0.8), (0.1, 0.65, 0.25)
CHASE = Viewpoint(azimuth_deg=-60, elevation_deg=22, follow="bicycle")


def ride_film(snapshots: Snapshots, route: Array, reach: float, path: Path | None) -> Film:
    """Return the film of every lane's ride.

    Args:
        snapshots: Each has shape (COLUMNS, lanes).
        route: The waypoints, of shape (lanes, waypoints, 2).
        reach: The radius of a waypoint, in metres.
        path: The path to keep to, if there is one.
    """
    signals = [Signals("bicycle", COLUMNS, snapshots.times, snapshots.values)]
    signals += [
        Signals(f"waypoint {n}", ("x", "y"), snapshots.times[:1], places[None], plotted=False)
        for n, places in enumerate(np.moveaxis(route, 0, -1))
    ]
    models = [_bicycle(), _waypoints(route.shape[1], reach)]
    return Film([*models, _path(path)] if path else models, signals, CHASE)


@cache
def _bicycle() -> Model:
    """It faces along y, with its origin where the rear wheel touches the ground."""
    hub, crank, saddle = (0, 0, WHEEL_RADIUS), (0, 0.42, 0.3), (0, 0.28, 0.95)
    head, grips, shoulders = (0, WHEELBASE, 0.92), (0, WHEELBASE, 1.05), (0, 0.62, 1.42)
    wheel = Shape.rod((-0.015, 0, WHEEL_RADIUS), (0.015, 0, WHEEL_RADIUS), WHEEL_RADIUS, TYRE)
    tubes = [(hub, crank), (hub, saddle), (crank, saddle), (crank, head), (saddle, head)]
    frame = [wheel, *(Shape.rod(start, end, 0.025, FRAME) for start, end in tubes)]
    frame += [Shape.rod(saddle, shoulders, 0.12, RIDER), Shape.rod(shoulders, grips, 0.035, RIDER)]
    frame.append(Shape.ball(0.11, (0, 0.7, 1.6), (0.85, 0.65, 0.55)))
    fork = [wheel, Shape.rod(hub, (0, 0, grips[2]), 0.025, FRAME)]
    fork.append(Shape.rod((-0.28, 0, grips[2]), (0.28, 0, grips[2]), 0.02, TYRE))
    joints = [*slides("bicycle", "xy"), Joint("turn", "bicycle/heading")]
    joints.append(Joint("turn", "bicycle/lean", Y, scale=-1))
    steering = [Joint("turn", "bicycle/steer")]
    front = Body("fork", fork, steering, "bicycle", transform((0, WHEELBASE, 0)))
    return Model("bicycle", [Body("bicycle", frame, joints, trail=True), front])


@cache
def _waypoints(count: int, reach: float) -> Model:
    shapes = [
        Shape.rod((0, 0, -0.02), (0, 0, -0.01), reach, FLAG),
        Shape.rod((0, 0, 0), (0, 0, 2), 0.04, FLAG),
    ]
    names = [f"waypoint {n}" for n in range(count)]
    return Model("route", [Body(name, shapes, slides(name, "xy")) for name in names])


@lru_cache(maxsize=1)
def _path(path: Path) -> Model:
    ends = [(x, y, 0) for x, y in path.outline()]
    return Model("path", [Body("path", [Shape.rod(a, b, 0.05, FLAG) for a, b in pairwise(ends)])])
