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
from trialtree.launcher.sweep.cluster import on_cluster
from trialtree.launcher.sweep.folder import FAILED, SWEEP, Sweep
from trialtree.launcher.sweep.request import read_request
from trialtree.launcher.sweep.versions import Versions
from trialtree.launcher.sweep.workers import in_processes, in_this_process


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    runs: int
    failures: dict[str, str]
    """Why, by variant and seed."""
    notes: list[str]
    """Sentences on runs that are not pooled, because their code or their libraries differ."""
    seconds: float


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
    """Run a task, or a sweep file, over learners, a grid and seeds. The same call resumes it."""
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
        left = sorted((job for job in jobs if not job.done), key=lambda job: job.seed)
        for job in left:
            (job.folder / FAILED).unlink(missing_ok=True)
        done = finished = len(jobs) - len(left)
        on_progress(Progress(folder, done, len(jobs), finished))
        if left:
            if cluster:
                ending = on_cluster(left, cluster)
            else:
                ending = in_this_process(left) if real else in_processes(left, workers)
            with closing(ending):
                for job in ending:
                    done, finished = done + 1, finished + (job.failure is None)
                    on_progress(Progress(folder, done, len(jobs), finished))
    failures = {f"{job.name}, seed {job.seed}": why for job in left if (why := job.failure)}
    notes = Versions([job.stored_specs() for job in whole.jobs(folder) if job.done]).notes
    return SweepResult(folder, len(jobs), failures, notes, time.perf_counter() - began)
