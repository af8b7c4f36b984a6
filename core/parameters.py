"""The kinds of parameter that a task can declare.

Each has values, which skills and rows see, and a coordinate, along which learners search.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from numbers import Real as Number

Value = float | int | str


class Parameter(ABC):
    """One thing that is chosen, or given, before a trial."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """Its lowest and its highest coordinate."""

    @abstractmethod
    def value(self, coordinate: float) -> Value:
        """The value at a coordinate."""

    @abstractmethod
    def coordinate(self, value: Value) -> float:
        """The coordinate of a value, which may lie outside the bounds.

        Raises:
            ValueError: It is no value of this kind.
        """

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError if it is declared wrongly."""


@dataclass(frozen=True)
class Real(Parameter):
    """Any number from `low` to `high`. With `log`, its coordinate is its logarithm to base 10."""

    low: float
    high: float
    log: bool = False

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @property
    def bounds(self) -> tuple[float, float]:
        return self.coordinate(self.low), self.coordinate(self.high)

    def value(self, coordinate: float) -> float:
        if not self.log:
            return coordinate
        # Rounded, so that a bound or a start comes back from its logarithm as it was written.
        value = float(f"{10 ** min(coordinate, 300):.14g}")
        low, high = self.bounds
        return float(min(max(value, self.low), self.high)) if low <= coordinate <= high else value

    def coordinate(self, value: Value) -> float:
        number = _number(value)
        if not self.log:
            return number
        return -math.inf if number <= 0 else math.log10(number)

    def check(self) -> None:
        _check_bounds(self.low, self.high)
        if self.log and self.low <= 0:
            raise ValueError(f"its bounds must be above 0 on a log scale, not {self}")


@dataclass(frozen=True)
class Integer(Parameter):
    """A whole number from `low` to `high`, both included. It is its own coordinate."""

    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def value(self, coordinate: float) -> int:
        return round(coordinate)

    def coordinate(self, value: Value) -> float:
        if not (number := _number(value)).is_integer():
            raise ValueError(f"{value} is not a whole number")
        return number

    def check(self) -> None:
        _check_bounds(self.low, self.high)
        self.coordinate(self.low), self.coordinate(self.high)


@dataclass(frozen=True)
class Categorical(Parameter):
    """One of several named options, which have no order. Its coordinate is the option's index."""

    options: Sequence[str]

    def __str__(self) -> str:
        return ", ".join(self.options)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def value(self, coordinate: float) -> str:
        return self.options[round(coordinate)]

    def coordinate(self, value: Value) -> float:
        if not isinstance(value, str) or value not in self.options:
            raise ValueError(f"{value!r} is none of {self}")
        return self.options.index(value)

    def check(self) -> None:
        names = self.options
        if isinstance(names, str) or not names or not all(isinstance(n, str) and n for n in names):
            raise ValueError(f"its options must be a list of names, not {names!r}")
        if len(set(names)) < len(names):
            raise ValueError(f"its options must all differ: {self}")


def Fixed(value: Value) -> Parameter:  # noqa: N802
    """A parameter that is held at one value: a number, a whole number or a name."""
    if isinstance(value, str):
        return Categorical([value])
    return Integer(int(value), int(value)) if isinstance(value, Integral) else Real(value, value)


def _number(value: object) -> float:
    if not isinstance(value, Number):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _check_bounds(low: float, high: float) -> None:
    if not (math.isfinite(_number(low)) and math.isfinite(_number(high))):
        raise ValueError(f"its bounds must be finite, not {low:g} to {high:g}")
    if low > high:
        raise ValueError(f"its lower bound {low:g} is above its upper, {high:g}")
