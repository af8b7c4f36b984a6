"""The bottle's flight and landing, in PyBullet."""

import math
from dataclasses import dataclass

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.sims.bottle.bottle import WATER_DISCS, Bottle
from trialtree.sims.bullet import STEP, Bullet, pybullet
from trialtree.sims.throwing.world import HandState

MAX_STEPS = round(3.0 / STEP)
REST_STEPS = round(0.06 / STEP)
"""The simulation ends once the bottle has been at rest for this many steps."""
CONTACT_MARGIN = 0.001
"""Metres above the table that count as touching it."""
MAX_FALL_SPEED = 100
"""In m/s. PyBullet lets nothing go faster."""
REST_SPEED = 0.02
"""In m/s. A bottle on end is at rest below this speed and REST_SPIN."""
REST_SPIN = math.radians(10)
UPRIGHT_TILT = math.radians(10)
"""The max tilt of a bottle that stands."""


@dataclass(frozen=True)
class Touchdown:
    """The shell's motion as it first meets the table, in seconds, radians and metres."""

    time: float
    """Counted from the release."""
    tilt: float
    """Counted on from the release, so 2π is upright after one flip."""
    spin: float
    horizontal_speed: float


@dataclass(frozen=True)
class BottleFlight:
    """What became of one throw."""

    poses: Array
    """A row each STEP from the release: the x and z of the body's middle, and the tilt."""
    touchdown: Touchdown
    standing: bool
    """Whether the bottle ends on its base."""

    @property
    def flips(self) -> int:
        """How many whole turns it made, to the nearest."""
        return round(float(self.poses[-1, 2]) / math.tau)


def held_pose(bottle: Bottle, hand: HandState) -> Array:
    """Return the (x, z, tilt) of a bottle whose cap is between the fingers."""
    down = np.array([math.sin(hand.tilt), -math.cos(hand.tilt)])
    return np.append(hand.position + bottle.grip_offset * down, hand.tilt)


class BottlePhysics:
    """Simulates throws of one bottle above an endless table."""

    def __init__(self, bottle: Bottle) -> None:
        self._bottle = bottle
        self._bounding_radius = bottle.body_length / 2 + bottle.cap_length + bottle.radius
        self._bullet = bullet = Bullet.with_gravity()
        table = bullet.createMultiBody(0, bullet.createCollisionShape(pybullet.GEOM_PLANE))
        bullet.changeDynamics(table, -1, lateralFriction=1.0)
        self._body = bullet.load(bottle.urdf())
        # By default PyBullet damps every body, and has motors that would lock the water.
        bullet.changeDynamics(
            self._body,
            -1,
            lateralFriction=bottle.friction,
            rollingFriction=bottle.rolling_friction,
            linearDamping=0,
            angularDamping=0,
        )
        for disc in range(WATER_DISCS):
            bullet.setJointMotorControl2(self._body, disc, pybullet.VELOCITY_CONTROL, force=0)

    def close(self) -> None:
        """Disconnect from PyBullet."""
        self._bullet.disconnect()

    def simulate(self, hand: HandState) -> BottleFlight:
        """Follow the bottle from the hand until it stands still or has fallen."""
        x, z, tilt = self._launch(hand)
        poses = [(x, z, tilt)]
        touchdown = None
        rest_steps = 0
        while rest_steps < REST_STEPS and (touchdown is None or len(poses) < MAX_STEPS):
            if touchdown is None:
                touchdown = self._touchdown((len(poses) - 1) * STEP, z, tilt)
            else:
                rest_steps = rest_steps + 1 if self._is_at_rest(z, tilt) else 0
            self._bullet.stepSimulation()
            (x, _, z), (qx, qy, qz, qw) = self._bullet.getBasePositionAndOrientation(self._body)
            # The bottle's axis is the third column of its rotation matrix.
            axis_x, axis_z = 2 * (qx * qz + qy * qw), 1 - 2 * (qx * qx + qy * qy)
            tilt += math.remainder(math.atan2(-axis_x, axis_z) - tilt, math.tau)
            poses.append((x, z, tilt))
        assert touchdown is not None
        return BottleFlight(np.array(poses), touchdown, standing=axis_z > math.cos(UPRIGHT_TILT))

    def _launch(self, hand: HandState) -> tuple[float, float, float]:
        """Put the bottle in flight, with the water pressed into its base, and return its pose."""
        x, z, tilt = held_pose(self._bottle, hand).tolist()
        forward = np.array([math.cos(tilt), math.sin(tilt)])
        speed, vertical_speed = hand.velocity + hand.spin * self._bottle.grip_offset * forward
        orientation = pybullet.getQuaternionFromAxisAngle([0, -1, 0], tilt)
        self._bullet.resetBasePositionAndOrientation(self._body, [x, 0, z], orientation)
        self._bullet.resetBaseVelocity(self._body, [speed, 0, vertical_speed], [0, -hand.spin, 0])
        for disc in range(WATER_DISCS):
            self._bullet.resetJointState(self._body, disc, 0.0, 0.0)
        # Only a turn through cap-down in the air is a flip, not one in the hand.
        return x, z, math.remainder(tilt, math.tau)

    def _velocity(self) -> tuple[float, float, float]:
        """Return the shell's forward and upward speeds, and its spin."""
        (speed, _, vertical_speed), (_, pitch_rate, _) = self._bullet.getBaseVelocity(self._body)
        return speed, vertical_speed, -pitch_rate

    def _touchdown(self, time: float, z: float, tilt: float) -> Touchdown | None:
        """Return how the bottle meets the table, if it does within about a step of `time`.

        It is found ahead, because the solver brakes a body that is about to touch.
        """
        if z >= self._bounding_radius + MAX_FALL_SPEED * 2 * STEP:
            return None
        speed, vertical_speed, spin = self._velocity()
        height = self._clearance(z, tilt)
        fall = height - self._clearance(z + vertical_speed * STEP, tilt + spin * STEP)
        if height > max(fall + GRAVITY * STEP**2, 0.0) + CONTACT_MARGIN:
            return None
        ahead = STEP * min(max(height, 0.0) / fall, 2.0) if fall > 0 else 0.0
        return Touchdown(time + ahead, tilt + spin * ahead, spin, speed)

    def _clearance(self, z: float, tilt: float) -> float:
        """The height of the bottle's lowest point."""
        bottle = self._bottle
        up, across = math.cos(tilt), abs(math.sin(tilt))
        body = bottle.body_length / 2 * abs(up) + bottle.radius * across
        cap = -(bottle.body_length / 2 + bottle.cap_length) * up + bottle.cap_radius * across
        return z - max(body, cap)

    def _is_at_rest(self, z: float, tilt: float) -> bool:
        if z < 1.2 * self._bottle.radius:  # It lies on its side.
            return True
        if abs(math.sin(tilt)) >= 0.02 or self._clearance(z, tilt) >= 0.002:
            return False
        speed, _, spin = self._velocity()
        return abs(spin) < REST_SPIN and abs(speed) < REST_SPEED
