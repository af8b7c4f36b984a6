"""How a node's ports get their values: from literals, from keys, or from a mix of the two."""

import math
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from enum import EnumType
from types import UnionType
from typing import Any, get_args

import numpy as np
from py_trees.blackboard import Blackboard
from py_trees.ports import NoDataAvailable, PortsMixin
from py_trees.ports_utils import convert_str_to_type, is_instance_of_type

from trialtree.core.errors import TreeError
from trialtree.core.keys import bare
from trialtree.core.script.evaluation import NUMBERS, SEQUENCES
from trialtree.core.script.inference import Number, Numbers, Text, script_type

SEVERAL_NUMBERS = (np.ndarray, list[float], list[int])
"""The types of the ports that take a mix, such as "{x};{y};0.02"."""


class MissingInputError(TreeError, NoDataAvailable):
    """An input port's key has not been written."""


class Keys(MutableMapping[str, Any]):
    """One tree's part of py_trees' global blackboard."""

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace

    def absolute(self, key: str) -> str:
        """Return a key's name in the whole blackboard."""
        return f"{self.namespace}/{key}"

    def __getitem__(self, key: str) -> Any:
        return Blackboard.storage[self.absolute(key)]

    def __setitem__(self, key: str, value: Any) -> None:
        Blackboard.storage[self.absolute(key)] = value

    def __delitem__(self, key: str) -> None:
        del Blackboard.storage[self.absolute(key)]

    def __iter__(self) -> Iterator[str]:
        prefix = self.absolute("")
        names = [name for name in list(Blackboard.storage) if name.startswith(prefix)]
        return (name.removeprefix(prefix) for name in names)

    def __len__(self) -> int:
        return len([*iter(self)])


@dataclass(frozen=True)
class Key:
    """A connection to one blackboard key."""

    name: str


@dataclass(frozen=True)
class Mix:
    """A connection to several numbers. A key that holds several adds them all."""

    parts: tuple[Key | float, ...]

    @property
    def keys(self) -> list[str]:
        """The names of the keys among its parts."""
        return [part.name for part in self.parts if isinstance(part, Key)]


class Wired(PortsMixin, register=False):
    """py_trees' ports, with mixes, and with values converted to each port's type.

    Each port's key is resolved once, where py_trees' client would resolve it at every access.
    """

    def wire(self, keys: Keys, connections: Mapping[str, object]) -> None:
        """Connect the ports, each to a `Key`, a `Mix` or a constant. The tree calls this."""
        self._keys, self._connections = keys, connections
        self._mixes = mixes = {port: to for port, to in connections.items() if isinstance(to, Mix)}
        named = {port: to.name for port, to in connections.items() if isinstance(to, Key)}
        self.shown_keys = {
            port: keys.absolute(named.get(port, f"{id(self)}/{port}"))
            for port in (*self.INPUT_PORTS, *self.OUTPUT_PORTS)
        }
        """Where each port's value is on the blackboard, by its name in the viewer."""
        split = [key for port in self.OUTPUT_PORTS if port in mixes for key in mixes[port].keys]
        self._written_keys = [self.shown_keys[port] for port in self.OUTPUT_PORTS]
        self._written_keys += map(keys.absolute, split)
        self._defaulted = [name for name, port in self.OUTPUT_PORTS.items() if port.has_default]
        self.setup_ports(dict(self.shown_keys), keys.namespace)  # It writes the outputs' defaults.
        for port, to in connections.items():
            if not isinstance(to, Key | Mix):
                Blackboard.storage[self.shown_keys[port]] = to

    def key_name(self, port_name: str) -> str | None:
        """Return the name of the key that a port is wired to, if it is wired to one."""
        to = self._connections.get(port_name)
        return to.name if isinstance(to, Key) else None

    def get_input(self, port_name: str, default: Any = None) -> Any:
        """Return the value of an input port, as the type that the port declares.

        Raises:
            TreeError: Its key is unwritten and there is no default, or holds the wrong type.
        """
        if port_name not in self.INPUT_PORTS:
            raise TreeError(f"it must declare the port {port_name!r} in its INPUT_PORTS")
        port, key = self.INPUT_PORTS[port_name], self.shown_keys[port_name]
        if port_name in self._mixes:
            Blackboard.storage[key] = self._gather(port_name, self._mixes[port_name])
        if (value := Blackboard.storage.get(key)) is None:
            if default is None and not port.has_default:
                raise missing_input(port_name, self._connections.get(port_name))
            return super().get_input(port_name, default)
        try:
            return value if type(value) is port.data_type else convert(value, port.data_type)
        except ValueError:
            wanted = type_name(port.data_type)
            raise TreeError(f"its {port_name} needs a {wanted}, not {value!r:.60}") from None

    def _gather(self, port: str, mix: Mix) -> list[float]:
        numbers: list[float] = []
        for part in mix.parts:
            if (value := self._keys.get(part.name) if isinstance(part, Key) else part) is None:
                raise missing_input(port, part)
            try:
                numbers += convert(value, list[float])
            except ValueError:
                raise TreeError(f"its {port} needs numbers, not {value!r:.60}") from None
        return numbers

    def _set_output(self, port_name: str, value: Any) -> None:
        if port_name not in self.OUTPUT_PORTS:
            raise TreeError(f"it must declare the port {port_name!r} in its OUTPUT_PORTS")
        wanted = self.OUTPUT_PORTS[port_name].data_type
        if not (type(value) is wanted or is_instance_of_type(value, wanted)):
            raise TreeError(f"its {port_name} must be a {type_name(wanted)}, not {value!r:.60}")
        Blackboard.storage[self.shown_keys[port_name]] = value
        if port_name in self._mixes:
            keys = self._mixes[port_name].keys
            if len(numbers := convert(value, list[float])) < len(keys):
                raise TreeError(f"its {port_name} has {len(numbers)} numbers, for {len(keys)} keys")
            self._keys.update(zip(keys, numbers, strict=False))

    def reset_all_output_ports(self) -> None:
        """Clear each output, and the keys that it is split into, or give it its default."""
        for key in self._written_keys:
            Blackboard.storage.pop(key, None)
        for name in self._defaulted:
            self._set_output(name, deepcopy(self.OUTPUT_PORTS[name].default_value))


