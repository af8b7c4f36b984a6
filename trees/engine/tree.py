"""A checked tree, built with py_trees and ticked through one trial at a time."""

import math
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Protocol, Self
from xml.etree.ElementTree import Element

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.parsers.behaviour_tree_xml import build_tree_from_xml

from trialtree.core.errors import DeviceError, TreeError
from trialtree.core.registry import Registry
from trialtree.skills.context import Context
from trialtree.skills.ledger import Ledger
from trialtree.skills.skill import RECHECK_SECONDS, Failure, Skill
from trialtree.trees.engine.controls import Control, Delay
from trialtree.trees.engine.dialect import CONTROLS
from trialtree.trees.engine.journal import Journal
from trialtree.trees.engine.node import Node, key_of
from trialtree.trees.engine.order import Wiring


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
        self._namespace = f"/run_{uuid.uuid4().hex}"
        self._root = _build(source, skills, context, self._namespace)
        self.nodes = dict(zip(_walk(self._root), source.walk(), strict=True))
        self._skills = [behaviour for behaviour in self.nodes if isinstance(behaviour, Skill)]
        drivers = {role: device.__class__ for role, device in self._rig.devices.items()}
        self._wiring = Wiring(source, skills, drivers)
        for behaviour, node in self.nodes.items():
            behaviour.name = node.label
            if isinstance(behaviour, Skill | Control):
                behaviour.location = node.location
            if isinstance(behaviour, Skill):
                behaviour.path, behaviour.step = node.path, self._wiring.steps.get(node.path)
            if isinstance(behaviour, Control):
                behaviour.given = set(node.attributes)
        for key, value in settings.items():
            Blackboard.set(f"{self._namespace}/{key}", value)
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
            for skill in self._skills:
                stack.callback(skill.stop, Status.INVALID)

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
        for behaviour in self.nodes:
            own = partial(type(behaviour).tick, behaviour)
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
        root = self._root
        root.stop(Status.INVALID)
        for skill in self._skills:
            skill.reset_all_output_ports()  # A value from the last trial must never teach.
            skill.sights = []
        self.journal.begin()
        self._context.leaf, self._context.ledger = None, Ledger(self._wiring.executes)
        try:
            self._tick()
            while root.status is Status.RUNNING:
                self._wait()
                self._rig.poll()
                self._tick()
        except BaseException as error:
            self._rig.supervisor.stop_and_wait(error)  # Halting the skills could hang.
            if leaf := self._context.leaf:
                location = self.nodes[leaf].location
                self.journal.record_error(leaf, str(error).removeprefix(f"{location}: "))
                if isinstance(error, DeviceError):  # It was heard between ticks.
                    error.add_note(f"it happened during {location}")
            raise
        if root.status is Status.SUCCESS:
            return None
        tip = root.tip() or root
        if isinstance(tip, Skill) and tip.failure and tip.failure.status:
            return tip.failure
        reason = tip.feedback_message or "the tree failed here"
        raise TreeError(f"{self.nodes[tip].location}: {reason}")

    def _tick(self) -> None:
        journal, supervisor = self.journal, self._rig.supervisor
        for behaviour in self._root.tick():
            supervisor.check()
            journal.ticked(behaviour)
            if (interceptor := self._interceptor) and behaviour.status is Status.FAILURE:
                interceptor.failed(behaviour)
        journal.end_tick()

    def _wait(self) -> None:
        running = self.journal.running
        parents = {behaviour.parent for behaviour in running}
        tips = [behaviour for behaviour in running if behaviour not in parents]
        # A reactive node's conditions can change between one alarm and the next.
        reactive = any(not getattr(behaviour, "memory", True) for behaviour in running)
        if not all(isinstance(tip, Skill | Delay) for tip in tips):  # It wants to go round again.
            self._clock.pause()
        elif not self._clock.wait(RECHECK_SECONDS if reactive else math.inf):
            location = self.nodes[tips[0]].location
            raise TreeError(f"{location}: waits for something that will never happen")

    def _free_blackboard(self) -> None:
        for behaviour in self.nodes:
            for client in behaviour.blackboards:
                del Blackboard.clients[client.id()]
        for table in (Blackboard.storage, Blackboard.metadata):
            for key in [key for key in list(table) if key.startswith(self._namespace)]:
                del table[key]


def _build(
    source: Node, skills: Registry[type[Skill]], context: Context, namespace: str
) -> Behaviour:
    tags = {node.tag for node in source.walk()}
    classes = {tag: CONTROLS[tag].builds if tag in CONTROLS else skills[tag] for tag in tags}
    registry = {t: partial(c, context=context) for t, c in classes.items() if isinstance(c, type)}
    return build_tree_from_xml(_element(source), {}, registry, {}, subtree_namespace=namespace)


def _element(node: Node) -> Element:
    tag, attributes = node.tag, node.attributes
    if spec := CONTROLS.get(tag):
        # As the checker read them: "3.0" is a count, but not to py_trees.
        keys = {name: value for name, value in attributes.items() if key_of(value)}
        checked = spec.attributes.model_validate(attributes | dict.fromkeys(keys, "1"))
        literals = {name: str(getattr(checked, name)) for name in attributes}
        attributes = {**literals, **keys, **spec.fixed}
        tag = spec.builds if isinstance(spec.builds, str) else tag
    element = Element(tag, attributes)
    element.extend([_element(child) for child in node.children])
    return element


def _walk(behaviour: Behaviour) -> Iterator[Behaviour]:
    yield behaviour
    for child in behaviour.children:
        yield from _walk(child)
