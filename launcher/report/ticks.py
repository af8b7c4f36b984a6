"""Axes that are drawn in a parameter's coordinate, and labelled with its values."""

from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from trialtree.core.parameters import Categorical, Integer, Parameter, Real


def mark_values(axis: Axis, parameter: Parameter) -> None:
    """Put a category's names, whole numbers or powers of ten at the ticks."""
    if isinstance(parameter, Categorical):
        axis.set_ticks(range(len(parameter.options)), parameter.options, parse_math=False)
    elif isinstance(parameter, Integer):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    elif isinstance(parameter, Real) and parameter.log:
        axis.set_major_locator(MaxNLocator(5, integer=True))
        axis.set_major_formatter(lambda exponent, _: f"{10**exponent:.3g}")
