"""What a run's trials are judged by, as plain data, by which the viewer explains a miss."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel

from trialtree.learners.objective import Limit, Objective, Target

Bound = float | str | None
"""A number, the name of another value of the trial, or None for no bound."""


class Cost(BaseModel, frozen=True):
    """A term of an objective: `weight` times the squared miss, or without a target, the value."""

    weight: float
    target: float | str | None = None


class Criteria(BaseModel, frozen=True):
    """What a trial, or one decision in it, should achieve. Each mapping is by measurement."""

    costs: dict[str, Cost] = {}
    limits: dict[str, tuple[Bound, Bound]] = {}
    """The min and the max of each constraint."""
    success: str | None = None
    """The script that says whether it succeeded, in a declared task."""
    constants: dict[str, Any] = {}
    """The settings that this script reads."""
    referee: dict[str, tuple[Bound, Bound]] = {}
    """The min and the max that a success has of the referee's measurements."""

    @classmethod
    def of(cls, objective: Objective | None, constraints: Mapping[str, Limit]) -> Self:
        """Describe an objective and its constraints."""
        costs = {
            name: Cost(weight=term.weight, target=term.value)
            if isinstance(term, Target)
            else Cost(weight=term.slope)
            for name, term in (objective.terms.items() if objective else ())
        }
        return cls(costs=costs, limits={n: (each.min, each.max) for n, each in constraints.items()})
