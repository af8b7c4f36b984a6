"""The figures that the table balance adds to a report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from trialtree.core.trial import Trace, Trial
from trialtree.drivers.tasks.table import TILT_NAMES, Tilt
from trialtree.perception.faces.emotions import EMOTIONS, NEUTRAL_RADIUS, SECTORS
from trialtree.trees.exhibit import GREEN, ORANGE, Exhibit, despine

RECENT_MOVES = 100
"""How many of the last moves the confusion matrix counts."""
SHOWN_FIRST, SHOWN_LAST = 2, 3
"""How many of the first and of the last traced moves are shown in pictures."""


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    """A confusion matrix of moves, the faces that were read, the trust, and some pictures.

    Args:
        trials: All of the run's trials, in order.
        traces: What the skills recorded in some trials, by the trial's number.
    """
    moved = [trial for trial in trials if "action" in trial.parameters]
    if moved:
        figure = Figure(figsize=(9, 4), layout="constrained")
        _plot_confusion(figure, moved[-RECENT_MOVES:])
        _plot_faces(figure, [trial for trial in moved if "valence" in trial.measurements])
        caption = f"The last {min(RECENT_MOVES, len(moved))} moves, and every face that was read."
        yield Exhibit.of("Moves and faces", caption, figure)
    if trusted := [trial for trial in trials if "trust" in trial.measurements]:
        caption = (
            f"The robot's trust in its trainer ended at {trusted[-1].measurements['trust']:.2f}. "
            "It is how much likelier a pleased face is after a right move than after a wrong one: "
            "at 0 the face is ignored, and below 0 it is taken to mean the opposite."
        )
        yield Exhibit.of("Trust in the trainer", caption, _plot_trust(trusted))
    if traces:
        traced = sorted(traces)
        shown = sorted({*traced[:SHOWN_FIRST], *traced[-SHOWN_LAST:]})
        figure = _plot_moves([(trials[number - 1], traces[number]) for number in shown])
        yield Exhibit.of("Through the lower camera", "Before and after some moves.", figure)


def _plot_confusion(figure: Figure, trials: Sequence[Trial]) -> None:
    counts = np.zeros((len(Tilt), len(Tilt)), int)
    for trial in trials:
        state, action = _state_and_action(trial)
        counts[action - min(Tilt), state - min(Tilt)] += 1
    axes = figure.add_subplot(1, 2, 1, xlabel="The partner's end", ylabel="The robot's move")
    axes.imshow(counts, cmap="Greens", origin="lower", vmax=1.6 * counts.max())
    axes.set_xticks(range(len(Tilt)), TILT_NAMES, fontsize=8)
    axes.set_yticks(range(len(Tilt)), TILT_NAMES, fontsize=8)
    for row, column in np.argwhere(counts):
        axes.text(column, row, counts[row, column], ha="center", va="center")


def _plot_faces(figure: Figure, trials: Sequence[Trial]) -> None:
    axes = figure.add_subplot(1, 2, 2, xlabel="Valence", ylabel="Arousal", aspect=1)
    right = [trial for trial in trials if _was_right(trial)]
    wrong = [trial for trial in trials if not _was_right(trial)]
    for group, colour, marker, label in (
        (right, GREEN, "o", "right"),
        (wrong, ORANGE, "x", "wrong"),
    ):
        valence = [trial.measurements["valence"] for trial in group]
        arousal = [trial.measurements["arousal"] for trial in group]
        axes.plot(
            valence, arousal, marker, color=colour, ms=3, alpha=0.6, label=f"after a {label} move"
        )
    axes.add_patch(Circle((0, 0), NEUTRAL_RADIUS, fill=False, color="#d1d5db"))
    for emotion in EMOTIONS[:SECTORS]:
        x, y = 1.35 * emotion.point
        axes.text(x, y, emotion, ha="center", va="center", fontsize=8)
    axes.set(xlim=(-1.75, 1.75), ylim=(-1.5, 1.5))
    axes.legend(frameon=False, fontsize=7, ncols=2, loc=(0, 1))


def _plot_trust(trials: Sequence[Trial]) -> Figure:
    figure = Figure(figsize=(9, 2.2))
    figure.subplots_adjust(left=0.08, right=0.99, bottom=0.22, top=0.96)
    axes = figure.add_subplot(xlabel="Trial", ylabel="Trust", ylim=(-1, 1), yticks=(-1, 0, 1))
    axes.axhline(0, color="#d1d5db", linewidth=0.8)
    trusts = [trial.measurements["trust"] for trial in trials]
    axes.plot([trial.number for trial in trials], trusts, color=GREEN)
    despine(axes)
    return figure


def _plot_moves(shown: Sequence[tuple[Trial, Trace]]) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    grid = figure.subplots(2, SHOWN_FIRST + SHOWN_LAST)
    for axes in grid.ravel():
        axes.set_axis_off()
    for (top, bottom), (trial, trace) in zip(grid.T, shown, strict=False):
        state, action = _state_and_action(trial)
        top.imshow(trace["before"][0])
        top.set_title(f"Trial {trial.number}: {state.name.lower()}", fontsize=9)
        bottom.imshow(trace["after"][0])
        colour = GREEN if _was_right(trial) else ORANGE
        bottom.set_title(f"moved {action.name.lower()}", fontsize=9, color=colour)
    return figure


def _state_and_action(trial: Trial) -> tuple[Tilt, Tilt]:
    return Tilt(int(trial.parameters["state"])), Tilt(int(trial.parameters["action"]))


def _was_right(trial: Trial) -> bool:
    state, action = _state_and_action(trial)
    return state is action
