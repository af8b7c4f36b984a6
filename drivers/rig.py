"""The devices that fill a task's roles."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar, cast

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.core.seeding import stream
from trialtree.drivers.device import Device

D = TypeVar("D", bound=Device)


@dataclass(frozen=True)
class Rig:
    """All that a task knows of its robot. Nothing here says whether the robot is real."""

    devices: Mapping[str, Device]
    clock: Clock
    calibration: Config
    lanes: int = 1

    def device(self, role: str, interface: Callable[..., D]) -> D:
        device = self.devices.get(role)
        if not (isinstance(interface, type) and isinstance(device, interface)):
            raise DeviceError(f"the rig has no {interface.__name__} in the role {role!r}")
        return cast(D, device)

    def begin_trial(self, seed: int, trial: int) -> None:
        self.clock.begin_trial()
        for role, device in self.devices.items():
            device.begin_trial(stream(seed, trial, f"device:{role}"))

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Connect the devices. However the block ends, stop them all, then disconnect."""
        # An ExitStack calls the rest of its callbacks when one of them raises.
        with ExitStack() as links, ExitStack() as stops:
            for role, device in self.devices.items():
                links.callback(device.disconnect)
                stops.callback(_stop, role, device)
                device.connect()
            yield


def _stop(role: str, device: Device) -> None:
    try:
        device.stop()
    except KeyboardInterrupt:
        device.stop()  # Ctrl-C must not cut short the stop itself.
        raise
    except Exception as error:
        raise DeviceError(f"the {role} did not stop, and may still be moving: {error}") from error
