"""Continuous collision checking: a motion is bisected until bounds show that it stays clear.

A *gap* is a distance that must stay positive: from a part to the bench, from the tool centre point
to a face of the workspace, or between two parts. Between two instants it can shrink only by what
the joints' motion allows, so nothing slips through between samples.
"""

import weakref
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.bullet import BulletClient, pybullet
from trialtree.core.errors import LimitError
from trialtree.core.geometry import transform_points
from trialtree.core.spaces import Array
from trialtree.drivers.robots.kinematics import Chain
from trialtree.drivers.robots.settings import Workspace
from trialtree.drivers.robots.trajectory import Trajectory

Mask = NDArray[np.bool_]
CLEARANCE = 2e-4
"""A gap of fewer metres may be refused. That is what lets the bisection end."""
ESCAPE_SLACK = 0.003
"""How many metres deeper a contact may get, on the way out of one that a motion starts in."""
MAX_START_DEPTH = 0.03
"""A motion that starts deeper in anything is refused: the rig file must be wrong."""
FIRST_STEP = 0.3
"""The joints' summed travel between the first samples, in radians."""
SPLIT = 4
"""The number of pieces into which an interval in doubt is cut."""
BATCH = 256
"""The max number of intervals that are checked at once."""
BULLET_MARGINS = 0.002
"""PyBullet pads each of two hulls by 1 mm."""
CONTACT_DISTANCE = 8
"""The index of the distance in a result of `getClosestPoints`."""
FAR = 1.0
"""Metres beyond which a distance is not worked out."""


@dataclass(frozen=True, eq=False)
class Part:
    """A convex piece of the arm, or an obstacle."""

    name: str
    joint: int
    """How many of the chain's joints move it. With 0 it stays still."""
    vertices: Array
    """In the last such joint's frame, or else in `pose`'s: (V, 3)."""
    pose: Array | None = None
    """The 4×4 pose in the world of a part that stays still."""
    is_obstacle: bool = False


