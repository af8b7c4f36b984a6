"""A stored run's rig on a machine that may lack its libraries and files.

A task's `problem` reads limits from the rig. Here each part is built only if it is read, so that
the rest can be missing.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property

from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.layers import Layers
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.rigs import NOT_ROLES, build_world, device_settings, lanes_of
from trialtree.sims.world import SimulatedDevice, World


class AbsentRig(Rig):
    """A rig that can be asked about its devices and its calibration, but not connected.

    Args:
        calibration: The task's model of the [calibration] table.
        catalogue: The drivers and worlds that can be named.
        layers: The run's settings.
        cleanup: Is given the closing of the world, if that is ever built.
    """

    def __init__(
        self, calibration: type[Config], catalogue: Catalogue, layers: Layers, cleanup: ExitStack
    ) -> None:
        devices = _Devices(calibration, catalogue, layers, cleanup)
        vars(self).update(devices=devices, clock=devices.clock, lanes=lanes_of(layers))

    @property
    def calibration(self) -> Config:
        """The [calibration] table, which is validated when it is first read."""
        assert isinstance(self.devices, _Devices)
        return self.devices.calibration


class _Devices(Mapping[str, Device]):
    def __init__(
        self, calibration: type[Config], catalogue: Catalogue, layers: Layers, cleanup: ExitStack
    ) -> None:
        self.clock = VirtualClock()
        self._calibration_model, self._catalogue = calibration, catalogue
        self._layers, self._cleanup = layers, cleanup
        self._roles = [role for role in layers.table(("rig",)) if role not in NOT_ROLES]
        self._built: dict[str, Device] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._roles)

    def __len__(self) -> int:
        return len(self._roles)

    def __contains__(self, role: object) -> bool:
        return role in self._roles

    def __getitem__(self, role: str) -> Device:
        if role not in self:
            raise KeyError(role)
        if role not in self._built:
            self._built[role] = self._build(role)
        return self._built[role]

    @cached_property
    def calibration(self) -> Config:
        return self._layers.validate(self._calibration_model, ("rig", "calibration"))

    @cached_property
    def _world(self) -> World:
        return build_world(self._catalogue, self._layers, self.calibration, self._cleanup)

    def _build(self, role: str) -> Device:
        driver = self._layers.choose(self._catalogue.drivers, ("rig", role, "driver"))
        settings = device_settings(role, driver, self._layers)
        if issubclass(driver, SimulatedDevice):
            return driver(settings, self.clock, self._world)
        # A driver loads its library and files after its interface has set the limits, which are
        # all that is wanted here.
        device = driver.__new__(driver)
        Device.__init__(device, settings, self.clock)
        with suppress(InputError, ImportError, OSError):
            driver.__init__(device, settings, self.clock)
        return device
