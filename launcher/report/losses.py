"""The chart of a learner's training losses."""

from contextlib import suppress

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trialtree.core.errors import InputError
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.loss_curve import stored_curves
from trialtree.trees.exhibit import Exhibit


def loss_exhibits(folder: RunFolder) -> list[Exhibit]:
    """A chart with a panel for each loss in the run's checkpoint, if it learned and has any."""
    curves = []
    with suppress(InputError):  # A run whose checkpoint is damaged keeps its other charts.
        curves = list(stored_curves(folder.load_checkpoint()[1])) if folder.spec.learning else []
    if not curves:
        return []
    figure = Figure(figsize=(9, 3), layout="constrained")
    for column, (name, updates, losses) in enumerate(curves, 1):
        axes = figure.add_subplot(1, len(curves), column, xlabel="Update")
        axes.set_title(name, fontsize=10)
        axes.plot(updates, losses, color="#1d4ed8", linewidth=1.2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if losses.min() > 0 and losses.max() > 10 * losses.min():
            axes.set_yscale("log")
    caption = "Each point is the mean over a block of updates, up to the last checkpoint."
    return [Exhibit.of("Training loss", caption, figure)]
