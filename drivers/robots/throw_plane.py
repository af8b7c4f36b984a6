"""Any arm with three parallel pitch joints, seen as a shoulder, an elbow and a wrist.

They move in a vertical plane along the bench's x axis, and the arm's other joints are held. In
that plane x points forward and z up, from the bench below the shoulder. The three *plane angles*
are zero where the line through elbow, wrist and fingers hangs straight down, and a positive one
swings its link forward and up. So a throw means the same on every arm, whatever its URDF's zeros.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.geometry import wrapped
from trialtree.core.spaces import Array
from trialtree.drivers.robots.model import RobotModel

PARALLEL = 0.01
"""Radians within which two axes count as parallel. URDFs often round a right angle."""
MIN_LINK = 0.01
"""The min distance in metres between two of the joints' axes."""
TOOL_WEIGHT = 0.01
"""The weight of turning the tool into the plane, against turning the joints' axes across it."""
HOME_WEIGHT = 1e-5
"""The weight of staying near home, which decides where nothing else does."""


@dataclass(frozen=True, eq=False)
class ThrowPlane:
    """An arm's three throwing joints. Get one from `throw_plane`. Arrays have shape (3,)."""

    model: RobotModel
    joints: NDArray[np.intp]
    """The indices of the shoulder, the elbow and the wrist among the model's joints."""
    held: Array
    """All the model's angles, with the other joints where a throw holds them: (joints,)."""
    signs: Array
    """With `offsets`, the plane angles are `signs * angles[joints] + offsets`."""
    offsets: Array
    lengths: Array
    """From each joint's axis to the next, and from the last to the fingers, in metres."""
    shoulder_height: float
    tool_angle: float
    """Radians from the last link's heading to the direction in which the fingers point."""

    @property
    def names(self) -> tuple[str, ...]:
        """The three joints' names in the model."""
        return tuple(self.model.joint_names[joint] for joint in self.joints)

    @property
    def angle_range(self) -> Array:
        """The min and max plane angles, (2, 3). Of several turns, it is the one around home."""
        box = self.model.joint_range
        low, high = np.sort(self.to_plane(np.array([box.low, box.high])), axis=0)
        first = np.clip(self.to_plane(self.model.home) - math.pi, low, high - math.tau)
        return np.where(high - low > math.tau, [first, first + math.tau], [low, high])

    def to_plane(self, angles: Array) -> Array:
        """The plane angles, (..., 3), at the model's angles."""
        return np.asarray(self.signs * angles[..., self.joints] + self.offsets)

    def to_model(self, angles: Array, speeds: Array) -> tuple[Array, Array]:
        """All the model's angles and speeds, at these plane angles and speeds."""
        all_angles, all_speeds = self.held.copy(), np.zeros_like(self.held)
        all_angles[self.joints] = self.signs * (angles - self.offsets)
        all_speeds[self.joints] = self.signs * speeds
        return all_angles, all_speeds

    def joint_positions(self, angles: Array) -> Array:
        """The (x, z) of shoulder, elbow, wrist and fingers, (..., 4, 2), at plane angles."""
        points = np.zeros((*angles.shape[:-1], 4, 2))
        points[..., 0, 1] = self.shoulder_height
        points[..., 1:, :] = self.lengths[:, None] * direction(np.cumsum(angles, axis=-1))
        return np.cumsum(points, axis=-2)

    def finger_velocity(self, angles: Array, speeds: Array) -> Array:
        """The fingers' velocity along x and z in m/s, (..., 2), at plane angles and speeds."""
        headings = np.cumsum(angles, axis=-1)
        tip_speeds = self.lengths * np.cumsum(speeds, axis=-1)  # Of each link, around its joint.
        tangents = np.stack([np.cos(headings), np.sin(headings)], axis=-1)
        return np.asarray(np.vecmat(tip_speeds, tangents))

    def tilt(self, angles: Array) -> Array:
        """The direction in which the fingers point, in radians from straight down: (...,)."""
        return np.asarray(angles.sum(axis=-1) + self.tool_angle)


def direction(heading: Array) -> Array:
    """The unit (x, z), (..., 2), that is turned so many radians forward from straight down."""
    return np.stack([np.sin(heading), -np.cos(heading)], axis=-1)


