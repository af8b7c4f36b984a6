"""Trees that are written in Python. They are read and checked as a file would be."""

import inspect
from copy import deepcopy

from lxml import etree
from lxml.etree import _Element as Element

from trialtree.core.errors import InputError
from trialtree.trees.engine.reader import WRITTEN_AT


def node(kind: str | type, /, *children: Element, **attributes: object) -> Element:
    """Build a node of a tree in Python, to give to `Task(tree=...)` or `run(tree=...)`.

    Args:
        kind: A tag such as "Sequence", or a skill's class.
        children: Nodes from other calls. They are copied, so one may be used twice.
        attributes: As in XML: a literal, or a key such as "{throw}". None leaves one out.

    Returns:
        An XML element, which remembers the caller's file and line for error messages.
    """
    caller = inspect.stack(context=0)[1]
    texts = {name: _text(value) for name, value in attributes.items() if value is not None}
    texts[WRITTEN_AT] = f"{caller.filename}:{caller.lineno}"
    try:
        element = etree.Element(kind if isinstance(kind, str) else kind.__name__, texts)
    except ValueError as error:
        raise InputError(f"{texts[WRITTEN_AT]}: {error}") from None
    element.extend([deepcopy(child) for child in children])  # One branch may be used twice.
    return element


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
