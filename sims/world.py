"""What simulated worlds and their drivers have in common."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import ClassVar

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.trial import Verdict
from trialtree.drivers.device import Device


class World(ABC):
    """The physics that a rig's simulated drivers share, and its referee."""

    Settings: ClassVar[type[Config]] = Config
    Calibration: ClassVar[type[Config] | None] = None
    """For a world that is built to the rig's calibration, so that nothing is said twice."""
    most_lanes: ClassVar[int] = 1
    evaluating = False
    """Set for an evaluation, for a world that holds some of its data back from training."""
    success_hint = ""
    """For a referee that may say `Verdict(None)`: a sentence on how to define a success."""
    external_code: tuple[type, ...] = ()
    """Classes from elsewhere that it wraps. A run notes when their source files change."""

    def __init__(self, settings: Config, lanes: int, calibration: Config | None = None) -> None:
        self.settings = settings
        self.lanes = lanes
        self.calibration = calibration
        self.cleanup = ExitStack()

    @abstractmethod
    def begin_trial(self, rng: np.random.Generator) -> None:
        """Forget the last trial wholly: a resumed run starts from a new world."""

    @abstractmethod
    def referee(self) -> list[Verdict]:
        """The truth about this trial in each lane. Skills and learners never see it."""

    def lacks(self) -> str | None:
        """A simulated device that it cannot do without, and that the rig did not give it."""
        return None

    def load(self) -> None:  # noqa: B027
        """The operator puts the task's object between the fingers."""

    def close(self) -> None:
        """Free what the world holds."""
        self.cleanup.close()


class SimulatedDevice(Device):
    """A driver that acts on the rig's world. Any other driver counts as real."""

    world_type: ClassVar[type] = World

    def __init__(self, settings: Config, clock: Clock, world: World) -> None:
        super().__init__(settings, clock)
        self.world = world

    def begin_trial(self, rng: np.random.Generator) -> None:
        self.rng = rng
