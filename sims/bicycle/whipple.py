"""The linearised Whipple bicycle, with the benchmark parameters of Meijaard et al. (2007).

Its equations are M q'' + v C1 q' + (g K0 + v² K2) q = f, at a constant speed v. The coordinates q
are the lean and steering angles, and f are their torques. They are the same in a mirror, so here
both angles are positive to the left. In the parameters x is forward and z is down, as published.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array


class Body(NamedTuple):
    """A rigid body: its mass (kg), its centre (m), and its inertia about that centre (kg m²)."""

    mass: float
    x: float
    z: float
    xx: float
    zz: float
    xz: float = 0.0


WHEELBASE = 1.02  # m
TRAIL = 0.08  # m
STEER_AXIS_TILT = math.pi / 10  # rad
REAR_WHEEL = Body(2, 0, -0.3, 0.0603, 0.0603)
FRAME_AND_RIDER = Body(85, 0.3, -0.9, 9.2, 2.8, 2.4)
FORK = Body(4, 0.9, -0.7, 0.05892, 0.00708, -0.00756)
FRONT_WHEEL = Body(3, WHEELBASE, -0.35, 0.1405, 0.1405)
REAR_SPIN_INERTIA, FRONT_SPIN_INERTIA = 0.12, 0.28  # kg m², about the axles
YAW_PER_STEER = TRAIL / WHEELBASE * math.cos(STEER_AXIS_TILT)
"""How far the frame yaws, through the trail, as the handlebar turns. The paper's μ."""
SIDE_FORCE_ARMS = np.array([-FRAME_AND_RIDER.z, YAW_PER_STEER * FRAME_AND_RIDER.x])
"""The lean and steering torques, in N m, of 1 N sideways on the frame and rider's centre."""


class Matrices(NamedTuple):
    """The equations' M, C1, K0 and K2, each of shape (2, 2)."""

    mass: Array
    damping: Array
    gravity_stiffness: Array
    speed_stiffness: Array

    def linear_system(self, speed: float) -> tuple[Array, Array]:
        """A and B of x' = A x + B f at a speed in m/s, where x is q and then q'."""
        inverse_mass = np.linalg.inv(self.mass)
        stiffness = GRAVITY * self.gravity_stiffness + speed**2 * self.speed_stiffness
        accelerations = -inverse_mass @ np.hstack([stiffness, speed * self.damping])
        return np.vstack([np.eye(2, 4, 2), accelerations]), np.eye(4, 2, -2) @ inverse_mass

    def transition(self, speed: float, dt: float) -> Array:
        """The exact map from x, and an f that is held for `dt` s, to the next x. Shape (4, 6)."""
        augmented = np.zeros((6, 6))
        augmented[:4] = np.hstack(self.linear_system(speed))
        return np.asarray(expm(augmented * dt)[:4])


def matrices(extra_mass: float = 0.0) -> Matrices:
    """The equations' matrices, by the paper's appendix A.

    Args:
        extra_mass: How much heavier the rider is than the benchmark's, in kg.
    """
    mass, x, z, *inertia = FRAME_AND_RIDER
    scale = 1 + extra_mass / mass
    frame = Body(scale * mass, x, z, *(scale * moment for moment in inertia))
    whole = _combined(REAR_WHEEL, frame, FORK, FRONT_WHEEL)
    front = _combined(FORK, FRONT_WHEEL)
    sin, cos, mu = math.sin(STEER_AXIS_TILT), math.cos(STEER_AXIS_TILT), YAW_PER_STEER

    # The whole bicycle's inertia about the rear wheel's contact point.
    whole_xx = whole.xx + whole.mass * whole.z**2
    whole_xz = whole.xz - whole.mass * whole.x * whole.z
    whole_zz = whole.zz + whole.mass * whole.x**2
    # The front assembly's about the steering axis, which its centre is `offset` ahead of.
    offset = (front.x - WHEELBASE - TRAIL) * cos - front.z * sin
    front_ss = (
        front.mass * offset**2 + front.xx * sin**2 + 2 * front.xz * sin * cos + front.zz * cos**2
    )
    front_sx = -front.mass * offset * front.z + front.xx * sin + front.xz * cos
    front_sz = front.mass * offset * front.x + front.xz * sin + front.zz * cos
    # The wheels' angular momenta per unit of speed, and the static moment about the steering axis.
    front_spin = FRONT_SPIN_INERTIA / -FRONT_WHEEL.z
    whole_spin = REAR_SPIN_INERTIA / -REAR_WHEEL.z + front_spin
    static_moment = front.mass * offset + mu * whole.mass * whole.x

    coupling = front_sx + mu * whole_xz
    gyroscopic = mu * whole_spin + front_spin * cos
    height_moment = whole.mass * whole.z
    turning = cos / WHEELBASE
    lean_damping = gyroscopic + whole_xz * turning - mu * height_moment
    steer_damping = front_sz * turning + mu * (static_moment + whole_zz * turning)
    return Matrices(
        np.array(
            [[whole_xx, coupling], [coupling, front_ss + 2 * mu * front_sz + mu**2 * whole_zz]]
        ),
        np.array([[0, lean_damping], [-gyroscopic, steer_damping]]),
        np.array([[height_moment, -static_moment], [-static_moment, -static_moment * sin]]),
        turning
        * np.array([[0, whole_spin - height_moment], [0, static_moment + front_spin * sin]]),
    )


def yaw_change(distance: float, steer: Array, next_steer: Array) -> Array:
    """How far the frame turns, in rad, over `distance` metres in which the handlebar moves."""
    curvature = (steer + next_steer) / 2 * math.cos(STEER_AXIS_TILT) / WHEELBASE
    return np.asarray(distance * curvature + YAW_PER_STEER * (next_steer - steer))


def _combined(*bodies: Body) -> Body:
    """One rigid body made of several, by the parallel axis theorem."""
    mass, x, z, xx, zz, xz = np.array(bodies).T
    centre_x, centre_z = np.average(x, weights=mass), np.average(z, weights=mass)
    dx, dz = x - centre_x, z - centre_z
    inertia = xx + mass * dz**2, zz + mass * dx**2, xz - mass * dx * dz
    return Body(mass.sum(), float(centre_x), float(centre_z), *(part.sum() for part in inertia))
