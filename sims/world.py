"""What simulated worlds and their drivers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.film import Film, Snapshots
from trialtree.core.trial import Verdict
from trialtree.drivers.device import Device

Ranges = Mapping[str, tuple[float | str | None, float | str | None]]


class World(ABC):
    """Base of a simulated world: the physics that a rig's simulated drivers share.

    A subclass writes `begin_trial` and `referee`, and declares its `Settings`. It registers on
    `self.cleanup`, an ExitStack, whatever must be freed at the end of the run.

    Args:
        settings: The rig file's `[world]` table, as an instance of `Settings`.
        lanes: How many trials it must simulate at once.
        calibration: The rig's calibration, if the class sets `Calibration`.
    """

    Settings: ClassVar[type[Config]] = Config
    """The model of the rig file's `[world]` table."""
    Calibration: ClassVar[type[Config] | None] = None
    """For a world that is built to the rig's calibration, so that nothing is said twice."""
    max_lanes: ClassVar[int] = 1
    """How many trials it can simulate at once."""
    evaluating = False
    """Set for an evaluation, for a world that holds some of its data back from training."""
    success_hint = ""
    """For a referee that may say `Verdict(None)`: a sentence on how to define a success."""
    film_snapshot_period = 0.0
    """The min seconds between two of its snapshots."""
    external_code: tuple[type, ...] = ()
    """Classes from elsewhere that it wraps. A run notes when their source files change."""

    def __init__(self, settings: Config, lanes: int, calibration: Config | None = None) -> None:
        self.settings = settings
        self.lanes = lanes
        self.calibration = calibration
        self.cleanup = ExitStack()

    @abstractmethod
    def begin_trial(self, rng: np.random.Generator) -> None:
        """Reset for a new trial, drawing all randomness from `rng`.

        Nothing of the last trial may remain, since a resumed run starts from a new world.
        """

    @abstractmethod
    def referee(self) -> list[Verdict]:
        """The ground truth of this trial, one verdict a lane. No skill or learner sees it."""

    def film_snapshot(self) -> ArrayLike:
        """Return numbers that say where things are now, of the same shape each time, for a film.

        It is called at a trial's start and end, and after ticks in between. It must change nothing.
        """
        return ()

    def make_film(self, snapshots: Snapshots) -> Film:
        """Return what has moved in this trial so far, for the viewer. It must change nothing."""
        return Film()

    def success_ranges(self) -> Ranges:
        """The min and max that a success has of the referee's measurements, to explain a miss.

        A bound is a number, the name of another of those measurements, or None.
        """
        return {}

    def attach(self, devices: Mapping[str, Device]) -> None:  # noqa: B027
        """Meet the rig's devices, by role, once they are built. Raise InputError on a mismatch."""

    def lacks(self) -> str | None:
        """Describe a simulated device that this world needs and the rig lacks, if there is one."""
        return None

    def load(self) -> None:  # noqa: B027
        """Put the task's object between the fingers, when the simulated operator is asked to."""

    def put_back(self, item: str) -> None:  # noqa: B027
        """Return an object to where it began, when the simulated operator is asked to."""

    def close(self) -> None:
        """Free what the world holds."""
        self.cleanup.close()


class SimulatedDevice(Device):
    """Base of a driver that acts on the rig's `world`. Any other driver counts as real.

    Subclass it together with an interface, as in `class SimSlide(SimulatedDevice, Slide)`. Draw
    noise from `self.rng`, which is replaced for each trial.
    """

    world_type: ClassVar[type] = World
    """The kind of world that it needs."""

    def __init__(self, settings: Config, clock: Clock, world: World) -> None:
        super().__init__(settings, clock)
        self.world = world

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.rng = rng
