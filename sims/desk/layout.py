"""Where everything on one desk is."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import CABINET_WALL, Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor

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
    poses: dict[DeskClass, Pose] = field(default_factory=dict)
    tilts: dict[DeskClass, float] = field(default_factory=dict)
    """Of lids that have landed crooked."""

    def copy(self) -> "Layout":
        return replace(self, poses=dict(self.poses), tilts=dict(self.tilts))

    def transforms(self) -> dict[DeskClass, Array]:
        """A 4×4 matrix for each thing that is there."""
        desk, poses = self.desk, {label: spot.matrix for label, spot in self.poses.items()}
        for label, tilt in self.tilts.items():
            edge = desk.box.depth if label is DeskClass.BOX_LID else desk.tumbler.diameter
            poses[label] = self.poses[label].moved(up=edge / 2 * math.sin(tilt)).matrix @ _pitch(
                tilt
            )
        if self.laptop is not None:
            base = desk.laptop.pose(desk.surface)
            poses[DeskClass.LAPTOP_BASE] = base.matrix
            poses[DeskClass.LAPTOP_LID] = base.moved(up=desk.laptop.height).matrix @ _pitch(
                self.laptop
            )
        if self.drawer is not None:
            poses[DeskClass.CABINET] = (front := desk.cabinet.pose(desk.surface)).matrix
            poses[DeskClass.DRAWER] = front.moved(self.drawer).matrix
        if DeskClass.BOX_LID in self.poses:
            poses[DeskClass.BOX] = desk.box.pose(desk.surface).matrix
        return poses

    def support(self, label: DeskClass) -> DeskClass | None:
        """What a loose thing rests on or in, if that is not the desk."""
        spot = self.poses.get(label)
        if spot is None or not (seat := self.seat_below(label, spot)):
            return None
        return seat[0] if abs(seat[1] - spot.z) < RESTING else None

    def seat_below(self, label: DeskClass, spot: Pose) -> tuple[DeskClass, float] | None:
        """What would catch the thing if it fell from here, and at what height."""
        desk, tumbler, has_box = (
            self.desk,
            self.poses.get(DeskClass.TUMBLER),
            DeskClass.BOX_LID in self.poses,
        )
        over_box = has_box and _within(box_top(desk), spot, desk.box.depth, desk.box.width)
        if (
            label is DeskClass.TUMBLER_LID
            and tumbler
            and tumbler.distance(spot) < desk.tumbler.diameter / 2
        ):
            return DeskClass.TUMBLER, tumbler.z + desk.tumbler.height
        if label is DeskClass.BOX_LID and over_box:
            return DeskClass.BOX, box_top(desk).z
        if label is DeskClass.CREAM and over_box:
            return DeskClass.BOX, box_floor(desk).z
        if label is DeskClass.CREAM and self.drawer is not None:
            floor, cabinet = drawer_floor(desk, self.drawer), desk.cabinet
            if _within(floor, spot, cabinet.width - 2 * CABINET_WALL, cabinet.travel):
                return DeskClass.DRAWER, floor.z
        return None

    def move(self, label: DeskClass, spot: Pose) -> None:
        """A tumbler takes its lid along."""
        if label is DeskClass.TUMBLER and self.support(DeskClass.TUMBLER_LID):
            offset = self.poses[label].offset(self.poses[DeskClass.TUMBLER_LID])
            self.poses[DeskClass.TUMBLER_LID] = spot.moved(*offset)
        self.poses[label] = spot
        self.tilts.pop(label, None)

    def slide(self, opening: float) -> None:
        """The drawer takes the cream along."""
        if self.drawer is not None and self.support(DeskClass.CREAM) is DeskClass.DRAWER:
            offset = drawer_floor(self.desk, self.drawer).offset(self.poses[DeskClass.CREAM])
            self.poses[DeskClass.CREAM] = drawer_floor(self.desk, opening).moved(*offset)
        self.drawer = opening


def _within(middle: Pose, spot: Pose, long: float, wide: float) -> bool:
    ahead, left, _, _ = middle.offset(spot)
    return abs(ahead) < long / 2 and abs(left) < wide / 2


def _pitch(angle: float) -> Array:
    """Raises what lies ahead."""
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0, -s, 0], [0, 1, 0, 0], [s, 0, c, 0], [0, 0, 0, 1]])
