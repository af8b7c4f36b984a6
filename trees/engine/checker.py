"""Finding a tree's mistakes before it runs. py_trees lets most of these through."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import EnumType
from typing import Any

import numpy as np
from py_trees.ports import PortInformation
from pydantic import ValidationError

from trialtree.core.config import Config, mistakes
from trialtree.core.errors import InputError, unknown
from trialtree.core.keys import bare, key_of, keys_in, parts_of
from trialtree.core.registry import Registry
from trialtree.core.script.inference import infer, script_type
from trialtree.core.script.syntax import ScriptError
from trialtree.drivers.device import Device
from trialtree.learners.learner import Learner
from trialtree.learners.random import Random
from trialtree.skills.scripts import Script
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import SEVERAL_NUMBERS, fits, type_name
from trialtree.trees.engine import dataflow
from trialtree.trees.engine.dataflow import plain_attributes, skill_of, wired_roles
from trialtree.trees.engine.dialect import CONDITIONS, CONTROLS, UNSUPPORTED, ControlSpec
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.order import Wiring, order_mistakes

KeyTypes = Mapping[str, list[Any]]


@dataclass(frozen=True)
class Checker:
    """Checks a tree's tags, ports, keys and order against the skills, rig and learner at hand."""

    skills: Registry[type[Skill]]
    drivers: Mapping[str, type[Device]]
    """The driver class of each role."""
    learner: type[Learner] | None
    """None if it is not known, in which case it is not checked."""
    settings: Mapping[str, Any]
    """The type of each key that is on the blackboard before the tree starts."""
    calibration: Config | None = None
    """The rig's, if it is known."""

    def check(self, tree: Node, order: bool = True) -> None:
        """Check a tree, without ticking it.

        Args:
            tree: The root.
            order: Whether also to search every path for one on which a row would be false. Without
                that, a run stops when it reaches one.

        Raises:
            InputError: Listing every mistake, each with its file and line.
        """
        tree = dataflow.with_implied(tree, self.skills)
        written = dataflow.key_types(tree, self.skills, self.settings)
        found = [
            f"{node.location}: {mistake}"
            for node in tree.walk()
            for mistake in self._mistakes(node, written)
        ]
        if order and not found:
            wiring = Wiring(tree, self.skills, self.drivers)
            in_order = order_mistakes(wiring, learns=self.learner is not Random)
            found = [f"{node.location}: {mistake}" for node, mistake in in_order]
        if found:
            raise InputError("\n".join(found))

    def _mistakes(self, node: Node, written: KeyTypes) -> Iterator[str]:
        yield from node.mistakes
        yield from self._spare_attributes(node)
        yield from self._script_mistakes(node, written)
        if node.tag in CONTROLS:
            yield from _control_mistakes(node, CONTROLS[node.tag], written)
            if node.tag == "Parallel":
                yield from self._shared_actuators(node)
        elif node.tag in self.skills:
            skill = self.skills[node.tag]
            yield from self._role_mistakes(node, skill)
            yield from self._requirement_mistakes(skill)
            yield from _port_mistakes(node, skill, written)
            calibration = (
                self.calibration if isinstance(self.calibration, skill.CALIBRATION) else None
            )
            yield from skill.mistakes(wired_roles(node, skill) | node.attributes, calibration)
            if node.children:
                yield "a skill takes no children"
        elif node.tag in UNSUPPORTED:
            yield f"BehaviorTree.CPP's {node.tag} is not supported"
        else:
            yield unknown("node", node.tag, [*CONTROLS, *self.skills], listed=False)
        for write in dataflow.writes(node, self.skills):
            if write.key in self.settings:
                yield f"the output {write.attribute!r} would overwrite the setting {write.key!r}"

    def _spare_attributes(self, call: Node) -> Iterator[str]:
        """Yield a mistake for each attribute of a SubTree that is neither a key nor a role."""
        for name, mistake in call.spare.items():
            leaves = ((node, skill_of(node, self.skills)) for node in call.walk())
            if not any(name in node.roles and s and name in s.ROLES for node, s in leaves):
                yield mistake

    def _script_mistakes(self, node: Node, written: KeyTypes) -> Iterator[str]:
        for name in dataflow.script_attributes(node, self.skills):
            try:
                script = dataflow.script_at(node, name, self.skills)
                for statement in script.statements:
                    infer(statement, lambda key: script_type_of(key, written))
            except ScriptError as error:
                yield f"{name}: {error}"
                continue
            changed = {each.value for each in script.assignments}
            for key in script.reads:
                if key not in written:
                    hint = ". Only := creates a key" if key in changed else ""
                    yield f"{name}: {unwritten(key, written)}{hint}"

    def _role_mistakes(self, node: Node, skill: type[Skill]) -> Iterator[str]:
        for own, role in wired_roles(node, skill).items():
            interface = skill.ROLES[own]
            if "{" in role:
                yield f"{own}: needs the name of a role, given here or in the call of its subtree"
            elif role not in self.drivers or not issubclass(self.drivers[role], interface):
                spare = [name for name, kind in self.drivers.items() if issubclass(kind, interface)]
                hint = f"; it has one in {' and '.join(map(repr, spare))}" if spare else ""
                needs = f"needs a {interface.__name__} in the role {role!r}"
                yield f"{needs}, which the rig lacks{hint}"

    def _requirement_mistakes(self, skill: type[Skill]) -> Iterator[str]:
        if self.learner and not issubclass(self.learner, skill.LEARNER):
            learner = self.learner.__name__
            yield f"needs a learner of the kind {skill.LEARNER.__name__}, which {learner} is not"
        if not issubclass(self.settings.get("calibration", Config), skill.CALIBRATION):
            yield f"needs a task whose calibration is a {skill.CALIBRATION.__name__}"

    def _shared_actuators(self, parallel: Node) -> Iterator[str]:
        """Yield a mistake for each role that two branches of a Parallel command."""
        earlier: dict[str, Node] = {}
        for branch in parallel.children:
            commanded = {
                role: node
                for node in branch.walk()
                for role in dataflow.commanded_roles(node, self.skills, self.drivers)
            }
            for role in sorted(commanded.keys() & earlier.keys()):
                one, other = (
                    f"{n.label} (line {n.line})" for n in (earlier[role], commanded[role])
                )
                yield f"{one} and {other} could command the {role} at once"
            earlier |= commanded


