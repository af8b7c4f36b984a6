"""Forward and inverse kinematics of a serial chain, batched over any leading axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.spaces import Array

POSE_DIMENSIONS = 6
CONVERGED = 1e-6
"""The error, or else the step, below which an iteration ends: metres or radians."""
MAX_STEP = 0.5
"""The max step of a joint in one iteration, in radians."""
FULL_WEIGHTS = np.array([1, 1, 1, 0.3, 0.3, 0.3])
"""The weights of position, tilt and roll errors in the target's frame, in metres for each unit."""
PRIORITY_WEIGHTS = np.array([1, 1, 1, 3e-3, 3e-3, 5e-4])
"""The weights for an underactuated chain: position first, then tilt, then roll."""
NEXT, PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def motion_basis(axis: Array, slides: bool) -> Array:
    """Four 4×4 matrices, whose sum weighted by (1, sin q, cos q, q) is a joint's motion by q."""
    basis = np.zeros((4, 4, 4))
    basis[0] = np.eye(4)
    if slides:
        basis[3, :3, 3] = axis
    else:  # Rodrigues' formula.
        basis[0, :3, :3] = np.outer(axis, axis)
        basis[1, :3, :3] = np.cross(np.eye(3), axis)
        basis[2, :3, :3] = np.eye(3) - np.outer(axis, axis)
    return basis


def pose_error(poses: Array, targets: Array) -> Array:
    """The translation and rotation vector from poses to targets, in the targets' axes: (..., 6)."""
    local = targets[..., :3, :3].mT @ poses[..., :3, :]
    translation = np.vecmat(targets[..., :3, 3], targets[..., :3, :3]) - local[..., 3]
    sine_axis = (local[..., NEXT, PREVIOUS] - local[..., PREVIOUS, NEXT]) / 2
    cosine = (local[..., 0, 0] + local[..., 1, 1] + local[..., 2, 2] - 1) / 2
    if cosine.min() < -0.999:  # The sine says nothing of a half turn's axis.
        rotation = -scipy.spatial.transform.Rotation.from_matrix(local[..., :3]).as_rotvec()
    else:
        sine = np.sqrt(np.vecdot(sine_axis, sine_axis)) + 1e-300
        rotation = sine_axis * (np.arctan2(sine, cosine) / sine)[..., None]
    return np.concatenate([translation, rotation], axis=-1)


