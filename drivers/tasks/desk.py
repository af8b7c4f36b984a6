"""Devices that only a simulated desk has, and that make learning the tidy-up quick."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.frame import Image
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device


class MaskCamera(Camera):
    """A camera that gives true segmentation masks. A subclass writes `masks` and `frames`."""

    @abstractmethod
    def masks(self) -> Image:
        """Each pixel's class at this moment, shape (lanes, rows, columns)."""


class Mover(Device):
    """Makes unit motions take effect at once, in place of the arm. A subclass writes `perform`."""

    @abstractmethod
    def perform(self, motions: dict[int, int]) -> Command:
        """Carry out a motion in some lanes, given as {lane: its index in `Desk.motions`}."""

    def stop(self) -> None:
        """Do nothing, since its motions take no time."""


@dataclass(frozen=True)
class Supervision:
    """The ground truth about each lane's desk that a learner is trained on."""

    tidy: NDArray[np.bool_]
    """Whether the desk is tidy, shape (lanes,)."""
    unnecessary: NDArray[np.bool_]
    """The elimination labels: whether each motion is of no use now, shape (lanes, motions)."""


class Teacher(Device):
    """Gives rewards and labels, in training only. A subclass writes `supervision`."""

    moves = False

    @abstractmethod
    def supervision(self) -> Supervision:
        """The truth about every lane's desk at this moment."""

    def stop(self) -> None:
        """Do nothing, since it moves nothing."""
