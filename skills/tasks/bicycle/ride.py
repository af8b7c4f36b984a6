"""The rules of a ride: its observations, its reward, its fall guard and its end.

They use only the bicycle's own sensors. The tree's skills and the Gymnasium environments both
call them, so each rule is written here alone.
"""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt

from trialtree.core.config import Config
from trialtree.core.spaces import Array, Box
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.bicycle import BicycleSettings, Readings

OBSERVATION_SCALES = {
    "lean": math.pi / 6,
    "lean_rate": 1.5,
    "lean_acceleration": 6.0,
    "steer": 1.0,
    "steer_rate": 5.0,
    "off_course": math.pi,
    "speed": 5.0,
}
"""Roughly the max of each observation in a good ride, in SI units. Learners normalise by it."""
REWARD_TERMS = {
    "shaped": ("progress", "heading", "balance", "fall or arrival"),
    "paper": ("lean", "lean rate", "lean acceleration", "heading"),
}
"""The names of each reward's terms."""
PROGRESS_WEIGHT = 0.05  # per metre nearer to the waypoint
HEADING_WEIGHT = 0.002  # per radian of heading error
LEAN_WEIGHT = 0.01  # per radian² of lean
WAYPOINT_REWARD = 2.0
FALL_REWARD = -10.0
PAPER_WEIGHTS = np.array([1, 0.1, 0.01, 2])[:, None]
"""The cost of each of the paper's squared terms, from its equation 21."""


class RideSettings(Config):
    """How a ride is rewarded, and when it ends."""

    reward: Literal["shaped", "paper"] = "shaped"
    """`shaped` pays for progress toward the waypoint. `paper` is the paper's quadratic cost."""
    most_steps: PositiveInt = 800
    """The max number of steps to each waypoint, after which the episode is truncated."""
    arrive_within: Annotated[float, Field(gt=0)] = 0.8
    """The sensed distance, in metres, at which a waypoint counts as reached. It is less than the
    referee's metre, so that sensor noise does not end a ride short of its goal."""
    most_lean_deg: Annotated[float, Field(gt=0, le=30)] = 30.0
    """The max lean, in degrees. Beyond it, the bicycle counts as fallen."""
    steps_fallen: NonNegativeFloat = 100.0
    """How many more times the paper's reward is charged in the step of a fall. That reward is never
    positive, so ending a ride early would otherwise pay. The paper goes on charging it in every
    later step, which is worth 1 / (1 − discount) steps."""
    fall_cost: NonNegativeFloat = 0.0
    """A flat charge for a fall, added to the paper's reward. Without it, a fall is cheap for a
    bicycle that points at its goal."""
    sense_speed: bool = True
    """Whether a bicycle with pedals observes its speed. The paper's does not."""

    def observations(self, bicycle: BicycleSettings) -> Box:
        """The observation space of a bicycle with these controls. Its bounds are only scales."""
        names = list(OBSERVATION_SCALES)
        if not (self.sense_speed and bicycle.max_pedal):
            names.remove("speed")
        high = np.array([OBSERVATION_SCALES[name] for name in names])
        low = np.where(np.equal(names, "speed"), 0, -high)
        return Box(tuple(names), low, high)


