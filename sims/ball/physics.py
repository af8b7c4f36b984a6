"""A ball's flight through the air and into, onto or past a basket, in PyBullet."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.sims.bullet import STEP, Bullet, pybullet
from trialtree.sims.throwing.world import Hand

AIR_DENSITY = 1.2
LONGEST_STEPS = round(2.5 / STEP)
RIM_RADIUS = 0.003
NET_THICKNESS = 0.04
ABREAST = 10.0
"""How far to the side a second ball flies, clear of the basket, to show the untouched path."""


class Ball(Config):
    """Metres and kilograms. The defaults are a small foam ball."""

    radius: Annotated[float, Field(ge=0.01, le=0.15)] = 0.025
    mass: Annotated[float, Field(ge=0.002, le=1)] = 0.01
    drag_coefficient: Annotated[float, Field(ge=0, le=2)] = 0.47


class Basket(Config):
    """A stiff rim and sides, with the net as their floor."""

    width: Annotated[float, Field(ge=0.03, le=1)] = 0.1
    depth: Annotated[float, Field(ge=0.02, le=0.5)] = 0.1
    bounce: Annotated[float, Field(ge=0, le=0.9)] = 0.4
    """The share of its speed with which the ball comes off the rim and the sides."""


@dataclass(frozen=True)
class Knock:
    time: float
    impulse: float
    on_net: bool


@dataclass(frozen=True)
class BallFlight:
    path: Array
    """The ball's x and z, each STEP from the release."""
    free_path: Array
    """The same, had there been no basket."""
    knocks: list[Knock]
    scored: bool


class BallPhysics:
    def __init__(self, ball: Ball, basket: Basket) -> None:
        self._ball = ball
        self._drag = AIR_DENSITY * ball.drag_coefficient * math.pi * ball.radius**2 / 2
        self._bullet = bullet = Bullet.with_gravity()
        sphere = bullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=ball.radius)
        self._body, self._twin = (
            bullet.createMultiBody(ball.mass, sphere, useMaximalCoordinates=True) for _ in range(2)
        )
        for body in (self._body, self._twin):
            bullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, restitution=1)
        half, depth = basket.width / 2, basket.depth
        self._parts = {
            self._slab(RIM_RADIUS, depth / 2, basket.bounce): (
                side * (half + RIM_RADIUS),
                -depth / 2,
            )
            for side in (-1, 1)
        }
        self._net = self._slab(half, NET_THICKNESS / 2, bounce=0)
        self._parts[self._net] = (0, -depth - NET_THICKNESS / 2)

    def close(self) -> None:
        self._bullet.disconnect()

    def fly(self, hand: Hand, goal: Array) -> BallFlight:
        """Follow the ball until it lies in the net or reaches the table."""
        bullet = self._bullet
        for part, offset in self._parts.items():
            self._put(part, goal + offset, side=0.0, velocity=(0, 0))
        self._put(self._body, hand.position, 0.0, hand.velocity.tolist())
        self._put(self._twin, hand.position, ABREAST, hand.velocity.tolist())
        path, free_path = [hand.position.tolist()], [hand.position.tolist()]
        knocks: list[Knock] = []
        flying, scored = True, False
        while len(free_path) < LONGEST_STEPS and (flying or free_path[-1][1] > 0):
            self._slow_by_air(self._body)
            self._slow_by_air(self._twin)
            bullet.stepSimulation()
            free_path.append(bullet.getBasePositionAndOrientation(self._twin)[0][::2])
            if not flying:
                continue
            path.append(bullet.getBasePositionAndOrientation(self._body)[0][::2])
            for _, _, part, *_, normal, _, force, _, _, _, _ in bullet.getContactPoints(self._body):
                if force > 0:
                    on_net = part == self._net and normal[2] > 0.9
                    knocks.append(Knock(STEP * (len(path) - 1), force * STEP, on_net))
                    scored |= on_net
            flying = not scored and path[-1][1] > self._ball.radius
        return BallFlight(np.array(path), np.array(free_path), knocks, scored)

    def _slow_by_air(self, body: int) -> None:
        (vx, _, vz), _ = self._bullet.getBaseVelocity(body)
        kept = 1 - self._drag / self._ball.mass * math.hypot(vx, vz) * STEP
        self._bullet.resetBaseVelocity(body, (kept * vx, 0, kept * vz))

    def _slab(self, half_length: float, half_height: float, bounce: float) -> int:
        sizes = (half_length, 0.5, half_height)
        shape = self._bullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=sizes)
        body = int(self._bullet.createMultiBody(0, shape, useMaximalCoordinates=True))
        self._bullet.changeDynamics(body, -1, restitution=bounce)
        return body

    def _put(self, body: int, position: Array, side: float, velocity: tuple[float, float]) -> None:
        self._bullet.resetBasePositionAndOrientation(
            body, (position[0], side, position[1]), (0, 0, 0, 1)
        )
        self._bullet.resetBaseVelocity(body, (velocity[0], 0, velocity[1]), (0, 0, 0))
