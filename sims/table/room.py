"""The table balance's domain randomisation: what differs between trials, apart from the pose."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trialtree.core.spaces import Array

HANDS_APART = 0.142
"""Metres between the robot's grip and the partner's, so that 2 cm of crouch is 8° of tilt."""
CLUTTER_PIECES = 8
MAX_SWAY_DEG = np.array([1.5, 0.5, 2.0])
"""The max error of the head's roll, pitch and yaw, at a variation of 0."""
MAX_EXTRA_SWAY_DEG = np.array([6.5, 0, 6.0])
"""What a variation of 1 adds to that. More pitch could not be told from a tilt of the table."""
MAX_LOG_GAIN = np.full(3, 0.35)
"""The max error of the camera's white balance, as the logarithm of each channel's gain."""
TABLE_WIDTH = 0.31  # m
WOOD = (0.8, 0.62, 0.38)
MAX_WIDTH_ERROR = 0.04  # m
MAX_GRIP_SHIFT = 0.02  # m
MAX_GRIP_TURN_DEG = np.array([4.0, 4.0])
"""The table's max roll and yaw in the robot's hands."""


@dataclass(frozen=True, eq=False)
class Room:
    """One trial's room, table, grip and camera."""

    sway: Array
    """The error of the head's roll, pitch and yaw, in radians."""
    light: Array
    """The direction toward the light."""
    brightness: Array
    """The gain of each BGR channel."""
    colours: Array
    """A row of RGB, from 0 to 1, for the floor, the partner's clothes and each piece of clutter."""
    clutter: Array
    """A row of x and y, in metres, and yaw, in radians, for each piece."""
    partner_y: float
    """How far to one side the partner stands, in metres."""
    table_colour: Array
    """RGB, from 0 to 1."""
    table_width: float
    """From side to side, in metres."""
    grip_shift: float
    """How far to one side the table is held, in metres."""
    grip_turn: Array
    """The table's roll and yaw, in radians."""

    @classmethod
    def draw(cls, rng: np.random.Generator, variation: float) -> Self:
        """Sample one at random. `variation`, from 0 to 1, scales all but the room's ranges."""
        [own] = rng.spawn(1)  # So that the rest of a trial is the same at any variation.

        def within(limits: Array | float) -> Array:
            return np.asarray(variation * own.uniform(-limits, limits))

        return cls(
            sway=np.radians(rng.uniform(-MAX_SWAY_DEG, MAX_SWAY_DEG) + within(MAX_EXTRA_SWAY_DEG)),
            light=rng.uniform((-1, -1, 0.6), (1, 1, 1.5)),
            brightness=rng.uniform(0.6, 1.2)
            * rng.uniform(0.9, 1.1, 3)
            * np.exp(within(MAX_LOG_GAIN)),
            colours=rng.uniform(0.1, 0.95, (2 + CLUTTER_PIECES, 3)),
            clutter=rng.uniform((0.75, -0.9, 0), (2.4, 0.9, np.pi), (CLUTTER_PIECES, 3)),
            partner_y=rng.uniform(-0.08, 0.08),
            table_colour=variation * (own.uniform(0.1, 0.95, 3) - WOOD) + WOOD,
            table_width=TABLE_WIDTH + float(within(MAX_WIDTH_ERROR)),
            grip_shift=float(within(MAX_GRIP_SHIFT)),
            grip_turn=np.radians(within(MAX_GRIP_TURN_DEG)),
        )
