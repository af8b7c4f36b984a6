"""BehaviorTree.CPP's pre- and post-conditions: the scripts, such as `_skipIf`, on any node."""

from collections.abc import Callable, Iterator
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from trialtree.core.errors import TreeError
from trialtree.core.script.evaluation import holds, run
from trialtree.core.script.syntax import Script, ScriptError, as_written, parse
from trialtree.skills.context import Context
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import Keys
from trialtree.trees.engine.controls import SKIPPED
from trialtree.trees.engine.dialect import CONDITIONS, PRECONDITIONS
from trialtree.trees.engine.node import Node

OUTCOMES = {"_failureIf": Status.FAILURE, "_successIf": Status.SUCCESS, "_skipIf": SKIPPED}
AFTER = {Status.SUCCESS: ("_onSuccess", "_post"), Status.FAILURE: ("_onFailure", "_post")}


def attach_conditions(behaviour: Behaviour, node: Node, keys: Keys, context: Context) -> None:
    """Make a behaviour's `tick` and `stop` obey its node's conditions, if it has any."""
    if not node.attributes.keys().isdisjoint(CONDITIONS):
        conditions = _Conditions(behaviour, node, keys, context)
        behaviour.tick, behaviour.stop = conditions.tick, conditions.stop  # type: ignore[method-assign]


def is_polled(node: Node) -> bool:
    """Return whether a node must be ticked often while it waits, to try a condition again."""
    if node.tag == "Parallel":  # It tries a skipped branch again at every tick.
        return any(name in each.attributes for each in node.walk() for name in PRECONDITIONS)
    return "_while" in node.attributes


class _Conditions:
    def __init__(self, behaviour: Behaviour, node: Node, keys: Keys, context: Context) -> None:
        self._behaviour, self._node, self._keys, self._context = behaviour, node, keys, context
        self._own_tick, self._own_stop = behaviour.tick, behaviour.stop
        given = [name for name in CONDITIONS if name in node.attributes]
        self._scripts = {name: parse(node.attributes[name]) for name in given}
        self._ticking = False

    def tick(self) -> Iterator[Behaviour]:
        behaviour, self._ticking = self._behaviour, False
        if (status := self._forced_status()) is None:
            self._ticking = True
            yield from (each for each in self._own_tick() if each is not behaviour)
            self._ticking = False
        else:
            self.stop(Status.INVALID)
            behaviour.status = status
        for name in AFTER.get(behaviour.status, ()):
            self._apply(run, name)
        yield behaviour

    def stop(self, new_status: Status = Status.INVALID) -> None:
        running = self._behaviour.status is Status.RUNNING and not self._ticking
        self._own_stop(new_status)
        if running and new_status is Status.INVALID:
            self._apply(run, "_onHalted")

    def _forced_status(self) -> Status | None:
        """Return the status that takes the place of this tick, if a precondition gives one."""
        behaviour = self._behaviour
        for name, status in OUTCOMES.items() if behaviour.status is not Status.RUNNING else ():
            if self._apply(holds, name):
                if status is Status.FAILURE:
                    self._explain(f"{as_written(self._node.attributes[name])} is true")
                return status
        return SKIPPED if self._apply(holds, "_while") is False else None

    def _explain(self, cause: str) -> None:
        self._behaviour.feedback_message = self._context.last_failure = cause
        if isinstance(self._behaviour, Skill):
            self._behaviour.failure = None

    def _apply(self, evaluate: Callable[[Script, Keys], Any], name: str) -> Any:
        try:
            return evaluate(self._scripts[name], self._keys) if name in self._scripts else None
        except ScriptError as error:
            raise TreeError(f"{self._node.location}: {name}: {error}") from None
