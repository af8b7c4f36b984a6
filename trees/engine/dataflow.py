"""What each node of a tree is wired to: the keys that it reads and writes, and its roles."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from trialtree.core.keys import key_of, keys_in, parts_of
from trialtree.core.registry import Registry
from trialtree.core.script import syntax
from trialtree.core.script.inference import infer
from trialtree.core.script.syntax import ScriptError, parse
from trialtree.drivers.device import Device
from trialtree.skills.scripts import Script
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import SEVERAL_NUMBERS, Key, Mix, read_literal
from trialtree.trees.engine.dialect import CONDITIONS, CONTROLS, SCRIPT_PORTS, is_script
from trialtree.trees.engine.node import Node

Skills = Registry[type[Skill]]


class Write(NamedTuple):
    """One place where a node writes a key."""

    attribute: str
    key: str
    kind: Any
    """The value's type. It is None if the key must exist already, as for a script's `=`."""


def skill_of(node: Node, skills: Skills) -> type[Skill] | None:
    """Return a leaf's class, or None for a control node or an unknown tag."""
    return skills[node.tag] if node.tag not in CONTROLS and node.tag in skills else None


def with_implied(node: Node, skills: Skills) -> Node:
    """Return a tree with the attributes that its skills imply written out."""
    skill = skill_of(node, skills)
    attributes = {**(skill.IMPLIED.get(node.path, {}) if skill else {}), **node.attributes}
    children = [with_implied(child, skills) for child in node.children]
    return node.model_copy(update={"attributes": attributes, "children": children})


def plain_attributes(node: Node) -> dict[str, str]:
    """Return a node's attributes without its conditions, and without a SubTree's roles."""
    if node.tag == "SubTree":
        return {n: v for n, v in node.attributes.items() if n[0] == "_" and n not in CONDITIONS}
    return {name: value for name, value in node.attributes.items() if name not in CONDITIONS}


def wired_roles(node: Node, skill: type[Skill]) -> dict[str, str]:
    """Return the rig's name for each of a skill's roles. A port of the same name comes first."""
    given, ports = node.roles | node.attributes, {*skill.INPUT_PORTS, *skill.OUTPUT_PORTS}
    return {role: role if role in ports else given.get(role, role) for role in skill.ROLES}


def needed_roles(
    tree: Node, skills: Skills, known: Mapping[str, type[Device]] = {}
) -> dict[str, type[Device]]:
    """Return the narrowest interface that a tree's skills, or `known`, need in each role."""
    roles = dict(known)
    for node in tree.walk():
        if skill := skill_of(node, skills):
            for own, role in wired_roles(node, skill).items():
                if "{" not in role and issubclass(skill.ROLES[own], roles.get(role, Device)):
                    roles[role] = skill.ROLES[own]
    return roles


def commanded_roles(node: Node, skills: Skills, drivers: Mapping[str, type[Device]]) -> list[str]:
    """Return the rig's roles that a node itself commands."""
    if (skill := skill_of(node, skills)) is None:
        return []
    roles = wired_roles(node, skill).items()
    return [role for own, role in roles if skill.commands(own, drivers.get(role, skill.ROLES[own]))]


def connection(text: str, wanted: Any) -> object:
    """Return the `Key`, the `Mix` or the constant that an attribute gives a port of this type.

    Raises:
        ValueError: It is none of them.
    """
    if key := key_of(text):
        return Key(key)
    if wanted is np.ndarray or (wanted in SEVERAL_NUMBERS and keys_in(text)):
        parts = parts_of(text)
        return Mix(tuple(Key(k) if (k := key_of(p)) else read_literal(p, float) for p in parts))
    if "{" in text or "}" in text:
        raise ValueError(text)
    return read_literal(text, wanted)


def connections(node: Node, skill: type[Skill]) -> dict[str, object]:
    """Return the connection of each port that a checked leaf wires."""
    ports = skill.INPUT_PORTS | skill.OUTPUT_PORTS
    wired = ((name, text) for name, text in node.attributes.items() if name in ports)
    return {name: connection(text, ports[name].data_type) for name, text in wired}


