"""A kinematic model of what the gripper does to a desk: grasp, carry, push, pull or collide."""

import math
from collections.abc import Sequence

import numpy as np

from trialtree.core.geometry import Pose, line_angle
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.desk_tool import Tool
from trialtree.perception.desk.desk_file import BACKGROUND, spoken
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.things import Drawer, HingedLid
from trialtree.sims.desk.collision import CollisionChecker
from trialtree.sims.desk.episode import DeskEpisode

# Lengths are in metres.
MAX_PENETRATION = 0.002
"""Anything deeper is a collision."""
MIN_GRASP_DEPTH = 0.005
"""How far the fingertips must reach below the top of what they grasp."""
MAX_GRASP_YAW = math.radians(25)
"""The misalignment that the closing fingers can still straighten."""
HANDLE_PLAY = 0.005
"""How far the fingers may stray from the drawer's line of travel while they hold its handle."""
LID_STEP = math.radians(0.5)
"""How far a hinged lid gives way at a time."""
DRAWER_STEP = 0.001
"""How far the drawer gives way at a time."""
MIN_RELIEF = 1e-5
"""A step of giving way must reduce the penetration by this much."""


class GripperInteraction:
    """The robot's state at one desk, and the effect of each change to it. There are no forces.

    Attributes:
        angles: The joint angles, in radians.
        gap: The distance between the fingers, in metres.
        held: The object between the closed fingers, if any.
    """

    def __init__(
        self, episode: DeskEpisode, checker: CollisionChecker, tool: Tool, angles: Array
    ) -> None:
        self.angles = angles
        self.gap = tool.stroke
        self.held: str | None = None
        self._episode = episode
        self._layout = episode.layout
        self._checker = checker
        self._tool = tool

    def move(self, angles: Array) -> str | None:
        """Take a small step to these joint angles, unless it collides.

        Returns:
            None, or why the step was not taken. The episode has then failed.
        """
        before = self._layout.copy()
        problem = self._carry(angles) or self._collision(angles)
        if not problem or self._is_pulling_free(angles):
            self.angles = angles
            return None
        self._layout.assign(before)
        self._episode.collision = problem
        return problem

    def close(self, *, slips: bool) -> None:
        """Close the fingers. They centre, straighten and hold whatever is between their pads.

        Args:
            slips: Whether even a well-placed grasp fails.
        """
        if self.held:
            return
        if not slips:
            for label, pose in self._graspable().items():
                if self._try_grasp(label, pose):
                    return
        while self.gap > 0:
            narrower = max(self.gap - MAX_PENETRATION, 0)
            if self._touches(narrower):
                break
            self.gap = narrower

    def open(self) -> None:
        """Open the fingers, and drop what they held. Both need room, or it is a collision."""
        dropped = [self.held] if self.held in self._layout.poses else []
        for label in dropped:
            self._episode.drop(label, self._layout.poses[label])
        self.held = None
        self.gap = self._tool.stroke
        if problem := self._collision(self.angles, dropped):
            self._episode.collision = problem

    def _graspable(self) -> dict[str, Pose]:
        layout, parts = self._layout, self._layout.desk.parts
        poses = {part: pose for part, pose in layout.poses.items() if parts[part].grip}
        for thing in layout.things:
            if isinstance(thing, Drawer):
                poses[thing.holder] = layout.poses[thing.body].moved(layout.openings[thing.name])
        return poses

    def _try_grasp(self, label: str, pose: Pose) -> bool:
        """Take hold of the object at this pose, if it is between the pads."""
        tcp = self._tool.pose(self.angles)
        part = self._layout.desk.parts[label].grip
        assert part
        ahead, left, up, yaw = tcp.offset(pose.moved(*part.centre.tolist()))
        yaw = 0 if part.cylinder else line_angle(yaw)
        if not self._is_between_pads(part, Pose(ahead, left, up, yaw)):
            return False
        if label not in self._layout.poses:
            if abs(left) > HANDLE_PLAY:
                return False
            self._grasp_offset = pose.offset(tcp)  # Of the fingertips, from the drawer.
        else:
            x, y, z, turn = tcp.offset(pose)
            self._grasp_offset = x, y - left, z, turn - yaw  # Of the object, from the fingertips.
        self.held = label
        self.gap = 2 * float(part.half_extents[1])
        self._carry(self.angles)
        return True

    def _is_between_pads(self, part: Primitive, in_tool_frame: Pose) -> bool:
        half_length, half_width, half_height = part.half_extents.tolist()
        top = in_tool_frame.z + half_height
        return (
            abs(in_tool_frame.x) < (half_length / 2 if part.cylinder else half_length)
            and abs(in_tool_frame.y) + half_width < self._tool.stroke / 2 + MAX_PENETRATION
            and MIN_GRASP_DEPTH < top < self._tool.finger_length + MAX_PENETRATION
            and abs(in_tool_frame.yaw) < MAX_GRASP_YAW
        )

    def _is_pulling_free(self, angles: Array) -> bool:
        """Once a collision has failed the desk, the arm may always rise out of it."""
        rising = self._tool.pose(angles).z > self._tool.pose(self.angles).z
        return rising and bool(self._episode.collision)

    def _touches(self, gap: float) -> bool:
        self._checker.set_robot(self.angles, gap)
        return max(self._checker.penetrations(self._layout.transforms(), held=()).values()) > 0

    def _carry(self, angles: Array) -> str | None:
        """Move what is held along with the fingers. Returns why it cannot follow, if it cannot."""
        layout = self._layout
        tcp = self._tool.pose(angles)
        if self.held and isinstance(cabinet := layout.desk.owners[self.held], Drawer):
            from_cabinet = cabinet.pose(layout.desk.surface).offset(tcp)
            opening, left, up, _ = np.subtract(from_cabinet, self._grasp_offset).tolist()
            in_travel = -MAX_PENETRATION < opening < cabinet.travel + MAX_PENETRATION
            if math.hypot(left, up) > HANDLE_PLAY or not in_travel:
                return "it wrenched the drawer"
            layout.slide(cabinet, min(max(opening, 0), cabinet.travel))
        elif self.held:
            layout.move(self.held, tcp.moved(*self._grasp_offset))
        return None

    def _collision(self, angles: Array, dropped: Sequence[str] = ()) -> str | None:
        """What the robot, with what it holds or has just dropped, runs into at these angles."""
        moving = [self.held] if self.held else list(dropped)
        lids = [self._layout.desk.owners[part].lid for part in moving]
        moving += [lid for lid in lids if lid and lid not in moving and self._layout.support(lid)]
        self._checker.set_robot(angles, self.gap)
        depths = self._give_way(moving)
        deepest = max(depths, key=lambda label: depths[label])
        if depths[deepest] <= MAX_PENETRATION:
            return None
        name = "desk" if deepest == BACKGROUND else spoken(deepest)
        return f"it ran into the {name}"

    def _give_way(self, moving: Sequence[str]) -> dict[str, float]:
        """Close hinged lids and drawers as far as they are pushed. Returns the depths left."""
        layout = self._layout
        depths = self._checker.penetrations(layout.transforms(), moving)
        while True:
            pushed = layout.copy()
            for thing in layout.things:
                opening = layout.openings.get(thing.name, 0)
                if isinstance(thing, Drawer | HingedLid) and opening:
                    label = thing.moving_part
                    if depths.get(label, 0) > 0:
                        break
            else:
                return depths
            if isinstance(thing, Drawer):
                pushed.slide(thing, max(opening - DRAWER_STEP, 0.0))
            else:
                pushed.openings[thing.name] = max(opening - LID_STEP, 0.0)
            eased = self._checker.penetrations(pushed.transforms(), moving)
            if eased.get(label, 0) > depths[label] - MIN_RELIEF:
                return depths  # It is not being pushed the way that it moves.
            layout.assign(pushed)
            depths = eased
