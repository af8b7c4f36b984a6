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
from trialtree.drivers.tasks.bicycle_path import Path
from trialtree.skills.tasks.bicycle.guidance import (
    Advance,
    Guidance,
    PathGuidance,
    Pursuit,
    WaypointGuidance,
)

OBSERVATION_SCALES = {
    "lean": math.pi / 6,
    "lean_rate": 1.5,
    "lean_acceleration": 6.0,
    "steer": 1.0,
    "steer_rate": 5.0,
    "off_course": math.pi,
    "pursuit_lean": math.pi / 6,
    "speed": 5.0,
}
"""Roughly the max of each observation in a good ride, in SI units. Learners normalise by it."""
REWARD_TERMS = {
    "shaped": ("progress", "course", "balance", "fall or arrival"),
    "paper": ("lean", "lean rate", "lean acceleration", "heading"),
}
"""The names of each reward's terms."""
PROGRESS_WEIGHT = 0.05  # per metre nearer to the waypoint
HEADING_WEIGHT = 0.002  # per radian of heading error
PATH_WEIGHT = 0.01  # per metre of cross-track error, which replaces the heading's on a path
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
    steer_by: Literal["heading", "pursuit"] = "heading"
    """What the learner observes of its route: the paper's heading error, or the lean of the turn
    that pure pursuit would make. The second allows for the speed and for the distance."""
    look_ahead: Annotated[float, Field(gt=0, le=10)] = 1.5
    """How far ahead a bicycle aims on a path or in pursuit, in seconds at its speed."""
    turn_lean_deg: Annotated[float, Field(ge=1, le=30)] = 17.0
    """The max lean that pursuit asks for, in degrees."""
    min_turn_radius: Annotated[float, Field(gt=0, le=1000)] = 3.0
    """Of pursuit, in metres. A slow bicycle needs steering to spare, to catch a fall in a turn."""
    turn_in_seconds: Annotated[float, Field(gt=0, le=10)] = 1.0
    """How long pursuit takes to go from upright to that lean. A sudden demand would drive a
    handlebar into its rate limit, and start an oscillation."""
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
        names.remove("pursuit_lean" if self.steer_by == "heading" else "off_course")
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
        path: A path through the waypoints to keep to. Without one, it heads straight for each.
    """

    def __init__(
        self,
        settings: RideSettings,
        bicycle: BicycleSettings,
        route: Array,
        readings: Readings,
        path: Path | None = None,
    ) -> None:
        lanes, waypoints, _ = route.shape
        self.settings, self.path = settings, path
        self._observation_size = len(settings.observations(bicycle))
        self._guidance: Guidance
        pursuit = Pursuit(
            settings.look_ahead, math.radians(settings.turn_lean_deg), settings.min_turn_radius
        )
        self._pursuit_lean = np.zeros(lanes)
        self._max_lean_change = pursuit.max_lean * bicycle.period / settings.turn_in_seconds
        max_steps = settings.most_steps
        if path is None:
            self._guidance = WaypointGuidance(pursuit, lanes, settings.arrive_within, max_steps)
        else:
            self._guidance = PathGuidance(pursuit, lanes, path, waypoints * max_steps)
        self.reset(np.arange(lanes), route, readings)

    def reset(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        """Start anew in the lanes with these indices. `route` and `readings` cover all lanes."""
        self.route = route
        self._guidance.reset(lanes, route, readings)
        self._pursuit_lean[lanes] = 0
        self._observe(readings)

    def observations(self, readings: Readings) -> Array:
        """What the learner sees: a row for each lane, in the order of OBSERVATION_SCALES."""
        if readings is not self._readings:
            self._observe(readings)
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
        advance = self._guidance.step(readings, ~fallen)
        failed = fallen | advance.strayed
        if self.settings.reward == "paper":
            terms = self._paper_reward(readings, advance.heading_error, failed)
        else:
            terms = self._shaped_reward(readings, advance, failed)
        if self.settings.steer_by == "pursuit":
            change = self._guidance.pursuit_lean(readings) - self._pursuit_lean
            self._pursuit_lean += change.clip(-self._max_lean_change, self._max_lean_change)
        self._observe(readings)
        terminated = failed | advance.finished
        truncated = ~terminated & advance.late
        rewards, succeeded = terms.sum(axis=0), advance.succeeded
        return StepResult(self._observations, rewards, terminated, truncated, succeeded), terms

    def _shaped_reward(self, now: Readings, advance: Advance, failed: NDArray[np.bool_]) -> Array:
        return np.array(
            [
                PROGRESS_WEIGHT * advance.progress,
                -HEADING_WEIGHT * np.abs(advance.heading_error)
                if advance.path_error is None
                else -PATH_WEIGHT * np.abs(advance.path_error),
                -LEAN_WEIGHT * now.lean**2,
                np.where(failed, FALL_REWARD, WAYPOINT_REWARD * advance.reached),
            ]
        )

    def _paper_reward(
        self, now: Readings, heading_error: Array, fallen: NDArray[np.bool_]
    ) -> Array:
        errors = np.array([now.lean, now.lean_rate, now.lean_acceleration, heading_error])
        steps_charged = np.where(fallen, 1 + self.settings.steps_fallen, 1)
        terms: Array = -PAPER_WEIGHTS * errors**2 * steps_charged
        terms[0] -= self.settings.fall_cost * fallen  # It is shown as part of the lean's term.
        return terms

    def _observe(self, readings: Readings) -> None:
        if self.settings.steer_by == "heading":
            course = self._guidance.aim(readings).heading_error
        else:
            course = self._pursuit_lean
        columns = (
            readings.lean,
            readings.lean_rate,
            readings.lean_acceleration,
            readings.steer,
            readings.steer_rate,
            course,
            readings.speed,
        )
        self._readings = readings
        self._observations = np.array(columns[: self._observation_size]).T
