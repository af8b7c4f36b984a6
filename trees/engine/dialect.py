"""The control nodes that a tree file may use, by py_trees' names and by BehaviorTree.CPP's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from py_trees.ports import PortInformation
from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
    model_validator,
)

from trialtree.core.config import Config
from trialtree.core.keys import key_of
from trialtree.trees.engine import controls

CountOrForever = Annotated[int, Field(ge=controls.FOREVER)]
UNSUPPORTED = frozenset(
    {
        "UnsetBlackboard",
        *("IfThenElse", "WhileDoElse", "TryCatch", "SequenceWithMemory", "ParallelAll", "RunOnce"),
        *("AsyncSequence", "AsyncFallback", "ManualSelector"),
        *("WasEntryUpdated", "SkipUnlessUpdated", "WaitValueUpdate"),
        *(f"Switch{cases}" for cases in range(2, 7)),
        *(f"Loop{kind}" for kind in ("Int", "Bool", "Double", "String")),
    }
)
"""BehaviorTree.CPP's nodes that are refused by name."""
PRECONDITIONS = ("_failureIf", "_successIf", "_skipIf", "_while")
"""The scripts that any node may have to decide whether it runs, in the order they are tried."""
POSTCONDITIONS = ("_onSuccess", "_onFailure", "_onHalted", "_post")
CONDITIONS = (*PRECONDITIONS, *POSTCONDITIONS)
SCRIPT_PORTS = {"Script": "code", "ScriptCondition": "code", "Precondition": "if"}
"""The attribute that holds the script of each of these tags."""
PATH_PORTS = {"JudgeSuccess": "taught"}
"""The attribute of each of these tags that is a path, relative to the file that it stands in."""


def is_script(tag: str, attribute: str) -> bool:
    """Return whether this attribute of a node with this tag holds a script."""
    return attribute in CONDITIONS or SCRIPT_PORTS.get(tag) == attribute


class _OneOf(Config):
    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"needs one of {' and '.join(type(self).model_fields)}")
        return self


class _Case(Config):
    case: NonNegativeInt


class _Memory(Config):
    memory: Literal["true", "false"] = "true"


class _Policy(Config):
    policy: Literal["success_on_all", "success_on_one"] | None = None
    success_count: int | None = None
    failure_count: int | None = None

    @model_validator(mode="after")
    def _says_when_it_ends(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("policy: is required, or else success_count")
        if self.policy and len(self.model_fields_set) > 1:
            raise ValueError("takes a policy or counts, not both")
        return self


class _Failures(Config):
    num_failures: PositiveInt


class _Attempts(Config):
    num_attempts: CountOrForever


class _Cycles(_OneOf):
    num_success: PositiveInt | None = None
    num_cycles: CountOrForever | None = None


class _Duration(_OneOf):
    duration: PositiveFloat | None = None
    msec: NonNegativeInt | None = None


class _Delay(Config):
    delay_msec: NonNegativeInt


_Guard: type[Config] = create_model(
    "_Guard",
    __base__=Config,
    **{"if": (str, ...), "else": (Literal["FAILURE", "SUCCESS", "SKIPPED", "RUNNING"], "FAILURE")},  # type: ignore[call-overload]
)


@dataclass(frozen=True)
class ControlSpec:
    """What a control node's tag is built as, and which attributes and children it takes."""

    builds: type[controls.Control] | str
    """A class of ours, or the name of one of py_trees' decorators."""
    attributes: type[Config] = Config
    """The model that validates its attributes."""
    composite: bool = False
    """Whether it may have more than one child."""
    fixed: Mapping[str, str] = field(default_factory=dict)
    """Attributes that the tag implies."""

    @property
    def ports(self) -> Mapping[str, PortInformation]:
        """Those of its attributes that may be keys."""
        return {} if isinstance(self.builds, str) else self.builds.INPUT_PORTS

    def read(self, attributes: Mapping[str, str]) -> Config:
        """Validate a node's attributes. A port that is wired to a key is taken to hold 1."""
        keyed = [name for name, value in attributes.items() if name in self.ports and key_of(value)]
        return self.attributes.model_validate({**attributes, **dict.fromkeys(keyed, "1")})


CONTROLS = {
    "Sequence": ControlSpec(controls.Sequence, _Memory, composite=True),
    "Selector": ControlSpec(controls.Selector, _Memory, composite=True),
    "Fallback": ControlSpec(controls.Selector, _Memory, composite=True),
    "ReactiveSequence": ControlSpec(controls.Sequence, composite=True, fixed={"memory": "false"}),
    "ReactiveFallback": ControlSpec(controls.Selector, composite=True, fixed={"memory": "false"}),
    "Parallel": ControlSpec(controls.Parallel, _Policy, composite=True),
    "Switch": ControlSpec(controls.Switch, _Case, composite=True),
    "Retry": ControlSpec(controls.Retry, _Failures),
    "RetryUntilSuccessful": ControlSpec(controls.Retry, _Attempts),
    "Repeat": ControlSpec(controls.Repeat, _Cycles),
    "KeepRunningUntilFailure": ControlSpec(controls.KeepRunning),
    "Precondition": ControlSpec(controls.Precondition, _Guard),
    "Timeout": ControlSpec(controls.Timeout, _Duration),
    "Delay": ControlSpec(controls.Delay, _Delay),
    "UntilTrialsEnd": ControlSpec(controls.UntilTrialsEnd),
    "SubTree": ControlSpec("PassThrough"),
    "ForceSuccess": ControlSpec("FailureIsSuccess"),
    "ForceFailure": ControlSpec("SuccessIsFailure"),
    **{
        tag: ControlSpec(tag)
        for tag in (
            *("Inverter", "FailureIsSuccess", "FailureIsRunning"),
            *("SuccessIsFailure", "SuccessIsRunning"),
        )
    },
}
