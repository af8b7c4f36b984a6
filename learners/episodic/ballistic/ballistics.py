"""A model of a throw by any planar arm at any basket, with every size left unknown.

A particle is a row of numbers whose prior is standard normal. `BallisticModel` turns them into
link lengths, the shoulder's position, the release's delay, drag, the basket's width and so on.
Their only scale is the distance to the goal. The model is rough on purpose: a linear term takes up
joint offsets and all else that it lacks.

Inputs are rows of a throw's angles and speeds followed by the goal's x and z, all normalised.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array, Box

Float32s = NDArray[np.float32]

OUTLIER_PROBABILITY = 0.004
"""The probability of an outcome that nothing explains: a lucky bounce, or a wrong reading."""
FELT_ODDS = 8
"""Sets the prior on the fraction of hits that go unfelt: 6% at its median, and 95% in 0.6–28%."""
DIFFERENCE_STEP = 0.01
"""The step of the finite differences, in normalised parameters."""

# A particle's first columns. One for each link follows, then one for each input's linear term,
# and last the release's delay and the odds that a hit goes unfelt.
NOISE, BASKET_WIDTH, BALL_SIZE, BASKET_CENTRE, SHOULDER_X, SHOULDER_Z, DRAG, FIRST_LINK = range(8)


@dataclass(frozen=True)
class Landings:
    """How throws come down through the goal's height. Each array is (particles, throws)."""

    miss: Float32s
    """The metres beyond the goal."""
    slant: Float32s
    """One over the sine of the angle of descent."""


@dataclass(frozen=True)
class ThrowFeatures:
    """The terms of some throws that do not depend on the particle, worked out once."""

    per_link: Float32s
    """What a metre of each link adds to the ball's x, z and velocity, and then the rates of
    change of those: (4, 2 × links, throws)."""
    goal: Float32s
    """The goal's x and z in metres, (2, throws)."""
    inputs: Float32s
    """Shape (inputs, throws)."""


