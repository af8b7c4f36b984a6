"""The papers' default runs: python -m benchmarks.defaults [CHECKOUT] [PART]...

CHECKOUT is the folder of another release, which is then timed beside this one. Each time is the
processor's, of the whole command with its imports and its report.
"""

from benchmarks.checkouts import CHECKOUTS, run_python, take_checkout_argument, time_command
from benchmarks.common import ROOT, main

SCORE = """
import sys, trialtree
_, run, trials, rig = sys.argv
print(trialtree.evaluate(run, trials=int(trials), rig=rig or None).success_rate)
"""


def _compare(task: str, tests: int, like_the_other: str = "", test_rig: str = "") -> None:
    """Time a default run in each checkout, and evaluate it.

    Args:
        task: Its name.
        tests: How many trials to evaluate.
        like_the_other: Options that give this release the world of the first release.
        test_rig: The evaluation's rig file, in the checkout, if it is not the default.
    """
    for number, (name, checkout) in enumerate(CHECKOUTS.items()):
        options = like_the_other if checkout == ROOT and len(CHECKOUTS) > 1 else ""
        time_command(checkout, f"check {task}")  # It compiles the bytecode.
        seconds = time_command(checkout, f"run {task} --out run{number} {options}")
        rig = test_rig and str(checkout / test_rig)
        score = float(run_python(checkout, SCORE, f"run{number}", str(tests), rig))
        print(f"  {name}: {seconds:.1f} s, and then {score:.1%} of {tests} succeed", flush=True)


def flip() -> None:
    """bottle-flip"""
    _compare("bottle-flip", 40)


def ball() -> None:
    """ball-throw"""
    _compare("ball-throw", 100)


def tidy_up() -> None:
    """tidy-up, evaluated from masks"""
    _compare("tidy-up", 192, test_rig="trees/tidy_up/sim.toml")


def bicycle() -> None:
    """bicycle"""
    _compare("bicycle", 1024)


def table() -> None:
    """table-balance"""
    _compare("table-balance", 100, like_the_other="--set rig.world.variation=0")


if __name__ == "__main__":
    take_checkout_argument()
    main(flip, ball, tidy_up, bicycle, table)
