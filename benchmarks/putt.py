"""The putt's difficulty and speed: python -m benchmarks.putt [PART]..."""

from pathlib import Path
from tempfile import mkdtemp
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import trialtree
from benchmarks.common import main
from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.learners.random import Random
from trialtree.trees.built_in import putt
from trialtree.trees.declared.task import declared_task

ARMS = ("so101", "ur5e", "panda")
SURVEY = {
    "rig.world.objects.ball.vary.rolling_resistance": 0,
    "parameters.speed.range": [0.15, 0.33],
    "parameters.heading.range": [68, 112],
}
"""Putts among the holes, with a ball that always rolls alike."""


class ExpertSettings(Config):
    fit: list[list[float]] = []


class Expert(Random):
    """Plays the stroke that a survey of the same arm says will end in the hole's middle."""

    Settings = ExpertSettings
    settings: ExpertSettings

    def propose(self, context: Array, explore: bool) -> Array:
        return np.asarray(_terms(context) @ self.settings.fit)


def _terms(rolls: ArrayLike) -> Array:
    x, y = np.transpose(rolls)
    distance, bearing = np.hypot(x, y), np.arctan2(x, y)
    return np.stack([x**0, distance, bearing, distance**2, distance * bearing, bearing**2], -1)


def play(arm: str, learner: str, trials: int, seed: int, settings: Any = None) -> list[Any]:
    """The rows of a run."""
    task = declared_task(putt.folder, provides={"expert": Expert})
    settings = {"rig.arm.model": arm, **(settings or {})}
    out = Path(mkdtemp(dir="."))
    result = trialtree.run(
        task, learner=learner, trials=trials, seed=seed, settings=settings, out=out
    )
    return list(trialtree.rows(result.run))


def survey(arm: str, trials: int = 20) -> list[list[float]]:
    """Fit the stroke that gives each roll, from putts without noise."""
    rows = [row for row in play(arm, "random", trials, 999, SURVEY) if row["status"] == "completed"]
    rolls = [(row["roll_x"], row["roll_y"]) for row in rows]
    strokes = [(row["speed"], row["heading"]) for row in rows]
    return list(np.linalg.lstsq(_terms(rolls), np.array(strokes))[0].tolist())


def holed(rows: list[Any]) -> float:
    """The share of the putts that were not refused which the referee saw end in the hole."""
    return float(np.mean([row["true_success"] for row in rows if row["status"] != "refused"]))


def difficulty() -> None:
    """the share holed of 60 random putts and of 80 by an expert, and the latter's processor time"""
    for arm in ARMS:
        random, settings = play(arm, "random", 60, 0), {"learner.fit": survey(arm)}
        began = process_time()
        expert = play(arm, "expert", 80, 0, settings)
        each = 1000 * (process_time() - began) / len(expert)
        print(
            f"  {arm}: random {holed(random):.1%}, expert {holed(expert):.1%}, {each:.0f} ms each",
            flush=True,
        )


if __name__ == "__main__":
    main(difficulty)
