"""The simulated goal: two slides, and an accelerometer on the net."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from trialtree.core.clock import Clock
from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.tasks.goal import Goal, GoalSettings
from trialtree.sims.ball.world import BallWorld
from trialtree.sims.glide import Glide
from trialtree.sims.world import SimulatedDevice

FULL_SCALE = 16 * GRAVITY
"""The largest acceleration that an MPU6050 reads, in m/s²."""


class SimGoalSettings(GoalSettings):
    """The goal's range, and the model of its slides and its sensor."""

    speed: PositiveFloat = 0.25
    """Each slide's speed, in m/s."""
    net_mass: PositiveFloat = 0.03
    """The mass that an impact accelerates, in kilograms."""
    knock_seconds: PositiveFloat = 0.01
    """The duration of an impact."""
    rim_coupling: Annotated[float, Field(ge=0, le=1)] = 0.06
    """The fraction of an impact on the rim or the sides that reaches the net."""
    knock_spread: NonNegativeFloat = 0.35
    """The standard deviation of the log of the sensor's gain, which varies by throw."""
    noise: NonNegativeFloat = 0.5
    """The Rayleigh scale of what the sensor reads with no impact, in m/s²."""


class SimGoal(SimulatedDevice, Goal):
    """A simulated basket on two slides. Its accelerometer feels the rim too, so it can err."""

    Settings = SimGoalSettings
    settings: SimGoalSettings
    world_type = BallWorld
    world: BallWorld

    def __init__(self, settings: SimGoalSettings, clock: Clock, world: BallWorld) -> None:
        super().__init__(settings, clock, world)
        self._park()

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._park()
        self._gain = rng.lognormal(0, self.settings.knock_spread)
        self._noise = rng.rayleigh(self.settings.noise)

    @property
    def position(self) -> Array:
        return self._slides.place

    @property
    def moving(self) -> bool:
        return self._slides.moving

    def peak_acceleration(self, since: float) -> float:
        settings, world = self.settings, self.world
        impulses = [
            impact.impulse * (1 if impact.on_net else settings.rim_coupling)
            for impact in (world.flight.impacts if world.flight else [])
            if since <= world.released_at + impact.time <= self.clock.now()
        ]
        peak = self._gain * max(impulses, default=0) / settings.net_mass / settings.knock_seconds
        return min(peak + self._noise, FULL_SCALE)

    def stop(self) -> None:
        self._slides.stop()

    def _move_to(self, position: Array) -> Command:
        distance = float(np.abs(position - self.position).max())
        return self._slides.go(position, distance / self.settings.speed)

    def _park(self) -> None:
        self._slides = Glide(self.clock, self.settings.reach.middle, on_rest=self.world.set_goal)
