"""Keeping models that have seen no photograph away from a real rig."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from trialtree.core.config import Config
from trialtree.drivers.device import Device


@dataclass(frozen=True)
class SyntheticModel:
    """A perception model that was trained only on renders or drawings."""

    key: str
    """The calibration's key that names its file."""
    advice: str
    """What is wrong with it, and how to train a better one."""


class ModelCalibration(Config):
    """A calibration that names a trained perception model."""

    allow_synthetic_models: bool = False
    """Let a real rig start with a model that has only seen renders or drawings."""

    def check_models(self, devices: Mapping[str, Device]) -> None:
        """Raise InputError, before any motion, if a model that these devices need does not load.

        An override also calls that of `super()`.
        """

    def synthetic_models(self, cameras: Mapping[str, Device]) -> Iterator[SyntheticModel]:
        """Those that would read any of these cameras, which are given by role.

        An override also yields those of `super()`, so that calibrations can be combined.
        """
        yield from ()