class BallisticModel:
    """Predicts a throw's miss and its probability of a hit, for each particle.

    Each unknown is written where it is used, as `median * exp(spread * column)` for a log-normal
    prior or `mean + spread * column` for a normal one. Lengths are fractions of the distance to
    the middle of the goal's range.

    Args:
        space: The throws' box: each joint's angle and then each one's speed, in degrees.
        goals: The box of the goal's x and z, in metres.
    """

    def __init__(self, space: Box, goals: Box) -> None:
        self._parameters = len(space)
        self._joints = len(space) // 2
        self.scale = float(np.linalg.norm(goals.middle))
        """The distance to the middle of the goal's range, in metres."""
        self._delay = FIRST_LINK + self._joints + len(space) + len(goals)
        self._unfelt = self._delay + 1
        self.dimensions = self._unfelt + 1
        """The length of a particle."""
        # An affine map from inputs to each link's heading and its rate, in radians, and the goal.
        sums = np.eye(len(space) + len(goals))
        sums[: len(space), : len(space)] = np.radians(np.kron(np.eye(2), np.tri(self._joints)))
        half_ranges = np.append(space.high - space.low, goals.high - goals.low) / 2
        self._matrix = (sums * half_ranges).astype(np.float32)
        self._offset = (sums @ np.append(space.middle, goals.middle)).astype(np.float32)[:, None]

    def features(self, inputs: Array) -> ThrowFeatures:
        """Prepare inputs of shape (throws, inputs) for `landings`."""
        columns = np.ascontiguousarray(inputs.T, np.float32)
        values = self._matrix @ columns + self._offset
        headings, rates = values[: self._joints], values[self._joints : self._parameters]
        sin, cos = np.sin(headings), np.cos(headings)
        vx, vz = rates * cos, rates * sin
        per_link = np.array([sin, vx, -cos, vz, vx, -rates * vz, vz, rates * vx])
        shape = 4, 2 * self._joints, len(inputs)
        return ThrowFeatures(per_link.reshape(shape), values[self._parameters :], columns)

    def landings(self, particles: Array, throws: ThrowFeatures) -> Landings:
        """Predict how each throw comes down, without noise."""
        scale = self.scale
        particles32 = particles.astype(np.float32)
        shoulder_x, shoulder_z, drag = particles32.T[[SHOULDER_X, SHOULDER_Z, DRAG], :, None]
        links = particles32[:, FIRST_LINK : FIRST_LINK + self._joints]
        linear = particles32[:, FIRST_LINK + self._joints : self._delay]
        delay = _later_column(particles32, self._delay)
        goal_x, goal_z = throws.goal

        # The ball's state at the release, from the shoulder, to first order in the delay.
        lengths = 0.17 * scale * np.exp(0.6 * links)
        x, z, vx, vz = np.concatenate([lengths, lengths * (0.01 * delay)], axis=1) @ throws.per_link

        # A parabola down to the goal's height, shortened by drag.
        drop = z + scale * (0.5 + 0.3 * shoulder_z) - goal_z
        descent_squared = vz**2 + 2 * GRAVITY * drop
        descent_speed = np.sqrt(np.maximum(descent_squared, 1e-4))
        flight_time = np.maximum(vz + descent_speed, 0) / GRAVITY
        drag_factor = 1 + 0.05 / scale * np.exp(drag) * np.sqrt(vx**2 + vz**2) * flight_time

        # A ball that stays below the goal counts as short by the height that it lacks.
        shortfall = np.minimum(descent_squared, 0) / (2 * GRAVITY)
        miss = x + vx * flight_time / drag_factor + shortfall - goal_x
        miss += scale * (0.05 * shoulder_x + 0.01 * linear @ throws.inputs)
        return Landings(miss, np.sqrt(1 + (vx / descent_speed) ** 2))

    def linearise(self, particle: Array, inputs: Array) -> tuple[Array, Array]:
        """Return one particle's misses, (throws,), and their gradients, (throws, parameters).

        The gradients are with respect to the normalised parameters.
        """
        # No step at first, and then one along each parameter.
        steps = DIFFERENCE_STEP * np.eye(self._parameters + 1, inputs.shape[1], -1)
        stepped = (inputs + steps[:, None]).reshape(-1, inputs.shape[1])
        misses = self.landings(particle[None], self.features(stepped)).miss
        misses = misses.reshape(len(steps), len(inputs)).astype(float)
        return misses[0], (misses[1:] - misses[0]).T / DIFFERENCE_STEP

    def miss_deviations(self, particles: Array, gradients: Array) -> Float32s:
        """Return the standard deviation of repeats of each throw in metres, (particles, throws).

        Every normalised parameter is taken to have the same noise, which `gradients` propagate.
        """
        noise = 0.02 * np.exp(0.7 * particles[:, NOISE, None])
        sensitivity = np.linalg.norm(gradients, axis=1) + 0.1 * self.scale
        return np.outer(noise.astype(np.float32), sensitivity.astype(np.float32))

    def basket_centres(self, particles: Array) -> Float32s:
        """Return the miss at which a hit is likeliest in metres, (particles, 1)."""
        centres = particles[:, BASKET_CENTRE, None].astype(np.float32)
        return np.asarray(0.2 * self._half_widths(particles) * centres)

    def hit_probabilities(
        self, particles: Array, landings: Landings, deviations: Float32s
    ) -> Float32s:
        """Return the probability that the net feels each throw go in, (particles, throws)."""
        opening = self._openings(particles, landings)
        offset = np.abs(landings.miss - self.basket_centres(particles))
        near_edge = _within((opening - offset) / deviations)
        far_edge = _within((opening + offset) / deviations)
        twice_inside = np.maximum(near_edge + far_edge, 0)
        # A sensor that feels under half of the hits is not considered.
        unfelt = _later_column(particles, self._unfelt).astype(np.float32)
        felt = 1 - OUTLIER_PROBABILITY - 0.5 / (1 + FELT_ODDS * np.exp(-1.2 * unfelt))
        return np.asarray(OUTLIER_PROBABILITY + (felt - OUTLIER_PROBABILITY) / 2 * twice_inside)

    def ceilings(self, particles: Array, landings: Landings, deviations: Float32s) -> Float32s:
        """Return the probability that each throw would go in were it aimed perfectly.

        It is high for a throw that is steep and repeats well. Its shape is (particles, throws).
        """
        return np.maximum(_within(self._openings(particles, landings) / deviations), 0)

    def _half_widths(self, particles: Array) -> Float32s:
        widths = particles[:, BASKET_WIDTH, None].astype(np.float32)
        return np.asarray(0.05 * self.scale * np.exp(0.6 * widths))

    def _openings(self, particles: Array, landings: Landings) -> Float32s:
        """Return the largest error that still goes in. It is less for a ball that comes in flat."""
        ball = 0.25 * np.exp(0.5 * particles[:, BALL_SIZE, None].astype(np.float32))
        return np.asarray(self._half_widths(particles) * (1 - ball * landings.slant))


def _within(z: Float32s) -> Float32s:
    """Approximate 2 Φ(z) − 1, the probability of a normal error within z standard deviations."""
    return np.asarray(np.tanh(0.85 * z))


def _later_column(particles: NDArray[np.floating], column: int) -> NDArray[np.floating]:
    """Return a column, (particles, 1), or zeros for particles of format 1, which end before it."""
    return np.asarray(particles[:, column : column + 1].sum(axis=1, keepdims=True))
