"""A checked tree, built with py_trees and ticked through one trial at a time."""

import math
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from typing import Protocol, Self, cast

from py_trees import decorators
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status

from trialtree.core.errors import DeviceError, TreeError
from trialtree.core.keys import key_of
from trialtree.core.registry import Registry
from trialtree.drivers.device import blame
from trialtree.skills.context import Context
from trialtree.skills.learning import Propose
from trialtree.skills.ledger import Ledger
from trialtree.skills.scripts import Script
from trialtree.skills.skill import RECHECK_SECONDS, RUNNING, Failure, Skill
from trialtree.skills.wiring import Key, Keys
from trialtree.trees.engine.conditions import attach_conditions, is_polled
from trialtree.trees.engine.controls import SKIPPED, Delay, walk
from trialtree.trees.engine.dataflow import (
    Skills,
    assigned_keys,
    connections,
    initial_value,
    outcome_keys,
    plain_attributes,
    wired_roles,
    with_implied,
)
from trialtree.trees.engine.dialect import CONTROLS
from trialtree.trees.engine.journal import Journal
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.order import Wiring

_PARENT = attrgetter("parent")


class Interceptor(Protocol):
    """What a debugger implements to be called around ticks. Its methods may block."""

    def before(self, behaviour: Behaviour) -> Status | None:
        """Called before each tick of a node. Return a status to force in place of that tick."""

    def failed(self, behaviour: Behaviour) -> None:
        """Called after a tick in which this node failed."""


