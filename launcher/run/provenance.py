"""Which code, libraries and data files made a run's trials."""

import ast
import hashlib
import os
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

import trialtree
from trialtree.core.errors import InputError
from trialtree.launcher.config.setup import Setup
from trialtree.launcher.config.step_nodes import LoadedStep, step_name
from trialtree.launcher.config.task_folders import MODULE_PREFIX
from trialtree.launcher.storage.run_spec import OWN_CODE
from trialtree.learners.team import members_of

LIBRARIES = ("trialtree", "py_trees", "numpy", "scipy", "pybullet", "torch", "gymnasium")
DATA_SUFFIXES = (
    *(".urdf", ".obj", ".stl", ".json", ".yaml", ".yml"),
    *(".png", ".jpg", ".jpeg", ".npy", ".npz", ".safetensors", ".onnx", ".pt"),
)
"""Of files that are read. Any other may be one that a driver writes, such as its log."""


@cache
def library_versions() -> dict[str, str]:
    """The version of Python, and of each installed library that can change a result."""
    installed = {name: found for name in LIBRARIES if (found := module_version(name))}
    return {"python": platform.python_version(), "opencv": cv2.__version__} | installed


def module_version(module: str) -> str | None:
    """The version of whichever build provides a module, or None. The module is not imported."""
    if (spec := find_spec(module)) is None:
        return None
    with suppress(PackageNotFoundError):
        return version(module)
    if builds := packages_distributions().get(module):
        return f"{version(builds[0])} ({builds[0]})"
    return f"unversioned {_digest([Path(spec.origin)] if spec.origin else [])}"


def code_digests(setup: Setup) -> dict[str, str]:
    """A digest of the Python source of Trialtree, of a user's task, and of each plug-in in use."""
    task, world = setup.task, setup.built.world
    parts: list[object] = [*task.provides.values(), *members_of(setup.learner).values()]
    parts += [each.problem for each in task.problems.values()]
    skills = setup.catalogue.skills
    parts += [skills[node.tag] for node in setup.tree.walk() if node.tag in skills]
    parts += [*setup.built.rig.devices.values(), world, *(world.external_code if world else ())]
    files: dict[str, set[Path]] = {}
    if (task.folder / "task.py").is_file():
        files[f"the task {task.name}"] = {task.folder / "task.py"}
    for name in {getattr(part, "__module__", "") for part in parts}:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name.partition(".")[0] not in (*LIBRARIES, *sys.stdlib_module_names):
            owner = f"the task {task.name}" if name.startswith(MODULE_PREFIX) else name
            files.setdefault(owner, set()).add(Path(file))
    theirs = {owner: _digest(_with_relative_imports(files[owner])) for owner in sorted(files)}
    steps = {f"the learned step {step_name(s.node)}": _step_digest(s) for s in setup.steps}
    return {OWN_CODE: _own_digest()} | theirs | steps


def file_digests(
    settings: Mapping[str, object], steps: Iterable[LoadedStep] = ()
) -> dict[str, str]:
    """A digest of each data file and lesson that settings or learned steps name, by its path."""
    digests = {name: digest for name in _texts(settings) if (digest := _data_digest(Path(name)))}
    for step in steps:
        digests |= file_digests(step.spec.settings["rig"]["calibration"], step.steps)
    return digests


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _data_digest(path: Path) -> str | None:
    """None if it names no data, or none that can be read, which its user then reports."""
    with suppress(OSError, InputError):
        if path.suffix.lower() in DATA_SUFFIXES and path.is_file():
            return _digest([path])
        if path.name and (path / "lesson.json").is_file():
            from trialtree.perception.taught.lesson import Lesson  # It is slow to import.

            # Only its objects count, since a run itself adds the pictures that an operator judges.
            return hashlib.sha256(repr(Lesson(path).marks).encode()).hexdigest()[:12]
    return None


def _step_digest(step: LoadedStep) -> str:
    """Of its task's Python and of what it has learned, since either decides what it does."""
    digest = hashlib.sha256(
        _digest(_with_relative_imports([step.task.folder / "task.py"])).encode()
    )
    for name in sorted(step.state):
        digest.update(np.asarray(step.state[name]).tobytes())
    for inner in step.steps:
        digest.update(_step_digest(inner).encode())
    return digest.hexdigest()[:12]


@cache
def _own_digest() -> str:
    walk = os.walk(Path(trialtree.__file__).parent, followlinks=True)
    files = (Path(parent, name) for parent, _, names in walk for name in names)
    return _digest(file for file in files if file.suffix == ".py")


def _with_relative_imports(files: Iterable[Path]) -> set[Path]:
    """Source files, and all that they reach by relative imports, even inside functions."""
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop().resolve()) in found or not file.is_file():
            continue
        found.add(file)
        with suppress(SyntaxError, ValueError, IndexError):  # It may be compiled, or half edited.
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.level:
                    base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                    for module in (base, *(base / alias.name for alias in node.names)):
                        waiting += [Path(f"{module}.py"), module / "__init__.py"]
    return found


def _digest(files: Iterable[Path]) -> str:
    """It does not depend on where the files are, nor on their line endings."""
    texts = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:12]
