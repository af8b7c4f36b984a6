"""The objects of a scene in one trial: drawn from their settings, and put into the physics."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.scene.figure import PHYSICS_FLAGS, Figure
from trialtree.sims.scene.renderer import Piece
from trialtree.sims.scene.settings import ObjectSettings
from trialtree.sims.scene.shapes import (
    Solid,
    from_bullet,
    to_bullet,
)
from trialtree.sims.scene.track import Track

BENCH, FIXED, MOVING, FIRST_HOLE = 1, 2, 4, 8
"""Collision groups. Over a hole, a body collides with the hole's group instead of the bench."""
HINGE_LEVER = 0.05
REST_SPEED = 0.002
"""In m/s. A body whose every point is slower is at rest."""


@dataclass(frozen=True)
class Hole:
    """Where the bench is open."""

    x: float
    y: float
    radius: float
    group: int


def support_at(holes: Iterable[Hole], x: float, y: float, margin: float = 0) -> int:
    """Return the collision group of what is under a point: a hole within `margin`, or the bench."""
    for hole in holes:
        if math.hypot(x - hole.x, y - hole.y) < hole.radius + margin:
            return hole.group
    return BENCH


def set_support(bullet: Bullet, body: int, links: Iterable[int], support: int) -> None:
    """Let moving links collide with one support, and with all other bodies."""
    for link in links:
        bullet.setCollisionFilterGroupMask(body, link, MOVING, MOVING | FIXED | support)


