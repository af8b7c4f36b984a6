"""Table balance: a NAO keeps a table level with a partner, whose face is its reward.

The paper is doi:10.7746/jkros.2022.17.3.264.
"""

from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from trialtree.core.errors import InputError
from trialtree.core.registry import imported_on_call
from trialtree.core.spaces import Choice, Pictures
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.table import FaceSource
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.drivers.tasks.table import TILT_NAMES, Level
from trialtree.learners.problem import Problem
from trialtree.skills.tasks.table_balance import PICTURE_SHAPE, TableCalibration
from trialtree.trees.table_balance.procedures import CAPTURES, PROCEDURES
from trialtree.trees.task import Preset, Task, TaskSettings

PAPER_SETTINGS = {
    "feedback_trials": 100,
    "face_apart": False,
    "rig": {"calibration": {"drawn_estimator": "eigenfaces"}},
}


class TableTaskSettings(TaskSettings):
    """How the trainer's face enters the reward."""

    k: NonNegativeFloat = 1.0
    """The face's weight in the reward."""
    feedback_trials: NonNegativeInt = 10**9
    """The face is read in this many trials, from the first."""
    face_alone: bool = False
    """Ignore the rig's `level`. A rig that has none learns from the face alone anyway."""
    face_apart: bool = True
    """Tell the learner the face's part of the reward, so that it learns how far to trust it.

    Without this it gets only their sum, as in the paper.
    """


def problem(settings: TableTaskSettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """Choose one of five moves from a picture of the table.

    Raises:
        InputError: If the robot cannot crouch deeply enough, or the settings leave no reward.
    """
    assert isinstance(rig.calibration, TableCalibration)
    max_drop = rig.device("robot", Humanoid).settings.max_drop
    needed = (len(TILT_NAMES) - 1) * rig.calibration.step
    if needed > max_drop:
        raise InputError(f"calibration.step: it needs a max_drop of {needed:g}, not {max_drop:g}")
    face_alone = settings.face_alone or not isinstance(rig.devices.get("level"), Level)
    if face_alone and (settings.k == 0 or settings.feedback_trials == 0):
        raise InputError("k, feedback_trials: with the face alone, 0 leaves nothing to learn from")
    return Problem(Choice.of("action", TILT_NAMES), observations=Pictures(PICTURE_SHAPE))


task = Task(
    name="table-balance",
    summary="A NAO learns to keep a table level, from its partner's face.",
    folder=Path(__file__).parent,
    roles={"robot": Humanoid, "table_camera": Camera, "face": FaceSource, "operator": Operator},
    settings=TableTaskSettings,
    calibration=TableCalibration,
    problem=problem,
    learners={"kernel": {}, "dqn": {}},
    presets={"paper": Preset("dqn", trials=20_000, settings=PAPER_SETTINGS)},
    trials=500,
    eval_trials=250,
    exhibits=imported_on_call("trialtree.trees.table_balance.exhibits:exhibits"),
    procedures=PROCEDURES,
    captures=CAPTURES,
    commands={"faces": "trialtree.sims.table.face_commands:app"},
)
