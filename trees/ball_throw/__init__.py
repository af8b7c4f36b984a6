"""Ball throw: hit a goal that moves between throws, told only whether the ball went in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, LimitError
from trialtree.core.frame import Frame
from trialtree.core.registry import imported_on_call
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.rig import Rig
from trialtree.drivers.tasks.goal import Goal
from trialtree.learners.problem import Problem
from trialtree.perception.throwing.ball import BallCalibration, measure_miss
from trialtree.perception.throwing.clicked_ball import BALL
from trialtree.trees.ball_throw.procedures import PROCEDURES
from trialtree.trees.ball_throw.throw_range import throw_range
from trialtree.trees.task import Preset, Task, TaskSettings
from trialtree.trees.throwing import NAMES, ROLES, Throw, is_planar, pace_advice, throwing_problem

PAPER_THROWS = 520
UNDERARM = np.array([(-20, 25, -30, 0, 0, 0), (30, 70, 30, 200, 400, 600)], dtype=float)
"""The default range on an arm that hangs from its shoulder: every joint swings forward."""


class BallSettings(TaskSettings):
    """The range of throws that learners choose from: three angles (°) and three speeds (°/s).

    A bound that is not given follows from the arm and the goal's range.
    """

    least_throw: Throw | None = None
    """The lower bounds."""
    most_throw: Throw | None = None
    """The upper bounds."""


def problem(settings: BallSettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """Return the throws to choose from, with the goal's position as the context.

    Raises:
        InputError: The range is empty or beyond the arm's, the arm cannot reach the goal, or the
            rig has only one of a camera and its calibration.
    """
    arm = rig.device("arm", Arm)
    throws = throwing_problem(arm)
    goals = rig.device("goal", Goal).settings.reach
    given = settings.least_throw, settings.most_throw
    suits = is_planar(arm) and all(map(throws.space.contains, UNDERARM))
    default = UNDERARM if suits or all(given) else throw_range(arm, goals)
    low, high = (np.array(bound or usual) for bound, usual in zip(given, default, strict=True))
    if (low > high).any():
        raise InputError(f"least_throw and most_throw leave no {NAMES[np.argmax(low > high)]}")
    try:
        for end in (low, high):
            throws.space.require(end)
    except LimitError as error:
        raise InputError(f"least_throw, most_throw: {error}{pace_advice(arm)}") from None
    assert isinstance(rig.calibration, BallCalibration)
    has_camera = isinstance(rig.devices.get("camera"), Camera)
    if has_camera != (rig.calibration.camera is not None):
        raise InputError("a rig needs both a [camera] and a [calibration.camera], or neither")
    if (view := rig.calibration.camera) and view.clicked:
        view.clicked.tracker(BALL)  # So that a bad click is refused before any motion.
    return replace(
        throws,
        space=Box(NAMES, low, high),
        context=goals,
        measurements=("miss",) if has_camera else (),
    )


def rescore(frames: Sequence[Frame], views: BallCalibration, trial: Trial) -> dict[str, float]:
    """Measure a stored trial's miss again from its clip."""
    if views.camera is None:
        raise InputError("this rig has no [calibration.camera]")
    goal = np.array([trial.parameters["goal_x"], trial.parameters["goal_z"]])
    return {"miss": measure_miss(frames, views.camera, goal)}


task = Task(
    name="ball-throw",
    summary="An arm learns to throw a ball into a moving goal, from success and failure alone.",
    folder=Path(__file__).parent,
    roles=ROLES | {"goal": Goal},
    settings=BallSettings,
    calibration=BallCalibration,
    problem=problem,
    rescore=rescore,
    exhibits=imported_on_call("trialtree.trees.ball_throw.exhibits:exhibits"),
    reward_is_success=True,
    learners={"ballistic": {}, "ballistic-miss": {}, "success-net": {}},
    presets={"paper": Preset("success-net", trials=PAPER_THROWS)},
    trials=PAPER_THROWS,
    eval_trials=200,
    procedures=PROCEDURES,
    commands={"measure": "trialtree.trees.throwing.measuring:measure_ball"},
)
