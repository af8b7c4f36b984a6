"""Building a rig from its settings. Nothing is connected here."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any, cast

from pydantic import Field

from trialtree.core.clock import VirtualClock, WallClock
from trialtree.core.config import Config
from trialtree.core.errors import InputError, unknown
from trialtree.core.layers import Layers
from trialtree.core.seeding import stream
from trialtree.drivers.camera import Camera
from trialtree.drivers.device import Device
from trialtree.drivers.operator import AskingOperator, Operator
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.unattended import UnattendedSettings
from trialtree.perception.bench import BenchCalibration
from trialtree.perception.finding import finder_for
from trialtree.sims.faults import FaultSettings, Faulty
from trialtree.sims.operator import lend_hands
from trialtree.sims.world import SimulatedDevice, World
from trialtree.skills.models import ModelCalibration

NOT_ROLES = ("lanes", "world", "calibration", "unattended")
"""The top-level keys of a rig file that are not devices."""


class _Lanes(Config):
    lanes: Annotated[int, Field(ge=1, le=65_536)] = 1


@dataclass(frozen=True)
class BuiltRig:
    """A rig, with what the launcher knows of it and skills must not."""

    rig: Rig
    world: World | None
    """Kept apart from the rig, so that no skill can reach its referee."""
    simulated: bool
    """Whether every device is simulated."""
    resolved: dict[str, Any]
    """Its settings with every default filled in."""
    unattended: UnattendedSettings | None = None
    """None unless its file declares that it may run with nobody there."""

    @property
    def person(self) -> Operator | None:
        """The operator, if that is a real one."""
        return None if isinstance(self.rig.operator, SimulatedDevice) else self.rig.operator

    @property
    def real_roles(self) -> list[str]:
        """The roles of the real devices, if the world is simulated and they move nothing."""
        real = {r: d for r, d in self.rig.devices.items() if not isinstance(d, SimulatedDevice)}
        return [] if not self.world or any(d.moves for d in real.values()) else list(real)

    def begin_trial(self, seed: int, trial: int) -> None:
        """Reset and seed the world and the devices for a trial."""
        if self.world:
            self.world.begin_trial(stream(seed, trial, "world"))
        self.rig.begin_trial(seed, trial)

    @property
    def faults(self) -> dict[str, Faulty]:
        """The devices that have an injected fault, by role."""
        devices: Mapping[str, object] = self.rig.devices
        return {role: device for role, device in devices.items() if isinstance(device, Faulty)}


def build_rig(
    roles: Mapping[str, type[Device]],
    calibration_model: type[Config] | None,
    catalogue: Catalogue,
    layers: Layers,
    cleanup: ExitStack,
) -> BuiltRig:
    """Build the world and the devices that the settings under `rig` describe.

    Args:
        roles: The interface that each role must have. It is empty for a rig without a task.
        calibration_model: Validates the [calibration] table. With None, that may be unfinished.
        catalogue: The drivers and worlds that can be named.
        layers: The settings.
        cleanup: Is given the closing of the world.

    Raises:
        InputError: Naming the file and the key at fault.
    """
    table = layers.table(("rig",))
    drivers = _choose_drivers(roles, catalogue, layers)
    lanes = lanes_of(layers)
    calibration = Config()
    if calibration_model:
        calibration = layers.validate(calibration_model, ("rig", "calibration"))
    resolved: dict[str, Any] = {"lanes": lanes, "calibration": calibration.model_dump(mode="json")}
    unattended = layers.validate(UnattendedSettings, ("rig", "unattended"))
    if unattended.guarded is not None:
        resolved["unattended"] = unattended.model_dump(mode="json")
    real = [driver for driver in drivers.values() if not issubclass(driver, SimulatedDevice)]
    if real and lanes > 1:
        raise layers.error(("rig", "lanes"), "a rig with a real device has one lane")
    operator = drivers.get("operator", Device)
    if any(d.moves for d in real) and not (operator in real and issubclass(operator, Operator)):
        problem = 'a real robot asks a real person before it moves. Set this to "terminal"'
        raise layers.error(("rig", "operator", "driver"), problem)

    world = None
    if len(real) < len(drivers):
        world = build_world(catalogue, layers, calibration, cleanup)
        settings = world.settings
        resolved["world"] = {"name": table["world"]["name"], **settings.model_dump(mode="json")}

    clock = WallClock() if real else VirtualClock()
    devices: dict[str, Device] = {}
    built: dict[str, Device] = {}  # The simulated ones, without their faults.
    on_leaf: list[Callable[[str], None]] = []
    for role, driver in drivers.items():
        settings = device_settings(role, driver, layers)
        resolved[role] = {"driver": table[role]["driver"], **settings.model_dump(mode="json")}
        if not issubclass(driver, SimulatedDevice):
            devices[role] = driver(settings, clock)
        elif world and isinstance(world, driver.world_type):
            devices[role] = built[role] = device = driver(settings, clock, world)
            if "fault" in table[role]:
                fault = layers.validate(FaultSettings, ("rig", role, "fault"))
                resolved[role]["fault"] = fault.model_dump(mode="json")
                devices[role] = cast(Device, faulty := Faulty(device, fault))
                on_leaf.append(faulty.leaf_begins)
        else:
            problem = f"does not work in the world {table['world']['name']!r}"
            raise layers.error(("rig", role, "driver"), problem)
        built.get(role, devices[role]).rig_role = role
    if world and (lacking := world.lacks()):
        problem = (
            f"this world needs its own simulated {lacking}, or else no simulated device at all"
        )
        raise layers.error(("rig", "world", "name"), problem)
    if world:
        world.attach(built)
        if isinstance(person := devices.get("operator"), AskingOperator):
            lend_hands(person, world)
    if roles:  # Without a task the rig is being calibrated, which is how it gets its models.
        check_models(calibration, devices, layers)
    rig = Rig(devices, clock, calibration, lanes, on_leaf)
    return BuiltRig(rig, world, not real, resolved, unattended if unattended.declared else None)


def lanes_of(layers: Layers) -> int:
    """Return how many trials the rig makes at once."""
    others = layers.table(("rig",)).keys() - {"lanes"}
    return layers.validate(_Lanes, ("rig",), without=others).lanes


def build_world(
    catalogue: Catalogue, layers: Layers, calibration: Config, cleanup: ExitStack
) -> World:
    """Build the world that the rig's settings describe, and give `cleanup` its closing."""
    kind = layers.choose(catalogue.worlds, ("rig", "world", "name"))
    settings = layers.validate(kind.Settings, ("rig", "world"), without=["name"])
    if (lanes := lanes_of(layers)) > kind.max_lanes:
        raise layers.error(("rig", "lanes"), f"this world has at most {kind.max_lanes}")
    if kind.Calibration and not isinstance(calibration, kind.Calibration):
        calibration = layers.validate(kind.Calibration, ("rig", "calibration"))
    world = kind(settings, lanes, calibration)
    cleanup.callback(world.close)
    return world


