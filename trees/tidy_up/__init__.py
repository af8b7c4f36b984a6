"""Tidy-up: clear a desk with unit motions, in an order that is learned from masks."""

from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from trialtree.core.errors import InputError
from trialtree.core.registry import imported_on_call
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.tasks.desk import MaskCamera, Mover, Teacher
from trialtree.learners.problem import Problem
from trialtree.skills.tasks.tidy_up import rules
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration
from trialtree.trees.task import Preset, Task, TaskSettings
from trialtree.trees.tidy_up.procedures import PROCEDURES

# The paper trains Q and E independently. It gives no hyperparameters, so the rest are Rainbow's
# own, apart from the span of the atoms.
PAPER = {
    "independent": True,
    "discount": 0.99,
    "steps": 3,
    "atoms": 51,
    "epsilon": 0,
    "hidden": 512,
    "learning_rate": 6.25e-5,
    "elimination_weight": 1,
    "importance_updates": 100_000,
    "warm_up": 20_000,
    "target_period": 2000,
    "target_rate": 1,
    "capacity": 200_000,
}
MULTI_LANE_ROLES = {"camera": MaskCamera, "goal": MaskCamera, "mover": Mover}


class TidySettings(TaskSettings):
    """When the robot gives up on a desk."""

    most_motions: NonNegativeInt = 0
    """The maximum number of unit motions on one desk. 0 is two more than the untidiest needs."""
    most_failures: PositiveInt = 3
    """The number of failed motions at which it gives up."""


def problem(settings: TidySettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """The choice of a unit motion, from the masks of the desk and its goal.

    Raises:
        InputError: If the rig has more lanes than it can serve.
    """
    serves_many_lanes = all(
        isinstance(rig.devices.get(role), interface) for role, interface in MULTI_LANE_ROLES.items()
    )
    if rig.lanes > 1 and not serves_many_lanes:
        raise InputError("lanes: over one needs a mover, and masks from the camera and the goal")
    assert isinstance(rig.calibration, DeskCalibration)
    desk = rig.calibration.desk
    return Problem(rules.action_space(desk), observations=rules.observation_space(desk))


task = Task(
    name="tidy-up",
    summary="An arm clears a desk from camera pictures, in an order that Rainbow DQN plans.",
    folder=Path(__file__).parent,
    roles={
        "arm": Arm,
        "gripper": Gripper,
        "camera": Camera,
        "goal": Camera,
        "operator": Operator,
    },
    training_roles={"teacher": Teacher},
    settings=TidySettings,
    calibration=DeskCalibration,
    problem=problem,
    reward_is_success=True,
    learners={"rainbow": {}},
    presets={"paper": Preset("rainbow", trials=100_000, settings={"learner": PAPER})},
    trials=3200,
    exhibits=imported_on_call("trialtree.trees.tidy_up.exhibits:exhibits"),
    procedures=PROCEDURES,
    commands={"segmenter": "trialtree.sims.desk.segmenter_commands:app"},
)
