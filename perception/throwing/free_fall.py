"""Checking a clip's times against gravity."""

import math
from dataclasses import dataclass

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError

MIN_POSITION_NOISE = 0.001
"""A floor on the noise, in metres: a few detections can fit better than the camera sees."""
STANDARD_ERRORS = 3
"""A difference of this many standard errors is significant."""


@dataclass(frozen=True)
class FreeFallFit:
    """The downward acceleration of a flying object by its clip's times, in m/s²."""

    acceleration: float
    standard_error: float

    @classmethod
    def fit(cls, design: Array, positions: Array) -> tuple["FreeFallFit", Array]:
        """Fit positions by least squares.

        Args:
            design: Shape (n, terms). The first term's coefficient is the acceleration.
            positions: Shape (n,), in metres.

        Returns:
            The fall, and each position's residual in metres.
        """
        inverse = np.linalg.pinv(design)
        coefficients = inverse @ positions
        residuals = positions - design @ coefficients
        variance = residuals @ residuals / max(len(design) - design.shape[1], 1)
        error = max(math.sqrt(variance), MIN_POSITION_NOISE) * np.linalg.norm(inverse[0])
        return cls(float(coefficients[0]), float(error)), residuals

    @classmethod
    def of_tumbling(cls, times: Array, heights: Array, tilts: Array, ridge: float) -> "FreeFallFit":
        """Fit the fall of a long object, whose centre of mass lies somewhere along its axis.

        Args:
            times: In seconds, (n,).
            heights: Those of the object's middle, (n,).
            tilts: Its axis from upright in radians, unwrapped, (n,).
            ridge: A height's noise over the centre of mass's usual offset from the middle.
        """
        since = times - times[0]
        terms = np.transpose([-(since**2) / 2, since, np.ones_like(since), np.cos(tilts)])
        return cls.fit(np.vstack([terms, (0, 0, 0, ridge)]), np.append(heights, 0))[0]

    @property
    def is_significant(self) -> bool:
        """Whether the downward acceleration is significantly above zero."""
        return self.acceleration > STANDARD_ERRORS * self.standard_error

    def is_gravity(self, max_ratio: float = 1) -> bool:
        """Return whether the acceleration may be within a factor of `max_ratio` of gravity."""
        tolerance = STANDARD_ERRORS * self.standard_error
        return (
            GRAVITY / max_ratio - tolerance <= self.acceleration <= GRAVITY * max_ratio + tolerance
        )

    def require_gravity(self, item: str, max_ratio: float) -> None:
        """Raise NotSeenError, naming `item` and the likely causes, unless `is_gravity`."""
        if self.is_gravity(max_ratio):
            return
        if not self.is_significant:
            raise NotSeenError(f"the {item} was not seen to fall freely")
        slowed = math.sqrt(GRAVITY / self.acceleration)
        how = f"slowed {slowed:.1f}" if slowed > 1 else f"sped up {1 / slowed:.1f}"
        raise NotSeenError(
            f"the clip's times are wrong: the {item} falls at {self.acceleration:.2g} m/s², as if "
            f"the clip were {how} times. Use one with the frame rate that it was filmed at. "
            "If it has that, check marks_apart"
        )
