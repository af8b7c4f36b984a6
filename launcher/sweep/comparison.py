"""A sweep's variants in numbers."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.launcher.export import Row
from trialtree.launcher.run_folder import RunFolder
from trialtree.launcher.sweep.folder import Job, Sweep
from trialtree.launcher.sweep.statistics import (
    holm,
    mean_interval,
    median_interval,
    sign_test,
    trials_until,
)

BLOCKS, MOST_PAIRED = 40, 12
COUNTS = ("first_success", "trials_to_goal")


@dataclass(frozen=True, eq=False)
class Curve:
    trials: Array
    """The last of each block."""
    mean: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class Outcome:
    successes: NDArray[np.bool_]
    rewards: Array
    numbers: dict[str, float]
    cpu_seconds: float


class Comparison:
    def __init__(self, folder: Path) -> None:
        self.folder, self.sweep = folder, Sweep.read(folder)
        self.outcomes: dict[str, dict[int, Outcome]] = defaultdict(dict)
        """Of the finished runs, by variant and seed."""
        self.left_out: list[Row] = []
        for job in self.sweep.jobs(folder):
            try:
                self.outcomes[job.name][job.seed] = self._outcome(job)
            except InputError as error:
                self.left_out.append({"variant": job.name, "seed": job.seed, "why": str(error)})

    def values(self, name: str, measure: str) -> Array:
        return np.array([outcome.numbers[measure] for outcome in self.outcomes[name].values()])

    @cached_property
    def summary(self) -> list[Row]:
        """A median for counts of trials, and a mean for rates."""
        table = []
        for name in self.outcomes:
            for measure in self.measures(name):
                values, counted = self.values(name, measure), measure in COUNTS
                estimate = (median_interval if counted else mean_interval)(values).tolist()
                row = {"variant": name, "measure": measure, "runs": len(values)}
                row |= dict(zip(("estimate", "low", "high"), estimate, strict=True))
                row |= {"least": values.min().item(), "most": values.max().item()}
                table.append(row | {"never": int(np.isinf(values).sum()) if counted else None})
        return table

    @cached_property
    def tests(self) -> list[Row]:
        """Paired by seed, since one seed gives every variant the same start and the same noise."""
        pairs = combinations(self.outcomes, 2)
        if len(self.outcomes) > MOST_PAIRED:  # Then each is tested against the first alone.
            pairs = islice(pairs, len(self.outcomes) - 1)  # type: ignore[assignment]
        families: dict[str, list[Row]] = defaultdict(list)
        for pair in pairs:
            a, b = (self.outcomes[name] for name in pair)
            seeds = [seed for seed in a if seed in b]
            for measure in (m for m in self.measures(pair[0]) if m in self.measures(pair[1])):
                sign = -1 if measure in COUNTS else 1
                scores = (
                    sign * np.array([each[s].numbers[measure] for s in seeds]) for each in (a, b)
                )
                columns = ("measure", "a", "b", "seeds", "a_better", "b_better", "p")
                row = (measure, *pair, len(seeds), *sign_test(*scores))
                families[measure].append(dict(zip(columns, row, strict=True)))
        return [
            row | {"p_holm": corrected}
            for family in families.values()
            for row, corrected in zip(family, holm([row["p"] for row in family]), strict=True)
        ]

    def measures(self, name: str) -> list[str]:
        return list(next(iter(self.outcomes[name].values())).numbers)

    def _outcome(self, job: Job) -> Outcome:
        if not (done := job.done):
            raise InputError(job.failure or "not finished")
        (won, rewards), *later = (_read(job.folder / name) for name in job.specs)
        measures = self.sweep.measures
        numbers = {
            "first_success": trials_until(won),
            "trials_to_goal": trials_until(won, measures.goal, measures.window),
            "final_rate": float(won[-measures.final :].mean()),
        }
        for name, (then, _) in zip(job.variant.after, later, strict=True):
            numbers[f"{name}_rate"] = float(then.mean())
        return Outcome(won, rewards, numbers, done.cpu_seconds)

    def curves(self, quantity: str) -> dict[str, Curve]:
        curves = {}
        for name, runs in self.outcomes.items():
            table = np.ma.masked_invalid([getattr(run, quantity) * 1.0 for run in runs.values()])
            blocks = np.array_split(np.arange(table.shape[1]), min(BLOCKS, table.shape[1]))
            means = np.ma.array([table[:, block].mean(axis=1) for block in blocks]).T
            # A seed whose whole block was lost has no reward there, and takes the others' mean.
            filled = np.where(np.ma.getmaskarray(means), means.mean(axis=0).filled(np.nan), means)
            ends = np.array([block[-1] + 1.0 for block in blocks])
            curves[name] = Curve(ends, *mean_interval(filled))
        return curves


def _read(run: Path) -> tuple[NDArray[np.bool_], Array]:
    with RunFolder.read(run) as folder:
        records = list(folder.store.records())
    rewards = np.array([record.trial.reward for record in records], dtype=float)
    return np.array([record.success for record in records]), rewards
