"""What task.toml may say.

All that decides what a row means is a setting, so that a run stores it and `--set` changes it.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainValidator,
    PositiveFloat,
    StrictBool,
    model_validator,
)

from trialtree.core.config import Config, Key
from trialtree.core.parameters import Categorical, Fixed, Integer, Parameter, Real, Value
from trialtree.core.script.syntax import ScriptError, parse
from trialtree.learners.objective import Limit
from trialtree.trees.task import TaskSettings

GOALS = ("minimize", "maximize")
MAX_VARIABLES = 1000
"""Parameters and parts of the context, of all of a task's learners together."""


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= np.finfo(float).max


def _value(value: Any) -> Any:
    if not (_is_number(value) or isinstance(value, str)):
        raise ValueError(f"should be a finite number or a name, not {value!r:.60}")
    return value


def _constant(value: Any) -> Any:
    numbers = value if isinstance(value, list) else [value]
    if not (isinstance(value, str | bool) or all(map(_is_number, numbers))):
        kinds = "a finite number, a list of them, a text, true or false"
        raise ValueError(f"should be {kinds}, not {value!r:.60}")
    return value


def _pair(value: Any) -> Any:
    if not (isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_number, value))):
        raise ValueError(f"should be two finite numbers, [low, high], not {value!r:.60}")
    return value


def _expression(code: str) -> str:
    try:
        if parse(code).assignments:
            raise ValueError("should be a test that assigns nothing. To compare, write ==")
    except ScriptError as error:
        raise ValueError(str(error)) from None
    return code


NumberOrName = Annotated[Any, PlainValidator(_value)]
Constant = Annotated[Any, PlainValidator(_constant)]
Test = Annotated[str, AfterValidator(_expression)]


class Variable(Config):
    """A part of the context: a number in a range, one of some names, or a fixed value."""

    range: Annotated[tuple[float, float], BeforeValidator(_pair)] | None = None
    integer: StrictBool = False
    log: StrictBool = False
    """Whether to search by the logarithm."""
    choices: list[str] | None = None
    fixed: NumberOrName | None = None
    """A value to hold it at, whatever else is given."""

    @classmethod
    def written_out(cls, given: Any) -> Any:
        """Return the table that a short form, such as [0.1, 0.8], stands for."""
        if isinstance(given, list | tuple):
            return {"choices" if any(isinstance(item, str) for item in given) else "range": given}
        return given if isinstance(given, dict | Variable) else {"fixed": given}

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.fixed is None and (self.range is None) == (self.choices is None):
            raise ValueError("needs either a range, [low, high], or a list of choices")
        if self.integer + self.log + (self.choices is not None) > 1:
            raise ValueError("takes only one of integer, log and choices")
        self.kind.check()
        return self

    @property
    def kind(self) -> Parameter:
        """It, as learners know it."""
        if self.fixed is not None:
            real = self.range and not self.integer
            return Real(self.fixed, self.fixed) if real else Fixed(self.fixed)
        if self.range is None:
            return Categorical(self.choices or [])
        low, high = self.range
        if self.integer and low.is_integer() and high.is_integer():
            return Integer(int(low), int(high))
        if self.integer:
            raise ValueError(f"an integer needs whole bounds, not {low:g} to {high:g}")
        return Real(low, high, self.log)

    @property
    def value_type(self) -> type[Value]:
        """The type of its key."""
        return type(self.kind.value(float(self.kind.bounds[0])))


class Learnable(Variable):
    """A parameter."""

    start: NumberOrName | None = None
    """The value to try first. By default, the middle."""
    scale: PositiveFloat | None = None
    """What counts as one unit of change. By default, a tenth of the range."""

    @model_validator(mode="after")
    def _starts_within_bounds(self) -> Self:
        low, high = self.kind.bounds
        if not low <= self.kind.coordinate(self.first) <= high:
            raise ValueError(f"its start {self.start} is outside {self.kind}")
        return self

    @property
    def first(self) -> Value:
        """The value to try first."""
        if self.start is None or self.fixed is not None:
            return self.kind.value(sum(self.kind.bounds) / 2)
        return self.start  # type: ignore[no-any-return]


class Term(Config):
    """One measurement's part in the reward: a goal, or a target."""

    goal: Literal["minimize", "maximize"] | None = None
    target: NumberOrName | None = None
    """A number, or the name of a setting or of a part of the context."""
    weight: NonNegativeFloat = 1

    @classmethod
    def written_out(cls, given: Any) -> Any:
        """Return the table that a short form, such as "minimize" or 0.3, stands for."""
        if isinstance(given, str) and (goal := given.replace("mise", "mize")) in GOALS:
            return {"goal": goal}
        return given if isinstance(given, dict | Term) else {"target": given}

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if (self.goal is None) == (self.target is None):
            raise ValueError('needs either a target, or goal = "minimize" or "maximize"')
        return self


class Declaration(Config):
    """What one learner chooses, what it is given, and how its trials are judged."""

    parameters: dict[str, Annotated[Learnable, BeforeValidator(Variable.written_out)]] = {}
    context: dict[str, Annotated[Variable, BeforeValidator(Variable.written_out)]] = {}
    objective: dict[str, Annotated[Term, BeforeValidator(Term.written_out)]] = {}
    constraints: dict[str, Limit] = {}
    measurements: list[str] = []
    """Further keys to record in each row."""
    success: Test | None = None
    feasible: Test | None = None
    """A test of the parameters. A learner proposes only those that pass."""

    @property
    def variables(self) -> dict[str, Variable]:
        """Its parameters and the parts of its context."""
        return {**self.parameters, **self.context}

    def named_measurements(self) -> Iterator[tuple[Key, str]]:
        """Yield each name that it says is a measurement, after the place where it says so."""
        yield from ((("objective", name), name) for name in self.objective)
        yield from ((("constraints", name), name) for name in self.constraints)
        yield from ((("measurements",), name) for name in self.measurements)


class DeclaredSettings(Declaration, TaskSettings):
    """The settings of a declared task. Each task's own subclass adds its `[settings]`."""

    learners: dict[str, Declaration] = {}

    @classmethod
    def key_names(cls) -> list[str]:
        declared = (*Declaration.model_fields, "learners")
        return [name for name in cls.model_fields if name not in declared]

    @property
    def declarations(self) -> dict[str, Declaration]:
        """Each named learner's declaration, and under the name "" the top level."""
        return {"": self, **self.learners}


class LearnerChoice(Config, extra="allow"):
    """A learner's name. Any other keys are its settings."""

    name: str = "bayes-opt"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @property
    def settings(self) -> dict[str, Any]:
        """The learner's settings."""
        return self.model_extra or {}


class NamedLearner(Declaration):
    """A table `[learners.NAME]`."""

    learner: LearnerChoice = LearnerChoice()


class TaskFile(NamedLearner):
    """The whole of task.toml."""

    name: Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$")] | None = None
    """The name that is stored in its runs. By default, its folder's."""
    summary: str = ""
    trials: Annotated[int, Field(ge=1)] = 100
    eval_trials: Annotated[int, Field(ge=1)] = 100
    settings: dict[str, Any] = {}
    """Constants that the tree reads as keys, and settings that every task has."""
    learners: dict[str, NamedLearner] = {}

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        count = len(self.variables) + sum(len(each.variables) for each in self.learners.values())
        if count > MAX_VARIABLES:
            raise ValueError(
                f"it has {count} parameters and parts of the context, and the limit is "
                f"{MAX_VARIABLES}"
            )
        return self
