"""Randløv and Alstrøm's bicycle, with the pedals that Choi, Le and Chung added.

The numbers in brackets are the latter's equations. Equation 13 prints the bicycle's mass for the
tyre's, and equation 6 turns the rear wheel with the handlebar. Their program does neither.
"""

import math
from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array

GRAVITY = 9.82
WHEELBASE, FRONT_TO_MASS, HEIGHT, RIDER_ABOVE, RADIUS = 1.11, 0.66, 0.94, 0.30, 0.34
FRAME_MASS, TYRE_MASS, RIDER_MASS = 15.0, 1.7, 60.0
TYRE_INERTIA = TYRE_MASS * RADIUS**2
GEARING = 0.136 * 0.034 / (0.068 * RADIUS)
"""Crank and sprocket, over chainring and wheel [14-16]."""
HANDLEBAR_STOP, FALLEN = 1.3963, math.pi / 6
SLACK = 0.01
"""How far the wheels may drift from the wheelbase before the rear one is put back."""


class BicycleState(NamedTuple):
    """Each has an entry for each bicycle."""

    lean: Array
    lean_rate: Array
    lean_acceleration: Array
    steer: Array
    steer_rate: Array
    speed: Array
    x: Array
    y: Array
    heading: Array
    front_x: Array
    front_y: Array


def advance(
    pose: BicycleState,
    controls: Array,
    dt: float,
    rider: Array | float = RIDER_MASS,
    wind: Array | float = 0,
) -> BicycleState:
    """One step. `wind` is a force from the side, on the centre of mass, and is our addition."""
    lean, lean_rate, _, steer, steer_rate, speed, x, y, heading, front_x, front_y = pose
    torque, shift, pedal = controls
    mass = FRAME_MASS + rider
    inertia = 13 / 3 * FRAME_MASS * HEIGHT**2 + rider * (HEIGHT + RIDER_ABOVE) ** 2  # [12]
    speed = speed + pedal * (GEARING * dt / (mass + TYRE_MASS))  # [17, 18]
    spin = speed * (TYRE_INERTIA / RADIUS)

    # Curvatures and not radii, so that riding straight needs no case of its own [7, 8].
    front, rear = np.sin(steer) / WHEELBASE, np.tan(steer) / WHEELBASE
    middle = rear / np.sqrt(1 + (WHEELBASE - FRONT_TO_MASS) ** 2 * rear**2)
    turning = speed**2 * (TYRE_MASS * RADIUS * (front + rear) + mass * HEIGHT * middle)
    tilt = lean + np.arctan(shift / HEIGHT)  # [10]
    righting = np.cos(tilt) * (spin * steer_rate + turning - wind * HEIGHT)
    lean_acceleration = (mass * (HEIGHT * GRAVITY) * np.sin(tilt) - righting) / inertia  # [9]
    steer_rate = steer_rate + (torque - 1.5 * spin * lean_rate) * (2 * dt / TYRE_INERTIA)  # [11]
    lean_rate = lean_rate + lean_acceleration * dt
    lean = lean + lean_rate * dt
    steer = (steer + steer_rate * dt).clip(-HANDLEBAR_STOP, HANDLEBAR_STOP)

    way = speed * dt
    front_x, front_y = _rolled(front_x, front_y, heading + steer, way, front)  # [5]
    x, y = _rolled(x, y, heading, way, rear)  # [6]
    along_x, along_y = front_x - x, front_y - y
    length = np.sqrt(along_x**2 + along_y**2)
    excess = (length - WHEELBASE) / length * (np.abs(length - WHEELBASE) > SLACK)
    x, y, heading = x + along_x * excess, y + along_y * excess, np.arctan2(-along_x, along_y)
    return BicycleState(
        lean,
        lean_rate,
        lean_acceleration,
        steer,
        steer_rate,
        speed,
        x,
        y,
        heading,
        front_x,
        front_y,
    )


def _rolled(x: Array, y: Array, facing: Array, way: Array, curvature: Array) -> tuple[Array, Array]:
    # The half arc takes its sign from the compass and not from the turn, as in the originals.
    chord = facing + np.sign(facing) * np.arcsin((way * np.abs(curvature) / 2).clip(-1, 1))
    return x - way * np.sin(chord), y + way * np.cos(chord)
