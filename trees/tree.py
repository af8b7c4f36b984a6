"""A checked tree, built with py_trees and ticked through one trial at a time."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.parsers.behaviour_tree_xml import build_tree_from_xml
from py_trees.trees import BehaviourTree
from py_trees.visitors import VisitorBase

from trialtree.core.errors import TreeError
from trialtree.core.registry import Registry
from trialtree.skills.context import Context
from trialtree.skills.skill import Failure, Skill
from trialtree.trees.controls import CONTROLS
from trialtree.trees.node import Node


class Event(NamedTuple):
    """A node changed its status."""

    tick: int
    time: float
    """Seconds into the trial, on the rig's clock."""
    path: str
    status: str
    message: str


class Tree:
    """Use it in a `with` block, whose end halts every skill and frees the blackboard."""

    def __init__(
        self,
        source: Node,
        skills: Registry[type[Skill]],
        context: Context,
        settings: Mapping[str, object],
    ) -> None:
        self.events: list[Event] = []
        """Those of the latest trial."""
        self._rig, self._clock = context.rig, context.rig.clock
        # The blackboard is global, so each tree keeps to a namespace of its own.
        self._namespace = f"/run_{uuid.uuid4().hex}"
        root = _build(source, skills, context, self._namespace)
        self._nodes = dict(zip(_walk(root), source.walk(), strict=True))
        self._skills = [behaviour for behaviour in self._nodes if isinstance(behaviour, Skill)]
        for behaviour, node in self._nodes.items():
            behaviour.name = node.label
        for skill in self._skills:
            skill.location = self._nodes[skill].location
        for key, value in settings.items():
            Blackboard.set(f"{self._namespace}/{key}", value)
        self._changes = _Changes(self._record)
        self._tree = BehaviourTree(root)
        self._tree.add_visitor(self._changes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            stack.callback(self._free_blackboard)
            # Leaf by leaf: after an exception, stopping the root would miss the one that raised.
            for skill in self._skills:
                stack.callback(skill.stop, Status.INVALID)

    def run_trial(self) -> Failure | None:
        """Tick until the root ends. Returns why the trial was lost, if a skill said it was."""
        root = self._tree.root
        self._reset()
        self._tree.tick()
        while root.status is Status.RUNNING:
            waiting = next((s for s in self._skills if s.status is Status.RUNNING), None)
            if waiting is None:  # A decorator wants to go round again.
                self._clock.pause()
            elif not self._clock.wait():
                raise TreeError(f"{waiting.location}: waits for something that will never happen")
            self._rig.poll()
            self._tree.tick()
        if root.status is Status.SUCCESS:
            return None
        tip = root.tip() or root
        if isinstance(tip, Skill) and tip.failure and tip.failure.status:
            return tip.failure
        reason = tip.feedback_message or "the tree failed here"
        raise TreeError(f"{self._nodes[tip].location}: {reason}")

    def _reset(self) -> None:
        self._tree.root.stop(Status.INVALID)
        for skill in self._skills:
            skill.reset_all_output_ports()  # A value from the last trial must never teach.
        self.events = []
        self._changes.statuses.clear()
        self._tree.count = 0
        self._began = self._clock.now()

    def _record(self, behaviour: Behaviour) -> None:
        message = behaviour.feedback_message if behaviour.status is Status.FAILURE else ""
        time, path = self._clock.now() - self._began, self._nodes[behaviour].path
        self.events.append(Event(self._tree.count, time, path, behaviour.status.value, message))

    def _free_blackboard(self) -> None:
        for behaviour in self._nodes:
            for client in behaviour.blackboards:
                del Blackboard.clients[client.id()]
        for table in (Blackboard.storage, Blackboard.metadata):
            for key in [key for key in list(table) if key.startswith(self._namespace)]:
                del table[key]


class _Changes(VisitorBase):
    """Reports each change of status once. It visits every node, so it sees halted ones too."""

    def __init__(self, report: Callable[[Behaviour], None]) -> None:
        super().__init__(full=True)
        self.statuses: dict[Behaviour, Status] = {}
        self._report = report

    def run(self, behaviour: Behaviour) -> None:
        if behaviour.status is not self.statuses.get(behaviour, Status.INVALID):
            self.statuses[behaviour] = behaviour.status
            self._report(behaviour)


def _build(
    source: Node, skills: Registry[type[Skill]], context: Context, namespace: str
) -> Behaviour:
    tags = {node.tag for node in source.walk()}
    classes = {tag: CONTROLS[tag].behaviour if tag in CONTROLS else skills[tag] for tag in tags}
    registry = {tag: partial(cls, context=context) for tag, cls in classes.items() if cls}
    return build_tree_from_xml(_element(source), {}, registry, {}, subtree_namespace=namespace)


def _element(node: Node) -> Element:
    attributes = node.attributes
    if node.tag in CONTROLS:  # As the checker read them: "3.0" is a count, but not to py_trees.
        checked = CONTROLS[node.tag].attributes.model_validate(attributes)
        attributes = {name: str(value) for name, value in checked}
    element = Element("PassThrough" if node.tag == "SubTree" else node.tag, attributes)
    element.extend([_element(child) for child in node.children])
    return element


def _walk(behaviour: Behaviour) -> Iterator[Behaviour]:
    yield behaviour
    for child in behaviour.children:
        yield from _walk(child)
