"""Reading tree files, in py_trees' dialect or as Groot2 saves its trees and projects."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import anchored, find_file, read_bytes
from trialtree.core.keys import key_of, keys_in, parts_of
from trialtree.core.script.syntax import ScriptError, parse, rename
from trialtree.trees.engine.dialect import PATH_PORTS, is_script
from trialtree.trees.engine.node import Node

SUBTREES = Path(__file__).parents[1] / "subtrees"
MAX_NODES = 10_000
MAX_DEPTH = 64
WRITTEN_AT = "_written_at"
"""The attribute that holds the file and line of an element that was made in Python."""
KINDS = ("Action", "Condition", "Control", "Decorator")
IGNORED_ATTRIBUTES = ("name", "_description", "_uid", "_fullpath", WRITTEN_AT)
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false")
START_TAG = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(\w++(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))++)""", re.DOTALL
)
"""Matches a comment, or else a tag's name and attributes."""
TreeSource = str | Path | Element


def read_tree(source: TreeSource) -> Node:
    """Read a tree, and write out its subtrees.

    Args:
        source: An .xml or .btproj file, or an element from `node`, which may call the built-in
            subtrees.

    Raises:
        InputError: The file cannot be read as a tree. Mistakes within a node are left in its
            `mistakes`, for the checker.
    """
    if isinstance(source, Element):
        return _Reader().read_element(source)
    return _Reader().read(Path(source))


@dataclass(frozen=True)
class _Scope:
    """Where an element stands: in which file and subtrees, and what its keys mean there."""

    file: Path
    subtrees: tuple[str, ...] = ()
    resolve: Callable[[str], str] = str
    """From a key in braces to the key, the literal or the mix that it stands for."""
    roles: Mapping[str, str] = field(default_factory=dict)

    def attribute(self, value: str) -> str:
        """Return what an attribute stands for, be it a key, a literal or a mix."""
        parts = [value] if "{" not in value else parts_of(value)
        resolved = ["{" + p[2:] if p.startswith("{@") else self.resolve(p) for p in parts]
        return value if resolved == parts else ";".join(resolved)

    def script(self, code: str) -> str:
        """Return a script with each name replaced by what it stands for."""
        return rename(self.attribute(code) if key_of(code) else code, self._operand)

    def _operand(self, name: str) -> str:
        if name[0] in "@{":
            return name
        if key := key_of(value := self.resolve(f"{{{name}}}")):
            return value if "/" in key else key
        if keys_in(value):
            return value  # The checker refuses a mix here.
        quote = '"' if "'" in value else "'"
        return f"({value})" if NUMBER.fullmatch(value) else quote + value + quote


@dataclass
class _Call:
    """What entering a subtree gives. Any other node has only its own children and scope."""

    children: list[Element]
    scope: _Scope
    mistakes: list[str] = field(default_factory=list)
    spare: dict[str, str] = field(default_factory=dict)
    initial: dict[str, str] = field(default_factory=dict)


