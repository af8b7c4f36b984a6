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
"""That of an MPU6050."""


class SimGoalSettings(GoalSettings):
    speed: PositiveFloat = 0.25
    """Of each slide."""
    net_mass: PositiveFloat = 0.03
    knock_seconds: PositiveFloat = 0.01
    """The time over which the net takes up a knock."""
    rim_coupling: Annotated[float, Field(ge=0, le=1)] = 0.06
    """The share of a knock on the rim or the sides that reaches the net."""
    knock_spread: NonNegativeFloat = 0.35
    """A knock is felt more or less by where it falls: the deviation of that factor's logarithm."""
    noise: NonNegativeFloat = 0.5
    """The size of the jolt that the sensor reads with nothing there, in m/s²."""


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
        self._floor = rng.rayleigh(self.settings.noise)

    @property
    def position(self) -> Array:
        return self._slides.place

    @property
    def moving(self) -> bool:
        return self._slides.moving

    def peak_acceleration(self, since: float) -> float:
        settings, world = self.settings, self.world
        felt = [
            knock.impulse * (1 if knock.on_net else settings.rim_coupling)
            for knock in (world.flight.knocks if world.flight else [])
            if since <= world.released_at + knock.time <= self.clock.now()
        ]
        peak = self._gain * max(felt, default=0) / settings.net_mass / settings.knock_seconds
        return min(peak + self._floor, FULL_SCALE)

    def stop(self) -> None:
        self._slides.stop()

    def _move_to(self, position: Array) -> Command:
        return self._slides.go(
            position, float(np.abs(position - self.position).max()) / self.settings.speed
        )

    def _park(self) -> None:
        self._slides = Glide(self.clock, self.settings.reach.middle, on_rest=self.world.put_goal)
