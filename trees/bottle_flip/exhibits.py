"""The figure that the bottle flip adds to a report."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trialtree.core.trial import Trace, Trial
from trialtree.trees.exhibit import GREEN, ORANGE, Exhibit, despine

REPEATS = 20
"""The paper's histogram is of so many throws."""
MIN_THROWS = 5


def exhibits(trials: Sequence[Trial], traces: Mapping[int, Trace]) -> Iterator[Exhibit]:
    """A histogram of landing angles: of an evaluation's repeats, or else of the last throws."""
    landed = [trial for trial in trials if "landing_angle" in trial.measurements]
    repeats = [trial for trial in landed if trial.parameters == landed[-1].parameters]
    if len(repeats) >= MIN_THROWS:
        shown, which = repeats, f"{len(repeats)} repeats of one throw"
    else:
        shown = landed[-REPEATS:]
        which = f"The last {len(shown)} throws, which the learner varied,"
    if len(shown) < MIN_THROWS:
        return
    angles = np.array([trial.measurements["landing_angle"] for trial in shown])
    stood = np.array([bool(trial.success) for trial in shown])
    figure = Figure(figsize=(9, 2.6))
    axes = figure.add_axes((0.07, 0.2, 0.91, 0.76), xlabel="Landing angle (°)", ylabel="Throws")
    groups = [angles[stood], angles[~stood]]
    axes.hist(groups, 15, stacked=True, color=[GREEN, ORANGE], label=["stood", "fell"], rwidth=0.9)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    despine(axes)
    axes.legend(frameon=False)
    caption = (
        f"{which} land over a range of {np.ptp(angles):.0f}°. On the paper's arm, {REPEATS} "
        "repeats of one throw span 8° to 9°."
    )
    yield Exhibit.of("The scatter of the landings", caption, figure)
