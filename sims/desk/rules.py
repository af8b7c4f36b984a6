"""The referee's rules: what is tidy, which motions are of use, and how few are enough."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.geometry import line_angle
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.shapes import DeskClass, box_top
from trialtree.sims.desk.layout import Layout
from trialtree.skills.tasks.tidy_up.routes import OPEN_SHARE


class Tolerances(Config):
    """How far from perfect still counts as tidy."""

    box_lid: PositiveFloat = 0.012
    box_lid_deg: PositiveFloat = 10.0
    tumbler_lid: PositiveFloat = 0.008
    laptop_deg: PositiveFloat = 3.0
    drawer: PositiveFloat = 0.01
    place: PositiveFloat = 0.02
    spare_motions: Annotated[int, Field(ge=0)] = 2
    """Beyond the fewest possible."""


@dataclass(frozen=True)
class Chores:
    """What is still to be done on a desk, and what stands in the way."""

    laptop_open: bool
    has_drawer: bool
    drawer_ajar: bool
    drawer_open: bool
    """Far enough to take the cream."""
    box_open: bool
    tumbler_open: bool
    tumbler_astray: bool
    cream_astray: bool
    cream_loose: bool
    """On the desk itself. Nothing takes it out of a container again."""
    cream_has_place: bool
    """If not, it belongs in either container."""

    @classmethod
    def of(cls, layout: Layout, goal: Layout, within: Tolerances) -> "Chores":
        spots, top = layout.poses, box_top(layout.desk)

        def astray(label: DeskClass) -> bool:
            return label in spots and spots[label].distance(goal.poses[label]) > within.place

        def off(lid: DeskClass, seat: DeskClass, tolerance: float) -> bool:
            return lid in spots and not (
                layout.support(lid) and spots[lid].distance(spots.get(seat, top)) <= tolerance
            )

        box_lid = spots.get(DeskClass.BOX_LID, top)
        askew = abs(math.degrees(line_angle(box_lid.yaw - top.yaw))) > within.box_lid_deg
        loose = DeskClass.CREAM in spots and not layout.support(DeskClass.CREAM)
        has_place = DeskClass.CREAM in spots and not goal.support(DeskClass.CREAM)
        return cls(
            laptop_open=math.degrees(layout.laptop or 0) > within.laptop_deg,
            has_drawer=layout.drawer is not None,
            drawer_ajar=(layout.drawer or 0) > within.drawer,
            drawer_open=(layout.drawer or 0) >= OPEN_SHARE * layout.desk.cabinet.travel,
            box_open=askew or off(DeskClass.BOX_LID, DeskClass.BOX, within.box_lid),
            tumbler_open=off(DeskClass.TUMBLER_LID, DeskClass.TUMBLER, within.tumbler_lid),
            tumbler_astray=astray(DeskClass.TUMBLER),
            cream_astray=astray(DeskClass.CREAM) if has_place else loose,
            cream_loose=loose,
            cream_has_place=has_place,
        )

    @property
    def _to_stow(self) -> bool:
        return self.cream_astray and not self.cream_has_place

    @property
    def tidy(self) -> bool:
        return self.min_motions == 0

    @property
    def min_motions(self) -> float:
        """Infinite for a dead end."""
        own = [self.laptop_open, self.drawer_ajar, self.box_open, self.tumbler_open]
        count = sum(own) + self.tumbler_astray + self.cream_astray
        if self._to_stow and not (self.box_open or self.drawer_open):
            return count + 2 - self.drawer_ajar if self.has_drawer else math.inf
        return math.inf if self.cream_astray and not self.cream_loose else count

    @property
    def unnecessary(self) -> list[bool]:
        """For each motion: its things are absent, it is impossible now, or they are tidy."""
        useful = {
            UnitMotion.CLOSE_LAPTOP: self.laptop_open,
            UnitMotion.OPEN_DRAWER: self._to_stow and self.has_drawer and not self.drawer_open,
            UnitMotion.CLOSE_DRAWER: self.drawer_ajar,
            UnitMotion.LID_ON_BOX: self.box_open,
            UnitMotion.LID_ON_TUMBLER: self.tumbler_open,
            UnitMotion.PLACE_TUMBLER: self.tumbler_astray,
            UnitMotion.PLACE_CREAM: self.cream_astray and self.cream_loose and self.cream_has_place,
            UnitMotion.CREAM_IN_DRAWER: self._to_stow and self.drawer_open,
            UnitMotion.CREAM_IN_BOX: self._to_stow and self.box_open,
        }
        return [not useful[motion] for motion in UnitMotion]
