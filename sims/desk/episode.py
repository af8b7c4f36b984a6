"""One desk from untidy to tidy, and unit motions that take effect on it at once."""

import math
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config, Fraction
from trialtree.core.geometry import Pose
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.desk import Supervision
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor
from trialtree.sims.desk.chores import Chores, Tolerances
from trialtree.sims.desk.sampling import sample_drawer_opening, sample_layouts

MAX_TILT = math.radians(4)
"""Of a lid that lands crooked."""
PLACEMENT_NOISE = 0.003
"""The standard deviation, in metres along x and y, of where an instant motion puts an object."""


class DeskSettings(Config):
    """The settings of the world `desk`."""

    tolerances: Tolerances = Tolerances()
    crooked_rate: Fraction = 0.3
    """The probability that a lid lands crooked."""
    crooked_spread: Fraction = 0.3
    """The standard deviation of a crooked lid's x, y and yaw, as a share of their tolerances."""
    camera_error: Annotated[float, Field(ge=0, le=0.1)] = 0.0005
    """The standard deviation of the camera's position from its calibration, in metres per axis."""


class DeskEpisode:
    """One lane's desk for one trial. It begins untidy, and can be tidied.

    Attributes:
        layout: Where everything is now.
        goal: Where everything belongs.
        min_motions: The fewest unit motions that could have tidied it from the start.
        motions: The unit motions so far, wasted ones included.
        collision: What the robot last ran into, in words, or None if it never has.
    """

    def __init__(self, desk: Desk, settings: DeskSettings, rng: np.random.Generator) -> None:
        self._settings = settings
        self._rng = rng
        self.motions = 0
        self.collision: str | None = None
        self.min_motions = math.inf
        while not 0 < self.min_motions < math.inf:
            self.layout, self.goal = sample_layouts(desk, rng)
            self.min_motions = self.chores.min_motions

    @property
    def chores(self) -> Chores:
        """What is still to be done."""
        return Chores.of(self.layout, self.goal, self._settings.tolerances)

    def verdict(self) -> Verdict:
        """A success if the desk is tidy after few enough motions, with no collision."""
        tidy = self.chores.tidy
        max_motions = self.min_motions + self._settings.tolerances.spare_motions
        return Verdict(
            tidy and self.motions <= max_motions and not self.collision,
            {
                "tidy": float(tidy),
                "motions": self.motions,
                "fewest": self.min_motions,
                "collided": float(bool(self.collision)),
            },
        )

    def perform(self, motion: UnitMotion) -> None:
        """Make a motion take effect. An impossible one changes nothing, and still counts."""
        layout, goal, chores = self.layout, self.goal, self.chores
        desk = layout.desk
        self.motions += 1
        match motion:
            case UnitMotion.CLOSE_LAPTOP if chores.laptop_open:
                layout.laptop = 0.0
            case UnitMotion.OPEN_DRAWER if chores.has_drawer:
                layout.slide(sample_drawer_opening(desk, self._rng))
            case UnitMotion.CLOSE_DRAWER if chores.has_drawer:
                layout.slide(0.0)
            case UnitMotion.LID_ON_BOX if chores.box_open:
                self.drop(DeskClass.BOX_LID, box_top(desk))
            case UnitMotion.LID_ON_TUMBLER if chores.tumbler_open:
                self.drop(DeskClass.TUMBLER_LID, layout.poses[DeskClass.TUMBLER])
            case UnitMotion.PLACE_TUMBLER if chores.tumbler_misplaced:
                self._drop_near(DeskClass.TUMBLER, goal.poses[DeskClass.TUMBLER])
            case UnitMotion.PLACE_CREAM if chores.cream_loose and chores.cream_has_place:
                self._drop_near(DeskClass.CREAM, goal.poses[DeskClass.CREAM])
            case UnitMotion.CREAM_IN_DRAWER if chores.cream_loose and chores.drawer_open:
                self._drop_near(DeskClass.CREAM, drawer_floor(desk, layout.drawer or 0))
            case UnitMotion.CREAM_IN_BOX if chores.cream_loose and chores.box_open:
                self._drop_near(DeskClass.CREAM, box_floor(desk))

    def drop(self, label: DeskClass, pose: Pose) -> None:
        """Let a loose object fall straight down from a pose. A lid may land crooked."""
        seat = self.layout.seat_below(label, pose)
        z = seat.z if seat else self.layout.desk.surface
        self.layout.move(label, pose.moved(up=z - pose.z))
        is_seated_lid = seat is not None and label is not DeskClass.CREAM
        if is_seated_lid and self._rng.random() < self._settings.crooked_rate:
            self._knock_crooked(label)

    def _drop_near(self, label: DeskClass, pose: Pose) -> None:
        self.drop(label, pose.moved(*self._rng.normal(0, PLACEMENT_NOISE, 2).tolist()))

    def _knock_crooked(self, lid: DeskClass) -> None:
        tolerances = self._settings.tolerances
        slip = tolerances.box_lid if lid is DeskClass.BOX_LID else tolerances.tumbler_lid
        turn = math.radians(tolerances.box_lid_deg)
        deviations = np.multiply(self._settings.crooked_spread, [slip, slip, 0, turn])
        offset = self._rng.normal(0, deviations).tolist()
        self.layout.move(lid, self.layout.poses[lid].moved(*offset))
        self.layout.tilts[lid] = self._rng.uniform(0, MAX_TILT)


def supervise(episodes: Iterable[DeskEpisode]) -> Supervision:
    """The ground truth for training, with a row for each of these desks."""
    chores = [episode.chores for episode in episodes]
    return Supervision(
        tidy=np.array([each.tidy for each in chores]),
        unnecessary=np.array([each.unnecessary for each in chores]),
    )
