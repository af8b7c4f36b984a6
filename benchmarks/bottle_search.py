"""A long search for a bottle's most reliable throw, as a yardstick for learners.

It has what no learner has: the referee, the bottle's fill, thousands of throws and no camera to
stay in front of. It races throws from all over the arm's range, and then variations of the best.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.config.setup import Setup
from trialtree.trees.throwing.envelope import Envelope

THROWS = 1500
"""The budget. A third goes on the whole range, and the rest on variations."""
TEST_THROWS = 200
"""The winner's rate is measured afresh on so many."""
PERFECT = 60
"""A throw that has stood so often and never fallen ends the search."""
BATCH = 20
ELITE = 4


@dataclass
class Candidate:
    """A throw, in degrees and degrees a second, and how it has fared."""

    throw: Array
    stood: int = 0
    fell: int = 0

    @property
    def merit(self) -> float:
        """Its rate, shrunk towards a half so that a short run of luck does not win."""
        return (self.stood + 3) / (self.stood + self.fell + 6)

    @property
    def is_perfect(self) -> bool:
        """Whether it is good enough to end the search."""
        return self.stood >= PERFECT and not self.fell


class Search:
    """The search in one world."""

    def __init__(self, setup: Setup) -> None:
        self.world: Any = setup.built.world
        self.problem = setup.learner.problem
        self.envelope = Envelope.of(setup.built.rig.device("arm", Arm))
        self.rng = np.random.default_rng(0)
        self.throws = 0
        self.coefficients = np.array([0, 0.45, 0, 0])
        """Of a regression of the turn in flight, which only screens the candidates."""

    def stands(self, throw: Array) -> bool:
        """Release the bottle once, with the world's noise."""
        angles, speeds = self.envelope.plane.to_model(*np.radians(throw).reshape(2, 3))
        self.world.begin_trial(self.rng)
        self.world.move_arm(0, Trajectory(angles, np.zeros(1), 0 * angles[None], speeds))
        self.world.release(0)
        self.throws += 1
        return bool(self.world.referee()[0].success)

    def flights(self, throws: Array) -> tuple[Array, Array, Array]:
        """Return each throw's tilt at the release, its regressors, and its forward speed."""
        angles, speeds = np.hsplit(np.radians(throws), 2)
        bottle = self.world.settings.bottle
        beyond = bottle.grip_offset + 0.42 * bottle.body_length * (1 - bottle.fill)
        drop = np.maximum(self.envelope.point(angles, beyond)[:, 1] - bottle.body_length / 2, 0)
        forward, up = np.matvec(self.envelope.velocity_map(angles, beyond), speeds).T
        seconds, spin = (up + np.sqrt(up**2 + 2 * GRAVITY * drop)) / GRAVITY, speeds.sum(axis=1)
        tilt = (self.envelope.plane.tilt(angles) + math.pi) % math.tau - math.pi
        return tilt, np.column_stack([np.ones_like(spin), spin * seconds, spin, seconds]), forward

    def landing_errors(self, throws: Array) -> Array:
        """Estimate by how many degrees each throw lands past upright."""
        tilt, regressors, _ = self.flights(throws)
        return np.asarray(np.degrees(tilt + regressors @ self.coefficients) - 360)

    def near_upright(self) -> Array:
        """Return throws from the whole range that should land within 45° of upright."""
        throws = self.problem.space.sample(self.rng, 300_000)
        throws = throws[(throws[:, 3:].sum(axis=1) > 170) & (np.abs(self.flights(throws)[2]) < 1)]
        throws = throws[self.envelope.fits(np.radians(throws))]
        tried, landings = [], []
        for _ in range(2):
            for throw in throws[np.abs(self.landing_errors(throws)) < 45][len(tried) :][:30]:
                self.stands(throw)
                tried.append(throw)
                landings.append(self.world.flight.touchdown.tilt)
            tilt, regressors, _ = self.flights(np.array(tried))
            self.coefficients = np.linalg.lstsq(regressors, landings - tilt)[0]
        return np.asarray(throws[np.abs(self.landing_errors(throws)) < 45])

    def vary(self, throw: Array) -> Array:
        """Return another throw near this one, that should land at much the same angle."""
        spread = self.rng.choice([0.05, 0.2, 0.5]) * self.problem.unit
        throws = self.rng.normal(throw, spread, (300, len(throw)))
        throws = np.vstack([throws[self.envelope.fits(np.radians(throws))], throw])
        errors = self.landing_errors(throws)
        return np.asarray(throws[np.argmin(np.abs(errors - self.rng.normal(errors[-1], 2)))])

    def race(self, candidate: Candidate) -> Candidate:
        """Throw a candidate BATCH more times, but stop once it is clearly unreliable."""
        for _ in range(BATCH):
            stood = self.stands(candidate.throw)
            candidate.stood += stood
            candidate.fell += not stood
            if not stood and 3 * candidate.fell > candidate.stood:
                break
        return candidate

    def best(self) -> tuple[Array, float]:
        """Return the best throw that was found, and the share of fresh throws that it stands."""
        unseen = iter(self.near_upright())
        field: list[Candidate] = []
        while self.throws < THROWS and not (field and field[0].is_perfect):
            throw = next(unseen, None) if self.throws < THROWS / 3 else None
            if throw is None:
                throw = self.vary(field[self.rng.integers(ELITE)].throw)
            if self.problem.allows(throw):
                field.append(self.race(Candidate(throw)))
                field.sort(key=lambda one: -one.merit)
                leader = field[0]  # It must keep its place over more throws.
                if leader.merit > 0.75 and leader.stood + leader.fell < PERFECT:
                    self.race(leader)
                    field.sort(key=lambda one: -one.merit)
        throw = field[0].throw
        return throw, float(np.mean([self.stands(throw) for _ in range(TEST_THROWS)]))


def best_throw(settings: Mapping[str, Any]) -> tuple[Array, float]:
    """Search the bottle flip with these settings. Return the best throw and its rate."""
    with new_plan("bottle-flip", settings=settings).set_up(with_tree=False) as setup:
        return Search(setup).best()
