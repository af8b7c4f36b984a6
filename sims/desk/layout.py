"""Where everything on one desk is."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.measures import CABINET_WALL, Desk
from trialtree.perception.desk.shapes import Label, box_floor, box_top, drawer_floor

RESTING = 0.001
"""A thing rests on another if their heights agree to this."""


@dataclass
class Layout:
    """What is absent is None, or is not in `spots`. The box is there if its lid is."""

    desk: Desk = field(compare=False)
    laptop: float | None = None
    """Its lid's angle."""
    drawer: float | None = None
    """How far it is out."""
    spots: dict[Label, Pose] = field(default_factory=dict)
    tilts: dict[Label, float] = field(default_factory=dict)
    """Of lids that have landed crooked."""

    def copy(self) -> "Layout":
        return replace(self, spots=dict(self.spots), tilts=dict(self.tilts))

    def poses(self) -> dict[Label, Array]:
        """A 4×4 matrix for each thing that is there."""
        desk, poses = self.desk, {label: spot.matrix for label, spot in self.spots.items()}
        for label, tilt in self.tilts.items():
            edge = desk.box.depth if label is Label.BOX_LID else desk.tumbler.diameter
            poses[label] = self.spots[label].moved(up=edge / 2 * math.sin(tilt)).matrix @ _pitch(
                tilt
            )
        if self.laptop is not None:
            base = desk.laptop.spot(desk.surface)
            poses[Label.LAPTOP_BASE] = base.matrix
            poses[Label.LAPTOP_LID] = base.moved(up=desk.laptop.height).matrix @ _pitch(self.laptop)
        if self.drawer is not None:
            poses[Label.CABINET] = (front := desk.cabinet.spot(desk.surface)).matrix
            poses[Label.DRAWER] = front.moved(self.drawer).matrix
        if Label.BOX_LID in self.spots:
            poses[Label.BOX] = desk.box.spot(desk.surface).matrix
        return poses

    def support(self, label: Label) -> Label | None:
        """What a loose thing rests on or in, if that is not the desk."""
        spot = self.spots.get(label)
        if spot is None or not (seat := self.seat_below(label, spot)):
            return None
        return seat[0] if abs(seat[1] - spot.z) < RESTING else None

    def seat_below(self, label: Label, spot: Pose) -> tuple[Label, float] | None:
        """What would catch the thing if it fell from here, and at what height."""
        desk, tumbler, has_box = (
            self.desk,
            self.spots.get(Label.TUMBLER),
            Label.BOX_LID in self.spots,
        )
        over_box = has_box and _within(box_top(desk), spot, desk.box.depth, desk.box.width)
        if (
            label is Label.TUMBLER_LID
            and tumbler
            and tumbler.distance(spot) < desk.tumbler.diameter / 2
        ):
            return Label.TUMBLER, tumbler.z + desk.tumbler.height
        if label is Label.BOX_LID and over_box:
            return Label.BOX, box_top(desk).z
        if label is Label.CREAM and over_box:
            return Label.BOX, box_floor(desk).z
        if label is Label.CREAM and self.drawer is not None:
            floor, cabinet = drawer_floor(desk, self.drawer), desk.cabinet
            if _within(floor, spot, cabinet.width - 2 * CABINET_WALL, cabinet.travel):
                return Label.DRAWER, floor.z
        return None

    def move(self, label: Label, spot: Pose) -> None:
        """A tumbler takes its lid along."""
        if label is Label.TUMBLER and self.support(Label.TUMBLER_LID):
            offset = self.spots[label].offset(self.spots[Label.TUMBLER_LID])
            self.spots[Label.TUMBLER_LID] = spot.moved(*offset)
        self.spots[label] = spot
        self.tilts.pop(label, None)

    def slide(self, opening: float) -> None:
        """The drawer takes the cream along."""
        if self.drawer is not None and self.support(Label.CREAM) is Label.DRAWER:
            offset = drawer_floor(self.desk, self.drawer).offset(self.spots[Label.CREAM])
            self.spots[Label.CREAM] = drawer_floor(self.desk, opening).moved(*offset)
        self.drawer = opening


def _within(middle: Pose, spot: Pose, long: float, wide: float) -> bool:
    ahead, left, _, _ = middle.offset(spot)
    return abs(ahead) < long / 2 and abs(left) < wide / 2


def _pitch(angle: float) -> Array:
    """Raises what lies ahead."""
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0, -s, 0], [0, 1, 0, 0], [s, 0, c, 0], [0, 0, 0, 1]])
