"""The bottle flip's speed, and how it bears misreadings: python -m benchmarks.bottle_flip"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

import trialtree
from benchmarks.common import main, time_default_runs
from trialtree.skills.skill import Steps
from trialtree.skills.tasks.bottle_flip import WatchFlip
from trialtree.trees import bottle_flip

MISREAD_SHARE = 0.05


class MisreadFlip(WatchFlip):
    """Watch the flip, and now and then count one turn too many or too few."""

    def run(self) -> Steps:
        yield from super().run()
        rng = self.context.rng
        if rng.random() < MISREAD_SHARE:
            self.trial.measurements["landing_angle"] += float(rng.choice([-360, 360]))


MISREAD_TASK = replace(bottle_flip.task, provides={"WatchFlip": MisreadFlip})


def last_20_standing(task: trialtree.Task, seed: int) -> float:
    """The share of a default run's last 20 throws that stood, by the referee."""
    rows = list(trialtree.rows(trialtree.run(task, seed=seed).run))
    return sum(bool(row["true_success"]) for row in rows[-20:]) / 20


def _seconds(*arguments: str) -> float:
    began = perf_counter()
    command = Path(sys.executable).with_name("trialtree")
    subprocess.run([command, *arguments], check=True, capture_output=True)
    return perf_counter() - began


def speed() -> None:
    """wall time, one process at a time"""
    time_default_runs("bottle-flip", count=10)
    print(f"  --help: {median(_seconds('--help') for _ in range(9)):.2f} s")
    print(f"  the whole command, with imports and report: {_seconds('run', 'bottle-flip'):.1f} s")


def misread() -> None:
    """the last 20 of 60 throws on seeds 0 to 9, with and without landing angles misread by 360°"""
    for name, task in {"5% misread": MISREAD_TASK, "clean": bottle_flip.task}.items():
        shares = [last_20_standing(task, seed) for seed in range(10)]
        each = " ".join(f"{share:.0%}" for share in shares)
        print(f"  {name}: {each}; mean {sum(shares) / len(shares):.1%}", flush=True)


if __name__ == "__main__":
    main(speed, misread)
