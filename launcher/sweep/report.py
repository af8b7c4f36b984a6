"""Comparing a sweep's variants: a page, figures and tables."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.launcher.export import Row, write_csv
from trialtree.launcher.report.page import write_page
from trialtree.launcher.run_folder import RunFolder
from trialtree.launcher.sweep import figures
from trialtree.launcher.sweep.folder import Job, Sweep
from trialtree.launcher.sweep.statistics import (
    holm,
    mean_interval,
    median_interval,
    sign_test,
    trials_until,
)

BLOCKS, MOST_DRAWN = 40, 12
COUNTS = ("first_success", "trials_to_goal")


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
            for measure in self._measures(name):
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
        if len(self.outcomes) > MOST_DRAWN:  # Then each is tested against the first alone.
            pairs = islice(pairs, len(self.outcomes) - 1)  # type: ignore[assignment]
        families: dict[str, list[Row]] = defaultdict(list)
        for pair in pairs:
            a, b = (self.outcomes[name] for name in pair)
            seeds = [seed for seed in a if seed in b]
            for measure in (m for m in self._measures(pair[0]) if m in self._measures(pair[1])):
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

    @cached_property
    def cells(self) -> list[list[str]]:
        """The summary as people read it, under a row of headings."""
        measures = list(dict.fromkeys(row["measure"] for row in self.summary))
        texts = {(row["variant"], row["measure"]): _cell(row) for row in self.summary}
        return [["Variant", "Runs", *map(self.heading, measures)]] + [
            [name, str(len(runs)), *(texts.get((name, measure), "") for measure in measures)]
            for name, runs in self.outcomes.items()
        ]

    def heading(self, measure: str) -> str:
        measures = self.sweep.measures
        return {
            "first_success": "First success",
            "trials_to_goal": f"Trials to {measures.goal:.0%} of {measures.window}",
            "final_rate": f"The last {measures.final}",
        }.get(measure, measure.replace("_", " ").capitalize())

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.cells)

    def write(self, out: Path | None = None) -> Path:
        """The page, and beside it a folder with each figure and table."""
        page = out or self.folder / "report.html"
        files = page.with_name(f"{page.stem}-files")
        try:
            files.mkdir(exist_ok=True)
            for name, table in self._tables().items():
                with (files / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
                    write_csv(table, file)
            drawn = {name: _save(figure, files / name) for name, figure in self._figures().items()}
        except OSError as error:
            raise InputError(f"{files}: cannot be written: {error.strerror}") from None
        seconds = sum(o.cpu_seconds for runs in self.outcomes.values() for o in runs.values())
        values = {"comparison": self, "figures": drawn, "files": files.name, "seconds": seconds}
        return write_page("sweep.html.jinja", page, most_drawn=MOST_DRAWN, **values)

    def _measures(self, name: str) -> list[str]:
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

    def _curves(self, quantity: str) -> dict[str, figures.Curve]:
        curves = {}
        for name, runs in self.outcomes.items():
            table = np.ma.masked_invalid([getattr(run, quantity) * 1.0 for run in runs.values()])
            blocks = np.array_split(np.arange(table.shape[1]), min(BLOCKS, table.shape[1]))
            means = np.ma.array([table[:, block].mean(axis=1) for block in blocks]).T
            # A seed whose whole block was lost has no reward there, and takes the others' mean.
            filled = np.where(np.ma.getmaskarray(means), means.mean(axis=0).filled(np.nan), means)
            ends = np.array([block[-1] + 1.0 for block in blocks])
            curves[name] = figures.Curve(ends, *mean_interval(filled))
        return curves

    def _tables(self) -> dict[str, list[Row]]:
        runs = [
            {"variant": name, "seed": seed, **outcome.numbers, "cpu_seconds": outcome.cpu_seconds}
            for name, outcomes in self.outcomes.items()
            for seed, outcome in outcomes.items()
        ]
        curves = [
            {"variant": name, "trial": int(trial), "success_rate": mean, "low": low, "high": high}
            for name, c in self._curves("successes").items()
            for trial, mean, low, high in np.transpose([c.trials, c.mean, c.low, c.high]).tolist()
        ]
        tables = {"summary": self.summary, "runs": runs, "curves": curves, "tests": self.tests}
        return tables | {"left-out": self.left_out}

    def _figures(self) -> dict[str, Figure]:
        if not (names := list(self.outcomes)[:MOST_DRAWN]):
            return {}
        drawn = {}
        for quantity, label in (("successes", "Success"), ("rewards", "Reward")):
            curves = dict(islice(self._curves(quantity).items(), MOST_DRAWN))
            drawn[label.lower()] = figures.learning_curves(curves, label, label == "Success")
        lengths = {name: self.sweep.variants[name].spec.trials for name in names}
        for measure in dict.fromkeys(m for name in names for m in self._measures(name)):
            values = {n: self.values(n, measure) for n in names if measure in self._measures(n)}
            if measure in COUNTS:
                goal = f"reached {self.sweep.measures.goal:.0%}"
                what = "succeeded once" if measure == "first_success" else goal
                drawn[measure] = figures.reached(values, lengths, what)
            else:
                drawn[measure] = figures.rates(values, self.heading(measure))
        return drawn


def _read(run: Path) -> tuple[NDArray[np.bool_], Array]:
    with RunFolder.read(run) as folder:
        records = list(folder.store.records())
    rewards = np.array([record.trial.reward for record in records], dtype=float)
    return np.array([record.success for record in records]), rewards


def _cell(row: Row) -> str:
    if row["measure"] not in COUNTS:
        return f"{row['estimate']:.1%} ({row['low']:.1%}–{row['high']:.1%})"
    middle, low, high = (f"{row[k]:g}".replace("inf", "never") for k in ("estimate", "low", "high"))
    return f"{middle} ({low}–{high})" + f"; {row['never']} never" * bool(row["never"])


def _save(figure: Figure, stem: Path) -> bytes:
    """Returns the SVG. Text stays text in both, in the TrueType that publishers ask for."""
    with (
        matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for suffix in (".pdf", ".svg"):
            figure.savefig(stem.with_suffix(suffix))
    return stem.with_suffix(".svg").read_bytes()
