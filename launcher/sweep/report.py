"""A comparison as people read it: a page, figures and tables."""

import warnings
from functools import cached_property
from itertools import islice
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from trialtree.core.errors import InputError
from trialtree.launcher.report.page import write_page
from trialtree.launcher.storage.export import Row, write_csv
from trialtree.launcher.sweep import figures
from trialtree.launcher.sweep.comparison import COUNTS, Comparison, cells_of

MAX_DRAWN = 12


class SweepReport(Comparison):
    """A comparison that can be written as text, or as a page with figures and tables."""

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
        """Return a measure's title."""
        return self._headings.get(measure, measure.replace("_", " ").capitalize())

    @cached_property
    def _headings(self) -> dict[str, str]:
        measures = self.sweep.measures
        lengths = [len(run.rewards) for runs in self.outcomes.values() for run in runs.values()]
        final = f"the last {measures.final}"
        if max(lengths, default=0) <= measures.final:
            final = "all trials"
        elif min(lengths) < measures.final:
            final += " at most"
        return {
            "first_success": "First success",
            "trials_to_goal": f"Trials to {measures.goal:.0%} of {measures.window}",
            "final_rate": f"Success in {final}",
            "final_reward": f"Reward in {final}",
        }

    def as_text(self) -> str:
        """Return the summary as aligned columns, followed by the notes."""
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.cells]
        return "\n".join([*table, *self.notes])

    def write(self, out: Path | None = None) -> Path:
        """Write the page, and beside it a folder of figures and tables. Return the page's path."""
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
        return write_page("sweep.html.jinja", page, max_drawn=MAX_DRAWN, **values)

    def _tables(self) -> dict[str, list[Row]]:
        runs = [
            {"variant": name, "seed": seed, **outcome.numbers, "cpu_seconds": outcome.cpu_seconds}
            for name, outcomes in self.outcomes.items()
            for seed, outcome in outcomes.items()
        ]
        curves = [
            {"variant": name, "trial": int(trial), "success_rate": mean, "low": low, "high": high}
            for name, c in self.curves("successes").items()
            for trial, mean, low, high in zip(
                c.trials, *map(cells_of, (c.mean, c.low, c.high)), strict=True
            )
        ]
        tables = {"summary": self.summary, "runs": runs, "curves": curves, "tests": self.tests}
        return tables | {"left-out": self.left_out}

    def _figures(self) -> dict[str, Figure]:
        if not (names := list(self.outcomes)[:MAX_DRAWN]):
            return {}
        drawn = {}
        for quantity, label in (("successes", "Success"), ("rewards", "Reward")):
            if curves := dict(islice(self.curves(quantity).items(), MAX_DRAWN)):
                drawn[label.lower()] = figures.learning_curves(
                    curves, label, share=label == "Success"
                )
        lengths = {n: max(len(run.rewards) for run in self.outcomes[n].values()) for n in names}
        for measure in dict.fromkeys(m for name in names for m in self.measures(name)):
            values = {n: self.values(n, measure) for n in names if measure in self.measures(n)}
            if measure in COUNTS:
                goal = f"reached {self.sweep.measures.goal:.0%}"
                what = "succeeded once" if measure == "first_success" else goal
                drawn[measure] = figures.reached(values, lengths, what)
            else:
                drawn[measure] = figures.means(
                    values, self.heading(measure), share=measure.endswith("_rate")
                )
        return drawn


def _cell(row: Row) -> str:
    """An estimate, with its interval if it has one."""
    style, between = (".3g", " to ") if row["measure"].endswith("_reward") else (".1%", "–")
    if row["measure"] in COUNTS:
        style = "g"
    known = (row[key] for key in ("estimate", "low", "high") if row[key] is not None)
    middle, *ends = (format(number, style).replace("inf", "never") for number in known)
    if not ends:
        return middle
    never = f"; {row['never']} never" if row["never"] else ""
    return f"{middle} ({between.join(ends)}){never}"


def _save(figure: Figure, stem: Path) -> bytes:
    """Returns the SVG. Text stays text in both, in the TrueType that publishers ask for."""
    with (
        matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # Laid out once, since each save would lay it out and draw it an extra time.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        for suffix in (".pdf", ".svg"):
            figure.savefig(stem.with_suffix(suffix))
    return stem.with_suffix(".svg").read_bytes()
