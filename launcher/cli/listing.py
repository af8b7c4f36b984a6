"""What `trialtree list` prints, for people, the docs or Groot2. It is read from the classes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from lxml import etree
from py_trees.ports import PortInformation

from trialtree.core.registry import Registry
from trialtree.launcher.catalogue import TASKS, Catalogue
from trialtree.skills.flow import AlwaysFailure, AlwaysSuccess, Sleep
from trialtree.skills.skill import Skill
from trialtree.trees.engine.checker import type_name
from trialtree.trees.engine.controls import Switch, UntilTrialsEnd
from trialtree.trees.task import Task

GROOTS_OWN = (AlwaysSuccess, AlwaysFailure, Sleep)


def as_text(kind: str, catalogue: Catalogue) -> str:
    registry, lines = _registry(kind, catalogue), []
    width = max(map(len, registry))
    for name in registry:
        lines.append(f"{name:{width}}  {_summary(registry[name])}")
        lines += [f"{'':{width}}    {line.replace('`', '')}" for line in _details(registry[name])]
    return "\n".join(lines)


def as_markdown(kind: str, catalogue: Catalogue) -> str:
    registry, more = _registry(kind, catalogue), kind == "skills"
    lines = [f"## {kind.capitalize()}", "", "| Name | What it is |" + " Ports and roles |" * more]
    lines.append("|---|---|" + "---|" * more)
    for name in registry:
        details = f" {'<br>'.join(_details(registry[name]))} |" * more
        lines.append(f"| `{name}` | {_summary(registry[name])} |{details}")
    return "\n".join(lines)


def as_groot_model(skills: Registry[type[Skill]]) -> str:
    """For Groot2's "Import Models"."""
    root = etree.Element("root", BTCPP_format="4")
    model = etree.SubElement(root, "TreeNodesModel")
    entries: list[tuple[str, str, Any]] = [("Action", name, skills[name]) for name in skills]
    entries += [("Control", "Switch", Switch), ("Decorator", "UntilTrialsEnd", UntilTrialsEnd)]
    for tag, name, kind in entries:
        if kind not in GROOTS_OWN:
            entry = etree.SubElement(model, tag, ID=name)
            for way, port_name, port in _ports(kind):
                element = etree.SubElement(entry, f"{way}put_port", name=port_name)
                element.set("type", type_name(port.data_type))
                element.text = port.description
                if default := _default(port):
                    element.set("default", default)
    return etree.tostring(root, encoding="unicode", pretty_print=True).rstrip()


def _registry(kind: str, catalogue: Catalogue) -> Registry[Any]:
    return TASKS if kind == "tasks" else getattr(catalogue, kind)


def _summary(entry: Task | type) -> str:
    return entry.summary if isinstance(entry, Task) else (entry.__doc__ or "").partition("\n")[0]


def _details(entry: Task | type) -> Iterator[str]:
    if not (isinstance(entry, type) and issubclass(entry, Skill)):
        return
    for way, name, port in _ports(entry):
        optional = way == "in" and (port.has_default or not port.required)
        default = f" = {_default(port)}" if _default(port) else ", optional" * optional
        yield f"{way} `{name}`: {type_name(port.data_type)}{default} ({port.description})"
    for role, interface in entry.ROLES.items():
        yield f"role `{role}`: {interface.__name__}{', only read' * (role in entry.READS)}"


def _ports(kind: Any) -> Iterator[tuple[str, str, PortInformation]]:
    ways: Mapping[str, Any] = {"in": kind.INPUT_PORTS, "out": kind.OUTPUT_PORTS}
    return ((way, name, port) for way, ports in ways.items() for name, port in ports.items())


def _default(port: PortInformation) -> str:
    """As a tree file would write it, if it can."""
    value = port.default_value
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).lower()
    return str(value) if isinstance(value, int | float) and np.isfinite(value) else ""
