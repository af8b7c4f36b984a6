"""What `trialtree list` prints, for people, the docs or Groot2. It is read from the classes."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from lxml import etree
from py_trees.ports import PortInformation

from trialtree.core.registry import Registry
from trialtree.launcher.catalogue import TASKS, Catalogue
from trialtree.skills.flow import AlwaysFailure, AlwaysSuccess, Sleep
from trialtree.skills.scripts import Script, ScriptCondition, SetBlackboard
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import type_name
from trialtree.trees.engine.controls import Switch, UntilTrialsEnd

if TYPE_CHECKING:
    from trialtree.trees.task import Task

BUILT_INTO_GROOT = (AlwaysSuccess, AlwaysFailure, Sleep, Script, ScriptCondition, SetBlackboard)


def as_text(kind: str, catalogue: Catalogue) -> str:
    """Return the names of one kind, such as "skills", each with its summary, for a terminal."""
    registry, lines = _registry(kind, catalogue), []
    width = max(map(len, registry))
    for name in registry:
        lines.append(f"{name:{width}}  {_summary(registry[name])}")
        lines += [f"{'':{width}}    {line.replace('`', '')}" for line in _details(registry[name])]
    return "\n".join(lines)


def as_markdown(kind: str, catalogue: Catalogue) -> str:
    """Return the names of one kind as a section of docs/catalogue.md."""
    registry = _registry(kind, catalogue)
    headings = ["Name", "What it is"] + (["Ports and roles"] if kind == "skills" else [])
    lines = [f"## {kind.capitalize()}", "", f"| {' | '.join(headings)} |"]
    lines.append("|" + "---|" * len(headings))
    for name in registry:
        cells = [f"`{name}`", _summary(registry[name]), "<br>".join(_details(registry[name]))]
        lines.append(f"| {' | '.join(cells[: len(headings)])} |")
    return "\n".join(lines)


def as_groot_model(skills: Registry[type[Skill]]) -> str:
    """Return the skills and their ports as XML for Groot2's "Import Models"."""
    root = etree.Element("root", BTCPP_format="4")
    model = etree.SubElement(root, "TreeNodesModel")
    entries: list[tuple[str, str, Any]] = [("Action", name, skills[name]) for name in skills]
    entries += [("Control", "Switch", Switch), ("Decorator", "UntilTrialsEnd", UntilTrialsEnd)]
    for tag, name, kind in entries:
        if kind not in BUILT_INTO_GROOT:
            entry = etree.SubElement(model, tag, ID=name)
            for way, port_name, port in _ports(kind):
                element = etree.SubElement(entry, f"{way}put_port", name=port_name)
                element.set("type", type_name(port.data_type))
                element.text = port.description
                if default := _default(port):
                    element.set("default", default)
            for role, interface in getattr(kind, "ROLES", {}).items():
                if role not in kind.INPUT_PORTS | kind.OUTPUT_PORTS:
                    element = etree.SubElement(entry, "input_port", name=role, type="role")
                    element.text = f"the role of its {interface.__name__}, if not {role}"
    return etree.tostring(root, encoding="unicode", pretty_print=True).rstrip()


def _registry(kind: str, catalogue: Catalogue) -> Registry[Any]:
    return TASKS if kind == "tasks" else getattr(catalogue, kind)


def _summary(entry: "Task | type") -> str:
    return (entry.__doc__ or "").partition("\n")[0] if isinstance(entry, type) else entry.summary


def _details(entry: "Task | type") -> Iterator[str]:
    if not (isinstance(entry, type) and issubclass(entry, Skill)):
        return
    for way, name, port in _ports(entry):
        optional = way == "in" and (port.has_default or not port.required)
        default = ", optional" if optional else ""
        if _default(port):
            default = f" = {_default(port)}"
        yield f"{way} `{name}`: {type_name(port.data_type)}{default} ({port.description})"
    for role, interface in entry.ROLES.items():
        yield f"role `{role}`: {interface.__name__}{', only read' if role in entry.READS else ''}"


def _ports(kind: Any) -> Iterator[tuple[str, str, PortInformation]]:
    ways: Mapping[str, Any] = {"in": kind.INPUT_PORTS, "out": kind.OUTPUT_PORTS}
    return ((way, name, port) for way, ports in ways.items() for name, port in ports.items())


def _default(port: PortInformation) -> str:
    """As a tree file would write it, if it can."""
    value = port.default_value
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).lower()
    return str(value) if isinstance(value, int | float) and np.isfinite(value) else ""
