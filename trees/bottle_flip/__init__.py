"""Bottle flip: throw a part-filled bottle so that it turns once and stands.

The paper is doi:10.7746/jkros.2022.17.1.001.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from trialtree.core.frame import Frame
from trialtree.core.registry import imported_on_call
from trialtree.core.trial import Trial
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.rig import Rig
from trialtree.learners.objective import Objective, Target
from trialtree.learners.problem import Problem
from trialtree.perception.bottle_finder import BottleView
from trialtree.perception.flip import measure_flip
from trialtree.perception.throwing.clicked_flip import BOTTLE
from trialtree.skills.tasks.bottle_flip import MEASUREMENTS
from trialtree.trees.bottle_flip.first_throws import first_throws, stays_in_view
from trialtree.trees.bottle_flip.procedures import PROCEDURES
from trialtree.trees.task import Preset, Task, TaskSettings
from trialtree.trees.throwing import (
    ROLES,
    Throw,
    is_planar,
    is_safe,
    require_safe,
    throwing_problem,
)

# Throws that a person might teach the simulated arm. Each lands some 75° short of upright.
TAUGHT_THROWS: list[Throw] = [
    (37, 88, 12, -27, -13, 376),
    (-5, 71, 4, 72, -8, 496),
    (22, 83, 28, -61, -174, 682),
    (19, 84, 19, 59, -134, 459),
    (8, 83, -2, -37, -38, 572),
    (26, 61, -15, -13, -6, 586),
    (5, 75, 4, -14, -122, 721),
    (30, 65, 6, 21, -205, 676),
]
PAPER_REWARD = {"objective": {"spin": {"weight": 1}, "horizontal_speed": {"weight": 0}}}
PAPER_STEP = {"learner": {"step_size": 0.07, "probe_size": 0.05}}
"""The paper gives no sizes. With these, its methods first succeed about as late as it reports."""


class FlipObjective(Objective):
    """The paper's targets, and one more: a bottle that lands sliding topples, whatever its spin."""

    landing_angle: Target = Target(value=90, weight=10)
    spin: Target = Target(value=250, weight=0.03)
    horizontal_speed: Target = Target(value=0, weight=10_000)


class FlipSettings(TaskSettings):
    """The bottle flip's objective, its starting throws and its parameters' units."""

    objective: FlipObjective = FlipObjective()
    starts: Annotated[list[Throw], Field(min_length=1)] = TAUGHT_THROWS
    """Throws to start from, of which the seed picks one. If the default does not suit the arm,
    others are found by a ballistic estimate."""
    start_spread: NonNegativeFloat = 0.03
    """Each parameter of that throw is then moved at random by up to this many units."""
    angle_unit: PositiveFloat = 20
    """The degrees that count as one unit of change to a learner."""
    speed_unit: PositiveFloat = 150
    """The degrees a second that count as one unit."""


def problem(settings: FlipSettings, rig: Rig, rng: np.random.Generator) -> Problem:
    """Return the arm's safe throws, with a start near a taught throw or else a found one.

    Raises:
        InputError: The arm cannot make the throw that `starts` gave, or any flip.
    """
    arm = rig.device("arm", Arm)
    # A task that is built on this one may judge its throws without a camera.
    view = rig.calibration if isinstance(rig.calibration, BottleView) else None
    if view and view.clicked:
        view.clicked.tracker(BOTTLE)  # So that a bad click is refused before any motion.
    scale = np.repeat([settings.angle_unit, settings.speed_unit], 3)
    throws = throwing_problem(arm)
    taught = rng.choice(np.array(settings.starts))
    suits = is_planar(arm) and is_safe(arm, taught)
    if view and settings.starts == TAUGHT_THROWS and not suits:
        taught = rng.choice(first_throws(arm, view))
        throws = replace(
            throws, feasible=lambda throw: stays_in_view(arm, view, throw) and is_safe(arm, throw)
        )
    require_safe(arm, taught, "starts")
    spread = settings.start_spread * scale
    return replace(
        throws,
        start=throws.draw(lambda _: taught + rng.uniform(-spread, spread)),
        scale=scale,
        measurements=MEASUREMENTS,
        objective=settings.objective,
    )


def rescore(frames: Sequence[Frame], view: BottleView, trial: Trial) -> dict[str, float | bool]:
    """Measure a stored trial's landing again from its clip."""
    flip = measure_flip(frames, view)
    return {name: getattr(flip, name) for name in ("success", *MEASUREMENTS)}


task = Task(
    name="bottle-flip",
    summary="An arm learns to flip a part-filled bottle so that it lands standing.",
    folder=Path(__file__).parent,
    roles=ROLES | {"camera": Camera},
    settings=FlipSettings,
    calibration=BottleView,
    problem=problem,
    rescore=rescore,
    exhibits=imported_on_call("trialtree.trees.bottle_flip.exhibits:exhibits"),
    learners={
        "local-model": {},
        "finite-difference": PAPER_REWARD,
        "weighted-sum": PAPER_REWARD,
        "linear-regression": PAPER_REWARD,
    },
    presets={"paper": Preset("linear-regression", trials=130, settings=PAPER_REWARD | PAPER_STEP)},
    trials=60,
    eval_trials=200,
    procedures=PROCEDURES,
    commands={"measure": "trialtree.trees.throwing.measuring:measure_bottle"},
)
