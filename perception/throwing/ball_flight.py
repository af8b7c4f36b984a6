"""Telling a ball's free flight from the rest of its track, and extrapolating it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.polynomial import polynomial

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.perception.throwing.free_fall import FreeFallFit

MIN_DETECTIONS = 5
"""The fewest detections that count as a flight."""
MAX_RESIDUAL = 0.01
"""The max distance between a detection and its arc, in metres."""
MAX_OUTLIERS = 2
"""So many detections in a row may be off an arc, as when something hides part of the ball."""
PATH_TIMES = np.linspace(0, 2, 401)
"""The seconds from its start at which a flight's path is worked out."""
FIT_ITERATIONS = 6
MAX_DRAG = 0.5
"""Deceleration over speed squared, per metre. A table-tennis ball has about 0.13."""
DRAG_RIDGE = 0.003
"""A ridge weight that keeps the drag near zero when the ball was seen too briefly to tell it."""


@dataclass(frozen=True, eq=False)
class BallTrack:
    """Detections of a ball, oldest first."""

    times: Array
    """Shape (n,), in seconds."""
    positions: Array
    """Shape (n, 2): (x, z) in metres."""
    pixels: Array
    """Shape (n, 2): (u, v)."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | list[int]) -> "BallTrack":
        return BallTrack(self.times[rows], self.positions[rows], self.pixels[rows])

    @property
    def fall(self) -> FreeFallFit:
        """The fit of its downward acceleration, apart from the drag's."""
        return self._fit[0]

    @property
    def is_arc(self) -> bool:
        """Whether drag and some constant vertical acceleration explain it, at any time scale."""
        return len(self) < 3 or bool(np.abs(self._fit[1]).max() < MAX_RESIDUAL)

    @property
    def is_exactly_free(self) -> bool:
        """Whether its acceleration is that of gravity, to within one standard error."""
        return abs(self.fall.acceleration - GRAVITY) < self.fall.standard_error

    def arcs(self) -> list["BallTrack"]:
        """Split it into ballistic arcs, oldest first. A hand, a swing or a bounce ends one."""
        return [self] if self.is_arc else list(self._arcs_from_the_end())[::-1]

    def path(self, start: float) -> Array:
        """The flight under gravity and square-law drag that passes nearest the detections.

        Args:
            start: The time at which the path begins, which is not after the first detection.

        Returns:
            Rows of (x, z) in metres, over two seconds.
        """
        times = self.times - start
        if not self.fall.is_gravity():  # The path's shape does not depend on the time scale.
            times = times * np.sqrt(self.fall.acceleration / GRAVITY)
        return _fit_path(times, self.positions)

    def _arcs_from_the_end(self) -> Iterator["BallTrack"]:
        end = len(self)
        while end:
            rows = [end - 1]
            for row in reversed(range(end - 1)):
                if rows[0] - row > MAX_OUTLIERS + 1:
                    break
                # A few detections fit nearly anything, so they cannot tell which is the outlier.
                if self[[row, *rows]].is_arc:
                    rows.insert(0, row)
                elif len(rows) < MIN_DETECTIONS:
                    break
            yield self[rows]
            end = rows[0] if len(rows) >= MIN_DETECTIONS else end - 1

    @cached_property
    def _fit(self) -> tuple[FreeFallFit, Array]:
        """The fit and its residuals. Drag uses a parabola's velocities, which keeps it linear."""
        times = self.times - self.times[0]
        grid = np.linspace(0, times[-1], 32)
        parabola = polynomial.polyfit(times, self.positions, deg=2)
        velocity = parabola[1] + 2 * np.outer(grid, parabola[2])
        drag = np.linalg.norm(velocity, axis=1, keepdims=True) * velocity
        drag_term = _integral(_integral(drag, grid), grid)
        # The unknowns: the acceleration, the first position (2), the first velocity (2), the drag.
        terms = np.zeros((len(times), 2, 6))
        terms[:, 1, 0] = -(times**2) / 2
        terms[:, :, 1:3] = np.eye(2)
        terms[:, :, 3:5] = np.eye(2) * times[:, None, None]
        terms[:, :, 5] = np.transpose([-np.interp(times, grid, axis) for axis in drag_term.T])
        design = np.vstack([terms.reshape(-1, 6), (0, 0, 0, 0, 0, DRAG_RIDGE)])
        fall, residuals = FreeFallFit.fit(design, np.append(self.positions, 0))
        return fall, residuals[:-1]


def _fit_path(times: Array, positions: Array) -> Array:
    """Fit a flight with drag to positions, and return its (x, z) at PATH_TIMES.

    Given the velocities, a path is linear in its start, its first velocity and the drag. So each
    iteration fits those with the velocities of the one before.
    """
    identity = np.broadcast_to(np.eye(2), (len(PATH_TIMES), 2, 2))
    without_gravity = positions + np.outer(times**2, (0, GRAVITY / 2))
    speed = np.zeros((len(PATH_TIMES), 1))
    velocity = np.outer(PATH_TIMES, (0, -GRAVITY))
    for _ in range(FIT_ITERATIONS):
        drag_term = _integral(_integral(speed * velocity))
        terms = np.dstack([identity, identity * PATH_TIMES[:, None, None], -drag_term])
        at_detections = np.apply_along_axis(
            lambda term: np.interp(times, PATH_TIMES, term), 0, terms
        )
        design = np.vstack([at_detections.reshape(-1, 5), (0, 0, 0, 0, DRAG_RIDGE)])
        bounds = ([*[-np.inf] * 4, 0], [*[np.inf] * 4, MAX_DRAG])
        wanted = np.append(without_gravity, 0)
        fit = scipy.optimize.lsq_linear(design, wanted, bounds, method="bvls").x
        start, start_velocity, drag = fit[:2], fit[2:4], fit[4]
        decay = np.exp(-drag * _integral(speed))
        velocity = decay * (start_velocity + _integral((0, -GRAVITY) / decay))
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    return np.asarray(start + _integral(velocity))


def _integral(values: Array, times: Array = PATH_TIMES) -> Array:
    integral = scipy.integrate.cumulative_trapezoid(values, times, axis=0, initial=0)
    return np.asarray(integral, dtype=float)
