"""Names that resolve to classes only when they are used."""

import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Generic, TypeVar, cast

from trialtree.core.errors import InputError, unknown

T = TypeVar("T")


class Registry(Generic[T]):
    """Things of one kind, each given as itself or as "module:attribute".

    A name is looked up in `entries`, then among the entry points of `trialtree.<kind>s`.
    """

    def __init__(self, kind: str, entries: Mapping[str, T | str]) -> None:
        self._kind = kind
        self._given = entries

    @cached_property
    def _entries(self) -> dict[str, T | str]:
        installed = _entry_points(tuple(sys.path)).select(group=f"trialtree.{self._kind}s")
        return {point.name: point.value for point in installed} | dict(self._given)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._entries))

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> T:
        if name not in self:
            raise InputError(unknown(self._kind, name, self))
        entry = self._entries[name]
        return cast(T, pkgutil.resolve_name(entry)) if isinstance(entry, str) else entry

    def including(self, entries: Mapping[str, T]) -> "Registry[T]":
        """This registry and a task's own entries, which win where the names are the same."""
        return Registry(self._kind, {**self._given, **entries})


def imported_on_call(reference: str) -> Callable[..., Any]:
    """Return a stand-in for the function "module:name", whose module is slow to import."""
    return lambda *arguments: pkgutil.resolve_name(reference)(*arguments)


@lru_cache(maxsize=1)
def _entry_points(search_path: tuple[str, ...]) -> EntryPoints:
    """Trialtree's entry points. The scan is slow, so it is repeated only for a new sys.path."""
    installed = entry_points()
    return EntryPoints(
        point
        for group in installed.groups
        if group.startswith("trialtree.")
        for point in installed.select(group=group)
    )
