"""Where a learner expects success, and where it has had it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trialtree.core.spaces import Array, Box
from trialtree.core.trial import TrialStatus
from trialtree.launcher.report.ticks import mark_values
from trialtree.launcher.storage.store import Record
from trialtree.learners.learner import Predictor
from trialtree.trees.exhibit import png

GRID = 120
CELLS = (6, 3)
COLOURS = "YlGn"


def predicted_success(learner: Predictor, records: Sequence[Record]) -> bytes:
    """Contours over the two parameters that matter most, through its choice for a middle goal."""
    space, goals = learner.problem.space, learner.problem.context
    context = goals.snap(goals.middle)
    choice = learner.propose(context, explore=False)
    ranges = np.linspace(space.low, space.high, GRID).T

    def success_probabilities(axes: dict[int, Array]) -> Array:
        columns = np.broadcast_arrays(*(axes.get(i, value) for i, value in enumerate(choice)))
        points = space.snap(np.stack(columns, axis=-1))
        return learner.success_probabilities(points.reshape(-1, len(space)), context).reshape(
            points.shape[:-1]
        )

    # The narrower the band of success along a parameter, the more that parameter matters.
    x_axis, y_axis = sorted(
        np.argsort([success_probabilities({i: r}).mean() for i, r in enumerate(ranges)])[:2]
    )
    surface = success_probabilities({x_axis: ranges[x_axis], y_axis: ranges[y_axis][:, None]})
    figure = Figure(figsize=(5.4, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel=_label(space, x_axis), ylabel=_label(space, y_axis))
    bands = axes.contourf(
        ranges[x_axis], ranges[y_axis], surface, np.linspace(0, 1, 11), cmap=COLOURS
    )
    figure.colorbar(bands, label="Predicted success", format=PercentFormatter(1))
    points, succeeded = _tried(space, records)
    x, y = points[:, x_axis], points[:, y_axis]
    axes.scatter(x[succeeded], y[succeeded], s=5, c="#1e3a8a", lw=0, label="success")
    axes.scatter(
        x[~succeeded], y[~succeeded], s=12, c="#c2410c", marker="x", lw=0.7, label="failure"
    )
    axes.plot(
        choice[x_axis],
        choice[y_axis],
        "*",
        ms=13,
        mfc="w",
        mec="k",
        clip_on=False,
        label="its choice",
    )
    _mark_values(axes, space, x_axis, y_axis)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return png(figure)


def success_by_place(places: Box, records: Sequence[Record]) -> bytes:
    """Successes out of trials, in each cell of a context of two numbers."""
    points, succeeded = _tried(places, records)
    ends = np.column_stack([places.low, places.high])
    trials, (x_axis, y_axis) = np.histogramdd(points, CELLS, ends.tolist())
    successes, _ = np.histogramdd(points[succeeded], CELLS, ends.tolist())
    rates = np.divide(successes, trials, out=np.full(CELLS, np.nan), where=trials > 0)
    figure = Figure(figsize=(5.4, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel=_label(places, 0), ylabel=_label(places, 1))
    cells = axes.pcolormesh(x_axis, y_axis, rates.T, cmap=COLOURS, vmin=0, vmax=1, edgecolors="w")
    _mark_values(axes, places, 0, 1)
    figure.colorbar(cells, label="Success", format=PercentFormatter(1))
    for column, row in np.argwhere(trials):
        middle = x_axis[column : column + 2].mean(), y_axis[row : row + 2].mean()
        colour = "w" if rates[column, row] > 0.6 else "k"
        text = f"{successes[column, row]:g}/{trials[column, row]:g}"
        axes.text(*middle, text, color=colour, ha="center", va="center", fontsize=8)
    return png(figure)


def _tried(box: Box, records: Sequence[Record]) -> tuple[Array, np.typing.NDArray[np.bool_]]:
    made = [r for r in records if r.trial.status is TrialStatus.COMPLETED and r.trial.parameters]
    points = np.reshape([box.point(record.trial.parameters) for record in made], (-1, len(box)))
    return points, np.array([record.success for record in made], dtype=bool)


def _mark_values(axes: Axes, box: Box, x_axis: int, y_axis: int) -> None:
    """Label the ticks with values, where these are not the coordinates."""
    mark_values(axes.xaxis, box.parameters[x_axis])
    mark_values(axes.yaxis, box.parameters[y_axis])


def _label(box: Box, index: int) -> str:
    return box.names[index].replace("_", " ")
