"""Guidance: from a bicycle's pose and its route to the one number that a policy steers by.

A policy sees no position, so one that was learned on waypoints also runs on a path.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialtree.core.constants import GRAVITY
from trialtree.core.geometry import wrapped
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.bicycle import Readings
from trialtree.drivers.tasks.bicycle_path import Path, PathProgress

Mask = NDArray[np.bool_]
MAX_PATH_ERROR = 5.0
"""The cross-track error, in metres, at which a bicycle has left its path."""
MIN_AIM_DISTANCE = 0.5
"""Pure pursuit takes a nearer point to be this far away, in metres, which bounds its gain."""


class Aim(NamedTuple):
    """Where the point that a bicycle heads for is. Each field has shape (lanes,)."""

    heading_error: Array
    """The angle from the point's direction to the heading, in radians within ±π."""
    distance: Array
    """In metres."""

    @classmethod
    def at(cls, x: Array, y: Array, readings: Readings) -> "Aim":
        """The aim at the points (x, y), in metres."""
        dx, dy = x - readings.x, y - readings.y
        return cls(wrapped(readings.heading + np.arctan2(dx, dy)), np.sqrt(dx**2 + dy**2))


class Pursuit(NamedTuple):
    """Pure pursuit, which turns along the arc from the bicycle to the point that it heads for."""

    look_ahead: float
    """A further point counts as this far away, in seconds at the bicycle's speed."""
    max_lean: float
    """Of a turn, in radians."""
    min_radius: float
    """Of a turn, in metres."""

    def lean(self, aim: Aim, speed: Array) -> Array:
        """The lean that balances that turn, in radians, positive to the left."""
        chord = np.minimum(aim.distance, self.look_ahead * speed).clip(min=MIN_AIM_DISTANCE)
        curvature = -2 * np.sin(aim.heading_error.clip(-math.pi / 2, math.pi / 2)) / chord
        curvature = curvature.clip(-1 / self.min_radius, 1 / self.min_radius)
        lean = np.arctan(speed**2 * curvature / GRAVITY)
        return np.asarray(lean.clip(-self.max_lean, self.max_lean))

    def turning_radius(self, speed: Array) -> Array:
        """The radius of its tightest turn, in metres."""
        balanced = speed**2 / (GRAVITY * math.tan(self.max_lean))
        return np.asarray(
            np.maximum(balanced, self.look_ahead * speed / 2).clip(min=self.min_radius)
        )


class Advance(NamedTuple):
    """What one step achieved. Each field has shape (lanes,)."""

    progress: Array
    """Toward the waypoint, or along the path, in metres."""
    heading_error: Array
    """In radians. At a waypoint, it is still the error to that one."""
    path_error: Array | None
    """The cross-track error in metres, if there is a path."""
    reached: Mask
    """Whether it came to a waypoint, or to the path's end."""
    strayed: Mask
    """Whether it has left its path for good."""
    finished: Mask
    succeeded: Mask
    late: Mask
    """Whether it has used up its steps."""


class Guidance(ABC):
    """Base of the ways to follow a route. A subclass writes `reset`, `aim` and `step`."""

    def __init__(self, pursuit: Pursuit) -> None:
        self.pursuit = pursuit

    @abstractmethod
    def reset(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        """Start anew in the lanes with these indices. `route` and `readings` cover all lanes."""

    @abstractmethod
    def aim(self, readings: Readings) -> Aim:
        """Where each lane should head for now."""

    @abstractmethod
    def step(self, readings: Readings, upright: Mask) -> Advance:
        """Take in the readings after a step. Only an `upright` bicycle can reach anything."""

    def pursuit_lean(self, readings: Readings) -> Array:
        """The lean, in radians, of the turn that each lane should make now."""
        return self.pursuit.lean(self.aim(readings), readings.speed)


class WaypointGuidance(Guidance):
    """Heads straight for each waypoint in turn.

    Args:
        pursuit: How it turns.
        lanes: How many bicycles it guides.
        arrive_within: The distance at which a waypoint counts as reached, in metres.
        max_steps: For each waypoint.
    """

    def __init__(self, pursuit: Pursuit, lanes: int, arrive_within: float, max_steps: int) -> None:
        super().__init__(pursuit)
        self._arrive_within, self._max_steps = arrive_within, max_steps
        self._reached, self._steps = np.zeros((2, lanes), int)
        self._target = np.zeros((2, lanes))

    def reset(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        self._route = route
        self._reached[lanes] = self._steps[lanes] = 0
        self._target[:, lanes] = route[lanes, 0].T
        self._take_aim(readings)

    def aim(self, readings: Readings) -> Aim:
        if readings is not self._readings:
            self._take_aim(readings)
        return self._aim

    def step(self, readings: Readings, upright: Mask) -> Advance:
        previous_distance = self._aim.distance
        heading_error, distance = self.aim(readings)
        self._steps += 1
        reached = upright & (distance <= self._arrive_within)
        waypoints = self._route.shape[1]
        if reached.any():
            self._reached[reached] += 1
            self._steps[reached] = 0
            following = np.minimum(self._reached[reached], waypoints - 1)
            self._target[:, reached] = self._route[reached, following].T
            self._take_aim(readings)
        finished = self._reached >= waypoints
        return Advance(
            progress=previous_distance - distance,
            heading_error=heading_error,
            path_error=None,
            reached=reached,
            strayed=np.zeros(len(reached), bool),
            finished=finished,
            succeeded=finished,
            late=self._steps >= self._max_steps,
        )

    def pursuit_lean(self, readings: Readings) -> Array:
        """As for any guidance, but 0 while a turn could only circle the waypoint."""
        heading_error, distance = self.aim(readings)
        ahead, aside = distance * np.cos(heading_error), distance * np.abs(np.sin(heading_error))
        radius = self.pursuit.turning_radius(readings.speed)
        inside_turning_circle = np.hypot(ahead, aside - radius) < radius - self._arrive_within
        return np.where(inside_turning_circle, 0, super().pursuit_lean(readings))

    def _take_aim(self, readings: Readings) -> None:
        self._readings, self._aim = readings, Aim.at(self._target[0], self._target[1], readings)


class PathGuidance(Guidance):
    """Heads for a point that runs ahead of the bicycle along a path.

    Args:
        pursuit: How it turns, and how far ahead the point is.
        lanes: How many bicycles it guides.
        path: The path of every lane.
        max_steps: For the whole path.
    """

    def __init__(self, pursuit: Pursuit, lanes: int, path: Path, max_steps: int) -> None:
        super().__init__(pursuit)
        self._max_steps = max_steps
        self._progress = PathProgress(path, lanes)
        self._steps = np.zeros(lanes, int)

    def reset(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        self._progress.reset(lanes)
        self._steps[lanes] = 0

    def aim(self, readings: Readings) -> Aim:
        ahead = self._progress.distance + self.pursuit.look_ahead * readings.speed
        point = self._progress.path.position(ahead)
        return Aim.at(point.real, point.imag, readings)

    def step(self, readings: Readings, upright: Mask) -> Advance:
        progress = self._progress
        previous_distance = progress.distance
        progress.update(readings.x, readings.y, upright)
        self._steps += 1
        return Advance(
            progress=progress.distance - previous_distance,
            heading_error=self.aim(readings).heading_error,
            path_error=progress.error,
            reached=progress.finished,
            strayed=np.abs(progress.error) > MAX_PATH_ERROR,
            finished=progress.finished,
            succeeded=progress.followed,
            late=self._steps >= self._max_steps,
        )
