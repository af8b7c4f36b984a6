"""`trialtree calibrate`: run a guided measurement, and write its result into the rig file."""

from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import free_path, read_text, write_atomically
from trialtree.core.layers import Layers
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.workbench.lookup import fills, known_tasks, rig_drivers
from trialtree.launcher.workbench.rig import open_built_rig, open_workbench
from trialtree.trees.procedures import NewFile, Procedure, RigValues
from trialtree.trees.procedures.bench import bench_procedures
from trialtree.trees.procedures.cameras import GENERAL_PROCEDURES


def calibrate(
    name: str | None,
    file: Path,
    size: float | None = None,
    task: str | None = None,
    keep: Path | None = None,
) -> RigValues:
    """Run a calibration procedure, and write what it measured if the operator agrees.

    Args:
        name: The procedure, or None for the only one whose devices the rig has.
        file: The rig file.
        size: The length in metres that the person measured, or None for the procedure's default.
        task: A user's task, which lends its drivers and its procedures.
        keep: A folder in which the procedure may store its pictures.

    Returns:
        What was written, by dotted key. It is empty if the operator declined.
    """
    procedure = find_procedure(name, file, task)
    with (
        open_built_rig(file, task, procedure.settings, procedure.calibration) as built,
        open_workbench(built.rig, procedure.roles, size or procedure.size, keep) as bench,
    ):
        if procedure.moves:
            bench.rig.prepare()
        values = dict(procedure.measure(bench))
        if procedure.picture_size_key:
            height, width, _ = bench.photograph().shape
            _require_same_size(file, procedure.picture_size_key, [width, height])
            values[procedure.picture_size_key] = [width, height]
        lines = "".join(f"  {key} = {value}\n" for key, value in values.items())
        if not (values and bench.agrees(f"Measured:\n{lines}Write this into {file}?")):
            return {}
    values = {key: _storable(value, file) for key, value in values.items()}
    write_into(file, values)
    return values


def find_procedure(name: str | None, file: Path, task: str | None) -> Procedure:
    """Look a procedure up by name.

    The given task comes first, then the registered tasks whose roles the rig fills, then the
    general procedures, and then the other registered tasks.

    Raises:
        InputError: The name is unknown, or it is None and not exactly one procedure fits the rig.
    """
    drivers = rig_drivers(file, task)
    fitting, others = known_tasks(drivers, task)
    for_any_bench = bench_procedures(drivers)
    sources = [t.procedures for t in fitting] + [GENERAL_PROCEDURES, for_any_bench]
    sources += [t.procedures for t in others]
    procedures = {key: value for source in reversed(sources) for key, value in source.items()}
    if name is None:
        usable = sorted(key for key, value in procedures.items() if fills(drivers, value.roles))
        # Any camera fits those for a bench, so a single other one is what is meant.
        if len(particular := [key for key in usable if key not in for_any_bench]) == 1:
            usable = particular
        if len(usable) != 1:
            raise InputError(f"say what to calibrate. {file} fits: {', '.join(usable) or 'none'}")
        name = usable[0]
    if name not in procedures:
        raise InputError(unknown("calibration", name, procedures))
    return procedures[name]


def write_into(file: Path, values: RigValues) -> None:
    """Change these keys of a TOML file, or of a file that it names. Comments and all else stay."""
    documents = {file: tomlkit.parse(read_text(file))}
    for key, value in values.items():
        *tables, name = key.split(".")
        table: Any = documents[file]
        for part in tables:
            if part not in table:
                table[part] = {}
            table = table[part]
            if isinstance(table, str):
                named = file.parent / table
                table = documents.setdefault(named, tomlkit.parse(read_text(named)))
        table[name] = value
    for path, document in documents.items():
        write_atomically(path.resolve(), tomlkit.dumps(document).encode())


def _storable(value: Any, rig_file: Path) -> Any:
    """Return a value as TOML can hold it. A `NewFile` is saved, and its path is returned."""
    if isinstance(value, NewFile):
        name = Path(value.name)
        path = free_path(rig_file.resolve().parent, name.stem, name.suffix)
        value.save(path)
        return str(path)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _require_same_size(file: Path, key: str, size: list[int]) -> None:
    """Refuse to mix pixel measurements, such as a lens and table marks, from two picture sizes."""
    *tables, name = key.split(".")
    before = Layers(rig_layers(file)).table(("rig", *tables)).get(name)
    if before is not None and before != size:
        raise InputError(
            f"{file}: {key} is {before}, but the camera now gives {size}. Set the camera "
            "back, or delete that key and calibrate both the lens and the rest anew"
        )
