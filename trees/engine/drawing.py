"""Drawing a tree as text, Graphviz or SVG."""

import re
from collections.abc import Iterator
from html import escape
from itertools import count

from trialtree.core.script.syntax import as_written
from trialtree.trees.engine.dialect import is_script
from trialtree.trees.engine.node import Node

# In the SVG's pixels.
CHARACTER_WIDTH = 7.3
ROW_HEIGHT = 46
BOX_HEIGHT = 36
GAP = 28
LEAF_FILL, CONTROL_FILL = "#e3f0fb", "#f4f1e8"


def missing_subtrees(tree: Node) -> list[str]:
    """Return a message, with its location, for each subtree that cannot be drawn."""
    missing = filter(_is_missing, tree.walk())
    return [f"{node.location}: {mistake}" for node in missing for mistake in node.mistakes]


def as_text(tree: Node) -> str:
    """Return the tree as indented lines, one for each node."""

    def lines(node: Node, first: str, rest: str) -> Iterator[str]:
        yield f"{first}{_title(node)}  {details(node)}".rstrip()
        for child in node.children:
            branch, below = ("└── ", "    ") if child is node.children[-1] else ("├── ", "│   ")
            yield from lines(child, rest + branch, rest + below)

    return "\n".join(lines(tree, "", ""))


def as_dot(tree: Node) -> str:
    """Return the tree in Graphviz's DOT language."""
    numbers = {id(node): number for number, node in enumerate(tree.walk())}
    lines = ["digraph tree {", "  ordering=out", '  node [shape=box, style="rounded,filled"]']
    for number, node in enumerate(tree.walk()):
        texts = (re.sub(r'["\\]', r"\\\g<0>", text) for text in (_title(node), details(node)))
        label = "\\n".join(filter(None, texts))
        lines.append(f'  n{number} [label="{label}", fillcolor="{_fill(node)}"]')
        lines += [f"  n{number} -> n{numbers[id(child)]}" for child in node.children]
    return "\n".join([*lines, "}"])


def as_svg(tree: Node) -> str:
    """Return the tree as an SVG, with the root at the left and the leaves in running order."""
    shapes: list[str] = []
    rows = count()
    rights: list[float] = []

    def draw(node: Node, left: float) -> float:
        title, wiring = _title(node), details(node)
        right = left + CHARACTER_WIDTH * max(len(title), 0.86 * len(wiring)) + 20
        rights.append(right)
        middles = [draw(child, right + GAP) for child in node.children]
        y = (middles[0] + middles[-1]) / 2 if middles else ROW_HEIGHT * (next(rows) + 0.5)
        shapes.extend(
            f'<path d="M{right:g} {y:g}h{GAP / 2:g}V{to:g}h{GAP / 2:g}" fill="none" stroke="#889"/>'
            for to in middles
        )
        shapes.append(
            f'<rect x="{left:g}" y="{y - BOX_HEIGHT / 2:g}" width="{right - left:g}" '
            f'height="{BOX_HEIGHT}" rx="6" fill="{_fill(node)}" stroke="#889"/>'
            f'<text x="{left + 10:g}" y="{y + (-3 if wiring else 4):g}" font-size="12" '
            f'font-weight="bold">{escape(title)}</text>'
            f'<text x="{left + 10:g}" y="{y + 11:g}" font-size="10">{escape(wiring)}</text>'
        )
        return y

    draw(tree, 2)
    width, height = round(max(rights) + 2), ROW_HEIGHT * next(rows)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" fill="#223">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )


def _is_missing(node: Node) -> bool:
    return node.tag == "SubTree" and not node.children


def _title(node: Node) -> str:
    return node.tag if node.label == node.tag else f"{node.label} ({node.tag})"


def details(node: Node) -> str:
    """Return a node's attributes on one line, without the prefixes of subtrees' private keys."""
    if _is_missing(node):
        return "MISSING"
    pairs = node.attributes.items()
    text = " ".join(name + "=" + _as_written(node.tag, name, value) for name, value in pairs)
    return " ".join(text.split())  # Groot2's scripts can have several lines.


def _as_written(tag: str, name: str, value: str) -> str:
    return as_written(value) if is_script(tag, name) else re.sub(r"\{\d+/", "{", value)


def _fill(node: Node) -> str:
    return CONTROL_FILL if node.children else LEAF_FILL
