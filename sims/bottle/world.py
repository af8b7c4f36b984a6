"""The world of the bottle flip."""

import math

import numpy as np

from trialtree.core.config import Config
from trialtree.core.film import Film, Snapshots
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.perception.flip import UPRIGHT_LANDING_DEG
from trialtree.sims.bottle.bottle import Bottle
from trialtree.sims.bottle.film import bottle_model
from trialtree.sims.bottle.physics import BottleFlight, BottlePhysics, held_pose
from trialtree.sims.bullet import between_steps
from trialtree.sims.throwing.film import throw_film
from trialtree.sims.throwing.world import HandState, ThrowingSettings, ThrowingWorld


class BottleWorldSettings(ThrowingSettings):
    """The throw's noise, and the bottle."""

    bottle: Bottle = Bottle()


class BottleWorld(ThrowingWorld):
    """A throwing arm, a table and a part-filled bottle."""

    Settings = BottleWorldSettings
    settings: BottleWorldSettings

    def __init__(
        self, settings: BottleWorldSettings, lanes: int, calibration: Config | None = None
    ) -> None:
        super().__init__(settings, lanes, calibration)
        self._physics = BottlePhysics(settings.bottle)

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.flight: BottleFlight | None = None

    def bottle_pose(self, time: float) -> Array | None:
        """Return the bottle's (x, z, tilt) at a time in this trial, or None if it is not loaded."""
        if self.flight and time >= self.released_at:
            return between_steps(self.flight.poses, time - self.released_at)
        if self.flight or self.loaded:
            return held_pose(self.settings.bottle, self.hand(*self.joints(time)))
        return None

    def referee(self) -> list[Verdict]:
        if self.flight is None:
            return [Verdict(success=False)]
        touchdown = self.flight.touchdown
        measurements = {
            "landing_angle": math.degrees(touchdown.tilt - math.tau) + UPRIGHT_LANDING_DEG,
            "spin": math.degrees(touchdown.spin),
            "horizontal_speed": touchdown.horizontal_speed,
        }
        return [Verdict(self.flight.standing and self.flight.flips == 1, measurements)]

    def make_film(self, snapshots: Snapshots) -> Film:
        poses = self.flight.poses if self.flight else None
        return throw_film(self, snapshots, bottle_model(self.settings.bottle), poses)

    def close(self) -> None:
        self._physics.close()

    def _simulate_flight(self, hand: HandState) -> None:
        self.flight = self._physics.simulate(hand)
