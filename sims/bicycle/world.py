"""A field with a bicycle and a route in each lane, and its referee."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.bicycle import Readings
from trialtree.sims.bicycle.model import FALLEN, RIDER_MASS, WHEELBASE, BicycleState, advance
from trialtree.sims.world import World

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Place = tuple[Coordinate, Coordinate]
Size = Annotated[float, Field(ge=0, le=1000)]
MAX_WAYPOINTS = 100
FIRST_ANGLES = math.radians(1)
GUST_SECONDS = 1.0
SENSOR_NOISE = np.array([0.017, 0.05, 0.5, 0.017, 0.05, 0.05, 0.05, 0.05, 0.035])[:, None]
"""The deviation of each of the Readings: 1° of lean and of steering, 5 cm, and 2° of heading."""


class FieldSettings(Config):
    start: Place = (50, 50)
    waypoints: Annotated[list[Place], Field(min_length=1, max_length=MAX_WAYPOINTS)] = [(60, 65)]
    random_waypoints: Annotated[int, Field(ge=0, le=MAX_WAYPOINTS)] = 0
    """If not 0, each ride has this many of its own instead, in any directions."""
    legs: tuple[Size, Size] = (10, 25)
    """The range of the distance to each random waypoint."""
    facing: Literal["any", "away"] = "any"
    """From the first waypoint, at the start."""
    speed: Annotated[float, Field(ge=0, le=30)] = 10 / 3.6
    reach: Annotated[float, Field(gt=0)] = 1.0
    """How near the rear wheel must come to each waypoint."""
    gusts: Size = 0.0
    """The deviation of a side wind's force, in N."""
    sensor_noise: Size = 0.0
    """As a multiple of SENSOR_NOISE."""
    rider_change: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Each rider is this share heavier, or lighter."""


class BicycleWorld(World):
    """Bicycles on flat ground, one in each lane."""

    Settings = FieldSettings
    most_lanes = 4096
    settings: FieldSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        lanes, self._rng = self.lanes, rng
        self.route = np.zeros(
            (lanes, self.settings.random_waypoints or len(self.settings.waypoints), 2)
        )
        self.state = np.zeros((len(BicycleState._fields), lanes))
        self.going, self._wind, self._rider = (
            np.zeros(lanes, bool),
            np.zeros(lanes),
            np.zeros(lanes),
        )
        self._reached = np.zeros(lanes, int)
        self._target = np.zeros((2, lanes))
        self.restart(np.arange(lanes))

    def restart(self, lanes: NDArray[np.intp]) -> None:
        settings, rng, count = self.settings, self._rng, len(lanes)
        self.route[lanes] = (
            self._random_routes(count) if settings.random_waypoints else settings.waypoints
        )
        to_x, to_y = (self.route[lanes, 0] - settings.start).T
        heading = (
            rng.uniform(-np.pi, np.pi, count)
            if settings.facing == "any"
            else np.arctan2(to_x, -to_y)
        )
        (lean, steer), still = rng.normal(0, FIRST_ANGLES, (2, count)), np.zeros(count)
        x, y = still + settings.start[0], still + settings.start[1]
        front = x - WHEELBASE * np.sin(heading), y + WHEELBASE * np.cos(heading)
        speed = still + settings.speed
        self.state[:, lanes] = BicycleState(
            lean, still, still, steer, still, speed, x, y, heading, *front
        )
        self.going[lanes], self._reached[lanes] = True, 0
        self._target[:, lanes] = self.route[lanes, 0].T
        self._wind[lanes] = rng.normal(0, settings.gusts, count)
        self._rider[lanes] = RIDER_MASS * (1 + settings.rider_change * rng.choice((-1, 1), count))
        self._readings: Readings | None = None

    def step(self, controls: Array, dt: float) -> None:
        """A bicycle that has fallen, or is parked, stays as it is."""
        settings, going = self.settings, self.going
        if settings.gusts:
            kept = math.exp(-dt / GUST_SECONDS)
            fresh = self._rng.normal(0, settings.gusts * math.sqrt(1 - kept**2), self.lanes)
            self._wind = kept * self._wind + fresh
        moved = advance(BicycleState(*self.state), controls, dt, self._rider, self._wind)
        self.state, self._readings = np.where(going, moved, self.state), None
        going &= np.abs(moved.lean) <= FALLEN
        apart = (moved.x - self._target[0]) ** 2 + (moved.y - self._target[1]) ** 2
        if (there := going & (apart <= settings.reach**2)).any():
            last = self.route.shape[1]
            self._reached[there] = np.minimum(self._reached[there] + 1, last)
            self._target[:, there] = self.route[there, np.minimum(self._reached[there], last - 1)].T

    def read(self) -> Readings:
        """The sensors take one sample a step."""
        if self._readings is None:
            values = self.state[: len(SENSOR_NOISE)].copy()
            if scale := self.settings.sensor_noise:
                values += scale * SENSOR_NOISE * self._rng.standard_normal(values.shape)
            self._readings = Readings(*values)
        return self._readings

    @property
    def fallen(self) -> NDArray[np.bool_]:
        return np.asarray(np.abs(BicycleState(*self.state).lean) > FALLEN)

    @property
    def successes(self) -> NDArray[np.bool_]:
        return np.asarray((self._reached == self.route.shape[1]) & ~self.fallen)

    def referee(self) -> list[Verdict]:
        columns = (self.successes, self.fallen, self._reached)
        return [
            Verdict(success, {"fell": float(fell), "waypoints": reached})
            for success, fell, reached in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def _random_routes(self, count: int) -> Array:
        shape = count, self.settings.random_waypoints, 1
        bearings = self._rng.uniform(0, math.tau, shape)
        lengths = self._rng.uniform(min(self.settings.legs), max(self.settings.legs), shape)
        legs = lengths * np.concatenate([np.cos(bearings), np.sin(bearings)], axis=2)
        return np.asarray(legs.cumsum(axis=1) + self.settings.start)
