"""What a task wants of its measurements: terms that make up a reward, and limits to keep."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import NonNegativeFloat, PlainValidator, create_model, model_validator

from trialtree.core.config import Config
from trialtree.core.parameters import Value
from trialtree.core.spaces import Array

Measured = TypeVar("Measured", float, Array)
NO_VALUES: Mapping[str, Value] = MappingProxyType({})


def _number_or_name(given: Any) -> float | str:
    try:
        if math.isfinite(number := float(given)):
            return number
    except (TypeError, ValueError):
        if isinstance(given, str):
            return given
    raise ValueError(f"should be a finite number or a name in the context, not {given!r:.60}")


class Target(Config):
    """A measurement should equal `value`. It costs `weight` times the squared difference."""

    value: Annotated[float | str, PlainValidator(_number_or_name)]
    """A number, or the name of a value of the context."""
    weight: NonNegativeFloat = 1

    def wanted(self, context: Mapping[str, Value] = NO_VALUES) -> float:
        """The number to be met, given the context's values by name."""
        return float(context[self.value] if isinstance(self.value, str) else self.value)

    def cost(self, measured: Measured, context: Mapping[str, Value] = NO_VALUES) -> Measured:
        """What this measurement, or each of an array of them, takes from the reward."""
        miss = measured - self.wanted(context)
        return self.weight * (miss * miss)  # A float's ** 2 raises if a wild reading overflows.


class _Linear(Config):
    weight: NonNegativeFloat = 1

    @property
    def slope(self) -> float:
        """The cost of each unit of the measurement."""
        return self.weight

    def cost(self, measured: Measured, context: Mapping[str, Value] = NO_VALUES) -> Measured:
        """What this measurement, or each of an array of them, takes from the reward."""
        return self.slope * measured


class Minimize(_Linear):
    """A measurement should be small. Each unit of it takes `weight` from the reward."""


class Maximize(_Linear):
    """A measurement should be large. Each unit of it adds `weight` to the reward."""

    @property
    def slope(self) -> float:
        return -self.weight


Term = Target | Minimize | Maximize


class Objective(Config):
    """A subclass has a Target, Minimize or Maximize for each measurement, under its name."""

    @staticmethod
    def of(**terms: Term) -> "Objective":
        """An objective with these terms, without writing a subclass."""
        fields: dict[str, Any] = {name: (type(term), term) for name, term in terms.items()}
        return create_model("Objective", __base__=Objective, **fields)()

    @property
    def terms(self) -> dict[str, Term]:
        """Each term, by its measurement's name."""
        return dict(self)

    @property
    def targets(self) -> dict[str, Target]:
        """Those terms that are targets."""
        return {name: term for name, term in self if isinstance(term, Target)}

    def reward(
        self, measurements: Mapping[str, float], context: Mapping[str, Value] = NO_VALUES
    ) -> float:
        """Minus the sum of the terms' costs, given the context's values by name."""
        return -sum(term.cost(measurements[name], context) for name, term in self.terms.items())


class Limit(Config):
    """The range within which a measurement, such as a force, must stay."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a limit needs a min, a max or both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"its min {self.min:g} must be below its max {self.max:g}")
        return self

    def excess(self, measured: Measured) -> Measured:
        """How far a measurement, or each of an array, is beyond the limit. Negative within it."""
        low = -np.inf if self.min is None else self.min
        high = np.inf if self.max is None else self.max
        excess: Measured = np.maximum(low - measured, measured - high)
        return excess
