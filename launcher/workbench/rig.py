"""Using a rig without a task or a tree."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from trialtree.core.config import Config
from trialtree.core.errors import InputError, unknown
from trialtree.core.frame import Image
from trialtree.drivers.camera import FRAME_POLL_SECONDS, Camera, wait_for_picture
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.layers import Layer, Layers
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.launcher.config.rigs import BuiltRig, build_rig
from trialtree.launcher.config.task_folders import load_task


@contextmanager
def open_rig(*arguments: Any, **options: Any) -> Iterator[Rig]:
    with open_built_rig(*arguments, **options) as built:
        yield built.rig


@contextmanager
def open_built_rig(
    file: Path,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    calibration: type[Config] | None = None,
) -> Iterator[BuiltRig]:
    """A rig, not yet connected, whose calibration may be unfinished. `task` lends its drivers."""
    layers = Layers([*rig_layers(file), Layer.from_keys(str(file), settings or {})])
    catalogue = Catalogue.of(load_task(task).provides if task else {})
    with ExitStack() as cleanup:
        built = build_rig({}, calibration, catalogue, layers, cleanup)
        built.begin_trial(seed=0, trial=0)
        yield built


def only(rig: Rig, roles: Mapping[str, type]) -> Rig:
    """The rig with just these devices, so that no other has to be plugged in or is touched."""
    for role, interface in roles.items():
        fitting = [name for name, device in rig.devices.items() if isinstance(device, interface)]
        if role not in fitting:
            raise InputError(unknown(f"{interface.__name__} role", role, fitting))
    return replace(rig, devices={role: rig.devices[role] for role in roles})


def photograph(rig: Rig, role: str = "camera") -> Image:
    """`Skill.photograph` outside a tree: block until the camera has a new picture."""
    # Some time must pass, or two calls to a simulated camera would get the same frame.
    waits = wait_for_picture(rig.device(role, Camera), rig.clock, FRAME_POLL_SECONDS, role)
    try:
        while True:
            rig.finish(next(waits))
    except StopIteration as finished:
        return cast(Image, finished.value)
