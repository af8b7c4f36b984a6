"""Trialtree's own control nodes. They follow the rig's clock, and take numbers from ports.

py_trees has no status SKIPPED. A node that is INVALID straight after its tick was skipped.
"""

import math
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any, ClassVar

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Composite
from py_trees.decorators import Decorator

from trialtree.core.errors import TreeError
from trialtree.core.script.evaluation import holds
from trialtree.core.script.syntax import ScriptError, as_written, parse
from trialtree.drivers.command import Command, timer
from trialtree.skills.context import Context
from trialtree.skills.ports import optional
from trialtree.skills.skill import INVALID, RUNNING, SUCCESS, Skill, port
from trialtree.skills.wiring import Keys, Wired

SKIPPED = INVALID
_STATUS = attrgetter("status")
FOREVER = -1
"""As a count of rounds, no limit."""


def walk(behaviour: Behaviour) -> Iterator[Behaviour]:
    """Yield a node and all below it, parents first, as `Node.walk` does."""
    yield behaviour
    for child in behaviour.children:
        yield from walk(child)


class Control(Wired, register=False):
    """The base of a node that has children and ports.

    A subclass also derives from py_trees' Composite or Decorator, declares `INPUT_PORTS`, and
    writes `tick` or `update`.
    """

    INPUT_PORTS = {}
    OUTPUT_PORTS = {}
    location = ""
    """Its file, line and path, for error messages."""

    def __init__(self, context: Context, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.context = context

    def value(self, name: str, otherwise: Any = None) -> Any:
        """Return the value of an input port, or `otherwise` if the tree does not wire it.

        Raises:
            TreeError: Its key has not been written yet.
        """
        try:
            return self.get_input(name) if name in self._connections else otherwise
        except TreeError:
            raise TreeError(f"{self.location}: its {name} has no valid value yet") from None


class Chain(Control, Composite, register=False):
    """Runs its children in turn, for as long as they are skipped or end with the status `on`.

    It is skipped if they all are. Without memory, it starts from the first again at every tick.
    """

    on: ClassVar[Status]
    memory = True

    def wire(self, keys: Keys, connections: Mapping[str, object]) -> None:
        super().wire(keys, {})
        self.memory = connections.get("memory") != "false"

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not RUNNING:
            self.stop(INVALID)
        resumes = self.current_child if self.memory else None
        first = self.children.index(resumes) if resumes else 0
        on = self.on
        status = on if first and on in map(_STATUS, self.children[:first]) else SKIPPED
        remaining = iter(self.children[first:])
        for child in remaining:
            yield from child.tick()
            if child.status is not SKIPPED:
                self.current_child, status = child, child.status
                if status is not on:
                    break
        for later in remaining:
            if later.status is not INVALID:
                later.stop(INVALID)
        if status is SKIPPED:
            self.current_child = None
        self.status = status
        yield self


class Sequence(Chain, register=False):
    """Runs its children until one fails."""

    on = SUCCESS


class Selector(Chain, register=False):
    """Runs its children until one succeeds."""

    on = Status.FAILURE


class Wrapper(Control, Decorator, register=False):
    """The base of a node with one child. A subclass writes `update`."""

    def tick(self) -> Iterator[Behaviour]:
        # py_trees' own without its debug message, as for a skill.
        if self.status is not RUNNING:
            self.initialise()
        yield from self.decorated.tick()
        if (status := self.update()) is not RUNNING:
            self.stop(status)
        self.status = status
        yield self


class Precondition(Wrapper, register=False):
    """Runs its child if the script `if` is true, and otherwise takes the status `else`."""

    def wire(self, keys: Keys, connections: Mapping[str, object]) -> None:
        super().wire(keys, {})
        self._code, otherwise = str(connections["if"]), str(connections.get("else", "FAILURE"))
        self._otherwise = SKIPPED if otherwise == "SKIPPED" else Status(otherwise)

    def tick(self) -> Iterator[Behaviour]:
        try:
            runs = self.decorated.status is RUNNING or holds(parse(self._code), self._keys)
        except ScriptError as error:
            raise TreeError(f"{self.location}: if: {error}") from None
        if runs:
            yield from super().tick()
        else:
            self.stop(INVALID)
            self.status, self.feedback_message = (
                self._otherwise,
                f"{as_written(self._code)} is false",
            )
            if self.status is Status.FAILURE:
                self.context.last_failure = self.feedback_message
            yield self

    def update(self) -> Status:
        return self.decorated.status


class Timed(Wrapper, register=False):
    """A decorator with a timer on the rig's clock, which is cancelled when the node ends."""

    timer = Command.finished()

    def set_timer(self, seconds: float) -> None:
        """Start the timer. With infinity it never runs out."""
        clock = self.context.rig.clock
        self.timer = timer(clock, clock.now() + seconds) if seconds < math.inf else Command()

    def terminate(self, new_status: Status) -> None:
        self.timer.cancel()


class Timeout(Timed, register=False):
    """Halts its child and fails when its time is up."""

    INPUT_PORTS = {
        "duration": optional(float, "seconds"),
        "msec": optional(int, "milliseconds instead, where 0 is no limit"),
    }
    waited_for: str | None = None
    """The role of the device that had not answered when the time ran out."""

    def initialise(self) -> None:
        self.waited_for = None
        self._seconds = self.value("duration", self.value("msec", 0) / 1000) or math.inf
        self.set_timer(self._seconds)
        self.feedback_message = ""
        stuck = f"{self.location}: its {self._seconds:g} s ran out while the tree was stuck"
        self.context.rig.supervisor.set_deadline(self, self._seconds, TreeError(stuck))

    def stop(self, new_status: Status) -> None:
        super().stop(new_status)  # The deadline still holds, since cancelling can hang too.
        self.context.rig.supervisor.clear_deadline(self)

    def tick(self) -> Iterator[Behaviour]:
        # Before the child, which could otherwise start one more motion.
        if self.status is RUNNING and not self.timer.pending:
            roles = (each.waiting_for for each in self.iterate() if isinstance(each, Skill))
            self.waited_for = next(filter(None, roles), None)
            late = f"{self.decorated.name} took over {self._seconds:g} s"
            late += f", waiting for the {self.waited_for}" if self.waited_for else ""
            self.feedback_message = self.context.last_failure = late
            self.stop(Status.FAILURE)
            yield self
        else:
            yield from super().tick()

    def update(self) -> Status:
        return self.decorated.status


class Delay(Timed, register=False):
    """Waits, and then runs its child."""

    INPUT_PORTS = {"delay_msec": port(int, "milliseconds")}

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not RUNNING:
            self.set_timer(self.value("delay_msec") / 1000)
            self.status = RUNNING
        if self.timer.pending:
            yield self
        else:
            yield from super().tick()

    def update(self) -> Status:
        return self.decorated.status


class Loop(Wrapper, register=False):
    """Runs its child again while it ends with the status `on`, up to a number of rounds in all."""

    on: ClassVar[Status]

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not RUNNING:
            self._remaining = next(map(self.value, self._connections), FOREVER)
        if self._remaining:
            yield from super().tick()
        else:
            self.stop(self.on)
            yield self

    def update(self) -> Status:
        if self.decorated.status is not self.on:
            return self.decorated.status
        self._remaining -= 1
        return RUNNING if self._remaining else self.on


class Retry(Loop, register=False):
    """Runs its child until it succeeds."""

    on = Status.FAILURE
    INPUT_PORTS = {
        "num_failures": optional(int, "the attempts in all"),
        "num_attempts": optional(int, "the same, where -1 is no limit"),
    }


class Repeat(Loop, register=False):
    """Runs its child so many times, or until it fails."""

    on = SUCCESS
    INPUT_PORTS = {
        "num_success": optional(int, "how many times"),
        "num_cycles": optional(int, "the same, where -1 is for ever"),
    }


class KeepRunning(Wrapper, register=False):
    """Runs its child again and again, until it fails."""

    def update(self) -> Status:
        return Status.FAILURE if self.decorated.status is Status.FAILURE else RUNNING


class UntilTrialsEnd(Wrapper, register=False):
    """Repeats its child until the trial in every lane has ended, or the child fails."""

    def update(self) -> Status:
        if self.decorated.status is SUCCESS and not self.context.trials_have_ended():
            return RUNNING
        return self.decorated.status


class Switch(Control, Composite, register=False):
    """Runs the one child whose number, counted from 0, is in `case`."""

    INPUT_PORTS = {"case": port(int, "which child to run")}

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not RUNNING:
            self.stop(INVALID)
            if not 0 <= (case := self.value("case")) < len(self.children):
                raise TreeError(f"{self.location}: {len(self.children)} children, no case {case}")
            self.current_child = self.children[case]
        assert self.current_child
        yield from self.current_child.tick()
        self.status = self.current_child.status
        yield self


class Parallel(Control, Composite, register=False):
    """Runs its children together. Once its end is decided, no other child gets another tick."""

    INPUT_PORTS = {
        "policy": optional(str, "success_on_all or success_on_one"),
        "success_count": optional(int, "how many must succeed, where -1 is all"),
        "failure_count": optional(int, "how many failures fail it, where -1 is all"),
    }

    def tick(self) -> Iterator[Behaviour]:
        if self.status is not RUNNING:
            self.stop(INVALID)
            successes = 1 if self.value("policy") == "success_on_one" else FOREVER
            counts = self.value("success_count", successes), self.value("failure_count", 1)
            self._skips_succeed = counts[0] < 0
            # As in BehaviorTree.CPP, −1 is all the children, −2 all but one, and so on.
            self._counts = [n if n >= 0 else max(len(self.children) + n + 1, 0) for n in counts]
        self.status = RUNNING
        skipped = 0
        for child in self.children:
            if child.status not in (SUCCESS, Status.FAILURE):
                yield from child.tick()
                skipped += child.status is SKIPPED
            if (status := self._combined_status(skipped)) is not RUNNING:
                for other in self.children:
                    if other.status is RUNNING:
                        other.stop(INVALID)
                self.current_child, self.status = child, status
                break
        yield self

    def _combined_status(self, skipped: int) -> Status:
        statuses = [child.status for child in self.children]
        successes, failures = self._counts
        succeeded, failed = statuses.count(SUCCESS), statuses.count(Status.FAILURE)
        if succeeded + (skipped if self._skips_succeed else 0) >= successes:
            return SUCCESS
        if skipped == len(statuses):
            return SKIPPED
        idle = succeeded + failed + skipped == len(statuses)  # It would wait for ever.
        cannot_succeed = idle or failed == failures or len(statuses) - failed < successes
        return Status.FAILURE if cannot_succeed else RUNNING
