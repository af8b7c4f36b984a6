"""A ball's flight through the air, and in PyBullet its bounces on a basket."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.sims.bullet import STEP, Bullet, pybullet
from trialtree.sims.throwing.world import HandState

AIR_DENSITY = 1.2
"""In kg/m³."""
MAX_STEPS = round(2.5 / STEP)
RIM_RADIUS = 0.003
"""In metres, as is the net's thickness."""
NET_THICKNESS = 0.04
CONTACT_MARGIN = 0.02
"""PyBullet takes over when the ball comes within this many metres of the basket."""


class Ball(Config):
    """The ball, in metres and kilograms. The defaults are a small foam ball."""

    radius: Annotated[float, Field(ge=0.01, le=0.15)] = 0.025
    mass: Annotated[float, Field(ge=0.002, le=1)] = 0.01
    drag_coefficient: Annotated[float, Field(ge=0, le=2)] = 0.47


class Basket(Config):
    """The basket, in metres: a stiff rim and sides, with the net as their floor."""

    width: Annotated[float, Field(ge=0.03, le=1)] = 0.1
    depth: Annotated[float, Field(ge=0.02, le=0.5)] = 0.1
    bounce: Annotated[float, Field(ge=0, le=0.9)] = 0.4
    """The coefficient of restitution of the rim and the sides."""


@dataclass(frozen=True)
class Impact:
    """One physics step of contact between the ball and the basket."""

    time: float
    """Seconds from the release."""
    impulse: float
    """In N s."""
    on_net: bool
    """Whether the ball came down on the net, and not against the rim or a side."""


@dataclass(frozen=True)
class BallFlight:
    """What became of one throw."""

    path: Array
    """The ball's (x, z) in metres, a row for each STEP from the release."""
    free_path: Array
    """The same, had there been no basket."""
    impacts: list[Impact]
    scored: bool


class BallPhysics:
    """Simulates throws of one ball at one basket."""

    def __init__(self, ball: Ball, basket: Basket) -> None:
        self._ball, self._basket = ball, basket
        self._drag = AIR_DENSITY * ball.drag_coefficient * math.pi * ball.radius**2 / 2
        self._bullet = bullet = Bullet.with_gravity()
        sphere = bullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=ball.radius)
        self._body = bullet.createMultiBody(ball.mass, sphere, useMaximalCoordinates=True)
        bullet.changeDynamics(self._body, -1, linearDamping=0, angularDamping=0, restitution=1)
        half, depth = basket.width / 2, basket.depth
        self._parts: dict[int, tuple[float, float]] = {}
        """Each body of the basket, with its (x, z) from the middle of the rim."""
        for side in (-1, 1):
            wall = self._slab(RIM_RADIUS, depth / 2, basket.bounce)
            self._parts[wall] = (side * (half + RIM_RADIUS), -depth / 2)
        self._net = self._slab(half, NET_THICKNESS / 2, bounce=0)
        self._parts[self._net] = (0, -depth - NET_THICKNESS / 2)

    def close(self) -> None:
        """Disconnect from PyBullet."""
        self._bullet.disconnect()

    def simulate(self, hand: HandState, goal: Array) -> BallFlight:
        """Follow the ball from the hand until it lies in the net or reaches the table.

        Args:
            hand: The fingers' state at the release.
            goal: The (x, z) of the middle of the rim, in metres.
        """
        states = self._fly(hand)
        free_path = states[:, :2]
        landed = free_path[:, 1] <= self._ball.radius
        near = self._is_near_basket(states, goal)
        handover = int(np.argmax(landed | near)) if (landed | near).any() else len(states) - 1

        for part, offset in self._parts.items():
            self._put(part, goal + offset, velocity=(0, 0))
        self._put(self._body, free_path[handover], states[handover, 2:].tolist())
        path = free_path[: handover + 1].tolist()
        impacts: list[Impact] = []
        scored = False
        while len(path) < 2 or (
            len(path) < MAX_STEPS and not scored and path[-1][1] > self._ball.radius
        ):
            (vx, _, vz), _ = self._bullet.getBaseVelocity(self._body)
            decay = self._decay(vx, vz)
            self._bullet.resetBaseVelocity(self._body, (decay * vx, 0, decay * vz))
            self._bullet.stepSimulation()
            path.append(self._bullet.getBasePositionAndOrientation(self._body)[0][::2])
            impacts += self._impacts(time=STEP * (len(path) - 1))
            scored = any(impact.on_net for impact in impacts)
        return BallFlight(np.array(path), free_path, impacts, scored)

    def _fly(self, hand: HandState) -> Array:
        """Return (x, z, vx, vz) at each STEP of a flight down to the table with no basket.

        It is PyBullet's own semi-implicit Euler step, at a twentieth of the cost.
        """
        (x, z), (vx, vz) = hand.position.tolist(), hand.velocity.tolist()
        states = [(x, z, vx, vz)]
        while len(states) < 2 or (len(states) < MAX_STEPS and z > 0):
            decay = self._decay(vx, vz)
            vx, vz = decay * vx, decay * vz - GRAVITY * STEP
            x, z = x + vx * STEP, z + vz * STEP
            states.append((x, z, vx, vz))
        return np.array(states)

    def _decay(self, vx: float, vz: float) -> float:
        """Return the factor by which drag scales the velocity in one step."""
        return 1 - self._drag / self._ball.mass * math.hypot(vx, vz) * STEP

    def _is_near_basket(self, states: Array, goal: Array) -> NDArray[np.bool_]:
        """Return whether the ball may touch the basket within a step of each of these states."""
        height = self._basket.depth + NET_THICKNESS
        half_sizes = np.array([self._basket.width / 2 + 2 * RIM_RADIUS, height / 2])
        gaps = np.abs(states[:, :2] - goal + (0, height / 2)) - half_sizes - self._ball.radius
        return np.asarray((gaps < CONTACT_MARGIN + np.abs(states[:, 2:]) * STEP).all(axis=1))

    def _impacts(self, time: float) -> list[Impact]:
        """Return the ball's contacts that pushed on it in the last step."""
        impacts = []
        for contact in self._bullet.getContactPoints(self._body):
            part, normal, force = contact[2], contact[7], contact[9]
            if force > 0:
                from_above = normal[2] > 0.9
                impacts.append(Impact(time, force * STEP, on_net=part == self._net and from_above))
        return impacts

    def _slab(self, half_length: float, half_height: float, bounce: float) -> int:
        sizes = (half_length, 0.5, half_height)
        shape = self._bullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=sizes)
        body = int(self._bullet.createMultiBody(0, shape, useMaximalCoordinates=True))
        self._bullet.changeDynamics(body, -1, restitution=bounce)
        return body

    def _put(self, body: int, position: Array, velocity: tuple[float, float]) -> None:
        x, z = position
        self._bullet.resetBasePositionAndOrientation(body, (x, 0, z), (0, 0, 0, 1))
        self._bullet.resetBaseVelocity(body, (velocity[0], 0, velocity[1]), (0, 0, 0))
