"""Spaces of parameters, actions and observations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError, LimitError
from trialtree.core.parameters import Categorical, Integer, Parameter, Real, Value

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Box:
    """Named parameters, each between two bounds.

    A *point* is a float array of shape (D,), with each parameter's coordinate: a number itself, its
    logarithm, or a category's index. Learners deal in points. Skills and rows deal in *values*.
    """

    names: tuple[str, ...]
    low: Array
    high: Array
    kinds: tuple[Parameter, ...] = field(default=(), kw_only=True)
    """Set by `between`. It is empty if every parameter is a real number on a linear scale."""

    @staticmethod
    def between(**parameters: tuple[float, float] | Parameter) -> "Box":
        """A box of these parameters. A pair of bounds is short for `Real(low, high)`.

        Raises:
            InputError: One is declared wrongly.
        """
        kinds = []
        for name, given in parameters.items():
            if not isinstance(given, Parameter) and np.shape(given) != (2,):
                raise InputError(f"{name}: needs (low, high), Real, Integer, Categorical or Fixed")
            kinds.append(given if isinstance(given, Parameter) else Real(*given))
            _check(name, kinds[-1])
        low, high = np.array([kind.bounds for kind in kinds], dtype=float).reshape(-1, 2).T
        plain = all(isinstance(kind, Real) and not kind.log for kind in kinds)
        return Box(tuple(parameters), low, high, kinds=() if plain else tuple(kinds))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The kind of each parameter."""
        return self.kinds or tuple(map(Real, self.low.tolist(), self.high.tolist()))

    @cached_property
    def middle(self) -> Array:
        """The centre, which may fall between two integers or categories."""
        middle = (self.low + self.high) / 2
        middle.flags.writeable = False
        return middle

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """Which parameters can vary. One with equal bounds is held at that value."""
        return self.low < self.high

    @cached_property
    def integer(self) -> NDArray[np.bool_]:
        """Which parameters are free, and whole numbers."""
        return self._free_of_kind(Integer)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        """Which parameters are free, and categories. Such a one has `high + 1` options."""
        return self._free_of_kind(Categorical)

    @property
    def fixed(self) -> dict[str, Value]:
        """The value of each parameter that is not free, by name."""
        rows = zip(self.label(self.low).items(), self.free, strict=True)
        return dict(item for item, free in rows if not free)

    @cached_property
    def discrete(self) -> NDArray[np.bool_]:
        """Which parameters are free, and integers or categories."""
        return self.integer | self.categorical

    @cached_property
    def _half(self) -> Array:
        return (self.high - self.low) / 2

    @cached_property
    def _divisor(self) -> Array:
        return np.where(self._half > 0, self._half, 1)

    @cached_property
    def _rounds(self) -> bool:
        return bool(self.discrete.any())

    @cached_property
    def _bounds_as_rows(self) -> tuple[Array, Array]:
        return self.low[None], self.high[None]  # One lane's step then needs no broadcasting.

    @cached_property
    def _sampled_range(self) -> tuple[Array, Array]:
        margin = self.discrete / 2  # Or the first and last would be drawn half as often.
        low, high = self._bounds_as_rows
        return low - margin, high + margin - (low - margin)

    def check(self) -> None:
        """Raise InputError, naming the parameter, if bounds are reversed or not finite."""
        for name, parameter in zip(self.names, self.parameters, strict=True):
            _check(name, parameter)

    def contains(self, point: Array) -> bool:
        """Whether the point is within the bounds, and whole in integers and categories."""
        return bool((self.snap(point) == point).all())

    def snap(self, points: Array) -> Array:
        """The nearest points that the box contains, for one point or for rows of them."""
        clipped = self.clip(points)
        return np.where(self.discrete, clipped.round(), clipped) if self._rounds else clipped

    def clip(self, points: Array) -> Array:
        """One point or rows of them, with each coordinate moved within its bounds."""
        points = np.asarray(points)
        low, high = self._bounds_as_rows if points.ndim > 1 else (self.low, self.high)
        return points.clip(low, high)

    def require(self, point: Array) -> None:
        """Raise LimitError, naming the parameter at fault, unless the box contains the point."""
        if point.shape != self.low.shape:
            raise LimitError(f"it needs {len(self)} numbers, not {point.size}")
        for index in np.flatnonzero(self.snap(point) != point):
            name, parameter, at = self.names[index], self.parameters[index], point[index]
            if self.low[index] <= at <= self.high[index]:
                raise LimitError(f"{name} cannot go to {at:g}, which is not a whole number")
            value = parameter.value(at) if isinstance(parameter, Real) else at
            raise LimitError(f"{name} cannot go to {value:g}, outside {parameter}")

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Points of shape (count, D), uniform in each coordinate."""
        start, width = self._sampled_range
        points = start + width * rng.random((count, len(self.names)))
        return self.snap(points) if self._rounds else points

    def normalise(self, points: Array) -> Array:
        """With each coordinate running from −1 to 1. One whose bounds are equal becomes 0."""
        return (points - self.middle) / self._divisor

    def denormalise(self, points: Array) -> Array:
        """The inverse of `normalise`."""
        return self.middle + points * self._half

    def label(self, point: Array) -> dict[str, Value]:
        """A point's values by name, as a trial stores them."""
        rows = zip(self.names, self.parameters, point.tolist(), strict=True)
        return {name: parameter.value(coordinate) for name, parameter, coordinate in rows}

    def values(self, point: Array) -> NDArray[Any]:
        """A point's values in order. Floats, or objects if one is an integer or a name."""
        values = list(self.label(point).values())
        reals = all(isinstance(parameter, Real) for parameter in self.parameters)
        return np.array(values, dtype=float if reals else object)

    def point(self, labelled: Mapping[str, Value]) -> Array:
        """The point of these values, which may be outside the bounds. Other names are ignored.

        Raises:
            InputError: A value is missing, or is not of its parameter's kind.
        """
        point = np.empty(len(self))
        for index, (name, parameter) in enumerate(zip(self.names, self.parameters, strict=True)):
            if name not in labelled:
                raise InputError(f"{name}: has no value")
            try:
                point[index] = parameter.coordinate(labelled[name])
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        return point

    def _free_of_kind(self, kind: type[Parameter]) -> NDArray[np.bool_]:
        of_kind = [isinstance(parameter, kind) for parameter in self.parameters]
        return np.asarray(self.free & np.array(of_kind, dtype=bool))


def _check(name: str, parameter: Parameter) -> None:
    try:
        parameter.check()
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Choice(Box):
    """A discrete action space: one number, which is the index of an option."""

    options: tuple[str, ...]

    @classmethod
    def of(cls, name: str, options: tuple[str, ...]) -> "Choice":
        """The choice `name` among these options."""
        return cls((name,), np.zeros(1), np.full(1, len(options) - 1.0), options)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(len(self.options), size=(count, 1)).astype(float)


@dataclass(frozen=True)
class Masks:
    """An observation space of segmentation masks: each pixel is a class, and 0 is background."""

    shape: tuple[int, int, int]
    """Masks, height and width."""
    classes: int
    """How many there are, with the background."""


@dataclass(frozen=True)
class Pictures:
    """An observation space of uint8 images."""

    shape: tuple[int, int, int]
    """Height, width and channels."""
