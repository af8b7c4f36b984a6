"""Using a rig without a tree."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialtree.core.config import Config
from trialtree.core.errors import InputError, unknown
from trialtree.core.layers import Layer, Layers
from trialtree.drivers.hardware.terminal import TerminalOperator
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.config.rigs import BuiltRig, build_rig
from trialtree.launcher.workbench.lookup import catalogue_with
from trialtree.sims.world import SimulatedDevice
from trialtree.trees.procedures import Workbench


@contextmanager
def open_rig(
    file: Path,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    calibration: type[Config] | None = None,
) -> Iterator[Rig]:
    """Build the rig of a file, without connecting it. `open_built_rig` explains the arguments."""
    with open_built_rig(file, task, settings, calibration) as built:
        yield built.rig


@contextmanager
def open_built_rig(
    file: Path,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    calibration: type[Config] | None = None,
) -> Iterator[BuiltRig]:
    """Build the rig of a file and its world, without connecting it.

    Args:
        file: The rig file.
        task: A user's task, which lends its drivers and worlds.
        settings: Overrides, by dotted key.
        calibration: The model of the [calibration] table. With None, that may be unfinished.
    """
    layers = Layers([*rig_layers(file), Layer.from_keys(str(file), settings or {})])
    with ExitStack() as cleanup:
        built = build_rig({}, calibration, catalogue_with(task), layers, cleanup)
        built.begin_trial(seed=0, trial=0)
        yield built


@contextmanager
def open_workbench(
    whole: Rig, roles: Mapping[str, type], size: float = 0.0, keep: Path | None = None
) -> Iterator[Workbench]:
    """Connect the operator and the devices in `roles`, and stop them all afterwards."""
    rig = only(whole, {**roles, "operator": Operator})
    simulated = {role for role, each in rig.devices.items() if isinstance(each, SimulatedDevice)}
    if "operator" in simulated and simulated != rig.devices.keys():
        # A simulated operator would agree to everything, with nothing done at the real device.
        person = TerminalOperator(Config(), rig.clock)
        rig = replace(rig, devices={**rig.devices, "operator": person})
        simulated.remove("operator")
    with rig.connected():
        yield Workbench(rig, rig.device("operator", Operator), size, keep, frozenset(simulated))


def only(rig: Rig, roles: Mapping[str, type]) -> Rig:
    """Return the rig with just these devices, so that no other is needed or touched.

    Raises:
        InputError: A role is missing, or its device has another interface.
    """
    for role, interface in roles.items():
        fitting = [name for name, device in rig.devices.items() if isinstance(device, interface)]
        if role not in fitting:
            raise InputError(unknown(f"{interface.__name__} role", role, fitting))
    return replace(rig, devices={role: rig.devices[role] for role in roles})
