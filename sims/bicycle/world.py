"""The bicycle's world: flat ground, with a bicycle and a route in each lane, and its referee."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.film import Film, Snapshots
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.bicycle import Readings
from trialtree.sims.bicycle.film import COLUMNS, ride_film
from trialtree.sims.bicycle.model import MAX_LEAN, RIDER_MASS, WHEELBASE, BicycleState, advance
from trialtree.sims.world import World

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Position = tuple[Coordinate, Coordinate]
Magnitude = Annotated[float, Field(ge=0, le=1000)]
MAX_WAYPOINTS = 100
INITIAL_ANGLE_STD = math.radians(1)
"""The standard deviation of the lean and of the steering angle at the start of a ride."""
GUST_TIME_CONSTANT = 1.0
"""The correlation time of the wind, an Ornstein-Uhlenbeck process, in seconds."""
SENSOR_NOISE = np.array([0.017, 0.05, 0.5, 0.017, 0.05, 0.05, 0.05, 0.05, 0.035])[:, None]
"""The standard deviation of each field of `Readings`: 1° of lean and steering, 5 cm, 2° of yaw."""
FILMED_ROWS = np.array([BicycleState._fields.index(name) for name in COLUMNS])


class FieldSettings(Config):
    """The route, the initial state and the disturbances. Positions are (x, y), in metres."""

    start: Position = (50, 50)
    """Where the rear wheel starts."""
    waypoints: Annotated[list[Position], Field(min_length=1, max_length=MAX_WAYPOINTS)] = [(60, 65)]
    """The positions to visit, in order. The last is the goal."""
    random_waypoints: Annotated[int, Field(ge=0, le=MAX_WAYPOINTS)] = 0
    """If not 0, each ride draws this many waypoints of its own, in random directions."""
    legs: tuple[Magnitude, Magnitude] = (10, 25)
    """The min and max distance to each random waypoint from the one before, in metres."""
    facing: Literal["any", "away", "back"] = "any"
    """The initial heading: uniformly random, straight away from the first waypoint, or random with
    that waypoint anywhere behind the rider's back."""
    speed: Annotated[float, Field(ge=0, le=30)] = 10 / 3.6
    """The initial speed, in m/s."""
    reach: Annotated[float, Field(gt=0)] = 1.0
    """How near the rear wheel must come to each waypoint for the referee, in metres."""
    gusts: Magnitude = 0.0
    """The standard deviation of a side wind's force, in N."""
    sensor_noise: Magnitude = 0.0
    """The noise on the readings, as a multiple of SENSOR_NOISE."""
    rider_change: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Each rider is heavier or lighter than 60 kg by this fraction."""


class BicycleWorld(World):
    """Bicycles on flat ground, one in each lane.

    Attributes:
        route: Each lane's waypoints, of shape (lanes, waypoints, 2), in metres.
        state: The fields of `BicycleState`, as an array of shape (11, lanes).
        active: Shape (lanes,). False where the bicycle has fallen or is parked.
    """

    Settings = FieldSettings
    max_lanes = 4096
    film_snapshot_period = 0.1
    settings: FieldSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        lanes = self.lanes
        waypoints = self.settings.random_waypoints or len(self.settings.waypoints)
        self.route = np.zeros((lanes, waypoints, 2))
        self.state = np.zeros((len(BicycleState._fields), lanes))
        self.active = np.zeros(lanes, bool)
        self._rng = rng
        self._wind = np.zeros(lanes)
        self._rider_mass = np.zeros(lanes)
        self._waypoints_reached = np.zeros(lanes, int)
        self._target = np.zeros((2, lanes))
        self.reset(np.arange(lanes))

    def reset(self, lanes: NDArray[np.intp]) -> None:
        """Start a new ride in the lanes with these indices. The others ride on."""
        settings, rng = self.settings, self._rng
        count = len(lanes)
        if settings.random_waypoints:
            self.route[lanes] = self._random_routes(count)
        else:
            self.route[lanes] = settings.waypoints
        self.state[:, lanes] = self._initial_state(self.route[lanes, 0])
        self.active[lanes] = True
        self._waypoints_reached[lanes] = 0
        self._target[:, lanes] = self.route[lanes, 0].T
        self._wind[lanes] = rng.normal(0, settings.gusts, count)
        mass_change = settings.rider_change * rng.choice((-1, 1), count)
        self._rider_mass[lanes] = RIDER_MASS * (1 + mass_change)
        self._readings: Readings | None = None

    def step(self, controls: Array, dt: float) -> None:
        """Advance the active bicycles by `dt` seconds, under controls of shape (3, lanes)."""
        settings = self.settings
        if settings.gusts:
            decay = math.exp(-dt / GUST_TIME_CONSTANT)
            noise = self._rng.normal(0, settings.gusts * math.sqrt(1 - decay**2), self.lanes)
            self._wind = decay * self._wind + noise
        state = advance(BicycleState(*self.state), controls, dt, self._rider_mass, self._wind)
        self.state = np.where(self.active, state, self.state)
        self._readings = None
        self.active &= np.abs(state.lean) <= MAX_LEAN
        squared_distance = (state.x - self._target[0]) ** 2 + (state.y - self._target[1]) ** 2
        at_waypoint = self.active & (squared_distance <= settings.reach**2)
        if at_waypoint.any():
            waypoints = self.route.shape[1]
            reached = np.minimum(self._waypoints_reached[at_waypoint] + 1, waypoints)
            self._waypoints_reached[at_waypoint] = reached
            following = np.minimum(reached, waypoints - 1)
            self._target[:, at_waypoint] = self.route[at_waypoint, following].T

    def read(self) -> Readings:
        """The sensors' readings. Their noise is drawn once a step, however often they are read."""
        if self._readings is None:
            values = self.state[: len(SENSOR_NOISE)].copy()
            if scale := self.settings.sensor_noise:
                values += scale * SENSOR_NOISE * self._rng.standard_normal(values.shape)
            self._readings = Readings(*values)
        return self._readings

    @property
    def fallen(self) -> NDArray[np.bool_]:
        """For each lane, whether the true lean has passed 30°."""
        return np.asarray(np.abs(BicycleState(*self.state).lean) > MAX_LEAN)

    @property
    def successes(self) -> NDArray[np.bool_]:
        """For each lane, whether it has truly reached every waypoint in turn, and not fallen."""
        return np.asarray((self._waypoints_reached == self.route.shape[1]) & ~self.fallen)

    def referee(self) -> list[Verdict]:
        columns = self.successes.tolist(), self.fallen.tolist(), self._waypoints_reached.tolist()
        return [
            Verdict(success, {"fell": float(fell), "waypoints": reached})
            for success, fell, reached in zip(*columns, strict=True)
        ]

    def film_snapshot(self) -> Array:
        return self.state.take(FILMED_ROWS, axis=0)

    def make_film(self, snapshots: Snapshots) -> Film:
        return ride_film(snapshots, self.route, self.settings.reach)

    def _initial_state(self, first_waypoints: Array) -> BicycleState:
        settings, rng = self.settings, self._rng
        count = len(first_waypoints)
        if settings.facing == "any":
            heading = rng.uniform(-np.pi, np.pi, count)
        else:
            dx, dy = (first_waypoints - settings.start).T
            heading = np.arctan2(dx, -dy)
        if settings.facing == "back":
            heading += rng.uniform(-np.pi / 2, np.pi / 2, count)
            heading = (heading + np.pi) % math.tau - np.pi
        lean, steer = rng.normal(0, INITIAL_ANGLE_STD, (2, count))
        x, y = (np.full(count, coordinate, float) for coordinate in settings.start)
        return BicycleState(
            lean=lean,
            lean_rate=np.zeros(count),
            lean_acceleration=np.zeros(count),
            steer=steer,
            steer_rate=np.zeros(count),
            speed=np.full(count, settings.speed),
            x=x,
            y=y,
            heading=heading,
            front_x=x - WHEELBASE * np.sin(heading),
            front_y=y + WHEELBASE * np.cos(heading),
        )

    def _random_routes(self, count: int) -> Array:
        shape = count, self.settings.random_waypoints, 1
        bearings = self._rng.uniform(0, math.tau, shape)
        lengths = self._rng.uniform(min(self.settings.legs), max(self.settings.legs), shape)
        legs = lengths * np.concatenate([np.cos(bearings), np.sin(bearings)], axis=2)
        return np.asarray(legs.cumsum(axis=1) + self.settings.start)
