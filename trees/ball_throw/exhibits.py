"""The figure that the ball throw adds to a report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trialtree.core.trial import Trace, Trial
from trialtree.trees.exhibit import Exhibit
from trialtree.trees.throwing import NAMES

PANELS = 6
FIRST_PANEL = 10
"""The panels are spaced evenly in the log of the number of throws, from about this one."""


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    """The learner's map of success as the data grows, if it is one that predicts success."""
    traced = np.array(sorted(number for number in traces if "predicted" in traces[number]))
    if len(traced) < 2:
        return
    wanted = np.geomspace(FIRST_PANEL if traced[-1] > 3 * FIRST_PANEL else 1, traced[-1], PANELS)
    shown = np.unique(traced[np.abs(np.log(traced / wanted[:, None])).argmin(axis=1)]).tolist()
    figure = Figure(figsize=(9, 2.1))
    margins = {"left": 0.07, "right": 0.9, "bottom": 0.22, "top": 0.87, "wspace": 0.12}
    [row] = figure.subplots(
        1, len(shown), sharex=True, sharey=True, squeeze=False, gridspec_kw=margins
    )
    for axes, number in zip(row, shown, strict=True):
        trace, trial = traces[number], trials[number - 1]
        extent = trace["predicted_bounds"][0].T.ravel()
        colours = axes.imshow(
            trace["predicted"][0], "YlGn", vmin=0, vmax=1, origin="lower", extent=extent
        )
        throw = [trial.parameters[name] for name in NAMES[:2]]
        axes.plot(*throw, "o" if trial.success else "X", mfc="w", mec="k", clip_on=False)
        axes.set(aspect="auto", title=f"Throw {number}")
    figure.supxlabel("Shoulder angle (°)", size="medium")
    row[0].set_ylabel("Elbow angle (°)")
    bar = figure.add_axes((0.915, 0.22, 0.012, 0.65))
    figure.colorbar(colours, bar, format=PercentFormatter(1), ticks=[0, 0.5, 1])
    caption = (
        "The probability of a hit before each of these throws, with the other parameters and the "
        "goal as they were in it. The mark is the throw: a circle if it hit, and else a cross."
    )
    yield Exhibit.of("The prediction as the data grows", caption, figure)
