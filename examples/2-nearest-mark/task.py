"""Land the ball nearest a mark, with no new skill. Its tree is built in Python."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from trialtree import Objective, Target, Task, node
from trialtree.trees import ball_throw


class Nearest(Objective):
    miss: Target = Target(value=0, weight=1)


class Settings(ball_throw.BallSettings):
    objective: Nearest = Nearest()
    start: list[float] = [15, 50, -10, 90, 160, 150]
    """A throw that falls short."""


def problem(settings, rig, rng):
    throws = ball_throw.problem(settings, rig, rng)
    return replace(throws, start=np.array(settings.start), objective=settings.objective)


tree = node(
    "Sequence",
    node("DrawContext", context="{mark}"),
    node("MoveGoal", to="{mark}"),
    node("Propose", context="{mark}", parameters="{throw}"),
    node("SubTree", ID="Throw", item="ball", throw="{throw}", released_at="{at}"),
    node("ReadNet", released_at="{at}"),
    node("WatchMiss", released_at="{at}", calibration="{calibration}"),
    node("Score", objective="{objective}"),
    node("Update"),
    name="Lob",
)

task = Task(
    name="nearest-mark",
    summary="Land a ball on a mark, told by a camera how far off it was.",
    folder=Path(__file__).parent,
    tree=tree,
    roles=ball_throw.task.roles,
    settings=Settings,
    calibration=ball_throw.task.calibration,
    problem=problem,
    learners={"local-model": {}},
    trials=40,
)