class Tree:
    """A checked tree that is ready to tick.

    Use it in a `with` block, whose end halts every skill and frees the blackboard.

    Args:
        source: The root, from `read_tree`.
        skills: The skills that its leaves may name.
        context: The rig, learner and recorder that the skills get.
        settings: The keys that are on the blackboard from the start.
    """

    def __init__(
        self,
        source: Node,
        skills: Registry[type[Skill]],
        context: Context,
        settings: Mapping[str, object],
    ) -> None:
        self._rig, self._clock = context.rig, context.rig.clock
        # The blackboard is global, so each tree keeps to a namespace of its own.
        self._keys = Keys(f"/run_{uuid.uuid4().hex}")
        self._keys.update(settings)
        source = with_implied(source, skills)
        self._root = _build(source, skills, context, self._keys)
        self.nodes = dict(zip(walk(self._root), source.walk(), strict=True))
        self.skills = [behaviour for behaviour in self.nodes if isinstance(behaviour, Skill)]
        drivers = {role: device.__class__ for role, device in self._rig.devices.items()}
        self._wiring = Wiring(source, skills, drivers)
        for skill in self.skills:
            skill.step = self._wiring.steps.get(skill.path)
            if isinstance(skill, Propose) and skill.step and skill.step.learners:
                skill.outcome_keys = outcome_keys(source, self.nodes[skill], skills)
        for behaviour, node in self.nodes.items():
            attach_conditions(behaviour, node, self._keys, context)
        self._ticks = {behaviour: behaviour.tick for behaviour in self.nodes}
        self._waiters = {each for each in self.nodes if isinstance(each, Skill | Delay)}
        # A reactive node's conditions can change between one alarm and the next.
        self._polled = {
            behaviour
            for behaviour, node in self.nodes.items()
            if is_polled(node) or not getattr(behaviour, "memory", True)
        }
        self._scripted = {key for node in source.walk() for key in assigned_keys(node, skills)}
        self._initial = {
            key: initial_value(text) for node in source.walk() for key, text in node.initial.items()
        }
        self.journal = Journal(list(self.nodes), context)
        self._context = context
        self._interceptor: Interceptor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.halt()
        finally:
            self._free_blackboard()

    def halt(self) -> None:
        """Halt every skill. After an exception, stopping the root would miss the one at fault."""
        with ExitStack() as stack:
            for skill in self.skills:
                stack.callback(type(skill).stop, skill, Status.INVALID)  # Without _onHalted.

    def intercept(self, interceptor: Interceptor | None) -> None:
        """Have a debugger called around each node's tick, or with None no longer.

        py_trees' visitors come after a tick, which is too late for a breakpoint. Intercepting slows
        every tick, so any thread may turn it off.
        """

        def tick(
            debugger: Interceptor, behaviour: Behaviour, own: Callable[[], Iterator[Behaviour]]
        ) -> Iterator[Behaviour]:
            if (forced := debugger.before(behaviour)) is None:
                yield from own()
            else:
                behaviour.stop(Status.INVALID)
                behaviour.status, behaviour.feedback_message = forced, "it was forced"
                yield behaviour

        self._interceptor = interceptor
        for behaviour, own in self._ticks.items():
            behaviour.tick = partial(tick, interceptor, behaviour, own) if interceptor else own  # type: ignore[method-assign]

    def run_trial(self) -> Failure | None:
        """Tick until the root ends, which is one trial in each lane.

        Returns:
            None if the root succeeded, or else the failure by which a skill marked the trial as
            lost.

        Raises:
            TreeError: The root failed for any other reason.
            DeviceError: A device failed.
        """
        self.begin()
        with self.stopping_on_errors():
            while self.tick():
                self._wait()
                self._rig.poll()
        if (failure := self.failure()) and not failure.status:
            raise TreeError(str(failure))
        return failure

    def stop(self) -> None:
        """Halt every node, as a parent would."""
        self._root.stop(Status.INVALID)

    def begin(self) -> None:
        """Start a pass, with nothing left of the last."""
        self.stop()
        for skill in self.skills:
            skill.reset_all_output_ports()  # A value from the last trial must never teach.
            skill.sights = []
        for key in self._scripted:
            self._keys.pop(key, None)
        self._keys.update(self._initial)
        self.journal.begin()
        self._context.leaf, self._context.ledger = None, Ledger(self._wiring.executes)

    def tick(self) -> bool:
        """Tick the root once, and return whether it is still running."""
        journal, supervisor = self.journal, self._rig.supervisor
        for behaviour in self._root.tick():
            if supervisor.cause is not None:
                raise supervisor.cause
            journal.ticked(behaviour)
            if (interceptor := self._interceptor) and behaviour.status is Status.FAILURE:
                interceptor.failed(behaviour)
        journal.end_tick()
        return self._root.status is RUNNING

    @contextmanager
    def stopping_on_errors(self) -> Iterator[None]:
        """Around ticks: if the block raises, stop a real rig and note the leaf at fault."""
        try:
            yield
        except BaseException as error:
            self._rig.supervisor.stop_and_wait(error)  # Halting the skills could hang.
            blame(error)
            if leaf := self._context.leaf or self._node_at_fault(error):
                location = self.nodes[leaf].location
                self.journal.record_error(leaf, str(error).removeprefix(f"{location}: "), error)
                if isinstance(error, DeviceError):  # It was heard between ticks.
                    error.add_note(f"it happened during {location}")
            raise

    def failure(self) -> Failure | None:
        """Why the root that has ended did not succeed, if so. Without a status, it says where."""
        root = self._root
        if root.status is Status.SUCCESS:
            return None
        if root.status is SKIPPED:
            return Failure(f"{self.nodes[root].location}: it was skipped, so no trial was made")
        tip = root.tip() or root
        if isinstance(tip, Skill) and tip.failure and tip.failure.status:
            return tip.failure
        reason = tip.feedback_message or "the tree failed here"
        return Failure(f"{self.nodes[tip].location}: {reason}")

    def patience(self) -> float:
        """The seconds for which the next tick may wait for an alarm. It can be 0 or infinite."""
        if not self._waiters.issuperset(self._tips()):
            return 0.0  # It wants to go round again.
        return math.inf if self._polled.isdisjoint(self.journal.running) else RECHECK_SECONDS

    def _node_at_fault(self, error: BaseException) -> Behaviour | None:
        """Where no leaf is at work: the node that an error names, or else the last leaf to run."""
        named = (b for b, node in self.nodes.items() if str(error).startswith(f"{node.location}: "))
        return next(named, None) or self.journal.last_leaf

    def _tips(self) -> set[Behaviour]:
        """The running nodes that have no running child."""
        running = self.journal.running
        return running.keys() - map(_PARENT, running)

    def _wait(self) -> None:
        if not (patience := self.patience()):
            self._clock.go_round()
        elif not self._clock.wait(patience):
            self._context.leaf = tip = next(b for b in self.nodes if b in self._tips())
            role = tip.waiting_for if isinstance(tip, Skill) else None
            awaited = f"the {role}, which never answers" if role else "what will never happen"
            raise TreeError(f"{self.nodes[tip].location}: waits for {awaited}")

    def _free_blackboard(self) -> None:
        for behaviour in self.nodes:
            for client in behaviour.blackboards:
                del Blackboard.clients[client.id()]
        for table in (Blackboard.storage, Blackboard.metadata):
            for key in [key for key in list(table) if key.startswith(self._keys.namespace)]:
                del table[key]


def _build(node: Node, skills: Skills, context: Context, keys: Keys) -> Behaviour:
    attributes = plain_attributes(node)
    if node.tag not in CONTROLS:
        skill = skills[node.tag](node.label, context)
        if isinstance(skill, Script):
            skill.load(keys, attributes)
        else:
            skill.wire(keys, connections(node, type(skill)))
        skill.location, skill.path = node.location, node.path
        skill.roles = wired_roles(node, type(skill))
        return skill
    spec = CONTROLS[node.tag]
    children = [_build(child, skills, context, keys) for child in node.children]
    below = {"children": children} if spec.composite else {"child": children[0]}
    if isinstance(spec.builds, str):
        return cast(Behaviour, getattr(decorators, spec.builds)(node.label, **below))
    control = spec.builds(context, name=node.label, **below)
    control.location = node.location
    # As the checker read them: "3.0" is a count.
    values = spec.read(attributes).model_dump(exclude_unset=True) | dict(spec.fixed)
    keyed = {name: Key(key) for name, text in attributes.items() if (key := key_of(text))}
    control.wire(keys, values | keyed)
    return control
