"""Skills for what slides or turns on a joint of its own, such as a drawer or a hinged lid.

Its end stop is never exactly where it is thought to be. So each goes slowly over the last
`tolerance`, and stops at a force.
"""

import math
from collections.abc import Callable, Generator
from functools import partial

import numpy as np

from trialtree.core.errors import LimitError, TreeError
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.skills.manipulation import (
    CLEARANCE,
    FEELING_SPEED,
    FIXED_FINGER_GAP,
    FORCE_LIMIT,
    TOUCH_GAP,
    ContactSkill,
)
from trialtree.skills.planner import shifted, tool_pose
from trialtree.skills.ports import Numbers
from trialtree.skills.skill import Failure, Steps, port

END_STOP = {
    "force": port(float, "newtons that mean the end stop; more than its friction", 8.0),
    "tolerance": port(float, "metres by which the end stop may be off", 0.015),
    "speed": port(float, "m/s, until it is that near", 0.1),
}
MAX_VIA_POINTS = 50
MAX_CORRECTIONS = 30
"""How often a pull gives way sideways before it fails."""
MAX_CORRECTION = 0.01
"""In metres, each time."""
MIN_BASELINE = 0.01
"""After so many metres, the way that a handle has come tells the way that it slides."""
RELIEVED_FORCE = 2.0
"""The sideways force in N at which it stops giving way."""


class PushHome(ContactSkill):
    """Push something along a path until it meets its end stop, and rise. Fail if it meets none."""

    INPUT_PORTS = {
        "at": port(Numbers, "x;y;z to which the tool comes down, clear of the thing"),
        "via": port(Numbers, "each later point's x;y;z; the last is where the stop should be"),
        "yaw": port(float, "the tool's, in degrees", 0.0),
        **END_STOP,
        **CLEARANCE,
        **FORCE_LIMIT,
    }

    def run(self) -> Steps:
        points, clearance = self._points(), self.number("clearance")
        last_leg = points[-1] - points[-2]
        yield from self.at_rest()
        with self.planning() as planner:
            if not 0 < self.number("tolerance") <= np.linalg.norm(last_leg):
                raise LimitError("its tolerance must be above zero, and within its last line")
            direction = _unit(last_leg)
            points[-1] -= (uncertain := self.number("tolerance") * direction)
            ways = points[1:] - points[0]

            def plan(pose: Array) -> tuple[list[Trajectory], list[Trajectory], Trajectory]:
                return (
                    planner.approach(pose, clearance),
                    [planner.line(shifted(pose, way), self.number("speed")) for way in ways],
                    planner.rise(clearance - ways[-1, 2]),
                )

            pose = tool_pose(points[0], self.angle("yaw"))
            (*travel, descent), pushes, rise = planner.either_way_round(pose, plan)
        yield from self.follow(*travel)
        for line in (descent, *pushes):
            yield from self.follow_gently(line)
        stopped = yield from self.feel(uncertain, self.number("force"))
        yield from self.move_by(-TOUCH_GAP * direction)
        yield from self.follow_from_here(rise)
        if not stopped:
            raise Failure("the push met no end stop", TrialStatus.UNOBSERVED)

    def _points(self) -> Array:
        via = self.numbers("via")
        if len(via) % 3 or not 1 <= len(via) // 3 <= MAX_VIA_POINTS:
            raise TreeError(f"via: needs x;y;z for each of 1 to {MAX_VIA_POINTS} points")
        return np.vstack([self.point("at"), via.reshape(-1, 3)])


class PullOut(ContactSkill):
    """Grasp a handle and draw it along a line, as far as its end stop allows. Let go and rise."""

    ROLES = {"arm": Arm, "gripper": Gripper}
    INPUT_PORTS = {
        "at": port(Numbers, "the handle's x;y;z"),
        "to": port(Numbers, "x;y;z that it is drawn to, or x;y to keep the height"),
        "yaw": port(float, "the handle's, in degrees; the fingers close across it", 0.0),
        "width": port(float, "the handle's, in metres, for a gripper with a fixed finger", 0.02),
        **END_STOP,
        **CLEARANCE,
        **FORCE_LIMIT,
    }

    def run(self) -> Steps:
        gripper, clearance = self.device("gripper", Gripper), self.number("clearance")
        at = self.point("at")
        way = self.point("to", z=at[2]) - at
        yield from self.at_rest()
        with self.planning() as planner:
            if not way.any():
                raise LimitError("a pull needs somewhere to go")

            def plan(pose: Array) -> list[Trajectory]:
                beside = self.backed_off(pose, self.number("width") / 2 + FIXED_FINGER_GAP)
                approach = planner.approach(beside, clearance)
                planner.line(shifted(beside, way))
                return [*approach, planner.rise(clearance)]

            *travel, descent, _ = planner.either_way_round(tool_pose(at, self.angle("yaw")), plan)
        yield gripper.open()
        yield from self.follow(*travel)
        yield from self.follow_gently(descent)
        yield from self.at_rest()
        bias = self.arm.force.copy()
        yield gripper.close()
        problem: str | None = "the gripper closed on nothing"
        if gripper.holding:
            problem = yield from self._draw(way, lambda: self.arm.force - bias)
            problem = problem if gripper.holding else "the handle slipped out of the gripper"
        else:
            self.count("failed_grasps")
        yield gripper.open()
        yield from self.move_by(np.array([0, 0, clearance]))
        if problem:
            raise Failure(problem, TrialStatus.UNOBSERVED)

    def _draw(self, way: Array, load: Callable[[], Array]) -> Generator[Command, None, str | None]:
        """Pull, giving way to sideways forces, since the slide is never quite along the line.

        Returns:
            What went wrong, if anything.
        """
        length, limit = float(np.linalg.norm(way)), self.number("force")
        direction, start = way / length, self._position()
        near_the_end = length - self.number("tolerance")

        def is_free() -> bool:
            return bool(np.linalg.norm(load()) < limit)

        def presses(towards: Array) -> bool:
            return bool(load() @ towards > RELIEVED_FORCE)

        corrections = 0
        for end, speed in ((near_the_end, self.number("speed")), (length, FEELING_SPEED)):
            while (left := end - np.linalg.norm(self._position() - start)) > 0:
                if (yield from self._line_while(left * direction, speed, is_free)):
                    break
                force, drawn = load(), np.linalg.norm(self._position() - start)
                sideways = force + (resistance := -force @ direction) * direction
                if not resistance < max(math.hypot(*sideways), limit / math.sqrt(2)):
                    return None if drawn > near_the_end else f"it stuck after {drawn:.3f} m"
                if (corrections := corrections + 1) > MAX_CORRECTIONS:
                    return "the handle does not move along that line"
                aside = _unit(sideways)
                offset = MAX_CORRECTION * aside
                yield from self._line_while(offset, FEELING_SPEED, partial(presses, aside))
                if drawn > MIN_BASELINE:
                    direction = _unit(self._position() - start)
        return None

    def _position(self) -> Array:
        return self.arm.model.forward(self.arm.commanded)[:3, 3]

    def _line_while(
        self, offset: Array, speed: float, condition: Callable[[], bool]
    ) -> Generator[Command, None, bool]:
        with self.planning(TrialStatus.UNOBSERVED) as planner:
            line = planner.line(shifted(planner.pose, offset), speed)
        return (yield from self.follow_while(line, condition))


def _unit(vector: Array) -> Array:
    return np.asarray(vector / np.linalg.norm(vector))
