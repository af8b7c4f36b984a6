"""One desk to tidy, and unit motions that take effect on it at once."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config, Share
from trialtree.core.geometry import Pose
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor
from trialtree.sims.desk.rules import Chores, Tolerances
from trialtree.sims.desk.sampling import deal

MAX_TILT = math.radians(4)
PLACING_ERROR = 0.003


class DeskSettings(Config):
    tolerances: Tolerances = Tolerances()
    crooked_rate: Share = 0.3
    """The chance that a lid lands crooked."""
    crooked_spread: Share = 0.3
    """The deviation of its slip in each direction and of its turn, as a share of the tolerance."""
    camera_error: Annotated[float, Field(ge=0, le=0.1)] = 0.0005
    """The deviation of the camera's true place from its calibration, in each direction."""


class DeskEpisode:
    def __init__(self, desk: Desk, settings: DeskSettings, rng: np.random.Generator) -> None:
        """Deal a desk that needs tidying, and can be tidied."""
        self._settings, self._rng = settings, rng
        self.motions = 0
        self.collision: str | None = None
        self.min_motions = math.inf
        while not 0 < self.min_motions < math.inf:
            self.layout, self.goal = deal(desk, rng)
            self.min_motions = self.chores.min_motions

    @property
    def chores(self) -> Chores:
        return Chores.of(self.layout, self.goal, self._settings.tolerances)

    def verdict(self) -> Verdict:
        tidy, limit = self.chores.tidy, self.min_motions + self._settings.tolerances.spare_motions
        return Verdict(
            tidy and self.motions <= limit and not self.collision,
            {
                "tidy": float(tidy),
                "motions": self.motions,
                "fewest": self.min_motions,
                "collided": float(bool(self.collision)),
            },
        )

    def perform(self, motion: UnitMotion) -> None:
        """One that is impossible changes nothing, and counts all the same."""
        layout, chores, desk = self.layout, self.chores, self.layout.desk
        self.motions += 1
        match motion:
            case UnitMotion.CLOSE_LAPTOP if chores.laptop_open:
                layout.laptop = 0.0
            case UnitMotion.OPEN_DRAWER if chores.has_drawer:
                layout.slide(desk.cabinet.travel * self._rng.uniform(0.9, 1))
            case UnitMotion.CLOSE_DRAWER if chores.has_drawer:
                layout.slide(0.0)
            case UnitMotion.LID_ON_BOX if chores.box_open:
                self.drop(DeskClass.BOX_LID, box_top(desk))
            case UnitMotion.LID_ON_TUMBLER if chores.tumbler_open:
                self.drop(DeskClass.TUMBLER_LID, layout.poses[DeskClass.TUMBLER])
            case UnitMotion.PLACE_TUMBLER if chores.tumbler_astray:
                self.drop(DeskClass.TUMBLER, self._near(self.goal.poses[DeskClass.TUMBLER]))
            case UnitMotion.PLACE_CREAM if chores.cream_loose and chores.cream_has_place:
                self.drop(DeskClass.CREAM, self._near(self.goal.poses[DeskClass.CREAM]))
            case UnitMotion.CREAM_IN_DRAWER if chores.cream_loose and chores.drawer_open:
                self.drop(DeskClass.CREAM, self._near(drawer_floor(desk, layout.drawer or 0)))
            case UnitMotion.CREAM_IN_BOX if chores.cream_loose and chores.box_open:
                self.drop(DeskClass.CREAM, self._near(box_floor(desk)))

    def drop(self, label: DeskClass, spot: Pose) -> None:
        """Let a thing fall straight down from here. A lid may land crooked."""
        settings, seat = self._settings, self.layout.seat_below(label, spot)
        landed = spot.moved(up=(seat[1] if seat else self.layout.desk.surface) - spot.z)
        self.layout.move(label, landed)
        if seat and label is not DeskClass.CREAM and self._rng.random() < settings.crooked_rate:
            within = settings.tolerances
            slip = within.box_lid if label is DeskClass.BOX_LID else within.tumbler_lid
            spread = np.multiply(
                settings.crooked_spread, [slip, slip, 0, math.radians(within.box_lid_deg)]
            )
            self.layout.move(label, landed.moved(*self._rng.normal(0, spread).tolist()))
            self.layout.tilts[label] = self._rng.uniform(0, MAX_TILT)

    def _near(self, spot: Pose) -> Pose:
        return spot.moved(*self._rng.normal(0, PLACING_ERROR, 2).tolist())