def _port_mistakes(node: Node, skill: type[Skill], written: KeyTypes) -> Iterator[str]:
    for name, port in skill.INPUT_PORTS.items():
        if name not in node.attributes and port.required and not port.has_default:
            yield f"the input {name!r} is missing ({port.description})"
    for name, value in plain_attributes(node).items():
        if name in skill.INPUT_PORTS:
            if not issubclass(skill, Script):
                yield from _input_mistakes(name, value, skill.INPUT_PORTS[name], written)
        elif name in skill.OUTPUT_PORTS:
            splits = skill.OUTPUT_PORTS[name].data_type in SEVERAL_NUMBERS
            if not all(map(key_of, parts_of(value) if splits else [value])):
                yield f"the output {name!r} needs a key in braces, like {{{name}}}, not {value!r}"
        elif name not in skill.ROLES:
            ports = [*skill.INPUT_PORTS, *skill.OUTPUT_PORTS, *skill.ROLES]
            yield unknown("port", name, CONDITIONS if name[0] == "_" else ports)


def _control_mistakes(node: Node, spec: ControlSpec, written: KeyTypes) -> Iterator[str]:
    count, attributes = len(node.children), plain_attributes(node)
    if (not count or (count > 1 and not spec.composite)) and not node.mistakes:
        yield f"needs {'at least' if spec.composite else 'exactly'} one child, and has {count}"
    keys = {name: key for name, key in attributes.items() if name in spec.ports and key_of(key)}
    for name, key in keys.items():
        yield from _input_mistakes(name, key, spec.ports[name], written)
    try:
        checked = spec.read(attributes)
    except ValidationError as error:
        found = mistakes(spec.attributes, error)
        yield from (": ".join([*map(str, key[:1]), text]) for key, text in found)
    else:
        maxima = {"success_count": count, "failure_count": count, "case": count - 1}
        for name, maximum in maxima.items():
            if name not in keys and (getattr(checked, name, None) or 0) > max(maximum, 0):
                yield f"{name}: {node.attributes[name]} is too many for {count} children"


def _input_mistakes(
    name: str, value: str, port: PortInformation, written: KeyTypes
) -> Iterator[str]:
    wanted = port.data_type
    try:
        dataflow.connection(value, wanted)
    except ValueError:
        if isinstance(wanted, EnumType):
            yield f"{name}: {unknown('value', value, map(str.lower, wanted.__members__))}"
        elif wanted in SEVERAL_NUMBERS and "{" in value:
            advice = "Arithmetic belongs in a Script"
            yield f"{name}: each part of {value!r} must be a number or a key. {advice}"
        else:
            key = value if value.isidentifier() else name
            yield f"{name}: {value!r} is neither a {type_name(wanted)} nor a key like {{{key}}}"
        return
    for key in keys_in(value):
        if key not in written:
            yield f"{name}: {unwritten(key, written)}"
        for kind in written.get(key, ()):
            if not fits(kind, wanted if key_of(value) else np.ndarray):
                holds = f"{{{bare(key)}}} holds a {type_name(kind)}"
                yield f"{name}: needs a {type_name(wanted)}, but {holds}"


def unwritten(key: str, written: KeyTypes) -> str:
    """Return the message for a key that nothing writes, with the nearest one of its subtree."""
    if symbol := {"and": "&&", "or": "||", "not": "!"}.get(bare(key)):
        return f"a script has no word {bare(key)!r}. Write {symbol}"
    scope = key.rpartition("/")[0]
    visible = [bare(other) for other in written if other.rpartition("/")[0] == scope]
    return f"nothing writes the {unknown('key', bare(key), visible)}"


def script_type_of(key: str, written: KeyTypes) -> Any:
    """Return what a key is to a script, or Any if its writers disagree or it has none."""
    kinds = {script_type(kind) for kind in written.get(key, ())}
    return kinds.pop() if len(kinds) == 1 else Any
