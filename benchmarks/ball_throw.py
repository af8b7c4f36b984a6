"""The ball throw's figures: python -m benchmarks.ball_throw [PART]..."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import trialtree
from benchmarks.common import EXAMPLES, SEEDS, main, over_seeds
from trialtree.core.spaces import Array
from trialtree.launcher.export import rows
from trialtree.launcher.plan import stored_plan
from trialtree.launcher.run_folder import RunFolder
from trialtree.launcher.runner import catch_up

TASK = "ball-throw"
CAMERA = EXAMPLES / "ball-camera.toml"


def _rows(options: dict[str, Any], seed: int) -> list[dict[str, Any]]:
    return list(rows(trialtree.run(TASK, seed=seed, **options).run))


def _rates(runs: list[list[dict[str, Any]]], *spans: tuple[int, int]) -> None:
    hits = np.array([[row["true_success"] for row in run] for run in runs])
    for first, last in spans:
        rates = hits[:, first - 1 : last].mean(axis=1)
        print(
            f"  throws {first}-{last}: median {np.median(rates):.1%}, mean {rates.mean():.1%}, "
            f"from {rates.min():.0%} to {rates.max():.0%}"
        )


def default() -> None:
    """the default learner, 20 seeds"""
    runs = over_seeds(partial(_rows, {}))
    _rates(runs, (101, 200), (421, 520))
    agreed = np.mean([row["success"] == row["true_success"] for run in runs for row in run])
    print(f"  the net agrees with the referee in {agreed:.2%}")


def elsewhere() -> None:
    """the default learner in examples/other-ball-world.toml, 10 seeds"""
    options = {"config": EXAMPLES / "other-ball-world.toml", "trials": 300}
    _rates(over_seeds(partial(_rows, options), range(10)), (101, 200), (201, 300))


def floor() -> None:
    """random throws, 20 seeds"""
    _rates(over_seeds(partial(_rows, {"learner": "random"})), (1, 520))


def camera() -> None:
    """the learner that also uses the miss, 20 seeds"""
    options = {"config": CAMERA, "learner": "ballistic-miss", "trials": 100}
    runs = over_seeds(partial(_rows, options))
    _rates(runs, (1, 20), (21, 40), (41, 60), (61, 100))
    seen = [row for run in runs for row in run if row["miss"] is not None]
    errors = np.abs([1000 * (row["miss"] - row["true_miss"]) for row in seen])
    print(
        f"  saw {len(seen)} of {100 * len(SEEDS)}: rms {np.sqrt(np.mean(errors**2)):.1f} mm, "
        f"{np.mean(errors < 10):.1%} within 1 cm"
    )


def paper() -> None:
    """--preset paper, 5 seeds"""
    _rates(over_seeds(partial(_rows, {"preset": "paper"}), range(5)), (101, 200), (421, 520))


def speed() -> None:
    """a whole run of the default, one at a time"""
    seconds = [trialtree.run(TASK, seed=seed).seconds for seed in range(3)]
    print(f"  {min(seconds):.1f} to {max(seconds):.1f} s")


def _choose(run: Any, plain: bool) -> tuple[float, float, list[float]]:
    """In a process of its own: seconds, added megabytes at the peak, and the choices' chances."""
    import torch

    with RunFolder.read(run) as folder, stored_plan(folder).set_up() as setup:
        learner: Any = setup.learner
        catch_up(learner, folder)
    problem = learner.problem

    def plainly(context: Array, explore: bool) -> Array:
        candidates = learner.rng.random((1_000_000, 6), np.float32) * 2 - 1
        goal = np.tile(problem.context.normalise(context).astype(np.float32), (1_000_000, 1))
        with torch.inference_mode():
            logits = learner.network(torch.from_numpy(np.hstack([candidates, goal])))
        return problem.space.denormalise(candidates[logits.argmax()])

    before, seconds, chances = psutil.Process().memory_info().rss, [], []
    with threadpool_limits(1):
        for seed in range(7):
            learner.rng = np.random.default_rng(seed)
            [context] = problem.context.sample(learner.rng, 1)
            began = perf_counter()
            choice = (plainly if plain else learner.propose)(context, explore=True)
            seconds.append(perf_counter() - began)
            chances.append(learner.chances(choice[None], context).item())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return float(np.median(seconds)), (peak - before) / 1e6, chances


def million() -> None:
    """choosing among a million candidates on one core, beside a plain forward pass"""
    options = {"learner": "success-net", "settings": {"learner.candidates": 2000}, "trials": 200}
    parent = trialtree.run(TASK, **options).run
    full = options | {"settings": {"learner.candidates": 1_000_000}, "trials": 1}
    run = trialtree.run(TASK, from_run=parent, **full).run
    results = []
    for plain in (False, True):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            results.append(pool.submit(_choose, run, plain).result())
        print(f"  {'plain' if plain else 'ours'}: {results[-1][0]:.3f} s, {results[-1][1]:.0f} MB")
    (ours, _, our_chances), (theirs, _, their_chances) = results
    gap = np.max(np.subtract(their_chances, our_chances))
    print(f"  {theirs / ours:.1f} times faster; its choice's chance is at most {gap:.1e} lower")


if __name__ == "__main__":
    main(default, elsewhere, floor, camera, paper, speed, million)
