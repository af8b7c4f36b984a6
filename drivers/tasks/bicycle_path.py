"""A smooth path on the ground, and how closely a batch of bicycles follows it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.spaces import Array

SAMPLE_SPACING = 0.05
"""The distance between a path's stored points, in metres."""
MAX_LENGTH = 10_000
"""The max length of a path, in metres, along straight lines between its points."""


class Path:
    """A cubic spline through points, which is periodic if the last is the first.

    Positions are complex numbers, x + iy, so that a rotation is a product.

    Args:
        points: Shape (n, 2), in metres.
        tolerance: The rms cross-track error, in metres, within which a ride has followed it.

    Attributes:
        length: Its arc length, in metres.
        samples: Positions along it, SAMPLE_SPACING apart.
        tangents: The unit tangent at each sample.

    Raises:
        ValueError: If two successive points are the same, or it is too long.
    """

    def __init__(self, points: ArrayLike, tolerance: float) -> None:
        from scipy.interpolate import CubicSpline  # Slow to import, and most rides have no path.

        corners = np.asarray(points, float) @ (1, 1j)
        knots = _distances_along(corners)
        if np.diff(knots).min() < SAMPLE_SPACING:
            raise ValueError("each point of a path must be at least 5 cm from the one before")
        if knots[-1] > MAX_LENGTH:
            raise ValueError(f"a path may be at most {MAX_LENGTH:,} m long")
        closed = corners[0] == corners[-1]
        spline = CubicSpline(knots, corners, bc_type="periodic" if closed else "natural")
        # The spline's parameter is not its arc length, so it is sampled again at equal distances.
        parameters = np.linspace(0, knots[-1], int(knots[-1] / SAMPLE_SPACING) + 2)
        distances = _distances_along(spline(parameters))
        self.length = float(distances[-1])
        self.tolerance = tolerance
        equal = np.interp(np.arange(0, self.length, SAMPLE_SPACING), distances, parameters)
        self.samples = spline(equal)
        self.tangents = np.exp(1j * np.angle(spline(equal, 1)))

    def position(self, distances: Array) -> NDArray[np.complex128]:
        """The positions at these distances along it. Past either end, it goes straight on."""
        index = self._index(distances)
        beyond = distances - index * SAMPLE_SPACING
        return np.asarray(self.samples[index] + beyond * self.tangents[index])

    def outline(self, points: int = 100) -> Array:
        """Equally spaced points from its start to its end, of shape (points, 2), for drawing."""
        positions = self.position(np.linspace(0, self.length, points))
        return np.column_stack([positions.real, positions.imag])

    def project(self, x: Array, y: Array, near: Array) -> tuple[Array, Array]:
        """Project positions onto the tangents at the distances `near`.

        Starting from the last answer keeps a rider on its own branch where the path crosses itself.

        Returns:
            The distance along the path, and the cross-track error, positive to the left.
        """
        index = self._index(near)
        offset = (x + 1j * y - self.samples[index]) / self.tangents[index]
        return index * SAMPLE_SPACING + offset.real, offset.imag

    def _index(self, distances: Array) -> NDArray[np.intp]:
        return np.rint(distances / SAMPLE_SPACING).astype(np.intp).clip(0, len(self.samples) - 1)


class PathProgress:
    """How far each lane has come along a path, and how far from it that lane has been.

    Attributes:
        distance: Along the path, in metres. All arrays have shape (lanes,).
        error: The latest cross-track error, in metres.
    """

    def __init__(self, path: Path, lanes: int) -> None:
        self.path = path
        self.distance, self.error, self._squared_errors, self._steps = np.zeros((4, lanes))

    def reset(self, lanes: NDArray[np.intp]) -> None:
        """Put the lanes with these indices back at the start."""
        for values in (self.distance, self.error, self._squared_errors, self._steps):
            values[lanes] = 0

    def update(self, x: Array, y: Array, riding: NDArray[np.bool_] | bool = True) -> None:
        """Take in one step's positions, of the lanes that are `riding` and have not finished."""
        riding = riding & ~self.finished
        distance, error = self.path.project(x, y, self.distance)
        self.distance = np.where(riding, distance, self.distance)
        self.error = np.where(riding, error, self.error)
        self._squared_errors += riding * self.error**2
        self._steps += riding

    @property
    def finished(self) -> NDArray[np.bool_]:
        """Whether each lane has passed the path's end."""
        return np.asarray(self.distance >= self.path.length)

    @property
    def rms_error(self) -> Array:
        """The root mean square of each lane's cross-track errors so far, in metres."""
        return np.asarray(np.sqrt(self._squared_errors / np.maximum(self._steps, 1)))

    @property
    def followed(self) -> NDArray[np.bool_]:
        """Whether each lane has finished, within the path's tolerance."""
        return np.asarray(self.finished & (self.rms_error <= self.path.tolerance))


def _distances_along(positions: NDArray[np.complex128]) -> Array:
    return np.concatenate([[0], np.abs(np.diff(positions)).cumsum()])
