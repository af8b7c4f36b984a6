"""A simulated device that has been told to fail, so that recovery branches can be tried."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import DeviceError, LinkError
from trialtree.core.frame import Frame, Image
from trialtree.drivers.command import Command
from trialtree.sims.world import SimulatedDevice

TIMEOUT_SECONDS = 1.0
NEVER_FAULTY = frozenset([*dir(SimulatedDevice), "settings", "clock", "world"]) - {"poll"}


class FaultSettings(Config):
    """Which fault to inject into a simulated device, and when."""

    kind: Literal["timeout", "stall", "nonsense", "disconnect"] | None = None
    during: str | None = None
    """A leaf's name, or the end of its path. Without it, all the time."""
    rate: Fraction = 1.0
    """The fraction of trials in which it happens."""
    from_trial: PositiveInt = 1
    stop_fails: bool = False

    def is_due(self, trial: int, rng: np.random.Generator) -> bool:
        """Draw whether the fault happens in a trial, from that trial's stream for it."""
        return trial >= self.from_trial and rng.random() < self.rate

    def covers(self, path: str) -> bool:
        """Whether the fault applies during the leaf with this path."""
        return self.during is None or f"/{path}".endswith(f"/{self.during}")


class Faulty:
    """A proxy that injects faults between the rig and a device. The world keeps the device."""

    def __init__(self, device: SimulatedDevice, fault: FaultSettings) -> None:
        self._device, self.fault = device, fault
        self._due = self._failing = False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that it passes for the device's interface."""
        return type(self._device)

    def roll(self, trial: int, rng: np.random.Generator) -> None:
        """Draw whether the fault happens in this trial."""
        self._due = self.fault.is_due(trial, rng)
        self._rng = rng
        self._failing = False

    def leaf_begins(self, path: str) -> None:
        """Switch the fault on or off for the leaf that is starting. A disconnection lasts."""
        lost = self._failing and self.fault.kind == "disconnect"
        self._failing = lost or (self._due and self.fault.covers(path))

    def stop(self) -> None:
        """Stop the device, unless its stop is to fail too."""
        if self.fault.stop_fails:
            raise DeviceError("its stop was told to fail")
        self._device.stop()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._device, name)
        if name in NEVER_FAULTY or not self._failing:
            return value
        return partial(self._call, value) if callable(value) else self._corrupt(value)

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self.fault.kind == "disconnect":
            raise LinkError("it was told to disconnect")
        result = method(*arguments, **options)
        if not isinstance(result, Command):
            return result if result is None else self._corrupt(result)
        if self.fault.kind not in ("timeout", "stall"):
            return result
        result.cancel()
        clock, unanswered = self._device.clock, Command()
        unanswered.role = result.role
        if self.fault.kind == "timeout":
            clock.call_at(clock.now() + TIMEOUT_SECONDS, lambda: unanswered.fail("it timed out"))
        return unanswered

    def _corrupt(self, reading: Any) -> Any:
        kind = self.fault.kind
        if kind == "disconnect" or (kind == "timeout" and not isinstance(reading, bool)):
            raise LinkError(f"it was told to {kind.replace('timeout', 'time out')}")
        if kind == "stall" and isinstance(reading, list):
            return []
        return self._nonsense(reading) if kind == "nonsense" else reading

    def _nonsense(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._nonsense, value))
        if isinstance(value, Frame):
            return Frame(value.time, partial(_noise, value.image, int(self._rng.integers(2**32))))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(
                value, **{f.name: self._nonsense(getattr(value, f.name)) for f in fields(value)}
            )
        if isinstance(value, np.ndarray) and value.dtype == np.uint8:
            return self._rng.permutation(value.ravel()).reshape(value.shape)
        is_number = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"
        return value * np.nan if is_number else value


def _noise(image: Callable[[], Image], seed: int) -> Image:
    return np.random.default_rng(seed).integers(256, size=image().shape, dtype=np.uint8)
