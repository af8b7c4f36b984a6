"""Reading tree files."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import find_file, read_bytes
from trialtree.trees.node import Node, key_of

SUBTREES = Path(__file__).parent / "subtrees"
MAX_NODES = 10_000
MAX_DEPTH = 64


def read_tree(path: Path) -> Node:
    """The main tree of a file, with what it includes."""
    return _Reader().read(path)


@dataclass(frozen=True)
class _Scope:
    """Where an element stands: in which file and subtrees, and what its keys mean there."""

    file: Path
    subtrees: tuple[str, ...]
    resolve: Callable[[str], str]


class _Reader:
    def __init__(self) -> None:
        self._trees: dict[str, tuple[Path, Element]] = {}
        self._files: set[Path] = set()
        self._nodes = 0

    def read(self, path: Path) -> Node:
        root = self._load(path, depth=0)
        own = [tree.get("ID", "") for tree in root.findall("BehaviorTree")]
        main = root.get("main_tree_to_execute", own[0] if len(own) == 1 else None)
        if main is None:
            problem = f"main_tree_to_execute must name a BehaviorTree; this file has {len(own)}"
            raise _error(path, root, problem)
        file, tree = self._find(main, path, root)
        defaults = _attributes(tree, "ID")
        scope = _Scope(file, (main,), lambda value: defaults.get(key_of(value) or "", value))
        return self._expand(tree[0], scope, _label(tree[0]), depth=0)

    def _load(self, path: Path, depth: int) -> Element:
        self._files.add(path.resolve())
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(read_bytes(path), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(f"{path}: not valid XML: {error.msg}") from None
        if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
            raise InputError(f"{path}: a tree file may not have a DOCTYPE")
        for child in root:
            if child.tag == "include":
                self._include(path, child, depth)
            elif child.tag == "BehaviorTree":
                self._define(path, child)
            else:
                raise _error(path, child, unknown("tag", child.tag, ["BehaviorTree", "include"]))
        return root

    def _include(self, path: Path, element: Element, depth: int) -> None:
        try:
            found = find_file(element.get("path", ""), beside=path, otherwise=SUBTREES)
        except InputError as error:
            raise _error(path, element, f"include path: {error}") from None
        if depth >= MAX_DEPTH:
            raise _error(path, element, f"includes are nested over {MAX_DEPTH} deep")
        if found.resolve() not in self._files:
            self._load(found, depth + 1)

    def _define(self, path: Path, tree: Element) -> None:
        name = tree.get("ID")
        if not name or len(tree) != 1:
            raise _error(path, tree, "a BehaviorTree needs an ID and exactly one child")
        if name in self._trees:
            raise _error(path, tree, f"{name!r} is already defined in {self._trees[name][0]}")
        self._trees[name] = path, tree

    def _find(self, name: str, path: Path, user: Element) -> tuple[Path, Element]:
        if name not in self._trees:
            raise _error(path, user, unknown("BehaviorTree", name, self._trees))
        return self._trees[name]

    def _expand(self, element: Element, scope: _Scope, path: str, depth: int) -> Node:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            problem = f"a tree may have at most {MAX_NODES} nodes, nested {MAX_DEPTH} deep"
            raise _error(scope.file, element, problem)
        attributes = {k: scope.resolve(v) for k, v in _attributes(element, "name").items()}
        children, inner = list(element), scope
        if element.tag == "SubTree":
            tree, inner = self._enter(element, scope, attributes)
            children, attributes = list(tree), {}
        seen: Counter[str] = Counter()
        expanded = []
        for child in children:
            seen[label := _label(child)] += 1
            step = label if seen[label] == 1 else f"{label}[{seen[label]}]"
            expanded.append(self._expand(child, inner, f"{path}/{step}", depth + 1))
        return Node(
            tag=element.tag,
            label=_label(element),
            path=path,
            file=str(scope.file),
            line=_line(element),
            attributes=attributes,
            children=expanded,
        )

    def _enter(self, call: Element, scope: _Scope, given: dict[str, str]) -> tuple[Element, _Scope]:
        """A subtree sees the keys that its call maps, then its defaults. The rest are private."""
        name = call.get("ID", "")
        file, tree = self._find(name, scope.file, call)
        if name in scope.subtrees:
            raise _error(scope.file, call, f"the subtree {name!r} includes itself")
        if len(call):
            raise _error(scope.file, call, "a SubTree takes no children")
        values = (value for node in tree[0].iter() for value in _attributes(node).values())
        used = {key for value in values if (key := key_of(value))}
        for key in given.keys() - used - {"ID"}:
            raise _error(scope.file, call, unknown(f"key of {name}", key, used))
        mapped, number = _attributes(tree, "ID") | given, self._nodes

        def resolve(value: str) -> str:
            key = key_of(value)
            return value if key is None else mapped.get(key, f"{{{number}/{key}}}")

        return tree, _Scope(file, (*scope.subtrees, name), resolve)


def _attributes(element: Element, *without: str) -> dict[str, str]:
    return {str(key): str(value) for key, value in element.items() if key not in without}


def _label(element: Element) -> str:
    return element.get("name") or element.get("ID") or element.tag


def _line(element: Element) -> int:
    return int(element.sourceline)  # type: ignore[call-overload,no-any-return]


def _error(path: Path, element: Element, problem: str) -> InputError:
    return InputError(f"{path}:{_line(element)}: {problem}")
