"""What only a simulated desk can do for the tidy-up. Their arrays have a row for each lane."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class MaskCamera(Camera):
    """A camera that knows what it shows, so that no segmenter is needed."""

    @abstractmethod
    def masks(self) -> Image:
        """Now, with a class for each pixel."""


class Mover(Device):
    """Makes a unit motion take effect at once, in place of the arm."""

    @abstractmethod
    def perform(self, motions: dict[int, int]) -> Command:
        """A motion's number for each lane that is to move."""

    def stop(self) -> None:
        """Its motions take no time."""


@dataclass(frozen=True)
class Supervision:
    tidy: NDArray[np.bool_]
    unnecessary: NDArray[np.bool_]
    """A column for each unit motion."""


class Teacher(Device):
    """Gives the reward and the elimination labels. An evaluation never has one."""

    moves = False

    @abstractmethod
    def supervision(self) -> Supervision: ...

    def stop(self) -> None:
        """It moves nothing."""
