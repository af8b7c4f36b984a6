"""What is read once from a URDF: its joints, its links' shapes, and its dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialtree.core.spaces import Array
from trialtree.drivers.robots.shapes import outermost
from trialtree.sims.bullet import URDF_FLAGS, Bullet, pybullet
from trialtree.sims.scene.renderer import Piece, Polyhedron
from trialtree.sims.scene.shapes import Solid, from_bullet

PHYSICS_FLAGS = URDF_FLAGS | pybullet.URDF_IGNORE_VISUAL_SHAPES
DRAWN_VERTICES = 40
PLAIN = (0.8, 0.8, 0.8)


@dataclass(frozen=True)
class Joint:
    """A joint that moves. Its `index` is also that of its child link."""

    index: int
    slides: bool
    low: float
    high: float


class Figure:
    """A copy of a body in a server that is never stepped, to be posed for pictures and dynamics.

    Args:
        studio: That server.
        path: The URDF file.
        colour: Replaces the colours in the file.
    """

    def __init__(self, studio: Bullet, path: str, colour: tuple[float, ...] | None = None) -> None:
        self._studio = studio
        self.body: int = studio.loadURDF(path, useFixedBase=True, flags=URDF_FLAGS)
        self.infos = [
            studio.getJointInfo(self.body, i) for i in range(studio.getNumJoints(self.body))
        ]
        self.links: dict[str, int] = {info[12].decode(): info[0] for info in self.infos}
        self.joints = {
            info[1].decode(): Joint(
                info[0],
                info[2] == pybullet.JOINT_PRISMATIC,
                *(info[8:10] if info[8] <= info[9] else (-np.inf, np.inf)),
            )
            for info in self.infos
            if info[2] != pybullet.JOINT_FIXED
        }
        self.indices = [joint.index for joint in self.joints.values()]
        self.chains: dict[int, list[int]] = {-1: []}
        """For each link, the links from the base out to it."""
        for info in self.infos:
            self.chains[info[0]] = [*self.chains[info[16]], info[0]]
        moved = set(self.indices)
        self.bolted_links = [link for link, chain in self.chains.items() if moved.isdisjoint(chain)]
        """The links that no joint moves."""
        self.base_inertial = from_bullet(*studio.getDynamicsInfo(self.body, -1)[3:5])
        """The pose of the base's centre of mass, which PyBullet reports, in the base's frame."""
        colours = {shape[1]: shape[7][:3] for shape in studio.getVisualShapeData(self.body)}
        self.shapes = {
            link: pieces
            for link in range(-1, len(self.infos))
            if (pieces := self._read_shapes(link, colour or colours.get(link, PLAIN)))
        }
        """The collision shapes of each link that has any, about its centre of mass."""

    def pieces(self, positions: Sequence[float]) -> list[Piece]:
        """Return its shapes in its base's frame, with its joints at these positions."""
        return [piece for held in self.link_pieces(positions).values() for piece in held]

    def link_pieces(self, positions: Sequence[float]) -> dict[int, list[Piece]]:
        """Return the same, by link."""
        self.pose(positions)
        states = self._studio.getLinkStates(self.body, range(len(self.infos))) or ()
        poses = [*(from_bullet(*state[:2]) for state in states), self.base_inertial]
        return {n: [piece.moved(poses[n]) for piece in held] for n, held in self.shapes.items()}

    def paint(self, link: int, colours: Sequence[tuple[float, ...]]) -> None:
        """Give each of a link's shapes a colour."""
        pairs = zip(self.shapes[link], colours, strict=True)
        self.shapes[link] = [replace(piece, colour=colour) for piece, colour in pairs]

    def pose(self, positions: Sequence[float]) -> None:
        """Set its joints, in the order of `joints`."""
        for index, position in zip(self.indices, positions, strict=True):
            self._studio.resetJointState(self.body, index, position)

    def frame(self, link: int) -> Array:
        """Return the 4×4 pose of a link's frame, as it was last posed."""
        return from_bullet(*self._studio.getLinkState(self.body, link, 0, 1)[4:6])

    def radius(self, link: int) -> float:
        """Return how far a link's shapes extend from its frame's origin."""
        inertial = from_bullet(*self._studio.getDynamicsInfo(self.body, link)[3:5])
        points = np.vstack([piece.moved(inertial).points for piece in self.shapes[link]])
        return float(np.linalg.norm(points, axis=1).max())

    def torques(
        self, positions: list[float], speeds: list[float], accelerations: list[float]
    ) -> Array:
        """Return the joint torques that a motion takes under gravity: inverse dynamics."""
        solve = self._studio.calculateInverseDynamics
        return np.array(solve(self.body, positions, speeds, accelerations))

    def _read_shapes(self, link: int, colour: tuple[float, ...]) -> list[Piece]:
        pieces, has_mesh = [], False
        for _, _, kind, (a, b, c), _, *pose in self._studio.getCollisionShapeData(self.body, link):
            primitives = {
                pybullet.GEOM_BOX: ("box", (a, b, c)),
                pybullet.GEOM_SPHERE: ("sphere", (2 * a,) * 3),
                pybullet.GEOM_CYLINDER: ("cylinder", (2 * b, 2 * b, a)),
                pybullet.GEOM_CAPSULE: ("cylinder", (2 * b, 2 * b, a + 2 * b)),
            }
            if kind in primitives:
                name, size = primitives[kind]
                pieces.append(Piece.of(Solid(name, np.array(size), from_bullet(*pose), colour)))
            has_mesh |= kind == pybullet.GEOM_MESH
        if has_mesh and len(vertices := np.array(self._studio.getMeshData(self.body, link)[1])) > 3:
            hull = Polyhedron.around(outermost(vertices, DRAWN_VERTICES))
            pieces.append(Piece(hull, np.eye(4), colour))
        return pieces