def device_settings(role: str, driver: type[Device], layers: Layers) -> Config:
    """Return a role's table as its driver's settings."""
    own_keys = ["driver", "fault"] if issubclass(driver, SimulatedDevice) else ["driver"]
    return layers.validate(driver.Settings, ("rig", role), without=own_keys)


def named_drivers(catalogue: Catalogue, layers: Layers) -> dict[str, type[Device]]:
    """Return the driver class of each role that names a known one, whatever else is wrong."""
    tables = layers.table(("rig",)).items()
    names = {role: str(table.get("driver")) for role, table in tables if isinstance(table, dict)}
    return {role: catalogue.drivers[n] for role, n in names.items() if n in catalogue.drivers}


def check_models(calibration: Config, devices: Mapping[str, Device], layers: Layers) -> None:
    """Refuse a model that does not load, and on a real rig one trained only on renders.

    Args:
        calibration: Names the models.
        devices: Those that it is used with, by role.
        layers: The settings that it came from, for an error to name.
    """
    if isinstance(calibration, BenchCalibration):
        for name, described in calibration.objects.items():
            try:
                finder_for(name, described)
            except InputError as error:
                key = ("rig", "calibration", "objects", name, "taught")
                raise layers.error(key, str(error)) from None
    if not isinstance(calibration, ModelCalibration):
        return
    calibration.check_models(devices)
    if calibration.allow_synthetic_models:
        return
    real = {role for role, device in devices.items() if not isinstance(device, SimulatedDevice)}
    moves = any(devices[role].moves for role in real)
    cameras = {
        role: device
        for role, device in devices.items()
        if isinstance(device, Camera) and (moves or role in real)
    }
    for model in calibration.synthetic_models(cameras):
        override = "To use it on a real rig anyway, set rig.calibration.allow_synthetic_models=true"
        raise layers.error(("rig", "calibration", model.key), f"{model.advice}. {override}")


def _choose_drivers(
    roles: Mapping[str, type[Device]], catalogue: Catalogue, layers: Layers
) -> dict[str, type[Device]]:
    drivers = {}
    for role, table in layers.table(("rig",)).items():
        if role in NOT_ROLES:
            continue
        if role not in roles and not (isinstance(table, dict) and "driver" in table):
            raise layers.error(("rig", role), unknown("key", role, [*roles, *NOT_ROLES]))
        drivers[role] = layers.choose(catalogue.drivers, ("rig", role, "driver"))
    for role, interface in roles.items():
        if role not in drivers or not issubclass(drivers[role], interface):
            fitting = [d for d in catalogue.drivers if issubclass(catalogue.drivers[d], interface)]
            problem = f"the task needs a {interface.__name__} here. Valid: {', '.join(fitting)}"
            raise layers.error(("rig", role, "driver"), problem)
    return drivers