@lru_cache(maxsize=32)
def throw_plane(model: RobotModel) -> ThrowPlane:
    """Find an arm's throwing joints, and the angles near home at which to hold its others.

    The tool then points along the plane and its fingers close across it, if the arm allows that.

    Raises:
        InputError: The arm has no such three joints.
    """
    zero = model.joint_range.snap(np.zeros_like(model.home))
    for reference in (model.home, zero):
        for joints in _parallel_joints(model, reference):
            # A wrist that points straight out of the plane does not know which way to turn.
            found = [_hold(model, joints, seed) for seed in (reference, reference + 0.3)]
            held, errors = min(found, key=lambda each: round(float(np.abs(each[1]).sum()), 3))
            if np.abs(errors[:6]).max() < PARALLEL:
                plane = _measure(model, joints, held)
                if plane.lengths.min() > MIN_LINK:
                    return plane
    raise InputError(
        "a throw needs three parallel joints that can swing in a vertical plane along the bench's "
        f"x axis, and {', '.join(model.joint_names)} have none. If the arm only faces another "
        "way, turn its `base`"
    )


def _axes(model: RobotModel, angles: Array) -> tuple[Array, Array]:
    """Each driven joint's direction and a point on its axis, (joints, 3), in the bench frame."""
    chain = model.chain
    frames, rows = chain.frames(angles), np.abs(chain.coupling).argmax(axis=0)
    return np.matvec(frames[:, :3, :3], chain.axes)[rows], frames[rows, :3, 3]


def _parallel_joints(model: RobotModel, angles: Array) -> Iterator[NDArray[np.intp]]:
    """Each three joints that are parallel at these angles, and neither slide nor are mimicked."""
    chain, (axes, _) = model.chain, _axes(model, angles)
    plain = (np.count_nonzero(chain.coupling, axis=0) == 1) & (chain.slides @ chain.coupling == 0)
    for three in map(np.array, combinations(np.flatnonzero(plain), 3)):
        if np.abs(np.cross(axes[three[0]], axes[three[1:]])).max() < PARALLEL:
            yield three


def _hold(model: RobotModel, joints: NDArray[np.intp], seed: Array) -> tuple[Array, Array]:
    """Turn the other joints to bring these three across the plane. Also returns the errors."""
    others = np.setdiff1d(np.arange(len(seed)), joints)

    def whole(values: Array) -> Array:
        angles = model.home.copy()
        angles[others] = values
        return angles

    def errors(values: Array) -> Array:
        angles = whole(values)
        tool_across = model.forward(angles)[1, [0, 2]]
        askew = _axes(model, angles)[0][joints, ::2].ravel()
        return np.hstack([askew, TOOL_WEIGHT * tool_across, HOME_WEIGHT * (angles - model.home)])

    values, box = model.joint_range.snap(seed)[others], model.joint_range
    if len(others):
        values = scipy.optimize.least_squares(
            errors, values, bounds=(box.low[others], box.high[others]), gtol=1e-14
        ).x
    return whole(values), errors(values)


def _measure(model: RobotModel, joints: NDArray[np.intp], held: Array) -> ThrowPlane:
    axes, points = _axes(model, held)
    tool = model.forward(held)
    links = np.diff(np.vstack([points[joints], tool[:3, 3]])[:, ::2], axis=0)
    x, z = np.vstack([links, tool[::2, 2]]).T
    # The shoulder's angle is counted so that an arm that stands upright is near 180°.
    middles = np.array([math.pi / 2, 0, 0, 0])
    turns = wrapped(np.diff(np.arctan2(x, -z), prepend=0) - middles) + middles
    signs = -np.sign(axes[joints, 1])
    offsets = turns[:3] - signs * held[joints]
    offsets[np.abs(wrapped(offsets)) < 1e-9] = 0  # An arm that counts as we do keeps its numbers.
    return ThrowPlane(
        model,
        joints,
        held,
        signs,
        offsets,
        lengths=np.linalg.norm(links, axis=1).round(12),
        shoulder_height=float(points[joints[0], 2] - model.settings.bench),
        tool_angle=round(float(turns[3]), 12),
    )
