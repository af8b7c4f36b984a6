"""The nodes that have children: which there are, and what each accepts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Composite
from py_trees.decorators import Decorator
from py_trees.ports import PortsMixin
from pydantic import PositiveFloat, PositiveInt

from trialtree.core.config import Config
from trialtree.core.errors import TreeError
from trialtree.drivers.command import Command, timer
from trialtree.skills.context import Context
from trialtree.skills.skill import port


class RigDecorator(PortsMixin, Decorator, register=False):
    """A decorator of our own, which can see the run's context."""

    INPUT_PORTS = {}
    OUTPUT_PORTS = {}

    def __init__(self, name: str, child: Behaviour, context: Context, **kwargs: Any) -> None:
        super().__init__(name=name, child=child, **kwargs)
        self.context = context


class Timeout(RigDecorator, register=False):
    """Halts its child and fails after `duration` seconds. py_trees' own follows the wall clock."""

    def __init__(self, duration: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._duration = float(duration)
        self._timer = Command()

    def initialise(self) -> None:
        clock = self.context.rig.clock
        self._timer = timer(clock, clock.now() + self._duration)
        self.feedback_message = ""

    def update(self) -> Status:
        if self.decorated.status is Status.RUNNING and not self._timer.pending:
            self.feedback_message = f"{self.decorated.name} took over {self._duration:g} s"
            return Status.FAILURE
        return self.decorated.status

    def terminate(self, new_status: Status) -> None:
        self._timer.cancel()


class UntilTrialsEnd(RigDecorator, register=False):
    """Repeats its child until the trial in every lane has ended, or the child fails."""

    def update(self) -> Status:
        going = any(trial.status is None for trial in self.context.recorder.trials)
        if self.decorated.status is Status.SUCCESS and going:
            return Status.RUNNING
        return self.decorated.status


class Switch(PortsMixin, Composite, register=False):
    """Runs the one child whose number, counted from 0, is in the key `case`."""

    INPUT_PORTS = {"case": port(int, "which child to run")}
    OUTPUT_PORTS = {}

    def __init__(self, name: str, children: list[Behaviour], context: Context, **kwargs: Any):
        super().__init__(name=name, children=children, **kwargs)

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not Status.RUNNING:
            self.stop(Status.INVALID)
            if not 0 <= (case := self.get_input("case")) < len(self.children):
                raise TreeError(
                    f"{self.name} has {len(self.children)} children, and no case {case}"
                )
            self.current_child = self.children[case]
        assert self.current_child
        yield from self.current_child.tick()
        self.status = self.current_child.status
        yield self


class _Case(Config):
    case: str


class _Memory(Config):
    memory: Literal["true", "false"] = "true"


class _Policy(Config):
    policy: Literal["success_on_all", "success_on_one"]


class _Retry(Config):
    num_failures: PositiveInt
    """The attempts in all."""


class _Repeat(Config):
    num_success: PositiveInt


class _Duration(Config):
    duration: PositiveFloat


@dataclass(frozen=True)
class Control:
    attributes: type[Config] = Config
    composite: bool = False
    """Whether it may have more than one child."""
    behaviour: type[RigDecorator | Switch] | None = None
    """None where py_trees' parser knows the tag."""


CONTROLS = {
    "Sequence": Control(_Memory, composite=True),
    "Selector": Control(_Memory, composite=True),
    "Fallback": Control(_Memory, composite=True),
    "Parallel": Control(_Policy, composite=True),
    "Switch": Control(_Case, composite=True, behaviour=Switch),
    "Retry": Control(_Retry),
    "Repeat": Control(_Repeat),
    "Timeout": Control(_Duration, behaviour=Timeout),
    "UntilTrialsEnd": Control(behaviour=UntilTrialsEnd),
    "SubTree": Control(),
    "Inverter": Control(),
    "FailureIsSuccess": Control(),
    "FailureIsRunning": Control(),
    "SuccessIsFailure": Control(),
    "SuccessIsRunning": Control(),
}
