"""What the referee knows of a desk: what is untidy, which motions help, and how few would do."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.geometry import line_angle
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.shapes import DeskClass, box_top
from trialtree.sims.desk.layout import Layout


class Tolerances(Config):
    """How far from perfect still counts as tidy. Lengths are in metres."""

    box_lid: PositiveFloat = 0.012
    """The lid's distance from the middle of the box."""
    box_lid_deg: PositiveFloat = 10.0
    """The lid's yaw on the box."""
    tumbler_lid: PositiveFloat = 0.008
    """The lid's distance from the middle of the tumbler."""
    laptop_deg: PositiveFloat = 3.0
    """The angle of the laptop's lid."""
    drawer: PositiveFloat = 0.01
    """How far the drawer is out."""
    place: PositiveFloat = 0.02
    """The tumbler's or the cream's distance from where the goal has it."""
    spare_motions: Annotated[int, Field(ge=0)] = 2
    """The motions that a success may take beyond the minimum."""


@dataclass(frozen=True)
class Chores:
    """The symbolic state of a desk: what is still to be done, and what stands in the way."""

    laptop_open: bool
    has_drawer: bool
    drawer_ajar: bool
    """The drawer is not closed."""
    drawer_open: bool
    """It is far enough out to take the cream."""
    box_open: bool
    tumbler_open: bool
    tumbler_misplaced: bool
    cream_misplaced: bool
    cream_loose: bool
    """The cream lies on the desk itself. No motion takes it out of a container again."""
    cream_has_place: bool
    """The goal has the cream on the desk. If not, it belongs in either container."""

    @classmethod
    def of(cls, layout: Layout, goal: Layout, tolerances: Tolerances) -> "Chores":
        """The chores that stand between a layout and its goal."""
        poses = layout.poses
        rim = box_top(layout.desk)
        opening = layout.drawer or 0

        def is_misplaced(label: DeskClass) -> bool:
            return label in poses and poses[label].distance(goal.poses[label]) > tolerances.place

        def is_off(lid: DeskClass, tolerance: float) -> bool:
            if lid not in poses:
                return False
            seat = rim if lid is DeskClass.BOX_LID else poses.get(DeskClass.TUMBLER, rim)
            return not layout.support(lid) or poses[lid].distance(seat) > tolerance

        box_lid_yaw = line_angle(poses.get(DeskClass.BOX_LID, rim).yaw - rim.yaw)
        box_lid_askew = abs(math.degrees(box_lid_yaw)) > tolerances.box_lid_deg
        cream_loose = DeskClass.CREAM in poses and not layout.support(DeskClass.CREAM)
        cream_has_place = DeskClass.CREAM in poses and not goal.support(DeskClass.CREAM)
        return cls(
            laptop_open=math.degrees(layout.laptop or 0) > tolerances.laptop_deg,
            has_drawer=layout.drawer is not None,
            drawer_ajar=opening > tolerances.drawer,
            drawer_open=layout.desk.cabinet.is_open(opening),
            box_open=box_lid_askew or is_off(DeskClass.BOX_LID, tolerances.box_lid),
            tumbler_open=is_off(DeskClass.TUMBLER_LID, tolerances.tumbler_lid),
            tumbler_misplaced=is_misplaced(DeskClass.TUMBLER),
            cream_misplaced=is_misplaced(DeskClass.CREAM) if cream_has_place else cream_loose,
            cream_loose=cream_loose,
            cream_has_place=cream_has_place,
        )

    @property
    def tidy(self) -> bool:
        """Whether nothing is left to do."""
        return self.min_motions == 0

    @property
    def min_motions(self) -> float:
        """The fewest unit motions that tidy the desk. Infinite for a dead end."""
        one_motion_each = [
            self.laptop_open,
            self.drawer_ajar,
            self.box_open,
            self.tumbler_open,
            self.tumbler_misplaced,
            self.cream_misplaced,
        ]
        count = sum(one_motion_each)
        if self._must_stow_cream and not (self.box_open or self.drawer_open):
            if not self.has_drawer:
                return math.inf
            # The drawer must be opened, and closed again unless that is counted already.
            return count + (1 if self.drawer_ajar else 2)
        if self.cream_misplaced and not self.cream_loose:
            return math.inf
        return count

    @property
    def unnecessary(self) -> list[bool]:
        """For each motion, whether its objects are absent or tidy, or it is impossible now."""
        stow = self._must_stow_cream
        useful = {
            UnitMotion.CLOSE_LAPTOP: self.laptop_open,
            UnitMotion.OPEN_DRAWER: stow and self.has_drawer and not self.drawer_open,
            UnitMotion.CLOSE_DRAWER: self.drawer_ajar,
            UnitMotion.LID_ON_BOX: self.box_open,
            UnitMotion.LID_ON_TUMBLER: self.tumbler_open,
            UnitMotion.PLACE_TUMBLER: self.tumbler_misplaced,
            UnitMotion.PLACE_CREAM: (
                self.cream_misplaced and self.cream_loose and self.cream_has_place
            ),
            UnitMotion.CREAM_IN_DRAWER: stow and self.drawer_open,
            UnitMotion.CREAM_IN_BOX: stow and self.box_open,
        }
        return [not useful[motion] for motion in UnitMotion]

    @property
    def _must_stow_cream(self) -> bool:
        return self.cream_misplaced and not self.cream_has_place
