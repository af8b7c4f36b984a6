"""The chart of a learner's training losses."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trialtree.learners.learner import State
from trialtree.learners.loss_curve import stored_curves
from trialtree.trees.exhibit import Exhibit, despine


def loss_exhibits(checkpoint: State) -> list[Exhibit]:
    """A chart with a panel for each loss in a run's checkpoint, if it has any."""
    curves = list(stored_curves(checkpoint))
    if not curves:
        return []
    figure = Figure(figsize=(9, 3), layout="constrained")
    for column, (name, updates, losses) in enumerate(curves, 1):
        axes = figure.add_subplot(1, len(curves), column, xlabel="Update")
        axes.set_title(name, fontsize=10, parse_math=False)
        axes.plot(updates, losses, color="#1d4ed8", linewidth=1.2)
        despine(axes)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if losses.min() > 0 and losses.max() > 10 * losses.min():
            axes.set_yscale("log")
    caption = "Each point is the mean over a block of updates, up to the last checkpoint."
    return [Exhibit.of("Training loss", caption, figure)]
