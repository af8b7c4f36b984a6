"""A tree as its files describe it, with every subtree written out."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, Field

KEY = re.compile(r"\{((?:\d+/)?[^\W\d]\w*)\}")
"""{name}. A subtree's own keys get its number in front."""


class Node(BaseModel, frozen=True):
    tag: str
    label: str
    path: str
    """The labels from the root down, which is the same in every run."""
    file: str
    line: int
    attributes: dict[str, str]
    children: list["Node"]
    mistakes: list[str] = Field([], exclude=True)
    """Those that the reader met here. They wait for the checker, so that all come at once."""

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}: {self.path}"

    def walk(self) -> Iterator["Node"]:
        """Parents before their children, in the order of the file."""
        yield self
        for child in self.children:
            yield from child.walk()


def key_of(value: str) -> str | None:
    """The blackboard key that an attribute names, or None if it is a literal."""
    return match[1] if (match := KEY.fullmatch(value)) else None