class CollisionChecker:
    """Checks an arm against the bench, its workspace, obstacles and itself.

    Parts on neighbouring joints are not checked against each other, nor are those that overlap in
    most configurations, since such shapes share a housing.

    Args:
        chain: The arm's kinematics, in the bench frame.
        parts: Its parts, and the obstacles.
        bench: The height of the bench's surface.
        workspace: The box that the tool centre point must stay in.
    """

    def __init__(
        self, chain: Chain, parts: list[Part], bench: float, workspace: Workspace | None
    ) -> None:
        self._chain, self._bench, self._workspace = chain, bench, workspace
        self._parts = parts = sorted(parts, key=lambda part: part.joint)
        self._joints = np.array([part.joint for part in parts])
        samples = np.random.default_rng(0).uniform(chain.low, chain.high, (24, len(chain.low)))
        # What only turns about the vertical stands on the bench, as the base does.
        rises = np.ptp(chain.frames(samples)[:, :, 2], axis=0).max(axis=1) > 1e-6
        self._moving = np.flatnonzero(np.append(False, rises)[self._joints])

        # Each part gets a frame at the centre of the box around it.
        centres = [(part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2 for part in parts]
        self._vertices = [part.vertices - c for part, c in zip(parts, centres, strict=True)]
        self._half_sizes = np.array([vertices.max(axis=0) for vertices in self._vertices])
        self._boxes = np.array([np.eye(4) if part.pose is None else part.pose for part in parts])
        self._boxes[:, :3, 3] += np.matvec(self._boxes[:, :3, :3], np.array(centres))
        self._bullet = bullet = BulletClient()
        weakref.finalize(self, bullet.disconnect).atexit = False
        self._shapes = [
            bullet.createCollisionShape(pybullet.GEOM_MESH, vertices=vertices.tolist())
            for vertices in self._vertices
        ]

        tool = Part("the tool", len(chain.axes), chain.tool[None, :3, 3])
        over_planes = [parts[index] for index in self._moving] + [tool] * (6 if workspace else 0)
        self._plane_levers = np.reshape(list(map(self._levers, over_planes)), (-1, len(chain.axes)))
        self._planes = len(over_planes)
        self._set_pairs([
            (a, b) for a, b in combinations(range(len(parts)), 2)
            if parts[b].joint - parts[a].joint > (0 if parts[a].is_obstacle else 1)
        ])  # fmt: skip
        touching = (self.gaps(samples)[:, self._planes :] < CLEARANCE).mean(axis=0)
        self._set_pairs([
            pair for pair, share in zip(self.pairs, touching, strict=True)
            if share < 0.5 or parts[pair[0]].is_obstacle
        ])  # fmt: skip

    def _set_pairs(self, pairs: list[tuple[int, int]]) -> None:
        self.pairs = pairs
        self._first, self._second = np.array(pairs, dtype=int).reshape(-1, 2).T
        radii = np.array([np.linalg.norm(each, axis=1).max() for each in self._vertices])
        self._pair_radii = radii[self._first] + radii[self._second]
        levers = np.array([self._levers(part) for part in self._parts])
        # Joints that carry both parts do not move one against the other.
        between = np.arange(levers.shape[1]) >= self._joints[self._first, None]
        self._pair_levers = levers[self._second] * between

    def _levers(self, part: Part) -> Array:
        """The max metres that any of a part's points moves for a unit of each joint, (M,)."""
        chain, levers = self._chain, np.zeros(len(self._chain.axes))
        points, radius = part.vertices, 0.0  # The part lies within `radius` of the points' hull.
        for joint in reversed(range(part.joint)):
            axis = chain.axes[joint]
            if chain.slides[joint]:
                levers[joint], radius = 1, radius + chain.max_positions[joint]
            else:
                on_axis = np.outer(points @ axis, axis)
                radius += np.linalg.norm(points - on_axis, axis=1).max()
                levers[joint], points = radius, on_axis
            points = transform_points(chain.origins[joint], points)
        return levers

    def is_clear(self, angles: Array, by: float = CLEARANCE) -> Mask:
        """Whether every gap is at least `by` metres, for each row of angles."""
        return np.asarray((self.gaps(angles, by) >= by).all(axis=1))

    def require_clear(self, angles: Array) -> None:
        """Raise LimitError, naming the part, unless the arm is clear at these angles, (N,)."""
        gaps = self.gaps(angles[None])[0]
        if (gaps < CLEARANCE).any():
            raise LimitError(self._describe(gaps.argmin()))

    def gaps(self, angles: Array, exact_below: Array | float = CLEARANCE) -> Array:
        """Every gap in metres, (S, gaps), at angles of shape (S, N).

        A gap between two parts that is over `exact_below` may be understated, down to that.
        """
        frames = self._chain.frames(angles)
        still = np.broadcast_to(np.eye(4), (len(angles), 1, 4, 4))
        poses = np.concatenate([still, frames], axis=1)[:, self._joints] @ self._boxes
        gaps = np.empty((len(angles), self._planes + len(self.pairs)))
        for column, part in enumerate(self._moving):
            gaps[:, column] = (poses[:, part, 2, :3] @ self._vertices[part].T).min(axis=1)
        gaps[:, : len(self._moving)] += poses[..., 2, 3][:, self._moving] - self._bench
        if box := self._workspace:
            tool = frames[:, -1, :3] @ self._chain.tool[:, 3]
            gaps[:, len(self._moving) : self._planes] = np.hstack([tool - box.min, box.max - tool])
        gaps[:, self._planes :] = self._pair_gaps(poses, exact_below)
        return gaps

    def _pair_gaps(self, poses: Array, exact_below: Array | float) -> Array:
        """Ever tighter lower bounds, each only where the last is too low: spheres, boxes, hulls."""
        centres = np.ascontiguousarray(poses[..., :3, 3])
        offsets = np.asarray(centres.take(self._second, axis=1) - centres.take(self._first, axis=1))
        gaps = np.sqrt(np.einsum("spi,spi->sp", offsets, offsets)) - self._pair_radii
        samples, pairs = np.nonzero(gaps < exact_below)
        first, second = self._first[pairs], self._second[pairs]

        axes = poses[..., :3, :3]
        inverses = np.ascontiguousarray(axes.mT)[samples, first]
        rotations = inverses @ axes[samples, second]
        positions: Array = np.matvec(inverses, offsets[samples, pairs])
        spans, ours, theirs = np.abs(rotations), self._half_sizes[first], self._half_sizes[second]
        along = np.maximum(  # The boxes' separation along their faces' normals.
            np.abs(positions) - ours - np.matvec(spans, theirs),
            np.abs(np.vecmat(positions, rotations)) - theirs - np.vecmat(ours, spans),
        )
        gaps[samples, pairs] = np.maximum(np.maximum(along[:, 0], along[:, 1]), along[:, 2])

        if (close := (gaps < exact_below)[samples, pairs]).any():
            turns = scipy.spatial.transform.Rotation.from_matrix(
                rotations[close], assume_valid=True
            ).as_quat()
            queries = pairs[close].tolist(), positions[close].tolist(), turns.tolist()
            gaps[samples[close], pairs[close]] = list(map(self._distance, *queries))
        return np.asarray(gaps)

    def _distance(self, pair: int, position: list[float], quaternion: list[float]) -> float:
        first, second = self.pairs[pair]
        points = self._bullet.getClosestPoints(
            -1,
            -1,
            FAR,
            collisionShapeA=self._shapes[first],
            collisionShapeB=self._shapes[second],
            collisionShapePositionB=position,
            collisionShapeOrientationB=quaternion,
        )
        return float(points[0][CONTACT_DISTANCE] + BULLET_MARGINS) if points else FAR

    def check(self, trajectory: Trajectory) -> None:
        """Raise LimitError, naming the part, unless the whole motion stays clear.

        A motion that starts in slight contact may leave it, but may not end deeper.
        """
        try:
            self._check_above(trajectory, np.zeros(self._planes + len(self.pairs)))
            return
        except LimitError:
            first, last = self.gaps(trajectory.angles[[0, -1]])
            if not (touching := first < CLEARANCE).any():
                raise
        deep = first < -MAX_START_DEPTH
        deep[len(self._moving) : self._planes] = False  # It may come back from anywhere outside.
        if deep.any():
            raise LimitError(
                f"by the arm's model, {self._describe(deep.argmax(), 'is already in')}, by "
                f"{-first[deep.argmax()]:.3f} m. Are its base, bench, tool and obstacles right?"
            )
        if (worse := touching & (last < np.minimum(first - 1e-6, CLEARANCE))).any():
            raise LimitError(f"{self._describe(worse.argmax())}, further than at the start")
        self._check_above(trajectory, np.where(touching, first - ESCAPE_SLACK, 0))

    def _check_above(self, trajectory: Trajectory, floors: Array) -> None:
        """Raise LimitError unless every gap stays above its floor throughout."""
        speeds = np.abs(trajectory.speeds)
        travel = np.maximum(speeds[:-1], speeds[1:]).sum(axis=1) * trajectory.durations
        times = trajectory.subdivided(travel / FIRST_STEP)
        for start in range(0, len(times) - 1, BATCH):
            row = times[None, start : start + BATCH + 1]
            self._check_rows(trajectory, row, floors, np.ones((1, len(floors)), dtype=bool))

    def _check_rows(self, trajectory: Trajectory, times: Array, floors: Array, open_: Mask) -> None:
        """Check rows of consecutive times, for the gaps that are still in doubt in each row.

        No interval between two of the times may hold a change of acceleration.
        """
        planes = self._planes
        angles, speeds = trajectory.at(times)
        speeds = speeds @ self._chain.coupling.T
        durations = np.diff(times)[..., None]
        travel = np.maximum(np.abs(speeds[:, :-1]), np.abs(speeds[:, 1:])) * durations
        # A point strays from its chord by at most duration² / 8 times its acceleration. That has a
        # term for each joint's acceleration, and one for each pair of speeds with the outer lever.
        turned = travel * ~self._chain.slides
        bends = np.abs(np.diff(speeds, axis=1)) * durations
        bends += travel * (2 * np.cumsum(turned, axis=-1) - turned)
        sag = bends @ self._plane_levers.T / 8
        approach = travel @ self._pair_levers.T / 2

        needed = np.zeros((*times.shape, len(self.pairs)))
        needed[:, :-1] = approach
        needed[:, 1:] = np.maximum(needed[:, 1:], approach)
        needed = np.where(open_[:, None, planes:], needed + CLEARANCE, -np.inf)
        gaps = self.gaps(angles.reshape(times.size, -1), needed.reshape(times.size, -1))
        gaps = np.where(open_[:, None], gaps.reshape(*times.shape, -1) - floors, np.inf)
        if (hits := gaps < CLEARANCE).any():
            row, column, gap = np.argwhere(hits)[0]
            raise LimitError(f"{self._describe(gap)}, {times[row, column]:.2f} s into the motion")

        before, after = gaps[:, :-1], gaps[:, 1:]
        doubts = np.concatenate(
            [
                np.minimum(before, after)[..., :planes] < sag,
                (before + after)[..., planes:] / 2 < approach,
            ],
            axis=-1,
        )
        if (unsure := doubts.any(axis=-1)).any():
            rows = np.linspace(times[:, :-1][unsure], times[:, 1:][unsure], SPLIT + 1, axis=1)
            for start in range(0, len(rows), BATCH):
                batch = slice(start, start + BATCH)
                self._check_rows(trajectory, rows[batch], floors, doubts[unsure][batch])

    def _describe(self, gap: int | np.intp, verb: str = "would hit") -> str:
        if gap < len(self._moving):
            return f"{self._parts[self._moving[gap]].name} {verb} the bench at z = {self._bench:g}"
        if gap < self._planes:
            side, axis = divmod(int(gap) - len(self._moving), 3)
            return f"the tool would be beyond the workspace's {('min', 'max')[side]} {'xyz'[axis]}"
        first, second = self.pairs[gap - self._planes]
        return f"{self._parts[second].name} {verb} {self._parts[first].name}"
