"""The bicycle task: keep upright and ride to a goal, after Choi, Le and Chung (2018)."""

from pathlib import Path

import numpy as np

from trialtree.core.registry import imported_on_call
from trialtree.drivers.rig import Rig
from trialtree.drivers.tasks.bicycle import Bicycle
from trialtree.learners.problem import Problem
from trialtree.skills.tasks.bicycle.ride import RideSettings
from trialtree.trees.task import Preset, Task, TaskSettings

PAPER_RIDES = 5000
PAPER_SETTINGS = {
    "riding": {"reward": "paper", "most_steps": 400, "arrive_within": 1, "sense_speed": False}
}
WHIPPLE_RIDES = 24 * 512
WHIPPLE_SETTINGS = {
    "riding": {"steer_by": "pursuit"},
    "learner": {
        "discount": 0.999,
        "saturation": 1,  # A saturated lean would leave a steep turn without feedback.
        "action_spreads": {"shift": 0.5},  # A rider who jerks about topples every early candidate.
    },
}
PPO_SETTINGS = {
    "observation_scale": 4,
    # The distance to the goal is not observed, so advantages must lean little on the critic.
    "trace_decay": 0.99,
    "rollout": 16_384,
    "batch": 1024,
    "epochs": 8,
    "learning_rate": 2e-3,
    "annealing": 10,
    "exploring_trials": 5,
    "validation_trials": 32,
}


class BicycleTaskSettings(TaskSettings):
    """The bicycle task's own settings."""

    riding: RideSettings = RideSettings()
    """How a ride is rewarded, and when it ends."""


def problem(settings: BicycleTaskSettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """The action and observation spaces, which depend on the controls that the bicycle has."""
    bicycle = rig.device("bicycle", Bicycle).settings
    return Problem(bicycle.controls, observations=settings.riding.observations(bicycle))


task = Task(
    name="bicycle",
    summary="A bicycle learns to keep upright and ride to a goal.",
    folder=Path(__file__).parent,
    roles={"bicycle": Bicycle},
    settings=BicycleTaskSettings,
    problem=problem,
    learners={
        "evolution": {"rig": {"lanes": 512}, "learner": {"population": 512}},
        "ppo": {"rig": {"lanes": 128}, "learner": PPO_SETTINGS},
        "ddpg": {"rig": {"lanes": 1}},
        "naf": {"rig": {"lanes": 1}},
        "random": {"rig": {"lanes": 256}},
    },
    presets={
        "paper": Preset("ddpg", PAPER_RIDES, PAPER_SETTINGS),
        "whipple": Preset("evolution", WHIPPLE_RIDES, WHIPPLE_SETTINGS, rig="whipple.toml"),
    },
    trials=4096,
    eval_trials=1000,
    exhibits=imported_on_call("trialtree.trees.bicycle.exhibits:exhibits"),
)
