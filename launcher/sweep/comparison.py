"""Comparing a sweep's variants: summaries, learning curves and paired tests."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.launcher.run.summary import counted_reward
from trialtree.launcher.storage.export import Row
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.sweep.folder import Sweep, SweepJob
from trialtree.launcher.sweep.statistics import (
    holm,
    mean_interval,
    median_interval,
    sign_test,
    trials_until,
)
from trialtree.launcher.sweep.versions import Versions

BLOCKS = 40
"""How many blocks of trials a curve averages over."""
MAX_PAIRED = 12
COUNTS = ("first_success", "trials_to_goal")
"""The measures that count trials, for which fewer is better."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A learning curve: the mean over seeds in each block of trials, with its 95% interval."""

    trials: Array
    """The number of the last trial in each block."""
    mean: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class SeedOutcome:
    """What one seed of one variant achieved."""

    successes: Array
    """1 or 0 for each trial, or all NaN where nothing judged any."""
    rewards: Array
    """NaN for a trial that was not completed."""
    numbers: dict[str, float]
    """The value of each measure that is known, such as "final_rate"."""
    cpu_seconds: float


class Comparison:
    """The statistics of the finished runs in a sweep's folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.sweep = folder, Sweep.read(folder)
        self.outcomes: dict[str, dict[int, SeedOutcome]] = defaultdict(dict)
        """Of the finished runs, by group and seed. A group is a variant's runs of one version."""
        self.left_out: list[Row] = []
        finished = []
        for job in self.sweep.jobs(folder):
            try:
                finished.append((job, self._outcome(job)))
            except InputError as error:
                self.left_out.append({"variant": job.name, "seed": job.seed, "why": str(error)})
        versions = Versions([job.stored_specs() for job, _ in finished])
        self.notes = versions.notes
        """Sentences on why a variant's runs stand in several groups, or lack success rates."""
        for (job, outcome), label in zip(finished, versions.labels, strict=True):
            self.outcomes[f"{job.name} [{label}]" if label else job.name][job.seed] = outcome
        if unjudged := [job for job, o in finished if np.isnan(o.successes).all()]:
            note = f"No success is defined in {len(unjudged)} of the runs, so go by the reward."
            self.notes.append(f"{note} {unjudged[0].variant.spec.success_hint}".strip())

    def by_seed(self, name: str, measure: str) -> dict[int, float]:
        """A group's values of a measure, from the runs in which it is known."""
        runs = self.outcomes[name].items()
        return {seed: run.numbers[measure] for seed, run in runs if measure in run.numbers}

    def values(self, name: str, measure: str) -> Array:
        """Return a group's values of a measure, as an array over the seeds that have one."""
        return np.array(list(self.by_seed(name, measure).values()))

    @cached_property
    def summary(self) -> list[Row]:
        """A row for each group and measure: the median of counts, or else the mean."""
        table = []
        for name in self.outcomes:
            for measure in self.measures(name):
                values, counted = self.values(name, measure), measure in COUNTS
                estimate = (median_interval if counted else mean_interval)(values)
                row = {"variant": name, "measure": measure, "runs": len(values)}
                row |= dict(zip(("estimate", "low", "high"), cells_of(estimate), strict=True))
                row |= {"least": values.min().item(), "most": values.max().item()}
                table.append(row | {"never": int(np.isinf(values).sum()) if counted else None})
        return table

    @cached_property
    def tests(self) -> list[Row]:
        """A row for each sign test between two groups on one measure.

        They are paired by seed, since a seed gives every variant the same start and noise.
        """
        pairs = combinations(self.outcomes, 2)
        if len(self.outcomes) > MAX_PAIRED:  # Then each is tested against the first alone.
            pairs = islice(pairs, len(self.outcomes) - 1)  # type: ignore[assignment]
        families: dict[str, list[Row]] = defaultdict(list)
        for pair in pairs:
            for measure in (m for m in self.measures(pair[0]) if m in self.measures(pair[1])):
                a, b = (self.by_seed(name, measure) for name in pair)
                if not (seeds := [seed for seed in a if seed in b]):
                    continue
                sign = -1 if measure in COUNTS else 1
                scores = (sign * np.array([each[seed] for seed in seeds]) for each in (a, b))
                columns = ("measure", "a", "b", "seeds", "a_better", "b_better", "p")
                row = (measure, *pair, len(seeds), *sign_test(*scores))
                families[measure].append(dict(zip(columns, row, strict=True)))
        return [
            row | {"p_holm": corrected}
            for family in families.values()
            for row, corrected in zip(family, holm([row["p"] for row in family]), strict=True)
        ]

    def measures(self, name: str) -> list[str]:
        """Return the names of the measures that any run of a group has."""
        return list(dict.fromkeys(m for run in self.outcomes[name].values() for m in run.numbers))

    def _outcome(self, job: SweepJob) -> SeedOutcome:
        if not (done := job.done):
            raise InputError(job.failure or "not finished")
        (successes, rewards), *later = (_read(job.folder / name) for name in job.specs)
        measures = self.sweep.measures
        numbers = {}
        if not np.isnan(successes).all():
            numbers["first_success"] = trials_until(successes == 1)
            numbers["trials_to_goal"] = trials_until(successes == 1, measures.goal, measures.window)
        numbers |= _means("final", successes[-measures.final :], rewards[-measures.final :])
        for name, scores in zip(job.variant.after, later, strict=True):
            numbers |= _means(name, *scores)
        return SeedOutcome(successes, rewards, numbers, done.cpu_seconds)

    def curves(self, quantity: str) -> dict[str, Curve]:
        """Return each group's learning curve of "successes" or of "rewards"."""
        curves = {}
        for name, runs in self.outcomes.items():
            series = [getattr(run, quantity) for run in runs.values()]
            if not (known := [values for values in series if not np.isnan(values).all()]):
                continue
            shortest = min(map(len, known))  # On a budget of steps, seeds differ in trials.
            table = np.ma.masked_invalid([values[:shortest] for values in known])
            blocks = np.array_split(np.arange(table.shape[1]), min(BLOCKS, table.shape[1]))
            means = np.ma.array([table[:, block].mean(axis=1) for block in blocks]).T
            # A seed whose whole block was lost has no reward there, and takes the others' mean.
            filled = np.where(np.ma.getmaskarray(means), means.mean(axis=0).filled(np.nan), means)
            ends = np.array([block[-1] + 1.0 for block in blocks])
            curves[name] = Curve(ends, *mean_interval(filled))
        return curves


def cells_of(numbers: Array) -> list[float | None]:
    """Return numbers for a table, in which one that is not known is left empty."""
    return [None if math.isnan(number) else number for number in numbers.tolist()]


def _read(run: Path) -> tuple[Array, Array]:
    with RunFolder.read(run) as folder:
        records = list(folder.store.records())
    judged = any(record.judged for record in records)
    successes = np.array([record.success if judged else None for record in records], dtype=float)
    return successes, np.array(list(map(counted_reward, records)), dtype=float)


def _means(name: str, successes: Array, rewards: Array) -> dict[str, float]:
    series = {f"{name}_rate": successes, f"{name}_reward": rewards}
    return {key: float(np.nanmean(v)) for key, v in series.items() if not np.isnan(v).all()}
