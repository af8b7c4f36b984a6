"""The charts that every task's report has."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from trialtree.core.spaces import Array
from trialtree.launcher.storage.outcome import RECENT_TRIALS, Outcome, curve_window
from trialtree.launcher.storage.store import Record
from trialtree.trees.exhibit import despine, png

SUCCESS, FAILURE, UNJUDGED, LOST = "#1a7f4b", "#6b7280", "#1d4ed8", "#c2410c"
MAX_JOINED = 2000
"""With more trials, a line from each to the next is only a grey band, and slow to draw."""
WIDE_RANGE = 100
"""Rewards beyond this magnitude are drawn on a symmetric log scale."""


def learning_curve(records: Sequence[Record], changed_at: Sequence[int] = ()) -> bytes:
    """Return a PNG of each trial's reward, with a dashed line before each of `changed_at`."""
    figure, axes = _chart("Reward")
    scored = [r for r in records if r.outcome is not Outcome.LOST]
    numbers = np.array([record.trial.number for record in scored])
    rewards = np.array([record.trial.reward for record in scored], dtype=float)
    succeeded = np.array([record.success for record in scored], dtype=bool)
    size = 5 if len(records) <= 200 else 3
    if len(records) <= MAX_JOINED:
        axes.plot(numbers, rewards, color="#d1d5db", linewidth=0.8)
    judged = np.array([record.judged for record in scored], dtype=bool)
    if judged.any():
        failed = judged & ~succeeded
        axes.plot(
            numbers[succeeded], rewards[succeeded], "o", color=SUCCESS, ms=size, label="success"
        )
        axes.plot(
            numbers[failed], rewards[failed], "o", color=FAILURE, mfc="w", ms=size, label="failure"
        )
    if not (len(judged) and judged.all()):
        axes.plot(
            numbers[~judged], rewards[~judged], ".", color=UNJUDGED, ms=size, label="not judged"
        )
    if changed_at:
        edges, upright = np.unique(changed_at) - 0.5, axes.get_xaxis_transform()
        axes.vlines(edges, 0, 1, FAILURE, "dashed", transform=upright, lw=1, label="a change")
    if lost := [r.trial.number for r in records if r.outcome is Outcome.LOST]:
        along_bottom = axes.get_xaxis_transform()
        axes.plot(lost, [0.03] * len(lost), "x", color=LOST, transform=along_bottom, label="lost")
    if len(rewards) and np.abs(rewards).max() > WIDE_RANGE:
        axes.set_yscale("symlog", linthresh=10)
        axes.autoscale_view()
    figure.legend(loc="outside upper right", ncols=5, frameon=False)
    return png(figure)


def success_rates(runs: Sequence[tuple[str, Sequence[Record]]]) -> bytes | None:
    """Return a PNG of each named run's recent success rate, or None if none is judged."""
    # The chart's font may lack the letters of a folder's name, so each has its number too.
    judged = {
        f"{number}. {name if name.isascii() else ''}".replace("$", r"\$"): records
        for number, (name, records) in enumerate(runs, 1)
        if any(record.judged for record in records)
    }
    if not judged:
        return None
    window = curve_window(max(map(len, judged.values())))
    figure, axes = _chart(f"Success in the last {window}" if window > 1 else "Success")
    lines = []
    for records in judged.values():
        rates = recent_rates([record.success for record in records], window)
        marker = "o" if len(rates) <= RECENT_TRIALS else ""
        lines += axes.plot(np.arange(1, len(rates) + 1), rates, linewidth=2, marker=marker, ms=4)
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(runs) > 1:
        figure.legend(lines, list(judged), loc="outside right upper", frameon=False)
    return png(figure)


def recent_rates(succeeded: Sequence[bool], window: int) -> Array:
    """Return, for each trial, the share of successes in the `window` trials that end with it."""
    sums, ends = np.cumsum([0, *succeeded]), np.arange(1, len(succeeded) + 1)
    starts = np.maximum(ends - window, 0)
    return np.asarray((sums[ends] - sums[starts]) / (ends - starts))


def _chart(quantity: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Trial", ylabel=quantity)
    despine(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="#eee")
    return figure, axes
