"""The metres and the seconds of a clip that has no calibration, from how its object falls."""

import math
from dataclasses import dataclass

from trialtree.core.constants import GRAVITY
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.throwing.free_fall import FreeFallFit
from trialtree.perception.tracking import Kind

MAX_GRAVITY_RATIO = 1.8
"""An acceleration within this factor of gravity is put down to noise, and not to slow motion."""


@dataclass(frozen=True)
class Scale:
    """What turns an object's lengths into metres, and a clip's seconds into real ones."""

    length: float
    """The object's length in metres."""
    slowdown: float = 1.0
    """How many times slower than life the clip plays."""

    @classmethod
    def of(
        cls, fall: FreeFallFit, kind: Kind, length: float | None = None, strict: bool = False
    ) -> "Scale":
        """Gravity gives one of the two: the length if it can be right, or else the slowdown.

        Args:
            fall: The object's acceleration, in its own lengths a second squared of the clip.
            kind: Gives the lengths that it can have, and its usual one.
            length: Its length in metres, if that is known.
            strict: Refuse a clip whose times are not real.

        Raises:
            NotSeenError: The object does not fall freely.
        """
        shortest, usual, longest = kind.lengths
        if length is not None:
            in_metres = FreeFallFit(fall.acceleration * length, fall.standard_error * length)
            if strict:
                in_metres.require_gravity(kind.name, MAX_GRAVITY_RATIO)
            if strict or (fall.is_significant and in_metres.is_gravity(MAX_GRAVITY_RATIO)):
                return cls(length)
        if fall.acceleration <= 0:
            raise NotSeenError(f"the {kind.name} was not seen to fall freely")
        if length is None:
            implied = GRAVITY / fall.acceleration
            if shortest <= implied <= longest:
                return cls(implied)
            length = usual
        slowdown = math.sqrt(GRAVITY / (fall.acceleration * length))
        # Nobody films a throw in time lapse, so a fall that seems too quick is noise.
        return cls(length, slowdown if slowdown**2 > MAX_GRAVITY_RATIO else 1.0)
