"""Reading rig files, and finding what has been corrected in them since a run last read them."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from trialtree.core.errors import InputError
from trialtree.core.files import find_file
from trialtree.core.layers import Layer, Layers, leaves
from trialtree.launcher.storage.run_spec import RigFile, RigSource, RunSpec, show
from trialtree.trees.task import RIGS

MAX_EXTENSIONS = 16
Key = tuple[str, ...]
log = logging.getLogger("trialtree")


@dataclass(frozen=True)
class Revision:
    """A stored run's settings, with its rig files' corrections and with --set."""

    layers: list[Layer]
    source: RigSource
    keys: list[Key]
    """The settings and tables that were given anew."""


def rig_layers(file: str | Path, extending: tuple[Path, ...] = ()) -> list[Layer]:
    """Return a rig file's layer, after those of the files that it extends.

    A file that is extended lies beside it, or else among the built-in rigs.
    """
    path = Path(file)
    if path.resolve() in extending or len(extending) > MAX_EXTENSIONS:
        raise InputError(f"{path}: extends itself, or a chain of over {MAX_EXTENSIONS} files")
    layer = Layer.from_file(path, under=("rig",))
    values = dict(layer.values)
    if (name := values.pop("extends", None)) is None:
        return [layer]
    try:
        base = find_file(str(name), beside=path, otherwise=RIGS)
    except InputError as error:
        raise InputError(f"{path}: extends: {error}") from None
    return [*rig_layers(base, (*extending, path.resolve())), replace(layer, values=values)]


def rig_source(
    rig: str | Path | None, config: str | Path | None, settings: Mapping[str, Any] | None
) -> RigSource:
    """Return what a new run stores of the user's rig and config files, and of `--set`."""
    files = [_read(Path(rig), "rig")] if rig else []
    if config and (extra := _read(Path(config), "config")).values:
        files.append(extra)
    return with_overrides(RigSource(files=files), settings)


def with_overrides(source: RigSource, settings: Mapping[str, Any] | None) -> RigSource:
    """Return a rig's source with the keys of further `--set` settings added."""
    overrides = dict.fromkeys([*source.overrides, *_rig_values(settings)])
    return source.model_copy(update={"overrides": list(overrides)})


def revise(
    spec: RunSpec,
    run: Path,
    stored: Layer,
    task_folder: Path,
    rig: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Revision:
    """Apply what a run's rig files now say differently, and then `settings`.

    Args:
        spec: The run's.
        run: Where the run is now.
        stored: Its settings, with every default filled in.
        task_folder: Where its task is now.
        rig: A file to take the place of its rig file.
        settings: Keys with dots, as for --set.

    Raises:
        InputError: A file cannot be read, or its correction contradicts an earlier --set.
    """
    old, given = spec.rig_source, _rig_values(settings)
    files = [_read(Path(rig), "rig")] if rig else []
    files += [
        _read_again(file, spec, run, task_folder)
        for file in old.files
        if not (rig and file.role == "rig")
    ]
    if not (files or spec.simulated):
        log.warning(
            "%s: it names no rig file, so it keeps the rig that it stored. --rig gives one.", run
        )
    was, now = _flat(old.files), _flat(files)
    sources = " and ".join(file.path for file in files)
    if rig and not any(file.role == "rig" for file in old.files):
        edited: list[Key] = [()]  # Nothing is known of the old file, so all of it gives way.
    else:
        edited = [key for key in was | now if was.get(key) != now.get(key)]
        # Another driver has other settings, so none of the old one's defaults may stay.
        edited = [key[:1] if key[1:] == ("driver",) else key for key in edited]
    current = dict(leaves(stored.values["rig"]))
    overrides, kept = [], {}
    for key in old.overrides:
        if key in given or key not in current:
            continue
        if key in now and now[key] != was.get(key):
            if now[key] != current[key]:
                name = ".".join(("rig", *key))
                raise InputError(
                    f"{sources}: {name} is now {show(now[key])}, but this run has "
                    f"{show(current[key])} from --set. Say which with --set {name}=VALUE"
                )
        else:
            overrides.append(key)
            kept[key] = current[key]
    for key in edited:
        stored = stored.without(("rig", *key))
    fresh = {key: value for key, value in now.items() if within(key, edited)}
    again = {key: value for key, value in kept.items() if within(key, edited)}
    extra = Layer.from_keys("--set", settings or {})
    layers = [stored, *_layers(sources, fresh), *_layers("an earlier --set", again), extra]
    keys = [("rig", *key) for key in edited] + [key for key, _ in leaves(extra.values)]
    return Revision(layers, RigSource(files=files, overrides=[*overrides, *given]), keys)


def within(key: Key, tables: Iterable[Key]) -> bool:
    """Whether a key is one of these, or lies inside one."""
    return any(key[: len(table)] == table for table in tables)


def _read(path: Path, role: Literal["rig", "config"]) -> RigFile:
    layers = rig_layers(path) if role == "rig" else [Layer.from_file(path)]
    text = json.dumps(Layers(layers).table(("rig",)), default=str)
    # Not resolved: a link such as current.toml may be pointed at another file.
    return RigFile(
        path=str(path.absolute()), role=role, values=json.loads(text, parse_constant=str)
    )


def _read_again(file: RigFile, spec: RunSpec, run: Path, task_folder: Path) -> RigFile:
    """From where it was, or from where it would be had it moved with the run or with the task."""
    path = Path(file.path)
    places = [path]
    for was, now in ((spec.rig_source.run, run), (spec.task_reference, task_folder)):
        if Path(was).is_absolute() and Path(was) != now.resolve():
            places.append(Path(os.path.normpath(now.resolve() / os.path.relpath(path, was))))
    found = [_read(place, file.role) for place in places if place.is_file()]
    if not found:
        log.warning("%s is gone, so the rig stays as the run stored it.", path)
        return file
    if other := next((each for each in found if each.values != found[0].values), None):
        raise InputError(
            f"{run}: it has moved, and its rig file may be {found[0].path} or {other.path}, "
            "which differ. Say which with --rig"
        )
    return found[-1]


def _flat(files: Iterable[RigFile]) -> dict[Key, Any]:
    return {key: value for file in files for key, value in leaves(file.values)}


def _rig_values(settings: Mapping[str, Any] | None) -> dict[Key, Any]:
    return dict(leaves(Layers([Layer.from_keys("--set", settings or {})]).table(("rig",))))


def _layers(source: str, values: Mapping[Key, Any]) -> list[Layer]:
    return [Layer.from_paths(source, values, under=("rig",))] if values else []
