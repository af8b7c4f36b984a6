"""A tree as its files describe it, with every subtree written out."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, Field

KEY = re.compile(r"\{((?:\d+/)?[^\W\d]\w*)\}")
"""Matches a blackboard key, {name}. A subtree's private key has its number in front: {3/name}."""


class Node(BaseModel, frozen=True):
    """One node of a tree, as plain data. A run stores its tree in this form."""

    tag: str
    label: str
    """Its `name` attribute, or else its ID or its tag."""
    path: str
    """The labels from the root down, which is the same in every run."""
    file: str
    line: int
    attributes: dict[str, str]
    children: list["Node"]
    mistakes: list[str] = Field([], exclude=True)
    """What the reader found wrong here. The checker reports these together with its own."""

    @property
    def location(self) -> str:
        """Its file, line and path, as error messages begin."""
        return f"{self.file}:{self.line}: {self.path}"

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, parents first, in the order of the file."""
        yield self
        for child in self.children:
            yield from child.walk()

    def outline(self) -> list[tuple[str, str, dict[str, str]]]:
        """Return each node's path, tag and attributes. Trees with equal outlines act alike."""
        return [(node.path, node.tag, node.attributes) for node in self.walk()]


def key_of(value: str) -> str | None:
    """The blackboard key that an attribute names, or None if it is a literal."""
    return match[1] if (match := KEY.fullmatch(value)) else None
