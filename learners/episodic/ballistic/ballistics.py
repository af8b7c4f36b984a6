"""The form of a throw by any planar arm at any basket, with every size left unknown.

A guess is a row of standard normal numbers, which `Ballistics` turns into link lengths, a
shoulder's place, drag, a basket's width and so on. Their only scale is the distance to the goal.
The form is rough on purpose: a linear term takes up joint zeros, delays and all else that it lacks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array, Box

FLUKE = 0.004
"""The chance of an outcome that nothing explains: a lucky bounce, or a wrong reading."""
NUDGE = 0.01
Single = NDArray[np.float32]


@dataclass(frozen=True)
class Landings:
    """A row for each guess and a column for each throw."""

    miss: Single
    """How far beyond the goal the ball comes down through its height."""
    slant: Single
    """One over the sine of the angle at which it does."""


class Throws:
    """Rows of normalised angles, speeds and goal, as the terms that all guesses share."""

    def __init__(self, inputs: Array, space: Box, goals: Box) -> None:
        throws = np.radians(space.denormalise(inputs[:, : len(space)]))
        headings, turning = (np.cumsum(half, axis=1).T for half in np.split(throws, 2, axis=1))
        sin, cos = np.sin(headings), np.cos(headings)
        self.per_link = np.array([sin, -cos, turning * cos, turning * sin], np.float32)
        """What a metre of each link adds to the ball's x and z, and to their speeds."""
        self.goal = goals.denormalise(inputs[:, len(space) :]).T.astype(np.float32)
        self.inputs = inputs.T.astype(np.float32)


class Ballistics:
    def __init__(self, space: Box, goals: Box) -> None:
        self._space, self._goals = space, goals
        self._joints = len(space) // 2
        self._scale = float(np.linalg.norm(goals.middle))
        self.unknowns = 7 + self._joints + len(space) + len(goals)

    def throws(self, inputs: Array) -> Throws:
        return Throws(inputs, self._space, self._goals)

    def landings(self, guesses: Array, throws: Throws) -> Landings:
        scale, single = self._scale, guesses.astype(np.float32)
        shoulder_x, shoulder_z, drag = single.T[4:7, :, None]
        links, linear = np.split(single[:, 7:], [self._joints], axis=1)
        x, z, forward, up = 0.17 * scale * np.exp(0.6 * links) @ throws.per_link
        drop = z + scale * (0.5 + 0.3 * shoulder_z) - throws.goal[1]
        falling_squared = up**2 + 2 * GRAVITY * drop
        falling = np.sqrt(np.maximum(falling_squared, 1e-4))
        time = np.maximum(up + falling, 0) / GRAVITY
        slowing = 1 + 0.05 / scale * np.exp(drag) * np.sqrt(forward**2 + up**2) * time
        too_low = np.minimum(falling_squared, 0) / (2 * GRAVITY)
        miss = x + forward * time / slowing + too_low - throws.goal[0]
        miss += scale * (0.05 * shoulder_x + 0.01 * linear @ throws.inputs)
        return Landings(miss, np.sqrt(1 + (forward / falling) ** 2))

    def slopes(self, guess: Array, inputs: Array) -> Array:
        """For each throw, how one guess's miss changes with each normalised parameter."""
        nudges = NUDGE * np.eye(len(self._space) + 1, inputs.shape[1], -1)
        nudged = (inputs + nudges[:, None]).reshape(-1, inputs.shape[1])
        misses = self.landings(guess[None], self.throws(nudged)).miss
        misses = misses.reshape(len(nudges), len(inputs))
        return np.asarray((misses[1:] - misses[0]).T / NUDGE, dtype=float)

    def scatter(self, guesses: Array, slopes: Array) -> Single:
        """How far repeats of a throw land apart, if each parameter jitters alike in its range."""
        jitter = 0.02 * np.exp(0.7 * guesses[:, :1])
        steepness = np.linalg.norm(slopes, axis=1) + 0.1 * self._scale
        return np.outer(jitter.astype(np.float32), steepness.astype(np.float32))

    def chances(self, guesses: Array, landings: Landings, scatter: Single) -> Single:
        """Of a hit. A basket looks narrower to a ball that comes in flat."""
        width, ball, centre = guesses.astype(np.float32).T[1:4, :, None]
        half_width = 0.05 * self._scale * np.exp(0.6 * width)
        room = half_width * (1 - 0.25 * np.exp(0.5 * ball) * landings.slant)
        off = np.abs(landings.miss - 0.2 * half_width * centre)
        # A logistic curve of 1.7 deviations is within 1% of the normal one.
        near, far = (np.tanh(0.85 * (room + side * off) / scatter) for side in (-1, 1))
        return np.asarray(FLUKE + (0.5 - FLUKE) * np.maximum(near + far, 0))
