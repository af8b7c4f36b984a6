"""Finding throws to start from, on an arm that nobody has taught one.

The estimate is of a rigid bottle without drag, whose sizes are the calibration's. A real one turns
more slowly once its water spreads, so these throws land short, and the learner does the rest.
"""

import math
from functools import partial

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.perception.bottle_finder import BottleView
from trialtree.trees.throwing.envelope import SAMPLES, Envelope, find_throws

COUNT = 8
MAX_RELEASE_TILT = math.radians(150)
"""The bottle must pass cap-down in the air, and be seen to."""
FLIGHT_SECONDS = (0.3, 1.0)
MAX_SIDEWAYS_SPEED = 0.3
"""In m/s. A bottle that lands sliding topples."""
MAX_HIDDEN_SECONDS = 0.4
"""For how long a first throw may fly above the picture."""
MAX_LEARNED_HIDDEN_SECONDS = 0.55
"""The same for a later one. It is safely short of the gap that the tracker bridges."""
CENTRE_OF_MASS = 0.7
"""The share of the bottle's length from its cap, with the water flung into its base."""
HEADROOM = 1.3
"""The factor on a throw's speeds that should still fit, so that a learner can turn it further."""
REFINEMENTS = (0.08, 0.04, 0.02)
"""The spread of each round of samples around the best so far, as a share of each range."""
ELITE = 50
REFINING_SAMPLES = 4000


def first_throws(arm: Arm, view: BottleView) -> Array:
    """Return a few safe throws, (N, 6) in degrees, that turn about once and land in view.

    Raises:
        InputError: There is none. It names the limit that is in the way.
    """
    job = "flip the bottle so that it lands in the camera's view"
    return np.degrees(find_throws(arm, partial(_flips, view), COUNT, job))


def stays_in_view(arm: Arm, view: BottleView, throw: Array) -> bool:
    """Return whether a throw, in degrees, should come back into the picture soon enough.

    A slow arm turns the bottle further by throwing it higher, so a learner needs this bound.
    """
    envelope, (angles, speeds) = Envelope.of(arm), np.radians(throw).reshape(2, 1, 3)
    beyond = CENTRE_OF_MASS * (view.body_length + view.cap_length)
    upward = np.matvec(envelope.velocity_map(angles, beyond), speeds)[:, 1]
    hidden = _hidden_seconds(view, envelope.point(angles, beyond)[:, 1], upward)
    return bool(hidden[0] <= MAX_LEARNED_HIDDEN_SECONDS)


def _hidden_seconds(view: BottleView, z: Array, upward: Array) -> Array:
    """Return how long flights from these heights, in m, at these speeds are above the picture."""
    top = view.to_plane(np.array([[view.image_size[0] / 2, 0]]))[0, 1]
    apex = z + np.maximum(upward, 0) ** 2 / (2 * GRAVITY)
    above = apex + (view.body_length + view.cap_length) / 2 - top
    return np.asarray(np.sqrt(8 * np.maximum(above, 0) / GRAVITY))


def _flips(view: BottleView, envelope: Envelope) -> Array:
    """Draw flights from all over the arm's range, and then ever nearer to the best of them."""
    rng = np.random.default_rng(0)
    flight_range = np.transpose([FLIGHT_SECONDS, (-MAX_SIDEWAYS_SPEED, MAX_SIDEWAYS_SPEED)])
    low, high = np.hstack([envelope.angle_range, flight_range])
    flights, throws = _solve(view, envelope, rng.uniform(low, high, (SAMPLES, len(low))))
    for spread in REFINEMENTS if len(flights) else ():
        near = rng.normal(rng.choice(flights[:ELITE], REFINING_SAMPLES), spread * (high - low))
        flights, throws = _solve(view, envelope, np.vstack([flights, near.clip(low, high)]))
    return throws


def _solve(view: BottleView, envelope: Envelope, flights: Array) -> tuple[Array, Array]:
    """Solve for the speeds that land each flight upright, and keep those that the arm can make.

    Args:
        view: The camera and the bottle.
        envelope: The arm.
        flights: Rows of three plane angles, the seconds in the air and the forward speed.

    Returns:
        The flights that fit and their throws, the best first.
    """
    flights = flights[envelope.plane.tilt(flights[:, :3]) % math.tau < MAX_RELEASE_TILT]
    angles, (seconds, forward) = flights[:, :3], flights[:, 3:].T
    length = view.body_length + view.cap_length
    beyond = CENTRE_OF_MASS * length
    x, z = envelope.point(angles, beyond).T
    upward = GRAVITY * seconds / 2 - (z - (length - beyond)) / seconds
    spin = (math.tau - envelope.plane.tilt(angles) % math.tau) / seconds

    rates = np.ones((len(angles), 3, 3))  # The last row sums the speeds to the spin.
    rates[:, :2] = envelope.velocity_map(angles, beyond)
    speeds = np.linalg.solve(rates, np.column_stack([forward, upward, spin])[..., None])[..., 0]
    throws = np.hstack([angles, speeds])

    width, height = view.image_size
    edges = view.to_plane(np.array([[0, height / 2], [width, height / 2], [width / 2, 0]]))
    (left, right), top = np.sort(edges[:2, 0]), edges[2, 1]
    landing = x + forward * seconds
    good = (max(left, 0) + length < landing) & (landing < right - length)
    good &= (z < top - 1.5 * length) & (_hidden_seconds(view, z, upward) < MAX_HIDDEN_SECONDS)
    good[good] = envelope.fits(throws[good])

    flights, throws = flights[good], throws[good]
    effort = np.maximum(np.abs(throws[:, 3:] / envelope.speeds).max(axis=1), 1 / HEADROOM**2)
    cramped = ~envelope.fits(throws * np.repeat([1, HEADROOM], 3))
    # Room for the learner comes first, and then a short flight, which lands softly.
    order = np.argsort(effort + 0.2 * cramped + 0.5 * flights[:, 3] + 0.2 * np.abs(flights[:, 4]))
    return flights[order], throws[order]
