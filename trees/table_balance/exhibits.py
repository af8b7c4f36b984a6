"""What the table balance adds to a report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from trialtree.core.trial import Trace, Trial
from trialtree.drivers.tasks.table import TILT_NAMES, Tilt
from trialtree.perception.faces.emotions import EMOTIONS, NEUTRAL_RADIUS
from trialtree.trees.exhibit import Exhibit

RECENT, SHOWN = 100, 5
RIGHT, WRONG = "#15803d", "#c2410c"


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    moved = [trial for trial in trials if "action" in trial.parameters]
    if moved:
        figure = Figure(figsize=(9, 4), layout="constrained")
        _policy(figure, moved[-RECENT:])
        _faces(figure, [trial for trial in moved if "valence" in trial.measurements])
        caption = f"The last {min(RECENT, len(moved))} moves, and every face that was read."
        yield Exhibit.of("Moves and faces", caption, figure)
    if traces:
        shown = sorted({*sorted(traces)[:2], *sorted(traces)[2 - SHOWN :]})
        figure = _moves([(trials[number - 1], traces[number]) for number in shown])
        yield Exhibit.of("Through the lower camera", "Before and after some moves.", figure)


def _policy(figure: Figure, trials: Sequence[Trial]) -> None:
    counts = np.zeros((len(Tilt), len(Tilt)), int)
    for trial in trials:
        counts[tuple(int(trial.parameters[name]) - min(Tilt) for name in ("action", "state"))] += 1
    axes = figure.add_subplot(1, 2, 1, xlabel="The partner's end", ylabel="The robot's move")
    axes.imshow(counts, cmap="Greens", origin="lower", vmax=1.6 * counts.max())
    axes.set_xticks(range(len(Tilt)), TILT_NAMES, fontsize=8)
    axes.set_yticks(range(len(Tilt)), TILT_NAMES, fontsize=8)
    for row, column in np.argwhere(counts):
        axes.text(column, row, counts[row, column], ha="center", va="center")


def _faces(figure: Figure, trials: Sequence[Trial]) -> None:
    axes = figure.add_subplot(1, 2, 2, xlabel="Valence", ylabel="Arousal", aspect=1)
    for right, colour, marker, label in ((1, RIGHT, "o", "right"), (0, WRONG, "x", "wrong")):
        chosen = [t for t in trials if (t.parameters["action"] == t.parameters["state"]) == right]
        points = ([t.measurements[name] for t in chosen] for name in ("valence", "arousal"))
        axes.plot(*points, marker, color=colour, ms=3, alpha=0.6, label=f"after a {label} move")
    axes.add_patch(Circle((0, 0), NEUTRAL_RADIUS, fill=False, color="#d1d5db"))
    for emotion in EMOTIONS[:-1]:
        x, y = 1.35 * emotion.point
        axes.text(x, y, emotion, ha="center", va="center", fontsize=8)
    axes.set(xlim=(-1.75, 1.75), ylim=(-1.5, 1.5))
    axes.legend(frameon=False, fontsize=7, ncols=2, loc=(0, 1))


def _moves(shown: Sequence[tuple[Trial, Trace]]) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    grid = figure.subplots(2, SHOWN)
    for axes in grid.ravel():
        axes.set_axis_off()
    for (top, bottom), (trial, trace) in zip(grid.T, shown, strict=False):
        state, action = (Tilt(int(trial.parameters[n])).name.lower() for n in ("state", "action"))
        top.imshow(trace["before"][0])
        top.set_title(f"Trial {trial.number}: {state}", fontsize=9)
        bottom.imshow(trace["after"][0])
        bottom.set_title(f"moved {action}", fontsize=9, color=RIGHT if state == action else WRONG)
    return figure
