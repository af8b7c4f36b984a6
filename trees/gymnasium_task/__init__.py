"""Any Gymnasium environment, for the learners that make many decisions a trial."""

from pathlib import Path

import numpy as np

from trialtree.drivers.environment import Environment
from trialtree.drivers.rig import Rig
from trialtree.learners.problem import Problem
from trialtree.trees.task import Task, TaskSettings


def problem(settings: TaskSettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """The environment's actions and observations."""
    environment = rig.device("environment", Environment)
    return Problem(environment.actions, observations=environment.observations)


task = Task(
    name="gymnasium",
    summary="Any Gymnasium environment: set rig.world.id. It is CartPole unless you do.",
    folder=Path(__file__).parent,
    roles={"environment": Environment},
    problem=problem,
    learners={
        "sac": {},
        "evolution": {"rig": {"lanes": 64}, "learner": {"population": 64}},
    },
    trials=512,
    learner_trials={"sac": 50},
    eval_trials=64,
)
