"""How sweeps scale: python -m benchmarks.sweeps [PART]..."""

from pathlib import Path
from time import perf_counter

import trialtree
from benchmarks.common import main
from trialtree.launcher.template import new_task


def workers() -> None:
    """20 default runs of the ball throw, cut to 150 throws, with the workers' start"""
    options = {"seeds": "0-19", "trials": 150}
    one, two = (
        trialtree.sweep("ball-throw", workers=n, out=str(n), **options).seconds for n in (1, 2)
    )
    print(f"  one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times the throughput")


def size() -> None:
    """runs of 10 trials of the task from `trialtree new`, and their report"""
    new_task(Path("puck"))
    trialtree.write_report([trialtree.sweep("puck", seeds="0", trials=10).folder])  # Imports.
    for runs in (100, 1000):
        options = {"learner": "local-model,random", "seeds": f"1-{runs // 2}", "trials": 10}
        result = trialtree.sweep("puck", out=str(runs), **options)
        began = perf_counter()
        trialtree.write_report([result.folder])
        print(
            f"  {runs}: the sweep {result.seconds:.1f} s, its report {perf_counter() - began:.1f} s"
        )


if __name__ == "__main__":
    main(workers, size)
