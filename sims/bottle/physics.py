"""The bottle's flight and landing, in PyBullet."""

import math
from dataclasses import dataclass

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.sims.bottle.bottle import WATER_DISCS, Bottle
from trialtree.sims.bullet import STEP, Bullet, pybullet
from trialtree.sims.throwing.world import Hand

LONGEST_STEPS = round(3.0 / STEP)
REST_STEPS = round(0.06 / STEP)
REST_SPIN = math.radians(10)
UPRIGHT_TILT = math.radians(10)


@dataclass(frozen=True)
class Touchdown:
    """The shell's motion at the moment that it first meets the table."""

    time: float
    tilt: float
    """Counted on from the release, so 2π is upright after one flip."""
    spin: float
    horizontal_speed: float


@dataclass(frozen=True)
class Flight:
    poses: Array
    """A row each STEP from the release: the x and z of the body's middle, and the tilt."""
    touchdown: Touchdown
    standing: bool

    @property
    def flips(self) -> int:
        return round(float(self.poses[-1, 2]) / math.tau)


def held_pose(bottle: Bottle, hand: Hand) -> Array:
    """The pose of a bottle whose cap is between the fingers."""
    down = np.array([math.sin(hand.tilt), -math.cos(hand.tilt)])
    return np.append(hand.position + bottle.grip_offset * down, hand.tilt)


class BottlePhysics:
    """One bottle above an endless table."""

    def __init__(self, bottle: Bottle) -> None:
        self._bottle = bottle
        self._reach = bottle.body_length / 2 + bottle.cap_length + bottle.radius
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
        self._bullet.disconnect()

    def fly(self, hand: Hand) -> Flight:
        """Follow the bottle from the hand until it stands still or has fallen."""
        x, z, tilt = self._launch(hand)
        poses = [(x, z, tilt)]
        touchdown = None
        calm_steps = 0
        while calm_steps < REST_STEPS and (touchdown is None or len(poses) < LONGEST_STEPS):
            (speed, _, climb), (_, pitch_rate, _) = self._bullet.getBaseVelocity(self._body)
            spin = -pitch_rate
            if touchdown is None and z < self._reach + abs(climb) * 2 * STEP:
                height = self._clearance(z, tilt)
                fall = height - self._clearance(z + climb * STEP, tilt + spin * STEP)
                # Found a step ahead, because the solver brakes a body that is about to touch.
                if height <= max(fall + GRAVITY * STEP**2, 0.0) + 0.001:
                    ahead = STEP * min(max(height, 0.0) / fall, 2.0) if fall > 0 else 0.0
                    time = (len(poses) - 1) * STEP + ahead
                    touchdown = Touchdown(time, tilt + spin * ahead, spin, speed)
            elif touchdown:
                calm_steps = calm_steps + 1 if self._is_calm(z, tilt, spin, speed) else 0
            self._bullet.stepSimulation()
            (x, _, z), (qx, qy, qz, qw) = self._bullet.getBasePositionAndOrientation(self._body)
            axis_x, axis_z = 2 * (qx * qz + qy * qw), 1 - 2 * (qx * qx + qy * qy)
            tilt += math.remainder(math.atan2(-axis_x, axis_z) - tilt, math.tau)
            poses.append((x, z, tilt))
        assert touchdown is not None
        return Flight(np.array(poses), touchdown, standing=axis_z > math.cos(UPRIGHT_TILT))

    def _launch(self, hand: Hand) -> tuple[float, float, float]:
        """The swing has pressed the water into the base, so that is where it starts."""
        x, z, tilt = held_pose(self._bottle, hand).tolist()
        forward = np.array([math.cos(tilt), math.sin(tilt)])
        speed, climb = hand.velocity + hand.spin * self._bottle.grip_offset * forward
        orientation = pybullet.getQuaternionFromAxisAngle([0, -1, 0], tilt)
        self._bullet.resetBasePositionAndOrientation(self._body, [x, 0, z], orientation)
        self._bullet.resetBaseVelocity(self._body, [speed, 0, climb], [0, -hand.spin, 0])
        for disc in range(WATER_DISCS):
            self._bullet.resetJointState(self._body, disc, 0.0, 0.0)
        # Only a turn through cap-down in the air is a flip, not one in the hand.
        return x, z, math.remainder(tilt, math.tau)

    def _clearance(self, z: float, tilt: float) -> float:
        """The height of the bottle's lowest point."""
        bottle, up, across = self._bottle, math.cos(tilt), abs(math.sin(tilt))
        body = bottle.body_length / 2 * abs(up) + bottle.radius * across
        cap = -(bottle.body_length / 2 + bottle.cap_length) * up + bottle.cap_radius * across
        return z - max(body, cap)

    def _is_calm(self, z: float, tilt: float, spin: float, speed: float) -> bool:
        lying = z < 1.2 * self._bottle.radius
        on_end = abs(math.sin(tilt)) < 0.02 and self._clearance(z, tilt) < 0.002
        return lying or (on_end and abs(spin) < REST_SPIN and abs(speed) < 0.02)
