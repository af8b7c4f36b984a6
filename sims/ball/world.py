"""The world of the ball throw."""

import numpy as np

from trialtree.core.config import Config
from trialtree.core.film import Film, Snapshots
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.perception.throwing.miss import miss_of
from trialtree.sims.ball.film import ball_film
from trialtree.sims.ball.physics import Ball, BallFlight, BallPhysics, Basket
from trialtree.sims.bullet import between_steps
from trialtree.sims.throwing.world import HandState, ThrowingSettings, ThrowingWorld
from trialtree.sims.world import Ranges


class BallWorldSettings(ThrowingSettings):
    """The throw's noise, the ball and the basket."""

    ball: Ball = Ball()
    basket: Basket = Basket()


class BallWorld(ThrowingWorld):
    """A throwing arm, a ball with air drag and a basket that can be moved."""

    Settings = BallWorldSettings
    settings: BallWorldSettings
    goal: Array
    """The middle of the rim, which the goal's driver keeps up to date."""

    def __init__(
        self, settings: BallWorldSettings, lanes: int, calibration: Config | None = None
    ) -> None:
        super().__init__(settings, lanes, calibration)
        self._physics = BallPhysics(settings.ball, settings.basket)

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.flight: BallFlight | None = None

    def lacks(self) -> str | None:
        return super().lacks() if hasattr(self, "goal") else "goal"

    def set_goal(self, position: Array) -> None:
        """Put the middle of the rim at (x, z), in metres."""
        self.goal = position

    def ball_position(self, time: float) -> Array | None:
        """Return the ball's (x, z) at a time in this trial, or None while the operator has it."""
        if self.flight and time >= self.released_at:
            return between_steps(self.flight.path, time - self.released_at)
        if self.flight or self.loaded:
            return self.hand(*self.joints(time)).position
        return None

    def success_ranges(self) -> Ranges:
        return {"miss": (0, 0)}

    def referee(self) -> list[Verdict]:
        if self.flight is None:
            return [Verdict(success=False)]
        return [Verdict(self.flight.scored, {"miss": miss_of(self.flight.free_path, self.goal)})]

    def film_snapshot(self) -> tuple[float, ...]:
        return self.loaded, *self.goal.tolist()

    def make_film(self, snapshots: Snapshots) -> Film:
        return ball_film(self, snapshots)

    def close(self) -> None:
        self._physics.close()

    def _simulate_flight(self, hand: HandState) -> None:
        self.flight = self._physics.simulate(hand, self.goal)
