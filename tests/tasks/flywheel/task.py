"""A real rig that needs no hardware: a flywheel to be held at a speed, on the wall clock."""

from pathlib import Path

import numpy as np

from trialtree.core.config import Config
from trialtree.core.spaces import Box
from trialtree.drivers.command import Command, timer
from trialtree.drivers.environment import Environment, StepResult
from trialtree.drivers.operator import Operator
from trialtree.trees.gymnasium_task import problem, task
from trialtree.trees.task import Task


class FlywheelSettings(Config):
    period: float = 0.005
    steps: int = 600
    coasting: float = 0.0
    """The seconds for which it moves on after a trial's last step."""


class Flywheel(Environment):
    """It notes the time of each command, in a list for each trial."""

    Settings = FlywheelSettings
    actions = Box.between(torque=(-1, 1))
    observations = Box.between(speed=(-2, 2), target=(-1, 1))

    def __init__(self, settings, clock):
        super().__init__(settings, clock)
        self.commanded = []
        self._rests_at = 0.0

    @property
    def moving(self):
        return self.clock.now() < self._rests_at

    def begin_trial(self, rng):
        self.commanded.append([])
        self._speed, self._target = 0.0, rng.uniform(-1, 1)

    def read(self):
        ended = np.array([len(self.commanded[-1]) >= self.settings.steps])
        reward = np.array([-abs(self._speed - self._target)])
        seen = np.array([[self._speed, self._target]])
        return StepResult(seen, reward, np.zeros(1, bool), ended, None)

    def _step(self, actions):
        self.commanded[-1].append(self.clock.now())
        self._speed = 0.95 * self._speed + 0.1 * float(actions[0, 0])
        end = self.clock.next_beat(self.settings.period)
        last = len(self.commanded[-1]) >= self.settings.steps
        self._rests_at = end + self.settings.coasting if last else np.inf
        return timer(self.clock, end)

    def stop(self):
        self._rests_at = 0.0


class Agreeable(Operator):
    def choose(self, question, choices):
        return Command.finished(next(iter(choices)))


task = Task(
    name="flywheel",
    summary="Hold a flywheel at a speed.",
    folder=Path(__file__).parent,
    roles={"environment": Environment},
    problem=problem,
    learners={"sac": {}},
    tree=task.tree_source,
    rig="real.toml",
    provides={"flywheel": Flywheel, "agreeable": Agreeable},
)
