"""Whether a run can be left overnight: python -m benchmarks.endurance [PART]..."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

import trialtree
from benchmarks.common import main
from tests.kills import SHORT_RUNS, kill_and_resume
from trialtree.launcher.catalogue import TASKS
from trialtree.launcher.run.runner import Progress

KILLS_A_TASK, KILLS_A_RUN = 40, 10


def kills() -> None:
    """SIGKILL at random moments, and then against an unbroken run"""
    rng = np.random.default_rng(0)
    for task in SHORT_RUNS:
        results = list[tuple[int, int, bool]]()
        while (left := KILLS_A_TASK - sum(landed for landed, *_ in results)) > 0:
            results.append(kill_and_resume(task, len(results), min(left, KILLS_A_RUN), rng))
        landed, lost, same = np.sum(results, axis=0)
        print(f"  {task}: {landed} kills, {lost} trials redone; {same} of {len(results)} the same")


def _long_run(task: str) -> str:
    usual, process, samples = TASKS[task].trials, psutil.Process(), []

    def sample(progress: Progress) -> None:
        if progress.done % usual == 0:
            samples.append((time.process_time(), process.memory_info().rss / 1e6))

    trialtree.run(task, trials=10 * usual, on_progress=sample)
    seconds, megabytes = np.transpose(samples)
    each = " ".join(f"{ms:.3g}" for ms in 1000 * np.diff(seconds) / usual)
    return f"  {task}: ms a trial {each}; MB {' '.join(f'{mb:.0f}' for mb in megabytes[1:])}"


def flat() -> None:
    """processor time and resident memory in each tenth of ten times the usual length"""
    for task in (name for name in SHORT_RUNS if name in TASKS):
        with ProcessPoolExecutor(1, get_context("spawn")) as alone:
            print(alone.submit(_long_run, task).result(), flush=True)


if __name__ == "__main__":
    main(kills, flat)
