"""Settings from several sources, of which the later win. Errors name the source at fault."""

import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from trialtree.core.config import Config, Key, mistakes
from trialtree.core.errors import InputError
from trialtree.core.files import anchored, read_text
from trialtree.core.registry import Registry

C = TypeVar("C", bound=Config)
T = TypeVar("T")
Table = Mapping[str, Any]
MAX_LINES_IN_VALUE = 30
"""Beyond so many, the line in an error may be that of a later key."""
MAX_MISTAKES = 30
"""So many are listed at once. Finding the line of each reads the file again."""


@dataclass(frozen=True)
class Layer:
    """One source of settings, such as a file or `--set`."""

    source: str
    """Its name in error messages."""
    values: Table
    under: Key = ()
    """Where the source's own top level stands among all settings: a rig file's is ("rig",)."""
    folder: Path = Path()
    """Where the files that it names are."""
    text: str = ""
    """Its TOML, if errors are to give the line."""

    @classmethod
    def from_file(cls, path: Path, under: Key = (), with_lines: bool = False) -> "Layer":
        """Read a TOML file, whose top level stands for the table `under`."""
        text = read_text(path)
        try:
            values = _anchored(tomllib.loads(text), path.parent)
            return cls(str(path), values, under, path.parent, text if with_lines else "")
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"{path}: not valid TOML: {error}{_odd_character(text, error)}"
            ) from None

    @classmethod
    def from_keys(cls, source: str, values: Table) -> "Layer":
        """Make a layer from keys that may have dots, such as "rig.gripper.delay"."""
        layer = cls.from_paths(source, {tuple(k.split(".")): value for k, value in values.items()})
        return replace(layer, values=_anchored(layer.values, Path()))

    @classmethod
    def from_paths(
        cls, source: str, values: Mapping[tuple[str, ...], Any], under: Key = ()
    ) -> "Layer":
        """Make a layer from keys such as ("gripper", "delay")."""
        nested = (_nest(key, value) for key, value in values.items())
        return cls(source, reduce(_merge, nested, {}), under)

    @property
    def table(self) -> Table:
        """Its values, nested from the top level of all settings."""
        return dict(_nest(self.under, self.values))

    def place(self, key: Key) -> str:
        """Return its name in an error about one of its own keys, with the line if it has `text`."""
        lines = self.text.split("\n")

        def depth_by(count: int) -> int:
            """How much of the key the first lines have, once their last value is complete."""
            for end in range(count, count + MAX_LINES_IN_VALUE):
                with suppress(tomllib.TOMLDecodeError):
                    return _depth(tomllib.loads("\n".join([*lines[:end], ""])), key)
            return 0

        if not (self.text and (depth := depth_by(len(lines)))):
            return self.source
        return f"{self.source}:{bisect_left(range(len(lines)), depth, key=depth_by)}"

    def named_files(self) -> Iterator["Layer"]:
        """Yield a layer for each value such as "desk.toml", which stands for that file's table."""
        for key, value in leaves(self.values):
            if isinstance(value, str) and value.lower().endswith(".toml"):
                yield Layer.from_file(self.folder / value, (*self.under, *key))

    def without(self, key: Key) -> "Layer":
        """Return this layer without a key, or a table with all that is in it."""
        if key[: len(self.under)] != self.under:
            return self
        inside = key[len(self.under) :]
        return replace(self, values=_without(self.values, inside) if inside else {})


