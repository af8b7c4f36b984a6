"""How hard pick-place is, and how well it is learned: python -m benchmarks.pick_place [PART]..."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

import trialtree
from benchmarks.common import main

ARMS = ("so101", "ur5e", "panda")
BEST_GRASP = {"along": 0.0245, "across": 0.0, "up": 0.003, "turn": 0.0}
"""At the mallet's centre of mass, which only the world knows."""
EVALUATION_TRIALS = 30


def play(arm: str, learner: str, trials: int, seed: int, **fixed: float) -> Path:
    """Make a run, with some parameters held, and return its folder."""
    settings: dict[str, Any] = {f"parameters.{name}.fixed": value for name, value in fixed.items()}
    settings["rig.arm.model"] = arm
    out = mkdtemp(dir=".")
    return trialtree.run(
        "pick-place", learner=learner, trials=trials, seed=seed, settings=settings, out=out
    ).run


def arrived(run: Path) -> float:
    """The share of the trials that were tried in which the referee saw the mallet arrive."""
    rows = [row for row in trialtree.rows(run) if row["status"] == "completed"]
    return float(np.mean([row["true_success"] for row in rows]))


def difficulty() -> None:
    """the share that arrive of 150 random grasps, and of 60 at the centre of mass"""
    for arm in ARMS:
        random, best = play(arm, "random", 150, 500), play(arm, "random", 60, 500, **BEST_GRASP)
        print(f"  {arm}: random {arrived(random):.1%}, best {arrived(best):.1%}", flush=True)


def learned(arm: str, seed: int) -> float:
    """The referee's share of successes in an evaluation, after 100 trials of bayes-opt."""
    evaluation = trialtree.evaluate(play(arm, "bayes-opt", 100, seed), trials=EVALUATION_TRIALS)
    return float(np.mean([bool(row["true_success"]) for row in trialtree.rows(evaluation.run)]))


def learning() -> None:
    """bayes-opt after 100 trials, on seeds 0 to 9: the referee's share of 30 more"""
    for arm in ARMS:
        rates = [learned(arm, seed) for seed in range(10)]
        print(f"  {arm}: median {np.median(rates):.0%} of {np.round(rates, 2)}", flush=True)


if __name__ == "__main__":
    main(difficulty, learning)