def missing_input(port: str, to: object) -> MissingInputError:
    """Return the error for an input port that has no value."""
    if not isinstance(to, Key):
        return MissingInputError(f"its {port} is not given")
    return MissingInputError(
        f"its {port} needs the key {bare(to.name)!r}, which has not been written in this trial"
    )


def convert(value: Any, wanted: Any) -> Any:
    """Return a value as a port's type. A text is read as a literal.

    Raises:
        ValueError: It is no value of that type.
    """
    if is_instance_of_type(value, wanted):
        return value
    if isinstance(value, str):
        return read_literal(value, wanted)
    if isinstance(wanted, UnionType):
        for kind in get_args(wanted):
            with suppress(ValueError):
                return convert(value, kind)
    if isinstance(value, NUMBERS) and wanted in (float, int, bool):
        if wanted is not int or float(value).is_integer():
            return wanted(value)
    elif isinstance(value, NUMBERS + SEQUENCES) and wanted in SEVERAL_NUMBERS:
        items = np.array(value, dtype=object).ravel()
        numbers = [convert(item, int if wanted == list[int] else float) for item in items]
        return np.array(numbers) if wanted is np.ndarray else numbers
    raise ValueError(value)


def read_literal(text: str, wanted: Any) -> Any:
    """Return the value that an attribute's text spells.

    Raises:
        ValueError: It spells no finite value of that type.
    """
    if wanted is np.ndarray:
        return np.array(read_literal(text, list[float]))
    converted, value = convert_str_to_type(text, wanted)
    items = value if isinstance(value, list) else [value]
    if not (converted and all(math.isfinite(item) for item in items if isinstance(item, float))):
        raise ValueError(text)
    return value


def fits(kind: Any, wanted: Any) -> bool:
    """Return whether a key that holds the type `kind` may be wired to a port of type `wanted`."""
    if kind in (Any, wanted) or kind is getattr(wanted, "__origin__", None):
        return True
    if isinstance(wanted, UnionType):
        return any(fits(kind, option) for option in get_args(wanted))
    if wanted in SEVERAL_NUMBERS and kind is not bool:
        return kind is Text or script_type(kind) in (Number, Numbers)
    if kind is Number:
        return wanted in (float, int, bool, object)
    if kind is Text:
        return wanted is object or script_type(wanted) in (Number, Text, Numbers)
    if (kind, wanted) == (int, float) or (kind is str and isinstance(wanted, EnumType)):
        return True
    try:
        return issubclass(kind, wanted)
    except TypeError:  # Types such as list[float] have no subclasses.
        return False


def type_name(kind: Any) -> str:
    """Return a port's type as a message shows it, such as "float" or "list[float]"."""
    if kind in (Number, Text):
        return str(kind.__name__.lower())
    return kind.__name__ if isinstance(kind, type) else str(kind)
