"""A sweep's figures, at the width of a paper's page."""

import math
from collections.abc import Iterator, Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from trialtree.core.spaces import Array
from trialtree.launcher.sweep.comparison import Curve
from trialtree.launcher.sweep.statistics import mean_interval
from trialtree.trees.exhibit import despine

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888")
"""Okabe and Ito's, which the colour-blind can tell apart. Dashes tell them apart in grey."""
DASHES: tuple[str | tuple[int, tuple[int, ...]], ...] = (
    "-",
    "--",
    "-.",
    ":",
    (0, (5, 1, 1, 1, 1, 1)),
)
WIDTH = 7.0
"""In inches."""


def learning_curves(curves: Mapping[str, Curve], quantity: str, *, share: bool) -> Figure:
    """Plot each variant's curve in its interval. A `share` is shown as a percentage."""
    figure, axes = _chart("Trial", quantity, share=share)
    for (colour, dash), curve in zip(_styles(), curves.values(), strict=False):
        axes.fill_between(curve.trials, curve.low, curve.high, color=colour, alpha=0.15, lw=0)
        marker = "." if len(curve.mean) < 3 else ""
        axes.plot(curve.trials, curve.mean, color=colour, ls=dash, marker=marker)
    _legend(figure, axes, list(curves))
    return figure


def reached(firsts: Mapping[str, Array], lengths: Mapping[str, int], what: str) -> Figure:
    """Plot the share of each variant's runs that have reached a goal, against trials.

    Args:
        firsts: By variant, the trial at which each run reached it, or infinity.
        lengths: By variant, how many trials a run has.
        what: The goal, to follow "Runs that have".
    """
    figure, axes = _chart("Trial", f"Runs that have {what}", share=True)
    for (colour, dash), (name, trials) in zip(_styles(), firsts.items(), strict=False):
        got = np.sort(trials[np.isfinite(trials)])
        shares = np.append(np.arange(len(got) + 1), len(got)) / len(trials)
        axes.step([0, *got, lengths[name]], shares, where="post", color=colour, ls=dash)
    _legend(figure, axes, list(firsts))
    return figure


def means(values: Mapping[str, Array], quantity: str, *, share: bool) -> Figure:
    """Plot a dot for each seed of each variant, under the mean and its 95% interval."""
    figure = Figure(figsize=(WIDTH, 0.8 + 0.32 * len(values)), layout="constrained")
    axes = figure.add_subplot(xlabel=_escaped(quantity))
    for row, ((colour, _), seeds) in enumerate(zip(_styles(), values.values(), strict=False)):
        mean, low, high = mean_interval(seeds)
        axes.plot(seeds, row + np.linspace(-0.25, 0.25, len(seeds)), ".", color=colour, alpha=0.4)
        axes.plot([low, high], [row, row], color="k")
        axes.plot(mean, row, "o", color="k", mfc="w")
    axes.set_yticks(range(len(values)), map(_escaped, values))
    axes.set_ylim(len(values) - 0.5, -0.5)
    if share:
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    despine(axes)
    return figure


def _styles() -> Iterator[tuple[str, str | tuple[int, tuple[int, ...]]]]:
    return zip(cycle(COLOURS), cycle(DASHES))


def _chart(xlabel: str, ylabel: str, *, share: bool) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel)
    despine(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if share:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _legend(figure: Figure, axes: Axes, names: list[str]) -> None:
    columns = max(1, min(4, 90 // (max(map(len, names)) + 10)))
    figure.set_figheight(3.3 + 0.22 * math.ceil(len(names) / columns))
    labels = list(map(_escaped, names))
    figure.legend(axes.lines, labels, loc="outside lower center", ncols=columns, frameon=False)


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib would read mathematics between two.