class SceneObject:
    """One object in one trial.

    Args:
        name: Its name in the rig file.
        settings: Its table there.
        figure: Its URDF, if that is the user's own.
        rng: Draws what varies, apart from its pose.
    """

    def __init__(
        self, name: str, settings: ObjectSettings, figure: Figure | None, rng: np.random.Generator
    ) -> None:
        self.name, self.settings, self.figure = name, settings, figure
        vary = settings.vary
        spreads = [vary.scale, vary.mass, vary.friction, vary.rolling_resistance]
        factors = (1 + rng.uniform(-1, 1, 4) * spreads).tolist()
        self.scale, self._mass_factor, self._friction_factor, self._rolling_factor = factors
        self.joints: list[float] = []
        """The positions of a URDF's joints."""
        for joint_name, joint in figure.joints.items() if figure else ():
            start = settings.joints.get(joint_name, 0.0)
            start += rng.uniform(-1, 1) * vary.joints.get(joint_name, 0)
            self.joints.append(min(max(start, joint.low), joint.high))
        self.is_hole = settings.is_hole
        self.free = settings.is_loose
        self.body: int | None = None
        self.speed = 0.0
        """An upper bound on the speed of its points, in m/s."""
        self.in_hand = False
        """Whether the operator is bearing its weight."""
        self.inertial = np.eye(4)
        """The pose of its centre of mass in its own frame."""
        self._support = BENCH
        self._spin, self._touching = (0.0, 0.0, 0.0), False
        self.track = Track[tuple[Sequence[float], Sequence[float], list[float]]]()
        """The position and quaternion of its centre of mass, and its joints' positions."""

    @cached_property
    def _solids(self) -> list[Solid]:
        return [solid.scaled(self.scale) for solid in self.settings.all_solids()]

    def shapes(self, joints: Sequence[float] | None = None) -> list[Piece]:
        """Return its shapes in its own frame, with its joints as given or as they are now."""
        if self.figure is None:
            return list(map(Piece.of, self._solids))
        scaling = np.diag([self.scale] * 3 + [1])
        pieces = self.figure.pieces(self.joints if joints is None else joints)
        return [piece.moved(scaling) for piece in pieces]

    def reach(self, direction: Array) -> float:
        """Return how far it extends from its origin along a unit vector in its own frame."""
        if self.figure is None:
            return max(solid.reach(direction) for solid in self._solids)
        return max(float((piece.points @ direction).max()) for piece in self.shapes())

    @cached_property
    def _radius(self) -> float:
        return max(self.reach(axis) for axis in (*np.eye(3), *-np.eye(3)))

    @property
    def pose(self) -> Array:
        """The 4×4 pose of its origin now."""
        position, quaternion, _ = self.track.latest
        return np.asarray(from_bullet(position, quaternion) @ np.linalg.inv(self.inertial))

    @property
    def centre(self) -> Array:
        """Its centre of mass now. Of a URDF, its base link's."""
        return np.array(self.track.latest[0])

    def joint(self, name: str) -> float:
        """Return a joint's position now."""
        assert self.figure
        return self.joints[list(self.figure.joints).index(name)]

    def pieces(self, tick: int) -> list[Piece]:
        """Return what a camera sees of it at a tick, in the bench frame."""
        position, quaternion, joints = self.track.at(tick)
        pose = from_bullet(position, quaternion) @ np.linalg.inv(self.inertial)
        if not self.is_hole:
            return [piece.moved(pose) for piece in self.shapes(joints)]
        (pit,) = self._solids
        mouth = replace(pit, size=pit.size * (1, 1, 1e-3), pose=np.eye(4))
        return [replace(Piece.of(mouth).moved(pose), opening=True)]

    def spawn(self, bullet: Bullet, urdf: str, hole_group: int) -> None:
        """Create its body, which `place` must then put somewhere.

        Args:
            bullet: The physics.
            urdf: The path of its URDF.
            hole_group: The collision group that it takes if it is a hole.
        """
        self._bullet, settings = bullet, self.settings
        if not settings.solid:
            return
        self.body = body = bullet.loadURDF(
            urdf, useFixedBase=not self.free, flags=PHYSICS_FLAGS, globalScaling=self.scale
        )
        self._links = range(-1, bullet.getNumJoints(body))
        self._set_materials()
        self.inertial = from_bullet(*bullet.getDynamicsInfo(body, -1)[3:5])
        set_support(bullet, body, self._links, BENCH)
        if not self.free:
            bolted = self.figure.bolted_links if self.figure else [-1]
            for link in bolted:
                group = hole_group if self.is_hole else FIXED
                bullet.setCollisionFilterGroupMask(body, link, group, MOVING)
        for joint in self.figure.joints.values() if self.figure else ():
            friction = settings.joint_friction * (1 if joint.slides else HINGE_LEVER)
            bullet.setJointMotorControl2(
                body, joint.index, pybullet.VELOCITY_CONTROL, force=friction
            )

    def place(self, pose: Array, tick: int, holes: Iterable[Hole] = ()) -> None:
        """Put its origin at a 4×4 pose, at rest."""
        position, quaternion = to_bullet(pose @ self.inertial)
        self.track.add(tick, (position, quaternion, self.joints))
        self.speed, self._spin = 0.0, (0.0, 0.0, 0.0)
        if self.body is None:
            return
        self._bullet.resetBasePositionAndOrientation(self.body, position, quaternion)
        for index, joint, scale in zip(self._indices, self.joints, self._scales, strict=True):
            self._bullet.resetJointState(self.body, index, joint * scale)
        if self.free:
            self._rest_on(support_at(holes, *position[:2]))

    def apply_forces(self, seconds: float) -> None:
        """Apply the operator's hand, and a rolling resistance that acts for `seconds`.

        PyBullet's own rolling friction is stronger along the diagonals.
        """
        if self.in_hand:
            lift, centre = (0, 0, self.mass * GRAVITY), self.track.latest[0]
            self._bullet.applyExternalForce(self.body, -1, lift, centre, pybullet.WORLD_FRAME)
        spin = math.hypot(*self._spin)
        if spin > 1e-3 and self._rolling_torque and self._touching:
            share = -min(self._rolling_torque / spin, self._inertia / seconds)
            torque = [share * component for component in self._spin]
            self._bullet.applyExternalTorque(self.body, -1, torque, pybullet.WORLD_FRAME)

    def after_step(self, tick: int, seconds: float, holes: Sequence[Hole]) -> bool:
        """Read its state from the physics, and return whether it is moving."""
        position, quaternion = self._bullet.getBasePositionAndOrientation(self.body)
        velocity, self._spin = self._bullet.getBaseVelocity(self.body)
        self.speed = math.hypot(*velocity) + math.hypot(*self._spin) * self._radius
        self._touching = self.speed > REST_SPEED / 10 and bool(
            self._bullet.getContactPoints(self.body)
        )
        if self._indices:
            states = self._bullet.getJointStates(self.body, self._indices)
            self.joints = [s[0] / scale for s, scale in zip(states, self._scales, strict=True)]
            self.speed += max(abs(state[1]) for state in states)
        self.track.add(tick, (position, quaternion, self.joints))
        if holes and self.free:
            x, y = (position[axis] + velocity[axis] * seconds for axis in (0, 1))
            margin = 0 if self._support == BENCH else self._radius
            self._rest_on(support_at(holes, x, y, margin))
        return self.speed > REST_SPEED

    @cached_property
    def _indices(self) -> list[int]:
        return self.figure.indices if self.figure else []

    @cached_property
    def _scales(self) -> list[float]:
        joints = self.figure.joints.values() if self.figure else ()
        return [self.scale if joint.slides else 1 for joint in joints]

    def _rest_on(self, support: int) -> None:
        if support != self._support and self.body is not None:
            self._support = support
            set_support(self._bullet, self.body, self._links, support)

    def _set_materials(self) -> None:
        bullet, settings = self._bullet, self.settings
        infos = [bullet.getDynamicsInfo(self.body, link) for link in self._links]
        total = sum(info[0] for info in infos)
        factor = self._mass_factor * (settings.mass / total if settings.mass and total else 1)
        for link, (mass, _, inertia, *_) in zip(self._links, infos, strict=True):
            bullet.changeDynamics(
                self.body,
                link,
                lateralFriction=settings.friction * self._friction_factor,
                restitution=settings.restitution,
                linearDamping=0,
                angularDamping=0,
            )
            if mass:
                moments = [moment * factor * self.scale**2 for moment in inertia]
                bullet.changeDynamics(
                    self.body, link, mass=mass * factor, localInertiaDiagonal=moments
                )
        self.mass, self._inertia = total * factor, min(infos[0][2]) * factor * self.scale**2
        self._rolling_torque = 0.0
        if self.free:
            radius = min(self.reach(axis) + self.reach(-axis) for axis in np.eye(3)) / 2
            deceleration = settings.rolling_resistance * self._rolling_factor * GRAVITY
            self._rolling_torque = deceleration * (self.mass * radius + self._inertia / radius)
