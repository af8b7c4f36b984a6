"""The skill that plays a spline, whose shape, timing and release a learner can choose."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from trialtree.core.errors import LimitError, TreeError
from trialtree.core.spaces import Array
from trialtree.drivers.robots.planning import plan_spline
from trialtree.skills.arm import PEAK_FORCE, ArmSkill
from trialtree.skills.planner import tool_pose
from trialtree.skills.ports import Numbers, optional
from trialtree.skills.skill import Steps, port

MAX_VIA_POINTS = 200


class MotionSpace(StrEnum):
    """What a motion's via points are."""

    TOOL = "tool"
    JOINT = "joint"


class PlayMotion(ArmSkill):
    """Go to the first via point, and then play a cubic spline through all, from rest to rest."""

    INPUT_PORTS = {
        "points": port(Numbers, "one after another: each x;y;z, or in joint space its degrees"),
        "durations": port(Numbers, "seconds from each point to the next, or one for the whole"),
        "space": port(MotionSpace, "tool or joint", MotionSpace.TOOL),
        "release": optional(float, "the fraction of the time at which the gripper opens"),
        "at": port(Numbers, "in tool space, the origin of the points", [0.0, 0.0, 0.0]),
        "yaw": port(float, "degrees by which they and the tool are turned about it", 0.0),
        "turns": port(Numbers, "degrees added to the tool's yaw: one, or one a point", [0.0]),
        "tilts": port(Numbers, "its degrees from pointing down: one, or one a point", [0.0]),
    }
    OUTPUT_PORTS = {
        "released_at": port(float, "when the gripper was told to, on the rig's clock"),
        **PEAK_FORCE,
    }

    def run(self) -> Steps:
        in_joints = self.get_input("space") is MotionSpace.JOINT
        via = self._joint_points() if in_joints else self._tool_points()
        yield from self.at_rest()
        with self.planning() as planner:
            times = self._times(len(via))
            if in_joints:
                approach = planner.to_angles(via[0])
                spline = plan_spline(self.arm.model, times, via)
            else:
                approach = planner.to_pose(tool_pose(via[0, :3], *via[0, 3:]))
                spline = planner.tool_spline(times, via)
            if self.given("release"):
                spline = replace(spline, open_at=self.number("release") * spline.duration)
            planner.add(spline)
        yield from self.follow(approach)
        yield from self.at_rest()
        began = self.context.rig.clock.now()
        yield from self.follow(spline)
        if spline.open_at is not None:
            self.set_output("released_at", began + spline.open_at)

    def _rows(self, width: int) -> Array:
        numbers = self.numbers("points")
        if len(numbers) % width or not 2 <= len(numbers) // width <= MAX_VIA_POINTS:
            raise TreeError(
                f"points: needs {width} numbers for each of 2 to {MAX_VIA_POINTS} points, "
                f"and has {len(numbers)}"
            )
        return numbers.reshape(-1, width)

    def _joint_points(self) -> Array:
        return self._rows(len(self.joint_units)) * self.joint_units

    def _tool_points(self) -> Array:
        """Each point's x, y, z, yaw and tilt on the bench, in metres and radians."""
        frame, rows = self.frame("at", "yaw"), self._rows(3)
        turns, tilts = (np.radians(self._each(name, len(rows))) for name in ("turns", "tilts"))
        return np.column_stack(
            [[frame.moved(*row).point for row in rows], frame.yaw + turns, tilts]
        )

    def _each(self, name: str, count: int) -> Array:
        """An input's one number, repeated, or else its `count` numbers."""
        if len(numbers := self.numbers(name)) not in (1, count):
            raise TreeError(f"{name}: needs one number or {count}, not {len(numbers)}")
        return np.broadcast_to(numbers, count)

    def _times(self, points: int) -> Array:
        durations = self._each("durations", points - 1)
        if len(self.numbers("durations")) == 1:
            durations = durations / (points - 1)
        if (durations <= 0).any():
            raise LimitError("a motion's durations must be above zero")
        return np.concatenate([[0], np.cumsum(durations)])
