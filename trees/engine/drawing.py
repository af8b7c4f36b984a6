"""Drawing a tree as text, Graphviz or SVG."""

import re
import textwrap
from collections.abc import Iterator
from html import escape

from trialtree.core.script.syntax import as_written
from trialtree.trees.engine.dialect import is_script
from trialtree.trees.engine.node import Node

# In the SVG's pixels.
TITLE_WIDTH, WIRING_WIDTH = 7.9, 7.3  # Of one character.
LINE_HEIGHT, PADDING, GAP, INDENT = 16, 8, 4, 22
PAGE_WIDTH = 900
MIN_WIRING_CHARACTERS = 30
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
    """Return the tree as an SVG outline, in running order. Wiring wraps, so that it fits a page."""
    shapes: list[str] = []
    right = bottom = 0.0

    def draw(node: Node, left: float) -> float:
        """Draw a node and its children under all that is drawn, and return its title's height."""
        nonlocal right, bottom
        title, top = _title(node), bottom + GAP
        wiring_left = left + TITLE_WIDTH * len(title) + 2 * PADDING
        room = max(int((PAGE_WIDTH - PADDING - wiring_left) / WIRING_WIDTH), MIN_WIRING_CHARACTERS)
        lines = textwrap.wrap(details(node), room)
        end = wiring_left + (WIRING_WIDTH * max(map(len, lines)) + PADDING if lines else 0)
        right, bottom = max(right, end), top + LINE_HEIGHT * max(len(lines), 1) + PADDING
        shapes.append(
            f'<rect x="{left:g}" y="{top:g}" width="{end - left:g}" height="{bottom - top:g}" '
            f'rx="6" fill="{_fill(node)}" stroke="#889"/><text x="{left + PADDING:g}" '
            f'y="{top + LINE_HEIGHT:g}" font-size="13" font-weight="bold">{escape(title)}</text>'
        )
        shapes.extend(
            f'<text x="{wiring_left:g}" y="{top + LINE_HEIGHT * row:g}" font-size="12">'
            f"{escape(line)}</text>"
            for row, line in enumerate(lines, 1)
        )
        stem = f"M{left + INDENT / 2:g} {bottom:g}"
        for child in node.children:
            branch = f"{stem}V{draw(child, left + INDENT):g}h{INDENT / 2:g}"
            shapes.append(f'<path d="{branch}" fill="none" stroke="#889"/>')
        return top + (LINE_HEIGHT + PADDING) / 2

    draw(tree, GAP)
    width, height = round(right + GAP), round(bottom + GAP)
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
