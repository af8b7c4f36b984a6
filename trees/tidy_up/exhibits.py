"""What the tidy-up adds to a report."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from trialtree.core.frame import Image
from trialtree.core.trial import Trace, Trial
from trialtree.perception.desk.desk_file import FORMAT_1, spoken
from trialtree.perception.desk.view import PALETTE
from trialtree.skills.tasks.tidy_up.tidying import ELIMINATION_TOLERANCE
from trialtree.trees.exhibit import GREEN, Exhibit, despine

CURVE_POINTS = 60
"""A learning curve averages the trials in at most so many blocks."""
Q_COLOUR = "#374151"
ELIMINATION_COLOUR = "#d1d5db"


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    """The learning curves, and the first and the last three traced desks step by step."""
    if graded := [trial for trial in trials if "eliminated_rightly" in trial.measurements]:
        tolerance = ELIMINATION_TOLERANCE
        caption = f"Right means that all outputs are within {tolerance} of their labels."
        yield Exhibit.of("Elimination and planning", caption, _learning_curves(graded))
    traced = sorted(traces)
    for number in sorted({*traced[:1], *traced[-3:]}):
        trial = trials[number - 1]
        ending = "It ended as tidy." if trial.success else f"It failed. {trial.message}".strip()
        yield Exhibit.of(f"Desk {number}", ending, _step_by_step(traces[number]))


def _learning_curves(trials: Sequence[Trial]) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Desk", ylim=(-0.03, 1.03))
    rows = [(t.number, t.measurements["eliminated_rightly"], t.reward or 0) for t in trials]
    blocks = np.array_split(np.array(rows), min(CURVE_POINTS, len(rows)))
    numbers, right, rewards = np.transpose([block.mean(axis=0) for block in blocks])
    axes.plot(numbers, right, linewidth=2, label="elimination is right")
    axes.plot(numbers, rewards, linewidth=2, label="the desk is tidied, while exploring")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    despine(axes)
    axes.legend(frameon=False, loc="lower right")
    return figure


def _step_by_step(trace: Trace) -> Figure:
    """A row for each look at the desk, under a row with its goal."""
    looks = len(trace["mask"])
    names = json.loads(trace["names"][0].tobytes()) if "names" in trace else FORMAT_1
    has_pictures = "picture" in trace
    row_height = max(1.65, 0.15 * len(names["motions"]))
    figure = Figure(figsize=(9, row_height * (looks + 1)), layout="constrained")
    header, *rows = figure.subplots(looks + 1, 3 if has_pictures else 2, squeeze=False)
    for axes in header:
        axes.set_axis_off()
    _show(header[-2], PALETTE[trace["goal"][0]], "goal")
    _legend(header[-1], names["classes"])
    for step, row in enumerate(rows):
        title = f"look {step + 1}"
        if has_pictures:
            _show(row[0], trace["picture"][step][..., ::-1], title)
        _show(row[-2], PALETTE[trace["mask"][step]], "mask" if has_pictures else title)
        _bars(row[-1], trace, step, names["motions"])
    return figure


def _legend(axes: Axes, parts: Sequence[str]) -> None:
    handles = [Patch(color=PALETTE[n] / 255, label=spoken(part)) for n, part in enumerate(parts, 1)]
    handles += [
        Patch(color=Q_COLOUR, label="Q"),
        Patch(color=ELIMINATION_COLOUR, label="elimination"),
        Patch(color=GREEN, label="chosen (in bold)"),
    ]
    axes.legend(handles=handles, ncols=2, fontsize=7, frameon=False, loc="center")


def _show(axes: Axes, image: Image, title: str) -> None:
    axes.imshow(image, interpolation="nearest")
    axes.set_title(title, fontsize=8, pad=2)
    axes.set_axis_off()


def _bars(axes: Axes, trace: Trace, step: int, names: Sequence[str]) -> None:
    positions = np.arange(len(names))
    for name, colour, shift in (("value", Q_COLOUR, -0.2), ("eliminated", ELIMINATION_COLOUR, 0.2)):
        if name in trace:
            axes.barh(positions + shift, trace[name][step], 0.4, color=colour)
    axes.set(xlim=(0, 1), ylim=(len(positions) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.set_yticks(positions, names)
    motions = trace.get("motion", np.empty(0))
    if step < len(motions):  # No motion follows the last look.
        chosen = axes.get_yticklabels()[int(motions[step])]
        chosen.set(color=GREEN, fontweight="bold")
    axes.tick_params(labelsize=7, length=0)
    despine(axes)