class _Reader:
    """Collects the trees that one file defines and includes, and expands the main one."""

    def __init__(self) -> None:
        self._trees: dict[str, tuple[Path, Element]] = {}
        self._ports: dict[str, dict[str, str]] = {}
        """Those that a model declares for each subtree, with their defaults."""
        self._uses: dict[str, list[tuple[str, bool]]] = {}
        self._files: set[Path] = set()
        self._from_groot: set[Path] = set()
        self._marked_main: set[str | None] = set()
        self._nodes = 0

    def read(self, path: Path) -> Node:
        root = self._load(path, depth=0)
        main = root.get("main_tree_to_execute") or self._main(path, root)
        if main not in self._trees:
            raise _error(path, root, unknown("BehaviorTree", main, self._trees))
        file, tree = self._trees[main]
        defaults = _attributes(tree, "ID")
        scope = _Scope(file, (main,), lambda value: defaults.get(key_of(value) or "", value))
        return self._expand(tree[0], scope, _label(tree[0]), depth=0)

    def _main(self, path: Path, root: Element) -> str:
        """The one tree that nothing calls: of the file's own, or in a project of those included."""
        trees = {name: tree for name, (_, tree) in self._trees.items()}
        own = [name for name, (file, _) in self._trees.items() if file == path]
        called = {call.get("ID") for tree in trees.values() for call in tree.iter("SubTree")}
        roots = own if len(own) == 1 else [name for name in own or trees if name not in called]
        marked = [name for name in roots if name in self._marked_main]
        if len(found := marked or roots) == 1:
            return found[0]
        if not trees:
            raise _error(path, root, "it neither holds nor includes a BehaviorTree")
        names = ", ".join(found or own or trees)
        raise _error(path, root, f'name one tree in <root main_tree_to_execute="...">, of: {names}')

    def read_element(self, root: Element) -> Node:
        for file in sorted(SUBTREES.glob("*.xml")):
            self._load(file, depth=0)
        return self._expand(root, _Scope(Path("python")), _label(root), depth=0)

    def _load(self, path: Path, depth: int) -> Element:
        self._files.add(path.resolve())
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(START_TAG.sub(_escaped, read_bytes(path)), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(f"{path}: not valid XML: {error.msg}") from None
        if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
            raise InputError(f"{path}: a tree file may not have a DOCTYPE")
        if (version := root.get("BTCPP_format")) == "4":
            self._from_groot.add(path)
        elif version is not None:
            raise _error(
                path, root, f"BTCPP_format {version} is not supported; save it as format 4"
            )
        self._marked_main.add(root.get("main_tree_to_execute"))
        for child in root:
            if child.tag == "include":
                self._include(path, child, depth)
            elif child.tag == "BehaviorTree":
                self._define(path, child)
            elif child.tag == "TreeNodesModel":
                self._note_ports(child)
            else:
                valid = ["BehaviorTree", "include", "TreeNodesModel"]
                raise _error(path, child, unknown("tag", child.tag, valid))
        return root

    def _include(self, path: Path, element: Element, depth: int) -> None:
        try:
            found = find_file(element.get("path", ""), path.with_suffix(".xml"), SUBTREES)
        except InputError as error:
            raise _error(path, element, f"include path: {error}") from None
        if depth >= MAX_DEPTH:
            raise _error(path, element, f"includes are nested over {MAX_DEPTH} deep")
        if found.resolve() not in self._files:
            self._load(found, depth + 1)

    def _define(self, path: Path, tree: Element) -> None:
        if (name := tree.get("ID")) and not len(tree):  # Groot2 saves those that are still empty.
            return
        if not name or len(tree) != 1:
            raise _error(path, tree, "a BehaviorTree needs an ID and exactly one child")
        if name in self._trees:
            raise _error(path, tree, f"{name!r} is already defined in {self._trees[name][0]}")
        self._trees[name] = path, tree

    def _note_ports(self, model: Element) -> None:
        for subtree in model.iterfind("SubTree"):
            ports = {port.get("name", ""): port.get("default", "") for port in subtree}
            self._ports[subtree.get("ID", "")] = ports

    def _expand(self, element: Element, scope: _Scope, path: str, depth: int) -> Node:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            problem = f"a tree may have at most {MAX_NODES} nodes, nested {MAX_DEPTH} deep"
            raise _error(scope.file, element, problem)
        tag, attributes = self._normalise(element, scope)
        call = _Call(list(element), scope)
        if tag == "SubTree":
            call = self._enter(element, scope, attributes)
            attributes = {n: v for n, v in attributes.items() if n[0] == "_" or n in call.spare}
        seen: Counter[str] = Counter()
        expanded = []
        for child in call.children:
            seen[label := _label(child)] += 1
            step = label if seen[label] == 1 else f"{label}[{seen[label]}]"
            expanded.append(self._expand(child, call.scope, f"{path}/{step}", depth + 1))
        written_at = element.get(WRITTEN_AT, f"{scope.file}:{element.sourceline}")
        file, _, line = written_at.rpartition(":")
        return Node(
            tag=tag,
            label=_label(element),
            path=path,
            file=file,
            line=int(line) if line.isdecimal() else 0,
            attributes=attributes,
            children=expanded,
            roles={} if expanded else dict(scope.roles),
            initial=call.initial,
            spare=call.spare,
            mistakes=call.mistakes,
        )

    def _normalise(self, element: Element, scope: _Scope) -> tuple[str, dict[str, str]]:
        """Its tag and attributes, with BehaviorTree.CPP's short forms written out."""
        tag, attributes = _written_out(element)
        if scope.file in self._from_groot:  # It writes a port that was left alone as "".
            attributes = {name: value for name, value in attributes.items() if value}
            if tag == "Parallel" and "policy" not in attributes:
                attributes.setdefault("success_count", "-1")
        for name, value in attributes.items():
            attributes[name] = (scope.script if is_script(tag, name) else scope.attribute)(value)
            if PATH_PORTS.get(tag) == name and not keys_in(attributes[name]):
                attributes[name] = anchored(attributes[name], scope.file.parent)
        return tag, attributes

    def _enter(self, call: Element, scope: _Scope, given: dict[str, str]) -> _Call:
        """A subtree sees the keys that its call maps, then its defaults. The rest are private."""
        name = given.pop("ID", "")
        autoremap = given.pop("_autoremap", "").lower() in ("true", "1")
        mistakes = ["a SubTree takes no children"] if len(call) else []
        if name in scope.subtrees:
            mistakes.append(f"the subtree {name!r} includes itself")
            return _Call([], scope, mistakes)
        if name not in self._trees:
            missing = f"the subtree is missing: {unknown('BehaviorTree', name, self._trees)}"
            projects = sorted(scope.file.parent.glob("*.btproj"))
            if projects and self._files.isdisjoint(project.resolve() for project in projects):
                missing += f". Groot2 keeps includes in the project's file, so try {projects[0]}"
            mistakes.append(missing)
            return _Call([], scope, mistakes)
        file, tree = self._trees[name]
        if name not in self._uses:
            self._uses[name] = list(_keys_used(tree[0]))
        used = {key for key, _ in self._uses[name]}
        declared, spare = self._ports.get(name, {}), {}
        if not tree.findall(".//SubTree[@_autoremap='true']"):  # That passes keys on unseen.
            unused = sorted(key for key in given.keys() - used - declared.keys() if key[0] != "_")
            spare = {key: unknown(f"key of {name}", key, used) for key in unused}
        defaults = {} if autoremap else {key: value for key, value in declared.items() if value}
        defaults |= _attributes(tree, "ID")
        mapped = {key: scope.attribute(value) for key, value in defaults.items()} | given
        number = self._nodes
        names = {key: value for key, value in mapped.items() if key[0] != "_"}
        roles = {**scope.roles, **{key: value for key, value in names.items() if _is_name(value)}}
        initial = {}
        for key in {key for key, assigned in self._uses[name] if assigned} & mapped.keys():
            if not keys_in(mapped[key]):
                initial[f"{number}/{key}"], mapped[key] = mapped[key], f"{{{number}/{key}}}"

        def resolve(value: str) -> str:
            if (key := key_of(value)) is None or key in mapped:
                return mapped.get(key or "", value)
            return scope.resolve(value) if autoremap and key[0] != "_" else f"{{{number}/{key}}}"

        inner = _Scope(file, (*scope.subtrees, name), resolve, roles)
        return _Call(list(tree), inner, mistakes, spare, initial)


def _escaped(tag: re.Match[bytes]) -> bytes:
    """Escape a bare < or & in attributes. BehaviorTree.CPP allows them, and scripts use them."""
    if not tag[1]:
        return tag[0]
    return b"<" + re.sub(rb"&(?!(?:lt|gt|amp|quot|apos|#\w++);)", b"&amp;", tag[1]).replace(
        b"<", b"&lt;"
    )


def _is_name(value: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d][\w-]*", value))


def _written_out(element: Element) -> tuple[str, dict[str, str]]:
    """Return an element's tag and attributes, with every key outside a script in braces."""
    tag, attributes = element.tag, _attributes(element)
    if tag in KINDS:
        tag = attributes.pop("ID", tag)
    if tag == "SetBlackboard" and (target := attributes.get("output_key")):
        attributes["output_key"] = f"{{{target.strip('{}')}}}"
    return tag, attributes


def _keys_used(root: Element) -> Iterator[tuple[str, bool]]:
    """Yield each key that a tree's own nodes name, and whether a script assigns it there."""
    for element in root.iter():
        tag, attributes = _written_out(element)
        for name, value in attributes.items():
            assigns = (tag, name) == ("SetBlackboard", "output_key")
            yield from ((key, assigns) for key in keys_in(value))
            if is_script(tag, name):
                with suppress(ScriptError):  # The checker reports it.
                    yield from ((key, False) for key in parse(value).reads)
                    yield from ((each.value, True) for each in parse(value).assignments)


def _attributes(element: Element, *without: str) -> dict[str, str]:
    pairs = ((str(name), str(value)) for name, value in element.items())
    return {
        name: f"{{{name}}}" if value == "{=}" else value
        for name, value in pairs
        if name not in (*IGNORED_ATTRIBUTES, *without)
    }


def _label(element: Element) -> str:
    return element.get("name") or element.get("ID") or element.tag


def _error(path: Path, element: Element, problem: str) -> InputError:
    return InputError(f"{path}:{element.sourceline}: {problem}")
