"""The dynamics of Randløv and Alstrøm's bicycle, with the pedals that Choi, Le and Chung added.

Numbers in brackets are Choi, Le and Chung's equations. Their equation 13 prints the bicycle's mass
for the tyre's, and their equation 6 turns the rear wheel with the handlebar. We follow their
program, which does neither.
"""

import math
from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array

GRAVITY = 9.82  # m/s²
WHEELBASE = 1.11  # m
FRONT_TO_COM = 0.66  # m, horizontally from the front wheel's contact to the centre of mass
COM_HEIGHT = 0.94  # m
RIDER_ABOVE_COM = 0.30  # m, from the bicycle's centre of mass to the rider's
WHEEL_RADIUS = 0.34  # m
FRAME_MASS = 15.0  # kg
TYRE_MASS = 1.7  # kg
RIDER_MASS = 60.0  # kg
TYRE_INERTIA = TYRE_MASS * WHEEL_RADIUS**2  # kg m², about the axle
GEARING = 0.136 * 0.034 / (0.068 * WHEEL_RADIUS)
"""Force on the road per force on the pedal: crank × sprocket / (chainring × wheel) [14-16]."""
MAX_STEER = 1.3963  # rad, where the handlebar meets its stop
MAX_LEAN = math.pi / 6  # rad, beyond which the bicycle has fallen
WHEELBASE_TOLERANCE = 0.01
"""How far, in metres, integration may change the wheelbase before the rear wheel is put back."""


class BicycleState(NamedTuple):
    """The state of a batch of bicycles. Each field has shape (lanes,).

    The first nine fields are those of `Readings`, in the same order and units. `front_x` and
    `front_y` are the front wheel's contact point, in metres.
    """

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
    state: BicycleState,
    controls: Array,
    dt: float,
    rider_mass: Array | float = RIDER_MASS,
    wind: Array | float = 0,
) -> BicycleState:
    """The state after one semi-implicit Euler step.

    Args:
        state: The state now.
        controls: Shape (3, lanes): handlebar torque (N m), rider's shift (m) and pedal force (N).
        dt: The time step, in seconds.
        rider_mass: In kg, for all lanes or for each.
        wind: A sideways force on the centre of mass, in N. The papers have none.
    """
    lean, lean_rate, _, steer, steer_rate, speed, x, y, heading, front_x, front_y = state
    torque, shift, pedal = controls
    mass = FRAME_MASS + rider_mass
    rider_height = COM_HEIGHT + RIDER_ABOVE_COM
    inertia = 13 / 3 * FRAME_MASS * COM_HEIGHT**2 + rider_mass * rider_height**2  # [12]
    speed = speed + pedal * (GEARING * dt / (mass + TYRE_MASS))  # [17, 18]
    wheel_momentum = speed * (TYRE_INERTIA / WHEEL_RADIUS)

    # Curvatures instead of radii, so that riding straight is no special case [7, 8].
    front_curvature = np.sin(steer) / WHEELBASE
    rear_curvature = np.tan(steer) / WHEELBASE
    rear_to_com = WHEELBASE - FRONT_TO_COM
    com_curvature = rear_curvature / np.sqrt(1 + rear_to_com**2 * rear_curvature**2)
    centrifugal_torque = speed**2 * (
        TYRE_MASS * WHEEL_RADIUS * (front_curvature + rear_curvature)
        + mass * COM_HEIGHT * com_curvature
    )
    com_lean = lean + np.arctan(shift / COM_HEIGHT)  # [10]
    gravity_torque = mass * (COM_HEIGHT * GRAVITY) * np.sin(com_lean)
    righting_torque = np.cos(com_lean) * (
        wheel_momentum * steer_rate + centrifugal_torque - wind * COM_HEIGHT
    )
    lean_acceleration = (gravity_torque - righting_torque) / inertia  # [9]
    steer_torque = torque - 1.5 * wheel_momentum * lean_rate
    steer_rate = steer_rate + steer_torque * (2 * dt / TYRE_INERTIA)  # [11]
    lean_rate = lean_rate + lean_acceleration * dt
    lean = lean + lean_rate * dt
    steer = (steer + steer_rate * dt).clip(-MAX_STEER, MAX_STEER)

    distance = speed * dt
    front_x, front_y = _roll(front_x, front_y, heading + steer, distance, front_curvature)  # [5]
    x, y = _roll(x, y, heading, distance, rear_curvature)  # [6]
    dx, dy = front_x - x, front_y - y
    length = np.sqrt(dx**2 + dy**2)
    drift = length - WHEELBASE
    correction = np.where(np.abs(drift) > WHEELBASE_TOLERANCE, drift / length, 0)
    return BicycleState(
        lean,
        lean_rate,
        lean_acceleration,
        steer,
        steer_rate,
        speed,
        x=x + dx * correction,
        y=y + dy * correction,
        heading=np.arctan2(-dx, dy),
        front_x=front_x,
        front_y=front_y,
    )


def _roll(
    x: Array, y: Array, heading: Array, distance: Array, curvature: Array
) -> tuple[Array, Array]:
    """A wheel's contact point after it has rolled `distance` along an arc."""
    half_arc = np.arcsin((distance * np.abs(curvature) / 2).clip(-1, 1))
    # As in the original programs, its sign is that of the heading and not of the turn.
    chord = heading + np.sign(heading) * half_arc
    return x - distance * np.sin(chord), y + distance * np.cos(chord)
