"""Running a sweep's jobs on this machine. Each runner yields a job when it has ended."""

import logging
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import loky

from trialtree.core.errors import TrialtreeError
from trialtree.core.threads import thread_variables
from trialtree.launcher.sweep.folder import SweepJob


def attempt(job: SweepJob, task_folder: Path | None = None) -> None:
    """Run a job in a worker's process. A failure is written into the job's folder."""
    logging.getLogger("trialtree").setLevel(logging.ERROR)  # The report tells of changes once.
    try:
        job.run(task_folder)
    except Exception as error:
        job.fail(str(error) if isinstance(error, TrialtreeError) else repr(error))


def in_this_process(jobs: Sequence[SweepJob]) -> Generator[SweepJob, None, None]:
    """Run jobs one at a time, as a real rig needs. A failure ends the sweep, for safety."""
    for job in jobs:
        try:
            job.run()
        except TrialtreeError as error:
            job.fail(str(error))
            raise
        yield job


def in_processes(jobs: Sequence[SweepJob], workers: int | None) -> Generator[SweepJob, None, None]:
    """Run jobs in worker processes. Each has its own pool, so a crash takes no other run along."""
    threads = max(spec.settings["threads"] for job in jobs for spec in job.specs.values())
    limits = thread_variables(threads)
    limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "4e9"  # Its default takes importing torch for a leak.
    waiting, running = iter(jobs), dict[Future[None], tuple[SweepJob, Any]]()
    with ExitStack() as pools:

        def give_next(pool: Any = None) -> None:
            if job := next(waiting, None):
                if pool is None:
                    pool = loky.ProcessPoolExecutor(1, env=limits)
                    pools.callback(pool.shutdown, kill_workers=True)
                running[pool.submit(attempt, job)] = job, pool

        for _ in range(workers or max(loky.cpu_count() // threads, 1)):
            give_next()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                if isinstance(error := future.exception(), KeyboardInterrupt):
                    raise error
                if error:
                    job.fail(f"its process died: {str(error).splitlines()[0]}")
                give_next(None if error else pool)
                yield job
