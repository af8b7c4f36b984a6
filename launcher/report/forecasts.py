"""What a learner expects around its best guess, how sure it is, and which parameters matter."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from trialtree.core.spaces import Array, Box
from trialtree.launcher.report.ticks import mark_values
from trialtree.learners.forecast import Forecast, Forecaster
from trialtree.learners.objective import Target
from trialtree.learners.problem import Problem
from trialtree.trees.exhibit import Exhibit, despine

GRID = 101
MAX_PARAMETERS, MAX_QUANTITIES = 6, 6
LINE, BAND, TARGET, LIMIT = "#1e3a8a", "#bfdbfe", "#1a7f4b", "#c2410c"


def forecast_exhibits(learner: Forecaster) -> list[Exhibit]:
    """Both pictures, for the middle of the context. There are none while nothing is known."""
    problem = learner.problem
    space, context = problem.space, problem.context.snap(problem.context.middle)
    guess = learner.propose(context, explore=False)
    quantities = list(learner.forecast(guess[None], context))[:MAX_QUANTITIES]
    if not quantities or not space.free.any():
        return []
    shares = importances(learner, guess, context)
    shown = np.argsort(-np.max([*shares.values()], axis=0), kind="stable")
    shown = shown[space.free[shown]]
    figure = Figure(figsize=(9, 0.7 + 1.6 * len(quantities)), layout="constrained")
    size = len(quantities), min(len(shown), MAX_PARAMETERS)
    grid = figure.subplots(*size, sharex="col", sharey="row", squeeze=False)
    slices = []
    for index, column in zip(shown, grid.T, strict=False):
        points = _line(space, guess, index, space.low[index], space.high[index])
        slices.append(forecasts := learner.forecast(points, context))
        for name, axes in zip(quantities, column, strict=True):
            _draw_slice(axes, space, index, points[:, index], forecasts[name], guess[index])
        column[-1].set_xlabel(space.names[index], parse_math=False)
    for name, row in zip(quantities, grid, strict=True):
        row[0].set_ylabel(name, parse_math=False)
        _frame(row, [each[name] for each in slices], _goals(problem, name, context))
    where = " for the middle of the context" if len(context) else ""
    return [
        Exhibit.of(
            "What the learner expects",
            f"One parameter varies, and the others stay at its best guess{where}, which is the "
            "dotted line. The band is its 95% interval. Targets are green, and limits orange.",
            figure,
        ),
        Exhibit.of(
            "Which parameters matter",
            "Each one's share of the expected change, when one at a time moves by a unit from the "
            "best guess. A unit is a tenth of the range, unless the task sets another.",
            _bars(space, shown, {name: shares[name] for name in quantities}),
        ),
    ]


def importances(learner: Forecaster, guess: Array, context: Array) -> dict[str, Array]:
    """For each quantity, (parameters,) shares of its expected change around the guess."""
    space, changes = learner.problem.space, dict[str, list[float]]()
    reaches = np.where(space.categorical, np.inf, np.maximum(learner.problem.unit, space.integer))
    lows, highs = space.snap(guess - reaches), space.snap(guess + reaches)
    for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
        for name, each in learner.forecast(_line(space, guess, index, low, high), context).items():
            changes.setdefault(name, []).append(float(np.ptp(each.expected)))
    return {name: np.array(each) / (sum(each) or 1) for name, each in changes.items()}


def _line(space: Box, through: Array, index: int, low: float, high: float) -> Array:
    points = np.tile(through, (GRID, 1))
    points[:, index] = np.linspace(low, high, GRID)
    return np.unique(space.snap(points), axis=0)


def _draw_slice(
    axes: Axes, space: Box, index: int, places: Array, forecast: Forecast, guess: float
) -> None:
    if space.categorical[index]:
        axes.vlines(places, forecast.low, forecast.high, color=BAND, linewidth=8)
        axes.plot(places, forecast.expected, "o", color=LINE)
        axes.tick_params("x", labelrotation=90)
        axes.margins(x=0.2)
    else:
        axes.fill_between(places, forecast.low, forecast.high, color=BAND, linewidth=0)
        axes.plot(places, forecast.expected, color=LINE)
        axes.locator_params("x", nbins=5)  # Labels such as -0.075 would run together.
    mark_values(axes.xaxis, space.parameters[index])
    axes.axvline(guess, color="k", linestyle=":", linewidth=1)
    despine(axes)


def _goals(problem: Problem, name: str, context: Array) -> dict[float, str]:
    """The colour of each value at which a measurement has a target or a limit."""
    limit = problem.constraints.get(name)
    goals = {b: LIMIT for b in (limit.min, limit.max) if b is not None} if limit else {}
    term = problem.objective.terms.get(name) if problem.objective else None
    if isinstance(term, Target):
        goals[term.wanted(problem.context.label(context))] = TARGET
    return goals


def _frame(row: Sequence[Axes], forecasts: list[Forecast], goals: dict[float, str]) -> None:
    """Draw the goals, and cut off the widest bands, which would flatten all the rest."""
    for axes, (value, colour) in product(row, goals.items()):
        axes.axhline(value, color=colour, linestyle="--", linewidth=1)
    shown = np.concatenate([*(each.expected for each in forecasts), [*goals]])
    margin = max(np.ptp(shown) / 5, min(np.min(each.high - each.low) for each in forecasts))
    if margin:
        row[0].set_ylim(shown.min() - margin, shown.max() + margin)


def _bars(space: Box, order: NDArray[np.intp], shares: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(9, 0.9 + 0.25 * len(order)), layout="constrained")
    row = figure.subplots(1, len(shares), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (name, share) in zip(row, shares.items(), strict=True):
        axes.barh(range(len(order)), share[order], color=LINE)
        axes.set_title(name, fontsize=10, parse_math=False)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        despine(axes)
    row[0].set_yticks(range(len(order)), np.array(space.names)[order], parse_math=False)
    row[0].invert_yaxis()
    return figure
