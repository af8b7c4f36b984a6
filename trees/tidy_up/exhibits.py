"""What the tidy-up adds to a report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from trialtree.core.frame import Image
from trialtree.core.trial import Trace, Trial
from trialtree.drivers.tasks.unit_motions import MOTION_NAMES
from trialtree.perception.desk.shapes import PALETTE, DeskClass
from trialtree.trees.exhibit import Exhibit

POINTS = 60
VALUE, ELIMINATED, CHOSEN = "#374151", "#d1d5db", "#15803d"


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    if graded := [trial for trial in trials if "eliminated_rightly" in trial.measurements]:
        caption = "Right means that all nine outputs are within 0.2 of their labels."
        yield Exhibit.of("Elimination and planning", caption, _curves(graded))
    for number in sorted({*sorted(traces)[:1], *sorted(traces)[-3:]}):
        trial = trials[number - 1]
        ending = "It ended as tidy." if trial.success else f"Not tidy: {trial.message}."
        yield Exhibit.of(f"Desk {number}", ending, _steps(traces[number]))


def _curves(trials: Sequence[Trial]) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Desk", ylim=(-0.03, 1.03))
    rows = [(t.number, t.measurements["eliminated_rightly"], t.reward or 0) for t in trials]
    blocks = np.array_split(np.array(rows), min(POINTS, len(rows)))
    numbers, right, rewards = np.transpose([block.mean(axis=0) for block in blocks])
    axes.plot(numbers, right, linewidth=2, label="elimination is right")
    axes.plot(numbers, rewards, linewidth=2, label="the desk is tidied, while exploring")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    return figure


def _steps(trace: Trace) -> Figure:
    """A row for each look at the desk, under a row with its goal."""
    looks, has_pictures = len(trace["mask"]), "picture" in trace
    figure = Figure(figsize=(9, 1.65 * (looks + 1)), layout="constrained")
    grid = figure.subplots(looks + 1, 2 + has_pictures, squeeze=False)
    for axes in grid[0]:
        axes.set_axis_off()
    _show(grid[0, -2], PALETTE[trace["goal"][0]], "goal")
    classes = [
        Patch(color=PALETTE[label] / 255, label=label.display_name) for label in list(DeskClass)[1:]
    ]
    bars = [Patch(color=VALUE, label="Q"), Patch(color=ELIMINATED, label="elimination")]
    chosen = Patch(color=CHOSEN, label="chosen (in bold)")
    grid[0, -1].legend(
        handles=[*classes, *bars, chosen], ncols=2, fontsize=7, frameon=False, loc=10
    )
    for step, row in enumerate(grid[1:]):
        if has_pictures:
            _show(row[0], trace["picture"][step][..., ::-1], f"look {step + 1}")
        _show(row[-2], PALETTE[trace["mask"][step]], "mask" if has_pictures else f"look {step + 1}")
        _bars(row[-1], trace, step)
    return figure


def _show(axes: Axes, image: Image, title: str) -> None:
    axes.imshow(image, interpolation="nearest")
    axes.set_title(title, fontsize=8, pad=2)
    axes.set_axis_off()


def _bars(axes: Axes, trace: Trace, step: int) -> None:
    places = np.arange(len(MOTION_NAMES))
    for name, colour, shift in (("value", VALUE, -0.2), ("eliminated", ELIMINATED, 0.2)):
        if name in trace:
            axes.barh(places + shift, trace[name][step], 0.4, color=colour)
    axes.set(xlim=(0, 1), ylim=(len(places) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.set_yticks(places, MOTION_NAMES)
    for motion in trace.get("motion", np.empty(0))[step : step + 1]:
        chosen = axes.get_yticklabels()[int(motion)]
        chosen.set(color=CHOSEN, fontweight="bold")
    axes.tick_params(labelsize=7, length=0)
    axes.spines[["top", "right"]].set_visible(False)
