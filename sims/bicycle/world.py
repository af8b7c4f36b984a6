"""The bicycle's world: flat ground, with a bicycle and a route in each lane, and its referee."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.film import Film, Snapshots
from trialtree.core.geometry import wrapped
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.device import Device
from trialtree.drivers.tasks.bicycle import Bicycle, BicycleSettings, Readings
from trialtree.drivers.tasks.bicycle_path import Path, PathProgress
from trialtree.sims.bicycle.film import COLUMNS, ride_film
from trialtree.sims.bicycle.model import MAX_LEAN, RIDER_MASS, WHEELBASE, BicycleState, advance
from trialtree.sims.world import Ranges, World

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Position = tuple[Coordinate, Coordinate]
Magnitude = Annotated[float, Field(ge=0, le=1000)]
MAX_WAYPOINTS = 100
INITIAL_ANGLE_STD = math.radians(1)
"""The standard deviation of the lean and of the steering angle at the start of a ride."""
PATH_HEADING_STD = math.radians(5)
"""The standard deviation of the initial heading about a path's direction."""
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
    follow_path: bool = False
    """Whether to keep to a smooth path from the start through the waypoints. The bicycle then
    starts along it, whatever `facing` says."""
    max_path_error: PositiveFloat = 0.5
    """The rms cross-track error, in metres, within which a ride has followed its path."""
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

    @model_validator(mode="after")
    def _path_is_possible(self) -> Self:
        if self.follow_path and self.random_waypoints:
            raise ValueError("follow_path needs fixed waypoints: set random_waypoints to 0")
        self.path()
        return self

    @property
    def waypoint_count(self) -> int:
        """How many waypoints each ride has."""
        return self.random_waypoints or len(self.waypoints)

    def path(self) -> Path | None:
        """The path to follow, if there is one."""
        if not self.follow_path:
            return None
        return Path([self.start, *self.waypoints], self.max_path_error)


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
    wheelbase = WHEELBASE

    @cached_property
    def path(self) -> Path | None:
        """The path that every lane must follow, if there is one."""
        return self.settings.path()

    def attach(self, devices: Mapping[str, Device]) -> None:
        for device in devices.values():
            if isinstance(device, Bicycle):
                self.check_controls(device.settings)

    def check_controls(self, bicycle: BicycleSettings) -> None:
        """Raise InputError if the model has no place for one of the bicycle's controls."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        lanes = self.lanes
        self.route = np.zeros((lanes, self.settings.waypoint_count, 2))
        self.state = np.zeros((len(BicycleState._fields), lanes))
        self.active = np.zeros(lanes, bool)
        self._rng = rng
        self._wind = np.zeros(lanes)
        self._rider_mass = np.zeros(lanes)
        self._waypoints_reached = np.zeros(lanes, int)
        self._target = np.zeros((2, lanes))
        self._progress = PathProgress(self.path, lanes) if self.path else None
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
        if self._progress:
            self._progress.reset(lanes)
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
        state = self._advance(controls, dt)
        self.state = np.where(self.active, state, self.state)
        self._readings = None
        self.active &= np.abs(state.lean) <= MAX_LEAN
        if self._progress:
            self._progress.update(state.x, state.y, self.active)
        else:
            self._count_waypoints(state)

    def _advance(self, controls: Array, dt: float) -> BicycleState:
        """Every lane's state after one step. Another model of a bicycle overrides this."""
        return advance(BicycleState(*self.state), controls, dt, self._rider_mass, self._wind)

    def _sensed_state(self) -> Array:
        """The state that the sensors now report, before their noise."""
        return self.state

    def _count_waypoints(self, state: BicycleState) -> None:
        squared_distance = (state.x - self._target[0]) ** 2 + (state.y - self._target[1]) ** 2
        at_waypoint = self.active & (squared_distance <= self.settings.reach**2)
        if at_waypoint.any():
            waypoints = self.route.shape[1]
            reached = np.minimum(self._waypoints_reached[at_waypoint] + 1, waypoints)
            self._waypoints_reached[at_waypoint] = reached
            following = np.minimum(reached, waypoints - 1)
            self._target[:, at_waypoint] = self.route[at_waypoint, following].T

    def read(self) -> Readings:
        """The sensors' readings. Their noise is drawn once a step, however often they are read."""
        if self._readings is None:
            values = self._sensed_state()[: len(SENSOR_NOISE)].copy()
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
        """For each lane, whether it has truly ridden its whole route or path, and not fallen."""
        if self._progress:
            return np.asarray(self._progress.followed & ~self.fallen)
        return np.asarray((self._waypoints_reached == self.route.shape[1]) & ~self.fallen)

    def referee(self) -> list[Verdict]:
        measured = {"fell": self.fallen.astype(float).tolist()}
        if self._progress:
            share = self._progress.distance / self._progress.path.length
            measured["path_share"] = share.clip(0, 1).tolist()
            measured["path_error"] = self._progress.rms_error.tolist()
        else:
            measured["waypoints"] = self._waypoints_reached.tolist()
        return [
            Verdict(success, {name: values[lane] for name, values in measured.items()})
            for lane, success in enumerate(self.successes.tolist())
        ]

    def success_ranges(self) -> Ranges:
        if self.path:
            return {
                "fell": (0, 0),
                "path_share": (1, None),
                "path_error": (None, self.path.tolerance),
            }
        return {
            "fell": (0, 0),
            "waypoints": (self.settings.waypoint_count, None),
        }

    def film_snapshot(self) -> Array:
        return self.state.take(FILMED_ROWS, axis=0)

    def make_film(self, snapshots: Snapshots) -> Film:
        return ride_film(snapshots, self.route, self.settings.reach, self.path)

    def _initial_state(self, first_waypoints: Array) -> BicycleState:
        settings, rng = self.settings, self._rng
        count = len(first_waypoints)
        heading = self._initial_headings(first_waypoints)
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
            front_x=x - self.wheelbase * np.sin(heading),
            front_y=y + self.wheelbase * np.cos(heading),
        )

    def _initial_headings(self, first_waypoints: Array) -> Array:
        settings, rng, count = self.settings, self._rng, len(first_waypoints)
        if self.path:
            along = np.angle(self.path.tangents[0]) - np.pi / 2
            return wrapped(rng.normal(along, PATH_HEADING_STD, count))
        if settings.facing == "any":
            return rng.uniform(-np.pi, np.pi, count)
        dx, dy = (first_waypoints - settings.start).T
        away: Array = np.arctan2(dx, -dy)
        if settings.facing == "away":
            return away
        return wrapped(away + rng.uniform(-np.pi / 2, np.pi / 2, count))

    def _random_routes(self, count: int) -> Array:
        shape = count, self.settings.random_waypoints, 1
        bearings = self._rng.uniform(0, math.tau, shape)
        lengths = self._rng.uniform(min(self.settings.legs), max(self.settings.legs), shape)
        legs = lengths * np.concatenate([np.cos(bearings), np.sin(bearings)], axis=2)
        return np.asarray(legs.cumsum(axis=1) + self.settings.start)
