"""The bottle flip's figures: python -m benchmarks.bottle_flip [PART]..."""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psutil

import trialtree
from benchmarks.common import EXAMPLES, main, over_seeds
from trialtree.launcher.export import rows
from trialtree.launcher.runner import Progress

TASK = "bottle-flip"
OTHER_WORLD = EXAMPLES / "other-world.toml"
RECOVERED, RECOVERY_THROWS, LONGEST_RECOVERY = 0.85, 40, 60


def _quartiles(values: list[float]) -> str:
    low, high = np.quantile(values, [0.25, 0.75], method="inverted_cdf")
    return f"median {np.median(values):g} (quartiles {low:g}-{high:g})"


def _learn(learner: str, throws: int, tests: int, seed: int) -> tuple[float, float]:
    result = trialtree.run(TASK, learner=learner, trials=throws, seed=seed)
    stood = trialtree.evaluate(result.run, trials=tests).success_rate
    return result.first_success or math.inf, stood


def _compare(learner: str, throws: int, tests: int) -> None:
    firsts, rates = zip(*over_seeds(partial(_learn, learner, throws, tests)), strict=True)
    print(
        f"  {learner}, {throws} throws: first success {_quartiles(list(firsts))}, "
        f"none on {firsts.count(math.inf)} seeds; of {tests} more, {np.mean(rates):.1%} stand, "
        f"at worst {min(rates):.1%}, at least 70% on {sum(rate >= 0.7 for rate in rates)} seeds"
    )


def learning() -> None:
    """the default beside random"""
    _compare("local-model", 60, 200)
    _compare("random", 60, 50)


def paper() -> None:
    """the paper's three methods, with its reward"""
    for learner in ("finite-difference", "weighted-sum", "linear-regression"):
        _compare(learner, 130, 30)


def _throws_to_recover(seed: int, parent: Path | None) -> float:
    run = trialtree.run(TASK, config=OTHER_WORLD, from_run=parent, seed=seed, trials=1).run
    for throws in range(1, LONGEST_RECOVERY + 1):
        trialtree.resume(run, trials=throws)
        # New noise each time, so that one lucky or unlucky test set is not met again and again.
        test = trialtree.evaluate(run, trials=RECOVERY_THROWS, seed=seed + 100 * throws)
        if test.success_rate >= RECOVERED:
            return throws
    return math.inf


def _transfer(seed: int) -> tuple[float, float, float]:
    parent = trialtree.run(TASK, seed=seed).run
    moved = trialtree.run(TASK, config=OTHER_WORLD, from_run=parent, seed=seed, trials=1)
    return moved.successes, _throws_to_recover(seed, parent), _throws_to_recover(seed, None)


def transfer() -> None:
    """throws until 85% of 40 test throws stand in examples/other-world.toml"""
    at_once, warm, cold = np.transpose(over_seeds(_transfer)).tolist()
    print(f"  the old policy's first throw there stands on {sum(at_once):g} seeds")
    print(f"  with --from: {_quartiles(warm)}, mean {np.mean(warm):.1f}")
    print(f"  cold start:  {_quartiles(cold)}, mean {np.mean(cold):.1f}")


def _rows(options: dict[str, Any], seed: int) -> list[dict[str, Any]]:
    if "config" in options:
        options = options | {"settings": {"rig.camera.clutter_seed": seed}}
    return list(rows(trialtree.run(TASK, seed=seed, **options).run))


def perception() -> None:
    """the camera's measurements against the referee's"""
    cases = {
        "while learning": {"trials": 50},
        "random throws": {"trials": 100, "learner": "random"},
        "harsh renders": {"trials": 6, "config": EXAMPLES / "rendered-camera.toml"},
    }
    for name, options in cases.items():
        table = [row for run in over_seeds(partial(_rows, options)) for row in run]
        seen = [row for row in table if row["status"] == "completed"]
        angle, spin, speed = (
            np.array([row[key] - row[f"true_{key}"] for row in seen])
            for key in ("landing_angle", "spin", "horizontal_speed")
        )
        miscounted = np.abs(angle) > 180
        angle = (angle + 180) % 360 - 180
        rms = np.sqrt(np.mean(np.square([angle, spin, speed]), axis=1))
        agreed = np.mean([row["success"] == row["true_success"] for row in seen])
        print(
            f"  {name}: saw {len(seen)} of {len(table)}; rms {rms[0]:.2f}°, {rms[1]:.1f}°/s, "
            f"{rms[2]:.3f} m/s; a whole turn out in {miscounted.sum()}; agrees on {agreed:.1%}"
        )


def _seconds(*arguments: str) -> float:
    began = perf_counter()
    command = Path(sys.executable).with_name("trialtree")
    subprocess.run([command, *arguments], check=True, capture_output=True)
    return perf_counter() - began


def speed() -> None:
    """wall time, one process at a time"""
    print(f"  --help: {np.median([_seconds('--help') for _ in range(9)]):.2f} s")
    runs = [trialtree.run(TASK, seed=seed) for seed in range(20)]
    each = [1000 * result.seconds / result.trials for result in runs]
    print(f"  a throw, over a run of 60: median {np.median(each):.1f} ms, at worst {max(each):.1f}")
    print(f"  the whole command, with imports and report: {_seconds('run', TASK):.1f} s")


def memory() -> None:
    """resident memory and time a throw over 5,000 throws"""
    process, last = psutil.Process(), perf_counter()

    def sample(progress: Progress) -> None:
        nonlocal last
        if progress.done and progress.done % 1000 == 0:
            megabytes = process.memory_info().rss / 1e6
            print(f"  {progress.done}: {megabytes:.1f} MB, {perf_counter() - last:.1f} ms a throw")
            last = perf_counter()

    trialtree.run(TASK, trials=5000, on_progress=sample)


if __name__ == "__main__":
    main(learning, paper, transfer, perception, speed, memory)
