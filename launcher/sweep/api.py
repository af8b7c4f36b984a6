"""Running a sweep from Python."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.files import claim_folder
from trialtree.launcher.config.plan import File
from trialtree.launcher.run.runner import OnProgress, Progress
from trialtree.launcher.storage.run_folder import locked
from trialtree.launcher.storage.run_names import SWEEP
from trialtree.launcher.sweep.cluster import on_cluster
from trialtree.launcher.sweep.folder import FAILED, Sweep
from trialtree.launcher.sweep.request import read_request
from trialtree.launcher.sweep.versions import Versions
from trialtree.launcher.sweep.workers import in_processes, in_this_process


@dataclass(frozen=True)
class SweepResult:
    """What a call of `sweep` did."""

    folder: Path
    """The sweep's folder, which `write_report` takes."""
    runs: int
    """How many were asked for: one for each seed of each variant."""
    failures: dict[str, str]
    """Why each failed run failed, by a text that names its variant and seed."""
    notes: list[str]
    """Sentences on runs that are not pooled, because their code or their libraries differ."""
    seconds: float
    """The wall-clock time of this call."""


def sweep(
    task: File,
    *,
    learner: str | Sequence[str] | None = None,
    seeds: str | Sequence[int] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    trials: int | None = None,
    preset: str | None = None,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
    tree: File | None = None,
    eval_trials: int | None = None,
    out: File | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: OnProgress = lambda _: None,
) -> SweepResult:
    """Run each learner at each point of a grid, on each seed. The same call again resumes it.

    A run that fails is listed in the result, and the others go on, except on a real rig.

    Args:
        task: A registered name, the folder of a task.py, or a sweep's TOML file.
        learner: The learners to compare, as a list or as "a,b".
        seeds: A list, or a text such as "0-19" or "0,1,5". By default, 0 to 4.
        grid: The values to compare, by a setting's dotted key. Every combination is run.
        trials: The length of each run.
        preset: As for `run`.
        rig: As for `run`.
        config: As for `run`.
        settings: As for `run`.
        tree: A tree file, in place of the task's.
        eval_trials: If given, each run is then evaluated on this many trials.
        out: The sweep's folder. By default, a new one under runs/.
        workers: How many processes to use. By default, as many as the cores allow.
        cluster: The address of a Dask scheduler to send the runs to.
        on_progress: Called with a `Progress` that counts runs, whenever one ends.

    Raises:
        InputError: A variant is wrong, or differs from the one of its name in `out`. Nothing has
            been run.
    """
    began = time.perf_counter()
    file = Path(task) if str(task).lower().endswith(".toml") else None
    paths = {"task": None if file else task, "rig": rig, "config": config, "tree": tree}
    options = {name: path and str(path) for name, path in paths.items()} | {
        "learner": learner if isinstance(learner, str | None) else list(learner),
        "seeds": seeds if isinstance(seeds, str | int | None) else list(seeds),
        "grid": {key: list(values) for key, values in (grid or {}).items()},
        "trials": trials,
        "preset": preset,
        "set": dict(settings or {}),
        "after": None if eval_trials is None else {"eval": {"trials": eval_trials}},
    }
    variants, measures = read_request(file, options)
    specs = [spec for each in variants.values() for spec in (each.spec, *each.after.values())]
    real = not all(spec.simulated for spec in specs)
    if real and (cluster or (workers or 1) > 1):
        raise InputError("a real rig runs one trial at a time: leave out --workers and --cluster")
    if workers is not None and workers < 1:
        raise InputError(f"workers: should be at least 1, not {workers}")
    folder = Path(out or f"runs/sweep-{datetime.now():%Y%m%d-%H%M%S}").resolve()
    if not (folder / SWEEP).exists():
        claim_folder(folder, "Choose another folder")
    with locked(folder):
        asked = whole = Sweep(variants=variants, measures=measures)
        if (folder / SWEEP).exists():
            whole = Sweep.read(folder).adding(asked, folder)
        whole.save(folder)
        # Only what was asked for now, since a stored sweep may name anyone's code.
        jobs = list(asked.jobs(folder))
        pending = sorted((job for job in jobs if not job.done), key=lambda job: job.seed)
        for job in pending:
            (job.folder / FAILED).unlink(missing_ok=True)
        done = finished = len(jobs) - len(pending)
        on_progress(Progress(folder, done, len(jobs), finished))
        if pending:
            if cluster:
                results = on_cluster(pending, cluster)
            elif real:
                results = in_this_process(pending)
            else:
                results = in_processes(pending, workers)
            with closing(results):
                for job in results:
                    done += 1
                    if job.failure is None:
                        finished += 1
                    on_progress(Progress(folder, done, len(jobs), finished))
    failures = {f"{job.name}, seed {job.seed}": why for job in pending if (why := job.failure)}
    notes = Versions([job.stored_specs() for job in whole.jobs(folder) if job.done]).notes
    return SweepResult(folder, len(jobs), failures, notes, time.perf_counter() - began)
