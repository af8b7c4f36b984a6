"""Telling a ball's free flight from the rest of its track, and extrapolating it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import lsq_linear

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.perception.throwing.free_fall import Fall

MIN_SIGHTINGS = 5
MAX_RESIDUAL = 0.01
"""Metres between a sighting and its arc."""
MAX_STRAYS = 2
"""So many sightings in a row may be off an arc, as when something hides part of the ball."""
TIMES = np.linspace(0, 2, 401)
MAX_DRAG = 0.5
"""Deceleration over speed squared, per metre. A table-tennis ball has about 0.13."""
DRAG_RIDGE = 0.003
"""Keeps the drag near zero when the ball was seen too briefly to tell it."""


@dataclass(frozen=True, eq=False)
class Track:
    """Sightings of a ball, oldest first."""

    times: Array
    """Shape (n,), in seconds."""
    places: Array
    """Rows of (x, z), in metres."""
    pixels: Array
    """Rows of (u, v)."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | list[int]) -> "Track":
        return Track(self.times[rows], self.places[rows], self.pixels[rows])

    @property
    def extent(self) -> Array:
        """The metres that it spans in x and in z."""
        return np.asarray(np.ptp(self.places, axis=0))

    @property
    def fall(self) -> Fall:
        """Its downward acceleration, apart from the drag's."""
        return self._fit[0]

    @property
    def is_arc(self) -> bool:
        """Whether drag and some constant vertical acceleration explain it, at any time scale."""
        return len(self) < 3 or bool(np.abs(self._fit[1]).max() < MAX_RESIDUAL)

    @property
    def is_exactly_free(self) -> bool:
        """Whether its acceleration is that of gravity, to within one standard error."""
        return abs(self.fall.acceleration - GRAVITY) < self.fall.standard_error

    def arcs(self) -> list["Track"]:
        """Its parts that are arcs, oldest first. A hand, a swing or a bounce ends one."""
        return [self] if self.is_arc else list(self._arcs_from_the_end())[::-1]

    def path(self, start: float) -> Array:
        """The flight under gravity and square-law drag that passes nearest the sightings.

        Args:
            start: The time at which the path begins, which is not after the first sighting.

        Returns:
            Rows of (x, z) in metres, over two seconds.
        """
        times = self.times - start
        if not self.fall.is_gravity():  # The path's shape does not depend on the time scale.
            times = times * np.sqrt(self.fall.acceleration / GRAVITY)
        return _fit_path(times, self.places)

    def _arcs_from_the_end(self) -> Iterator["Track"]:
        end = len(self)
        while end:
            rows = [end - 1]
            for row in reversed(range(end - 1)):
                if rows[0] - row > MAX_STRAYS + 1:
                    break
                # A few sightings fit nearly anything, so they cannot tell which is the stray.
                if self[[row, *rows]].is_arc:
                    rows.insert(0, row)
                elif len(rows) < MIN_SIGHTINGS:
                    break
            yield self[rows]
            end = rows[0] if len(rows) >= MIN_SIGHTINGS else end - 1

    @cached_property
    def _fit(self) -> tuple[Fall, Array]:
        """The drag's term takes its velocities from a parabola, which makes the fit linear."""
        times = self.times - self.times[0]
        grid = np.linspace(0, times[-1], 32)
        parabola = polynomial.polyfit(times, self.places, deg=2)
        velocity = parabola[1] + 2 * np.outer(grid, parabola[2])
        drag = np.linalg.norm(velocity, axis=1, keepdims=True) * velocity
        lag = _integral(_integral(drag, grid), grid)
        terms = np.zeros((len(times), 2, 6))
        terms[:, 1, 0] = -(times**2) / 2
        terms[:, :, 1:3] = np.eye(2)
        terms[:, :, 3:5] = np.eye(2) * times[:, None, None]
        terms[:, :, 5] = np.transpose([-np.interp(times, grid, axis) for axis in lag.T])
        design = np.vstack([terms.reshape(-1, 6), (0, 0, 0, 0, 0, DRAG_RIDGE)])
        fall, residuals = Fall.fit(design, np.append(self.places, 0))
        return fall, residuals[:-1]


def _fit_path(times: Array, places: Array) -> Array:
    """The flight at TIMES.

    Given the velocities, a path is linear in its start, its first velocity and the drag. So each
    round fits those with the velocities of the round before.
    """
    fall = np.outer(TIMES, (0, -GRAVITY))
    still = np.broadcast_to(np.eye(2), (len(TIMES), 2, 2))
    risen = places + np.outer(times**2, (0, GRAVITY / 2))
    speed, velocity = np.zeros((len(TIMES), 1)), fall
    for _ in range(6):
        lag = _integral(_integral(speed * velocity))
        terms = np.dstack([still, still * TIMES[:, None, None], -lag])
        seen = np.apply_along_axis(lambda term: np.interp(times, TIMES, term), 0, terms)
        design = np.vstack([seen.reshape(-1, 5), (0, 0, 0, 0, DRAG_RIDGE)])
        bounds = ([*[-np.inf] * 4, 0], [*[np.inf] * 4, MAX_DRAG])
        fit = lsq_linear(design, np.append(risen, 0), bounds, method="bvls").x
        kept = np.exp(-fit[4] * _integral(speed))
        velocity = kept * (fit[2:4] + _integral((0, -GRAVITY) / kept))
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    return np.asarray(fit[:2] + _integral(velocity))


def _integral(values: Array, times: Array = TIMES) -> Array:
    return np.asarray(cumulative_trapezoid(values, times, axis=0, initial=0), dtype=float)
