"""A ride as its own sensors tell it: what the learner sees, its reward, and when it ends."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt

from trialtree.core.config import Config
from trialtree.core.spaces import Array, Box
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.bicycle import BicycleSettings, Readings
from trialtree.learners.learner import Flags

USUAL = {
    "lean": math.pi / 6,
    "lean_rate": 1.5,
    "lean_acceleration": 6.0,
    "steer": 1.0,
    "steer_rate": 5.0,
    "off_course": math.pi,
    "speed": 5.0,
}
"""About the most that each observation is in a good ride. Learners scale by it."""
REWARD_PARTS = {
    "shaped": ("progress", "heading", "balance", "fall or arrival"),
    "paper": ("lean", "lean rate", "lean acceleration", "heading"),
}
PER_METRE, PER_RADIAN, PER_LEAN, ARRIVAL, FALL = 0.05, 0.002, 0.01, 2.0, -10.0


class RideSettings(Config):
    reward: Literal["shaped", "paper"] = "shaped"
    most_steps: PositiveInt = 800
    """For each waypoint."""
    arrive_within: Annotated[float, Field(gt=0)] = 0.8
    """By its own sensors. It is inside the referee's metre, so that noise does not end it short."""
    most_lean_deg: Annotated[float, Field(gt=0, le=30)] = 30.0
    steps_fallen: NonNegativeFloat = 100.0
    """The paper's reward is never positive, so a fall that just ended the ride would pay. The paper
    goes on charging the last reward. This charges it at once, 1 / (1 − discount) times more."""
    sense_speed: bool = True
    """Where there are pedals. The paper's learner does not."""

    def observations(self, bicycle: BicycleSettings) -> Box:
        names = tuple(USUAL)[: None if self.sense_speed and bicycle.max_pedal else -1]
        usual = np.array([USUAL[name] for name in names])
        return Box(names, -usual * np.not_equal(names, "speed"), usual)


class Ride:
    """In every lane at once."""

    def __init__(
        self, settings: RideSettings, bicycle: BicycleSettings, route: Array, readings: Readings
    ) -> None:
        self.settings, self.route, lanes = settings, route, len(route)
        self._sees = len(settings.observations(bicycle))
        self._reached, self._steps = np.zeros((2, lanes), int)
        self._target = np.zeros((2, lanes))
        self.restart(np.arange(lanes), route, readings)

    def restart(self, lanes: NDArray[np.intp], route: Array, readings: Readings) -> None:
        self.route, self._reached[lanes], self._steps[lanes] = route, 0, 0
        self._target[:, lanes] = route[lanes, 0].T
        self._look(readings)

    def observations(self, readings: Readings) -> Array:
        if readings is not self._readings:
            self._look(readings)
        return self._observations

    def has_fallen(self, readings: Readings) -> Flags:
        return np.asarray(np.abs(readings.lean) > math.radians(self.settings.most_lean_deg))

    def judge(self, readings: Readings, fallen: Flags) -> tuple[StepResult, Array]:
        """What came of a step, and a row for each of its reward's parts."""
        settings, before, last = self.settings, self._distance, self.route.shape[1]
        self._look(readings)
        self._steps += 1
        there = ~fallen & (self._distance <= settings.arrive_within)
        if settings.reward == "paper":
            parts = paper_reward(readings, self._off_course) * (1 + settings.steps_fallen * fallen)
        else:
            progress, heading = before - self._distance, np.abs(self._off_course)
            ending = ARRIVAL * there + FALL * fallen
            parts = np.array(
                [PER_METRE * progress, -PER_RADIAN * heading, -PER_LEAN * readings.lean**2, ending]
            )
        if there.any():
            self._reached += there
            self._steps[there] = 0
            self._target[:, there] = self.route[there, np.minimum(self._reached[there], last - 1)].T
            self._look(readings)
        arrived = self._reached >= last
        ended = fallen | arrived
        late = ~ended & (self._steps >= settings.most_steps)
        return StepResult(self._observations, parts.sum(axis=0), ended, late, arrived), parts

    def _look(self, readings: Readings) -> None:
        to_x, to_y = self._target[0] - readings.x, self._target[1] - readings.y
        turn = readings.heading + np.arctan2(to_x, to_y)
        self._off_course = turn - math.tau * np.rint(turn / math.tau)
        self._readings, self._distance = readings, np.sqrt(to_x**2 + to_y**2)
        leaning = readings.lean, readings.lean_rate, readings.lean_acceleration
        seen = *leaning, readings.steer, readings.steer_rate, self._off_course, readings.speed
        self._observations = np.array(seen[: self._sees]).T


def paper_reward(readings: Readings, off_course: Array) -> Array:
    """Equation 21, with a row for each term."""
    terms = np.array([readings.lean, readings.lean_rate, readings.lean_acceleration, off_course])
    return np.asarray(terms**2 * [[-1], [-0.1], [-0.01], [-2]])
