"""The ball throw's speed: python -m benchmarks.ball_throw [PART]..."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import trialtree
from benchmarks.common import main
from trialtree.core.spaces import Array
from trialtree.launcher.config.plan import stored_plan
from trialtree.launcher.run.teaching import catch_up
from trialtree.launcher.storage.run_folder import RunFolder

TASK = "ball-throw"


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
            logits = learner.network.layers(torch.from_numpy(np.hstack([candidates, goal])))
        return problem.space.denormalise(candidates[logits.argmax()])

    before, seconds, chances = psutil.Process().memory_info().rss, [], []
    with threadpool_limits(1):
        for seed in range(7):
            learner.rng = np.random.default_rng(seed)
            [context] = problem.context.sample(learner.rng, 1)
            began = perf_counter()
            choice = (plainly if plain else learner.propose)(context, explore=True)
            seconds.append(perf_counter() - began)
            chances.append(learner.success_probabilities(choice[None], context).item())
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
    main(million)