@dataclass(frozen=True, eq=False)
class Chain:
    """The moving joints from an arm's base to its tool.

    There are M of them, of which N are driven. The others mimic a driven one.
    """

    origins: Array
    """Each joint's frame in the one before, and the first in the world's: (M, 4, 4)."""
    axes: Array
    """Each joint's unit axis in its own frame, (M, 3)."""
    slides: NDArray[np.bool_]
    """Which are prismatic, (M,)."""
    coupling: Array
    """With `offsets`, the M positions are `coupling @ angles + offsets`: (M, N)."""
    offsets: Array
    tool: Array
    """The tool centre point in the last joint's frame, 4×4."""
    low: Array
    """With `high`, the driven joints' position limits, (N,)."""
    high: Array

    @cached_property
    def _bases(self) -> Array:
        motions = np.array(list(map(motion_basis, self.axes, self.slides)))
        return np.reshape(self.origins[:, None] @ motions, (-1, 4, 16))

    @property
    def underactuated(self) -> bool:
        """Whether it has too few joints to take every pose."""
        return len(self.low) < POSE_DIMENSIONS

    @property
    def max_positions(self) -> Array:
        """An upper bound on each of the M joints' distance from its zero, (M,)."""
        farthest = np.maximum(-self.low, self.high)
        return np.asarray(np.abs(self.coupling) @ farthest + np.abs(self.offsets))

    def widened(self, angles: Array) -> "Chain":
        """This chain, with its position limits widened where they exclude these angles."""
        if ((self.low <= angles) & (angles <= self.high)).all():
            return self
        return replace(self, low=np.minimum(self.low, angles), high=np.maximum(self.high, angles))

    def frames(self, angles: Array) -> Array:
        """Each joint's moved frame in the world, (..., M, 4, 4), at angles of shape (..., N)."""
        positions = angles @ self.coupling.T + self.offsets
        terms = np.ones((*positions.shape, 1, 4))
        terms[..., 0, 1], terms[..., 0, 2] = np.sin(positions), np.cos(positions)
        terms[..., 0, 3] = positions
        frames = (terms @ self._bases).reshape(*positions.shape, 4, 4)
        for joint in range(1, len(self.axes)):
            frames[..., joint, :, :] = frames[..., joint - 1, :, :] @ frames[..., joint, :, :]
        return frames

    def forward(self, angles: Array) -> Array:
        """The tool's pose in the world, (..., 4, 4)."""
        return np.asarray(self.frames(angles)[..., -1, :, :] @ self.tool)

    def pose_and_jacobian(self, angles: Array) -> tuple[Array, Array]:
        """The tool's pose, and its geometric Jacobian (..., 6, N), with the linear rows first."""
        frames = self.frames(angles)
        pose = frames[..., -1, :, :] @ self.tool
        axes = np.matvec(frames[..., :3, :3], self.axes)
        levers = pose[..., None, :3, 3] - frames[..., :3, 3]
        linear = axes[..., NEXT] * levers[..., PREVIOUS] - axes[..., PREVIOUS] * levers[..., NEXT]
        columns = np.concatenate([linear, axes], axis=-1)
        if self.slides.any():
            columns[..., self.slides, :3] = axes[..., self.slides, :]
            columns[..., self.slides, 3:] = 0
        return pose, columns.mT @ self.coupling

    def solve(
        self, targets: Array, seeds: Array, iterations: int, *, prioritised: bool = True
    ) -> tuple[Array, Array]:
        """Approach poses by damped least squares, within the position limits.

        Args:
            targets: The tool's poses, (..., 4, 4).
            seeds: The angles to start from, (..., N).
            iterations: The max number of steps.
            prioritised: Whether an underactuated chain puts the position first.

        Returns:
            The angles reached, and what is left of `pose_error` there.
        """
        weights = PRIORITY_WEIGHTS if prioritised and self.underactuated else FULL_WEIGHTS
        to_target = np.zeros((*targets.shape[:-2], 6, 6))
        to_target[..., :3, :3] = to_target[..., 3:, 3:] = targets[..., :3, :3].mT
        to_target *= weights[:, None]
        angles = np.minimum(np.maximum(seeds, self.low), self.high)
        for _ in range(iterations):
            pose, jacobian = self.pose_and_jacobian(angles)
            error = pose_error(pose, targets)
            if np.abs(error).max() < CONVERGED:
                return angles, error
            step = self._step(angles, to_target @ jacobian, weights * error)
            longest = np.abs(step).max(axis=-1, keepdims=True)
            step *= MAX_STEP / np.maximum(longest, MAX_STEP)
            angles = np.minimum(np.maximum(angles + step, self.low), self.high)
            if longest.max() < 10 * CONVERGED:
                break
        return angles, pose_error(self.forward(angles), targets)

    def _step(self, angles: Array, jacobian: Array, error: Array) -> Array:
        step = _damped_least_squares(jacobian, error)
        blocked = np.where(step > 0, angles >= self.high, angles <= self.low)
        if blocked.any():
            return _damped_least_squares(jacobian * ~blocked[..., None, :], error)
        return step


def _damped_least_squares(jacobian: Array, error: Array) -> Array:
    # Damping by the error (Sugihara, 2011) is stable far from a solution and quick near one.
    damping = 0.5 * np.vecdot(error, error) + 1e-9
    normal = jacobian.mT @ jacobian + damping[..., None, None] * np.eye(jacobian.shape[-1])
    return np.asarray(np.linalg.solve(normal, jacobian.mT @ error[..., None])[..., 0])


def joint_motion(axis: Array, slides: bool, position: float) -> Array:
    """The 4×4 transform by which a joint at this position moves its child."""
    terms: Sequence[float] = (1, np.sin(position), np.cos(position), position)
    return np.tensordot(terms, motion_basis(axis, slides), 1)