class Layers:
    """Merged settings, which remember the source of each key.

    Args:
        layers: The sources, of which the later win.
        read_named: Whether a value that names a .toml file stands for that file's table.
    """

    def __init__(self, layers: Iterable[Layer], read_named: bool = True) -> None:
        self._layers: list[Layer] = []
        for given in layers:
            self._layers.append(given)
            for file in given.named_files() if read_named else ():
                # A key that the file forgets must not be filled in from another desk.
                self._layers = [*(layer.without(file.under) for layer in self._layers), file]
        self._merged: Table = reduce(_merge, (layer.table for layer in self._layers), {})

    def table(self, key: Key) -> dict[str, Any]:
        """Return the merged table at a key. It is empty if no layer has it."""
        table = self._merged
        for depth, part in enumerate(key, 1):
            table = table.get(str(part), {})
            if not isinstance(table, Mapping):
                raise self.error(key[:depth], f"should be a table, not {table!r}")
        return dict(table)

    def validate(self, model: type[C], key: Key, without: Iterable[str] = ()) -> C:
        """Return the table at `key` as a `model`, leaving out the names in `without`.

        Raises:
            InputError: With a line for each mistake, which names its source and its key.
        """
        given = {name: value for name, value in self.table(key).items() if name not in without}
        # So that setting one key of a nested default keeps the rest of that default.
        defaults = {
            name: field.default.model_dump()
            for name, field in model.model_fields.items()
            if isinstance(field.default, BaseModel)
        }
        try:
            return model.model_validate(_merge(defaults, given))
        except ValidationError as error:
            found = mistakes(model, error, beside=without)
            lines = self.messages(((*key, *at), text) for at, text in found)
            raise InputError("\n".join(lines)) from None

    def choose(self, registry: Registry[T], key: Key) -> T:
        """Return the entry of a registry that the setting at `key` names."""
        name = self.table(key[:-1]).get(str(key[-1]))
        if not isinstance(name, str):
            raise self.error(key, f"must be one of {', '.join(registry)}")
        try:
            return registry[name]
        except InputError as error:
            raise self.error(key, str(error)) from None

    def messages(self, found: Iterable[tuple[Key, str]]) -> list[str]:
        """Return the `error` of each key and its problem as text, up to MAX_MISTAKES."""
        first = list(islice(found, MAX_MISTAKES + 1))
        lines = [str(self.error(key, problem)) for key, problem in first[:MAX_MISTAKES]]
        return lines if len(lines) == len(first) else [*lines, "There are more mistakes."]

    def error(self, key: Key, problem: str) -> InputError:
        """Return an error that names the last source to set this key, or else its table."""
        depths = [_depth(layer.table, key) for layer in self._layers]
        nearest = [
            layer for layer, at in zip(self._layers, depths, strict=True) if at == max(depths)
        ]
        layer = nearest[-1]
        inside = key[len(layer.under) :] if key[: len(layer.under)] == layer.under else key
        return InputError(
            ": ".join(filter(None, [layer.place(inside), ".".join(map(str, inside)), problem]))
        )


def _odd_character(text: str, error: Exception) -> str:
    """Name what TOML stumbled on if it is hard to see, as a no-break space or a curly quote is."""
    if not (place := re.search(r"at line (\d+), column (\d+)", str(error))):
        return ""
    line, column = map(int, place.groups())
    character = text.split("\n")[line - 1][column - 1 : column]
    if character.isascii():
        return ""
    return f". There is a {unicodedata.name(character, repr(character)).lower()} there"


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Make the paths of robots, calibrations and lessons absolute, so a run goes on anywhere."""
    if isinstance(value, dict):
        return {name: _anchored(each, folder, f"{key}.{name}") for name, each in value.items()}
    if not isinstance(value, str | Path):
        return value
    suffixes = (".urdf", ".xacro", ".json") if key.endswith(".calibration") else (".urdf", ".xacro")
    if key.endswith((".taught", ".clicked.picture")):
        return anchored(str(value), folder)
    # One that is not there may be a name that a user's code looks up, as PyBullet does plane.urdf.
    if str(value).lower().endswith(suffixes):
        return path if Path(path := anchored(str(value), folder)).is_file() else value
    return value


def _nest(key: Iterable[str | int], value: Any) -> Any:
    return reduce(lambda inner, part: {part: inner}, reversed(list(key)), value)


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    return {**base, **{key: _merge(base.get(key), value) for key, value in over.items()}}


def leaves(table: Table) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the full key and the value of everything in nested tables that is not a table."""
    for name, value in table.items():
        inner = leaves(value) if isinstance(value, Mapping) else [((), value)]
        yield from (((name, *key), leaf) for key, leaf in inner)


def _without(table: Any, key: Key) -> Any:
    if not (isinstance(table, Mapping) and key[0] in table):
        return table
    rest = {name: value for name, value in table.items() if name != key[0]}
    return rest if len(key) == 1 else {**table, key[0]: _without(table[key[0]], key[1:])}


def _depth(table: Any, key: Key) -> int:
    """How much of the key a table has. A value that is no table has all that lies inside it."""
    for depth, part in enumerate(key):
        if not isinstance(table, Mapping):
            break
        if part not in table:
            return depth
        table = table[part]
    return len(key)
