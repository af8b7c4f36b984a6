"""A tree as its files describe it, with every subtree written out."""

from collections.abc import Iterator

from pydantic import BaseModel, Field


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
    roles: dict[str, str] = {}
    """The names that the calls of the subtrees around it give, such as {"arm": "left"}."""
    initial: dict[str, str] = {}
    """For a SubTree: each key that its call gives a literal and its scripts then change."""
    spare: dict[str, str] = Field({}, exclude=True)
    """For a SubTree: each attribute that is none of its keys, and the mistake if it is no role."""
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
