"""Finding a tree's mistakes before it runs. py_trees lets most of these through."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import EnumType
from typing import Any

from py_trees.ports import PortInformation
from py_trees.ports_utils import convert_str_to_type
from pydantic import ValidationError

from trialtree.core.config import Config, mistakes
from trialtree.core.errors import InputError, unknown
from trialtree.core.registry import Registry
from trialtree.drivers.device import Device
from trialtree.learners.learner import Learner
from trialtree.learners.random import Random
from trialtree.skills.skill import Skill
from trialtree.trees.engine.dialect import CONTROLS, SCRIPTS, UNSUPPORTED, ControlSpec
from trialtree.trees.engine.node import Node, key_of
from trialtree.trees.engine.order import Wiring, order_mistakes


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

    def check(self, tree: Node, order: bool = True) -> None:
        """Check a tree, without ticking it.

        Args:
            tree: The root.
            order: Whether also to search every path for one on which a row would be false. Without
                that, a run stops when it reaches one.

        Raises:
            InputError: Listing every mistake, each with its file and line.
        """
        written = self._written_keys(tree)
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

    def _written_keys(self, tree: Node) -> dict[str, list[Any]]:
        """Return the types that are written to each blackboard key."""
        written = defaultdict(list, {key: [kind] for key, kind in self.settings.items()})
        for node in tree.walk():
            if node.tag in self.skills:
                for name, port in self.skills[node.tag].OUTPUT_PORTS.items():
                    if key := key_of(node.attributes.get(name, "")):
                        written[key].append(port.data_type)
        return dict(written)

    def _mistakes(self, node: Node, written: Mapping[str, list[Any]]) -> Iterator[str]:
        yield from node.mistakes
        for script in sorted(SCRIPTS & node.attributes.keys()):
            yield f"BehaviorTree.CPP's {script} is a script, which is not supported. Use a skill"
        plain = {name: value for name, value in node.attributes.items() if name not in SCRIPTS}
        node = node.model_copy(update={"attributes": plain})
        if node.tag in CONTROLS:
            yield from _control_mistakes(node, CONTROLS[node.tag], written)
            if node.tag == "Parallel":
                yield from self._shared_actuators(node)
        elif node.tag in self.skills:
            yield from self._requirement_mistakes(self.skills[node.tag])
            yield from self._port_mistakes(node, self.skills[node.tag], written)
            if node.children:
                yield "a skill takes no children"
        elif node.tag in UNSUPPORTED:
            yield f"BehaviorTree.CPP's {node.tag} is not supported"
        else:
            yield unknown("node", node.tag, [*CONTROLS, *self.skills], listed=False)

    def _requirement_mistakes(self, skill: type[Skill]) -> Iterator[str]:
        for role, interface in skill.ROLES.items():
            if role not in self.drivers or not issubclass(self.drivers[role], interface):
                spare = [name for name, kind in self.drivers.items() if issubclass(kind, interface)]
                hint = f"; it has one in {spare[0]!r}" if spare else ""
                needs = f"needs a {interface.__name__} in the role {role!r}"
                yield f"{needs}, which the rig lacks{hint}"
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
                if node.tag in self.skills
                for role, interface in self.skills[node.tag].ROLES.items()
                if self.skills[node.tag].commands(role, self.drivers.get(role, interface))
            }
            for role in sorted(commanded.keys() & earlier.keys()):
                one, other = (
                    f"{n.label} (line {n.line})" for n in (earlier[role], commanded[role])
                )
                yield f"{one} and {other} could command the {role} at once"
            earlier |= commanded

    def _port_mistakes(
        self, node: Node, skill: type[Skill], written: Mapping[str, list[Any]]
    ) -> Iterator[str]:
        for name, port in skill.INPUT_PORTS.items():
            if name not in node.attributes and port.required and not port.has_default:
                yield f"the input {name!r} is missing ({port.description})"
        for name, value in node.attributes.items():
            if name in skill.INPUT_PORTS:
                yield from _input_mistakes(name, value, skill.INPUT_PORTS[name], written)
            elif name not in skill.OUTPUT_PORTS:
                yield unknown("port", name, [*skill.INPUT_PORTS, *skill.OUTPUT_PORTS])
            elif (key := key_of(value)) is None:
                yield f"the output {name!r} needs a key in braces, like {{{name}}}, not {value!r}"
            elif key in self.settings:
                yield f"the output {name!r} would overwrite the setting {key!r}"


def _control_mistakes(
    node: Node, spec: ControlSpec, written: Mapping[str, list[Any]]
) -> Iterator[str]:
    count = len(node.children)
    if (not count or (count > 1 and not spec.composite)) and not node.mistakes:
        yield f"needs {'at least' if spec.composite else 'exactly'} one child, and has {count}"
    ports = {} if isinstance(spec.builds, str) else spec.builds.INPUT_PORTS
    keys = {name: key for name, key in node.attributes.items() if name in ports and key_of(key)}
    for name, key in keys.items():
        yield from _input_mistakes(name, key, ports[name], written)
    try:
        checked = spec.attributes.model_validate(node.attributes | dict.fromkeys(keys, "1"))
    except ValidationError as error:
        found = mistakes(spec.attributes, error)
        yield from (": ".join([*map(str, key[:1]), text]) for key, text in found)
    else:
        maxima = {"success_count": count, "failure_count": count, "case": count - 1}
        for name, maximum in maxima.items():
            if name not in keys and (getattr(checked, name, None) or 0) > max(maximum, 0):
                yield f"{name}: {node.attributes[name]} is too many for {count} children"


def _input_mistakes(
    name: str, value: str, port: PortInformation, written: Mapping[str, list[Any]]
) -> Iterator[str]:
    wanted = port.data_type
    if (key := key_of(value)) is None:
        if isinstance(wanted, EnumType) and not _is_literal(value, wanted):
            yield f"{name}: {unknown('value', value, map(str.lower, wanted.__members__))}"
        elif not _is_literal(value, wanted):
            yield f"{name}: {value!r} is neither a {type_name(wanted)} nor a key like {{{name}}}"
    elif key not in written:
        scope, _, bare = key.rpartition("/")
        visible = [k.rpartition("/")[2] for k in written if k.rpartition("/")[0] == scope]
        yield f"{name}: nothing writes the {unknown('key', bare, visible)}"
    else:
        for kind in written[key]:
            if not _fits(kind, wanted):
                yield f"{name}: needs a {type_name(wanted)}, but {value} holds a {type_name(kind)}"


def _is_literal(text: str, wanted: Any) -> bool:
    try:
        converted, value = convert_str_to_type(text, wanted)
    except ValueError:
        return False
    items = value if isinstance(value, list) else [value]
    finite = all(math.isfinite(item) for item in items if isinstance(item, float))
    return converted and finite and not {"{", "}"} & set(text)


def _fits(kind: Any, wanted: Any) -> bool:
    """Return whether a value of the type `kind` may go into a port of the type `wanted`."""
    try:
        return bool(kind == wanted or issubclass(kind, wanted))
    except TypeError:  # Types such as list[float] have no subclasses.
        return kind is getattr(wanted, "__origin__", None)


def type_name(kind: Any) -> str:
    """Return a port's type as a message shows it, such as "float" or "list[float]"."""
    return kind.__name__ if isinstance(kind, type) else str(kind)
