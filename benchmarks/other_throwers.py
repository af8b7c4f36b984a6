"""The throwing tasks on arms that they were not made for, each given only by its model's name.

python -m benchmarks.other_throwers ball-throw ur5e 1 2 3
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import trialtree

RIGS = {"ball-throw": Path(__file__).parents[1] / "examples/rigs/ur5e-ball-throw.toml"}
TRIALS = {"ball-throw": (100, 50), "bottle-flip": (30, 20)}
"""Of learning, and then of testing the best guess."""


def main(task: str, model: str, *seeds: str) -> None:
    """Print each seed's first success, and how often its best guess then succeeds."""
    learning, testing = TRIALS[task]
    settings = {"rig.arm.model": model, "recording_mb": 0}
    for seed in map(int, seeds):
        with TemporaryDirectory() as folder:
            run = trialtree.run(
                task,
                rig=RIGS.get(task),
                settings=settings,
                seed=seed,
                trials=learning,
                out=f"{folder}/run",
            )
            test = trialtree.evaluate(run.run, trials=testing, out=f"{folder}/test")
        print(task, model, seed, run.first_success, test.success_rate, run.statuses, test.statuses)


if __name__ == "__main__":
    main(*sys.argv[1:])
