"""Where a thing is: its shape from the desk file is moved until its outline fits the mask."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, Part, box_top, shapes
from trialtree.perception.desk.view import View

MIN_OVERLAP = 0.55
FINE = 4
"""Outlines are drawn this many times finer than the mask."""
MARGIN = 16
FIRST_STEP, HALVINGS = 0.008, 5
TURN_PER_METRE = 20


class Locator:
    def __init__(self, desk: Desk, view: View) -> None:
        self._desk, self._view, self._shapes = desk, view, shapes(desk)
        [self._mask] = view.masks

    def cream(self) -> Pose:
        return self._loose(DeskClass.CREAM, self._blob(DeskClass.CREAM), self._desk.surface)

    def box_lid(self) -> Pose:
        """On the desk, or askew on the box."""
        seen, top = self._blob(DeskClass.BOX_LID), box_top(self._desk)
        on_box = self._middle(seen, top.z).distance(top) < self._desk.box.depth / 2
        return self._loose(DeskClass.BOX_LID, seen, top.z if on_box else self._desk.surface)

    def tumbler_lid(self) -> Pose:
        """On the desk, or askew on the tumbler."""
        seen, z = self._blob(DeskClass.TUMBLER_LID), self._desk.surface
        return self._loose(
            DeskClass.TUMBLER_LID, seen, z + self._desk.tumbler.height * self._capped()
        )

    def tumbler(self) -> Pose:
        parts = self._shapes[DeskClass.TUMBLER]
        if not self._capped():
            return self._loose(DeskClass.TUMBLER, self._blob(DeskClass.TUMBLER), self._desk.surface)
        [lid] = self._shapes[DeskClass.TUMBLER_LID]
        parts = [
            *parts,
            Part(lid.middle + np.array([0, 0, self._desk.tumbler.height]), lid.half, True),
        ]
        seen = self._blob(DeskClass.TUMBLER, DeskClass.TUMBLER_LID)
        return self._loose(DeskClass.TUMBLER, seen, self._desk.surface, parts)

    def drawer_opening(self) -> float:
        closed, travel = self._desk.cabinet.pose(self._desk.surface), self._desk.cabinet.travel
        corners = [part.corners for part in self._shapes[DeskClass.DRAWER]]
        overlap = self._overlap(self._blob(DeskClass.DRAWER))

        def fit(opening: float) -> float:
            return overlap(corners, closed.moved(opening))

        opening = max(np.arange(0, travel + 1e-6, 0.002).tolist(), key=fit)
        _require(fit(opening), DeskClass.DRAWER)
        return float(opening)

    def require_laptop(self) -> None:
        self._blob(DeskClass.LAPTOP_LID)

    def require_box(self, open: bool) -> None:
        """A lid that lies on the box hides it, and so stands for it."""
        top = box_top(self._desk)
        u, v = np.rint(self._view.pixels(top.point)).astype(int).tolist()
        there = self._mask[max(v - 2, 0) : max(v + 3, 0), max(u - 2, 0) : max(u + 3, 0)]
        shows = [DeskClass.BOX, DeskClass.CREAM, *([] if open else [DeskClass.BOX_LID])]
        if 2 * np.isin(there, shows).sum() <= there.size:
            raise NotSeenError(f"there is no {'open ' * open}box where the desk file has it")

    def _capped(self) -> bool:
        """Whether the lid is on: then it hides the tumbler's mouth, which is half of it or more."""
        body, lid = (
            np.sum(self._mask == label) for label in (DeskClass.TUMBLER, DeskClass.TUMBLER_LID)
        )
        if not (body and lid):
            return bool(lid)
        both = self._blob(DeskClass.TUMBLER, DeskClass.TUMBLER_LID)
        if np.sum(both & (self._mask == DeskClass.TUMBLER_LID)) < lid / 2:
            return False
        top = self._desk.surface + self._desk.tumbler.height
        return (
            self._fit(self._shapes[DeskClass.TUMBLER_LID], self._blob(DeskClass.TUMBLER_LID), top)[
                0
            ]
            > 0.8
        )

    def _blob(self, *labels: DeskClass) -> Array:
        """The largest connected patch of these classes."""
        count, patches = cv2.connectedComponents(np.isin(self._mask, labels).astype(np.uint8))
        if count < 2:
            raise NotSeenError(f"the {labels[0].display_name} is not in the picture")
        return np.asarray(patches == 1 + np.bincount(patches.ravel())[1:].argmax())

    def _middle(self, seen: Array, z: float) -> Pose:
        x, y = self._view.points(np.argwhere(seen)[:, ::-1].astype(float), z).mean(axis=0).tolist()
        return Pose(x, y, z)

    def _loose(self, label: DeskClass, seen: Array, z: float, parts: Sequence[Part] = ()) -> Pose:
        overlap, spot = self._fit(parts or self._shapes[label], seen, z)
        _require(overlap, label)
        return spot

    def _fit(self, parts: Sequence[Part], seen: Array, z: float) -> tuple[float, Pose]:
        """A compass search, from the patch's middle and the best of a few directions."""
        corners, turns = [part.corners for part in parts], not parts[0].round
        height, overlap = float(parts[0].half[2]), self._overlap(seen)

        def scored(spot: Pose) -> tuple[float, Pose]:
            return overlap(corners, spot), spot

        def best(spots: Sequence[Pose]) -> tuple[float, Pose]:
            return max(map(scored, spots), key=lambda pair: pair[0])

        middle = self._middle(seen, z + height).moved(up=-height)
        score, spot = best([middle.moved(turn=math.pi * n / 12) for n in range(12 if turns else 1)])
        ways = [(1, 0, 0), (0, 1, 0), (0, 0, TURN_PER_METRE)][: 2 + turns]
        for step in FIRST_STEP / 2.0 ** np.arange(HALVINGS):
            moves = [np.multiply(way, sign * step) for way, sign in product(ways, (-1, 1))]
            while (found := best([spot.moved(a, b, 0, c) for a, b, c in moves]))[0] > score:
                score, spot = found
        return score, spot

    def _overlap(self, seen: Array) -> Callable[[Sequence[Array], Pose], float]:
        """Intersection over union with the patch. Where other things show, it may be hidden."""
        left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
        corner = np.maximum([left - MARGIN, top - MARGIN], 0)
        window = np.s_[corner[1] : top + height + MARGIN, corner[0] : left + width + MARGIN]
        target, known = (
            np.kron(pixels[window], np.ones((FINE, FINE))).astype(np.uint8)
            for pixels in (seen, seen | (self._mask == DeskClass.BACKGROUND))
        )

        def overlap(corners: Sequence[Array], spot: Pose) -> float:
            drawn, turn = np.zeros_like(target), spot.matrix[:3, :3]
            for points in corners:
                pixels = (self._view.pixels(points @ turn.T + spot.point) - corner + 0.5) * FINE
                outline = cv2.convexHull(np.rint((pixels - 0.5) * 16).astype(np.int32))
                cv2.fillConvexPoly(drawn, outline, 1, shift=4)
            drawn &= known
            return cv2.countNonZero(drawn & target) / cv2.countNonZero(drawn | target)

        return overlap


def _require(overlap: float, label: DeskClass) -> None:
    if overlap < MIN_OVERLAP:
        raise NotSeenError(
            f"what looks like the {label.display_name} has not the shape in the desk file"
        )