def initial_value(text: str) -> object:
    """Return a literal that a subtree is called with: a number if it spells one, or else itself."""
    for kind in (int, float):
        with suppress(ValueError):
            return read_literal(text, kind)
    return syntax.BOOLEANS.get(text, text)


def script_attributes(node: Node, skills: Skills) -> list[str]:
    """Return the names of a node's attributes that hold its scripts."""
    names = [name for name in node.attributes if is_script(node.tag, name)]
    skill = skill_of(node, skills)
    if not (skill and issubclass(skill, Script)):  # A task's own skill may have taken the tag.
        return [name for name in names if not skill or name in CONDITIONS]
    complete = node.attributes.keys() >= skill.INPUT_PORTS.keys()
    return [*names, "output_key"] if complete and node.tag not in SCRIPT_PORTS else names


def script_at(node: Node, attribute: str, skills: Skills) -> syntax.Script:
    """Return the script of one of `script_attributes`. Raises ScriptError if it is wrong."""
    skill = skill_of(node, skills)
    if attribute not in CONDITIONS and skill and issubclass(skill, Script):
        return skill.parse(node.attributes)
    return parse(node.attributes[attribute])


def scripts(node: Node, skills: Skills) -> dict[str, syntax.Script]:
    """Return those of a node's scripts that can be parsed, by attribute."""
    found = {}
    for attribute in script_attributes(node, skills):
        with suppress(ScriptError):
            found[attribute] = script_at(node, attribute, skills)
    return found


def assigned_keys(node: Node, skills: Skills) -> list[str]:
    """Return the keys that a node's scripts write."""
    return [each.value for script in scripts(node, skills).values() for each in script.assignments]


def reads(node: Node, skills: Skills) -> list[str]:
    """Return the keys that a node reads, through its ports or in its scripts."""
    skill = skill_of(node, skills)
    outputs = skill.OUTPUT_PORTS if skill else {}
    ports = (text for name, text in plain_attributes(node).items() if name not in outputs)
    wired = [] if skill and issubclass(skill, Script) else [k for p in ports for k in keys_in(p)]
    return wired + [key for script in scripts(node, skills).values() for key in script.reads]


def writes(node: Node, skills: Skills) -> Iterator[Write]:
    """Yield each key that a node writes, through its ports or in its scripts."""
    skill = skill_of(node, skills)
    for name, port in skill.OUTPUT_PORTS.items() if skill else ():
        text = node.attributes.get(name, "")
        yield from (
            Write(name, k, port.data_type if key_of(text) else float) for k in keys_in(text)
        )
    for name, script in scripts(node, skills).items():
        for assignment in script.assignments:
            kind: Any = Any
            with suppress(ScriptError):  # The checker reports it.
                kind = infer(assignment)
            yield Write(name, assignment.value, kind if assignment.operator == ":=" else None)


def outcome_keys(tree: Node, propose: Node, skills: Skills) -> list[str]:
    """Return the keys that are first written between a named learner's Propose and its Update."""
    nodes, name = list(tree.walk()), propose.attributes["learner"]
    start = next(n for n, node in enumerate(nodes) if node is propose)
    end = max(n for n, node in enumerate(nodes) if node.attributes.get("learner") == name)
    before = {key for node in nodes for key in node.initial}
    before |= {write.key for node in nodes[: start + 1] for write in writes(node, skills)}
    return [w.key for node in nodes[start:end] for w in writes(node, skills) if w.key not in before]


def key_types(tree: Node, skills: Skills, settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the types that each key is given, by the tree or by the settings' types."""
    types = defaultdict(list, {key: [kind] for key, kind in settings.items()})
    for node in tree.walk():
        for key in node.initial:
            types[key].append(Any)
        for write in writes(node, skills):
            if write.kind is not None:
                types[write.key].append(write.kind)
    return dict(types)
