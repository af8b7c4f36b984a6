"""What the gripper does to a desk: it holds, carries, pushes and pulls, or it collides."""

import math
from dataclasses import replace

import numpy as np

from trialtree.core.geometry import line_angle
from trialtree.core.spaces import Array
from trialtree.drivers.robots.tool import Tool
from trialtree.perception.desk.shapes import LOOSE, DeskClass, Part, shapes
from trialtree.sims.desk.collision import CollisionChecker
from trialtree.sims.desk.episode import DeskEpisode

GIVE = 0.002
"""Anything deeper is a collision."""
MIN_BITE = 0.005
MAX_TWIST = math.radians(25)
HANDLE_PLAY = 0.005
LID_STEP, DRAWER_STEP = math.radians(0.5), 0.001


class GripperInteraction:
    def __init__(
        self, job: DeskEpisode, contacts: CollisionChecker, tool: Tool, angles: Array
    ) -> None:
        self.angles, self.gap = angles, tool.stroke
        self.held: DeskClass | None = None
        self._job, self._layout, self._contacts, self._tool = job, job.layout, contacts, tool

    def move(self, angles: Array) -> str | None:
        """A small step of the joints. If it collides it is not taken, and the reason returned."""
        before, layout = self._layout.copy(), self._layout
        problem = self._carry(angles) or self._collision(angles)
        if not problem or self._is_pulling_free(angles):
            self.angles = angles
            return None
        layout.laptop, layout.drawer, layout.poses = before.laptop, before.drawer, before.poses
        self._job.collision = problem
        return problem

    def close(self, slips: bool) -> None:
        """On whatever is between the pads, which they centre and straighten."""
        if self.held:
            return
        tips, layout = self._tool.pose(self.angles), self._layout
        spots = {label: layout.poses[label] for label in LOOSE if label in layout.poses}
        if layout.drawer is not None:
            spots[DeskClass.DRAWER] = layout.desk.cabinet.pose(layout.desk.surface).moved(
                layout.drawer
            )
        for label, spot in spots.items():
            [part] = [part for part in shapes(layout.desk)[label] if part.grip]
            ahead, left, up, twist = tips.offset(spot.moved(*part.middle.tolist()))
            twist = 0 if part.round else line_angle(twist)
            if slips or not self._is_between_pads(part, ahead, left, up, twist):
                continue
            if label is DeskClass.DRAWER:
                if abs(left) > HANDLE_PLAY:
                    continue
                self._grip = spot.offset(tips)
            else:
                ahead, across, up, turn = tips.offset(spot)
                self._grip = ahead, across - left, up, turn - twist
            self.held, self.gap = label, 2 * float(part.half[1])
            self._carry(self.angles)
            return
        while self.gap > 0 and not self._touches(max(self.gap - GIVE, 0)):
            self.gap = max(self.gap - GIVE, 0)

    def open(self) -> None:
        if self.held in LOOSE:
            self._job.drop(self.held, self._layout.poses[self.held])
        dropped, self.held, self.gap = self.held, None, self._tool.stroke
        # The fingers need room to open, and what fell needs room to lie.
        fell = [dropped] if dropped in LOOSE else []
        self._job.collision = self._collision(self.angles, fell) or self._job.collision

    def _is_pulling_free(self, angles: Array) -> bool:
        """Once a collision has failed the desk, the arm may always rise out of it."""
        rising = self._tool.pose(angles).z > self._tool.pose(self.angles).z
        return rising and bool(self._job.collision)

    def _touches(self, gap: float) -> bool:
        self._contacts.pose_robot(self.angles, gap)
        return max(self._contacts.depths(self._layout.transforms(), ()).values()) > 0

    def _is_between_pads(
        self, part: Part, ahead: float, left: float, up: float, twist: float
    ) -> bool:
        long, wide, high = part.half.tolist()
        return (
            abs(ahead) < (long / 2 if part.round else long)
            and abs(left) + wide < self._tool.stroke / 2 + GIVE
            and MIN_BITE < up + high < self._tool.finger_length + GIVE
            and abs(twist) < MAX_TWIST
        )

    def _carry(self, angles: Array) -> str | None:
        layout, tips = self._layout, self._tool.pose(angles)
        if self.held is DeskClass.DRAWER:
            cabinet = layout.desk.cabinet
            now = cabinet.pose(layout.desk.surface).offset(tips)
            opening, aside, up = np.subtract(now, self._grip)[:3].tolist()
            if math.hypot(aside, up) > HANDLE_PLAY or not -GIVE < opening < cabinet.travel + GIVE:
                return "it wrenched the drawer"
            layout.slide(min(max(opening, 0), cabinet.travel))
        elif self.held:
            layout.move(self.held, tips.moved(*self._grip))
        return None

    def _collision(self, angles: Array, falling: list[DeskClass] | None = None) -> str | None:
        """The laptop's lid and the drawer give way as far as they can."""
        layout, held = self._layout, falling or ([self.held] if self.held else [])
        if DeskClass.TUMBLER in held and layout.support(DeskClass.TUMBLER_LID):
            held = [*held, DeskClass.TUMBLER_LID]
        self._contacts.pose_robot(angles, self.gap)
        depths = self._contacts.depths(layout.transforms(), held)
        while True:
            pushed = layout.copy()
            if depths.get(DeskClass.LAPTOP_LID, 0) > 0 and layout.laptop:
                label = DeskClass.LAPTOP_LID
                pushed = replace(pushed, laptop=max(layout.laptop - LID_STEP, 0.0))
            elif depths.get(DeskClass.DRAWER, 0) > 0 and layout.drawer:
                label = DeskClass.DRAWER
                pushed.slide(max(layout.drawer - DRAWER_STEP, 0.0))
            else:
                break
            eased = self._contacts.depths(pushed.transforms(), held)
            if eased.get(label, 0) > depths[label] - 1e-5:  # It is not pushed the way it moves.
                break
            layout.laptop, layout.drawer, layout.poses = pushed.laptop, pushed.drawer, pushed.poses
            depths = eased
        label = max(depths, key=lambda label: depths[label])
        return (
            f"it ran into the {label.display_name if label else 'desk'}"
            if depths[label] > GIVE
            else None
        )