class Ride:
    """Tracks each lane's progress along its route, and scores each step.

    Args:
        settings: The reward and the limits.
        bicycle: The bicycle's controls, which decide whether it observes its speed.
        route: The waypoints, of shape (lanes, waypoints, 2), in metres.
        readings: The sensors' readings at the start.
    """

    def __init__(
        self, settings: RideSettings, bicycle: BicycleSettings, route: Array, readings: Readings
    ) -> None:
        lanes = len(route)
        self.settings = settings
        self._observation_size = len(settings.observations(bicycle))
        self._waypoints_reached = np.zeros(lanes, int)
        self._steps_since_waypoint = np.zeros(lanes, int)
        self._target = np.zeros((2, lanes))
        self.reset(np.arange(lanes), route, readings)

    def reset(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        """Start anew in the lanes with these indices. `route` and `readings` cover all lanes."""
        self.route = route
        self._waypoints_reached[lanes] = 0
        self._steps_since_waypoint[lanes] = 0
        self._target[:, lanes] = route[lanes, 0].T
        self._update(readings)

    def observations(self, readings: Readings) -> Array:
        """What the learner sees: a row for each lane, in the order of OBSERVATION_SCALES."""
        if readings is not self._readings:
            self._update(readings)
        return self._observations

    def has_fallen(self, readings: Readings) -> NDArray[np.bool_]:
        """The fall guard: for each lane, whether it leans further than the settings allow."""
        return np.asarray(np.abs(readings.lean) > math.radians(self.settings.most_lean_deg))

    def step(
        self, readings: Readings, fallen: NDArray[np.bool_] | None = None
    ) -> tuple[StepResult, Array]:
        """Score the step that has just been taken, and move on to the next waypoint where due.

        Args:
            readings: The sensors' readings after the step.
            fallen: Which lanes have fallen, if a guard has already decided. Else `has_fallen` does.

        Returns:
            The step's result, and the terms of its reward, of shape (4, lanes).
        """
        if fallen is None:
            fallen = self.has_fallen(readings)
        previous_distance = self._distance
        self._update(readings)
        self._steps_since_waypoint += 1
        at_waypoint = ~fallen & (self._distance <= self.settings.arrive_within)
        if self.settings.reward == "paper":
            terms = self._paper_reward(fallen)
        else:
            terms = self._shaped_reward(previous_distance - self._distance, at_waypoint, fallen)
        if at_waypoint.any():
            self._next_waypoint(at_waypoint)
        at_goal = self._waypoints_reached >= self.route.shape[1]
        terminated = fallen | at_goal
        truncated = ~terminated & (self._steps_since_waypoint >= self.settings.most_steps)
        rewards = terms.sum(axis=0)
        return StepResult(self._observations, rewards, terminated, truncated, at_goal), terms

    def _shaped_reward(
        self, progress: Array, at_waypoint: NDArray[np.bool_], fallen: NDArray[np.bool_]
    ) -> Array:
        return np.array(
            [
                PROGRESS_WEIGHT * progress,
                -HEADING_WEIGHT * np.abs(self._heading_error),
                -LEAN_WEIGHT * self._readings.lean**2,
                np.where(fallen, FALL_REWARD, np.where(at_waypoint, WAYPOINT_REWARD, 0)),
            ]
        )

    def _paper_reward(self, fallen: NDArray[np.bool_]) -> Array:
        now = self._readings
        errors = np.array([now.lean, now.lean_rate, now.lean_acceleration, self._heading_error])
        steps_charged = np.where(fallen, 1 + self.settings.steps_fallen, 1)
        terms: Array = -PAPER_WEIGHTS * errors**2 * steps_charged
        terms[0] -= self.settings.fall_cost * fallen  # It is shown as part of the lean's term.
        return terms

    def _next_waypoint(self, lanes: NDArray[np.bool_]) -> None:
        self._waypoints_reached[lanes] += 1
        self._steps_since_waypoint[lanes] = 0
        following = np.minimum(self._waypoints_reached[lanes], self.route.shape[1] - 1)
        self._target[:, lanes] = self.route[lanes, following].T
        self._update(self._readings)

    def _update(self, readings: Readings) -> None:
        """Recompute all that depends on the readings and on the current waypoint."""
        dx, dy = self._target[0] - readings.x, self._target[1] - readings.y
        error = readings.heading + np.arctan2(dx, dy)
        self._readings = readings
        self._distance = np.sqrt(dx**2 + dy**2)
        self._heading_error = error - math.tau * np.rint(error / math.tau)  # Wrapped to ±π.
        columns = (
            readings.lean,
            readings.lean_rate,
            readings.lean_acceleration,
            readings.steer,
            readings.steer_rate,
            self._heading_error,
            readings.speed,
        )
        self._observations = np.array(columns[: self._observation_size]).T
