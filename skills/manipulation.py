"""Skills that pick, place, pull, push and strike objects, with any arm.

Each comes in along the tool's axis from `clearance` away, and ends that far above the object.
"""

import math
from collections.abc import Generator

import numpy as np

from trialtree.core.errors import LimitError, TreeError
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.skills.arm import LINE_END, PEAK_FORCE, ArmSkill
from trialtree.skills.planner import Planner, shifted, tool_pose, yaw_of
from trialtree.skills.ports import Numbers, optional
from trialtree.skills.skill import Failure, Steps, port

CLEARANCE = {"clearance": port(float, "metres from which it comes in, and to which it rises", 0.05)}
TOOL_ANGLES = {
    "turn": port(float, "degrees added to the tool's yaw", 0.0),
    "tilt": port(float, "degrees from pointing down, towards the tool's yaw", 0.0),
}
FORCE_LIMIT = {"max_force": optional(float, "newtons at which it stops, draws back and fails")}
HEIGHT_TOLERANCE = {
    "tolerance": port(float, "metres by which the height may be off; it feels its way there", 0.0)
}
TOUCH_FORCE = 5.0
"""The newtons that count as a touch. A Panda's estimate drifts by a few as it moves."""
FEELING_SPEED = 0.005
"""In m/s. A simulated industrial arm presses on by up to 20 N before it has stopped."""
PASSING_SPEED = 0.015
"""In m/s, beside an object's top. A finger that lands on it at full speed hits with over 100 N."""
TOUCH_GAP = 0.003
"""Metres that the tool draws back from what it has touched."""
MIN_SYMMETRY = 10
"""In degrees."""
FIXED_FINGER_GAP = 0.005
"""Metres that a finger which cannot open keeps from an object, on the way in and out."""


class ContactSkill(ArmSkill):
    """The base of skills that bring the tool to an object. A subclass writes `run`."""

    OUTPUT_PORTS = PEAK_FORCE

    def backed_off(self, pose: Array, distance: float) -> Array:
        """A tool's pose, with its fixed finger drawn sideways from the object, if it has one.

        The centre point of such a tool, like the SO-101's, is on the face of that finger.
        """
        fingers = self.arm.model.fingers
        return shifted(pose, -distance * pose[:3, 1]) if fingers and fingers.one_sided else pose

    def follow_gently(self, trajectory: Trajectory, rise: float = 0.0) -> Steps:
        """Follow a line. At the port `max_force`, go back to its start, `rise` metres, and fail."""
        yield from self.at_rest()
        if (limit := self.optional_number("max_force")) is None:
            yield from self.follow(trajectory)
        elif not (yield from self.follow_while(trajectory, self.force_is_under(limit))):
            with self.planning(status=None) as planner:
                back = planner.line(self.arm.model.forward(trajectory.start)), planner.rise(rise)
            yield from self.follow(*back)
            raise Failure(f"the tool met a force of over {limit:g} N", TrialStatus.UNOBSERVED)

    def plan_approach(self, planner: Planner, pose: Array, sooner: float = 0) -> list[Trajectory]:
        """Plan to come in from the port `clearance` away, and stop `tolerance` short of a pose.

        It stops `sooner` metres before that.
        """
        clearance, tolerance = self.number("clearance"), self.number("tolerance")
        if not 0 <= tolerance <= max(clearance, 0):
            raise LimitError(f"its tolerance must be from 0 to its clearance, not {tolerance:g}")
        end = shifted(pose, -(tolerance + sooner) * pose[:3, 2])
        return planner.approach(end, clearance - tolerance - sooner)

    def feel(self, way: Array, force: float = TOUCH_FORCE) -> Generator[Command, None, bool]:
        """Go slowly on until the tool meets a force, and return whether it did.

        Args:
            way: The offset to where it expects that, shape (3,). It goes up to twice as far, or
                less if the arm would refuse that.
            force: In N.
        """
        if not way.any():
            return False
        yield from self.at_rest()
        with self.planning(TrialStatus.UNOBSERVED) as planner:
            ends = [shifted(planner.pose, share * way) for share in np.linspace(2, 1, 5)]
            line = planner.first_possible(ends, lambda end: planner.line(end, FEELING_SPEED))
        return not (yield from self.follow_while(line, self.force_is_under(force)))

    def move_by(self, offset: Array) -> Steps:
        """Move the tool in a straight line from wherever a contact has left it."""
        yield from self.at_rest()
        with self.planning(TrialStatus.UNOBSERVED) as planner:
            line = planner.line(shifted(planner.pose, offset))
        yield from self.follow(line)

    def follow_from_here(self, line: Trajectory) -> Steps:
        """Follow a planned line, or go straight to its end if the tool is not at its start."""
        yield from self.at_rest()
        start, end = self.arm.model.forward([self.arm.commanded, line.angles[-1]])[:, :3, 3]
        at_start = np.allclose(self.arm.commanded, line.start)
        yield from self.follow(line) if at_start else self.move_by(end - start)

    def grip(self, gripper: Gripper, or_else: Trajectory) -> Steps:
        """Close the fingers. If nothing is between them, open them, follow a line and fail."""
        yield gripper.close()
        if not gripper.holding:
            self.count("failed_grasps")
            yield gripper.open()
            yield from self.follow_from_here(or_else)
            raise Failure("the gripper closed on nothing", TrialStatus.UNOBSERVED)

    def plan_stroke(
        self, planner: Planner, start: Array, end: Array, *, exact: bool
    ) -> list[Trajectory]:
        """Plan an approach to one point, a line to another at the port `speed`, and a rise."""
        way, clearance = end - start, self.number("clearance")
        heading = math.atan2(way[1], way[0])

        def plan(pose: Array) -> list[Trajectory]:
            return [
                *planner.approach(pose, clearance),
                planner.line(shifted(pose, way), self.number("speed"), exact=exact),
                planner.rise(clearance),
            ]

        pose = tool_pose(start, heading + self.angle("turn"), self.angle("tilt"))
        return planner.either_way_round(pose, plan)


class Pick(ContactSkill):
    """Grasp an object and lift it. If the fingers close on nothing, open them, rise and fail."""

    ROLES = {"arm": Arm, "gripper": Gripper}
    INPUT_PORTS = {
        "at": port(Numbers, "the object's x;y;z"),
        "yaw": port(float, "the object's, in degrees; the fingers close across it", 0.0),
        "offset": port(Numbers, "from there to the grasp: along, across, up", [0.0, 0.0, 0.0]),
        "width": port(float, "the object's, in metres, for a gripper with a fixed finger", 0.03),
        "depth": port(float, "metres from the grasp to above the object, to go slowly", 0.0),
        **TOOL_ANGLES,
        **CLEARANCE,
        **HEIGHT_TOLERANCE,
        **FORCE_LIMIT,
    }
    OUTPUT_PORTS = {"grasp": port(Numbers, "how the object is held, for Place"), **PEAK_FORCE}

    def run(self) -> Steps:
        gripper, clearance = self.device("gripper", Gripper), self.number("clearance")
        frame = self.frame("at", "yaw")
        along, across, up = self.point("offset")
        grasp = frame.moved(along, across, up, self.angle("turn"))
        tolerance = self.number("tolerance")
        height = clearance - tolerance
        slow = max(min(self.number("depth") - tolerance, height), 0)
        yield from self.at_rest()
        with self.planning() as planner:

            def plan(pose: Array) -> tuple[list[Trajectory], Trajectory | None, Trajectory]:
                beside = self.backed_off(pose, self.number("width") / 2 + FIXED_FINGER_GAP)
                approach = self.plan_approach(planner, beside, sooner=slow)
                end = shifted(beside, -tolerance * pose[:3, 2])
                passing = planner.line(end, PASSING_SPEED) if slow else None
                return approach, passing, planner.rise(height)

            pose = tool_pose(grasp.point, grasp.yaw, self.angle("tilt"))
            (*travel, descent), passing, lift = planner.either_way_round(pose, plan)
        yield gripper.open()
        yield from self.follow(*travel)
        yield from self.follow_gently(descent)
        if passing:
            yield from self.follow_gently(passing, rise=height - slow)
        if (yield from self.feel(tolerance * pose[:3, 2])):
            yield from self.move_by(-TOUCH_GAP * pose[:3, 2])
        closed_at = self.arm.model.forward(self.arm.commanded)
        yield from self.grip(gripper, or_else=lift)
        yield from self.follow_from_here(lift)
        if not gripper.holding:
            raise Failure("the object slipped out of the gripper", TrialStatus.UNOBSERVED)
        # Closing has pushed the object across the gap.
        tool = self.backed_off(closed_at, -FIXED_FINGER_GAP)
        self.set_output("grasp", np.linalg.solve(frame.matrix, tool).ravel().tolist())


class Place(ContactSkill):
    """Put down what the gripper holds, and rise. Fail if it holds nothing."""

    ROLES = {"arm": Arm, "gripper": Gripper}
    INPUT_PORTS = {
        "at": port(Numbers, "x;y;z where the object goes"),
        "yaw": optional(float, "the object's, in degrees; if not given, any that the arm can take"),
        "symmetry": optional(float, "degrees of yaw after which the object looks the same"),
        "offset": port(Numbers, "added to `at`, along the bench's axes", [0.0, 0.0, 0.0]),
        "grasp": optional(Numbers, "from Pick; without it, the tool stands for the object"),
        **CLEARANCE,
        **HEIGHT_TOLERANCE,
        **FORCE_LIMIT,
    }

    def run(self) -> Steps:
        gripper, clearance = self.device("gripper", Gripper), self.number("clearance")
        yield from self.at_rest()
        if not gripper.holding:
            raise Failure("the gripper holds nothing to place", TrialStatus.UNOBSERVED)
        with self.planning() as planner:

            def plan(pose: Array) -> list[Trajectory]:
                away = self.backed_off(shifted(pose, -clearance * pose[:3, 2]), FIXED_FINGER_GAP)
                return [*self.plan_approach(planner, pose), planner.line(away)]

            *travel, descent, retreat = planner.first_possible(self._poses(planner.pose), plan)
        yield from self.follow(*travel)
        yield from self.follow_gently(descent)
        down = self.arm.pose[:3, 2]
        if (yield from self.feel(self.number("tolerance") * down)):
            # An object that is let go while it is pressed down can spring away.
            yield from self.move_by(-TOUCH_GAP * down)
        yield gripper.open()
        yield from self.follow_from_here(retreat)

    def _poses(self, tool: Array) -> list[Array]:
        """The tool's poses that would put the object down, best first, given its present one."""
        if self.given("grasp"):
            if len(numbers := self.numbers("grasp")) != tool.size:
                raise TreeError("grasp: needs the key that Pick's port of that name wrote")
            grasp = numbers.reshape(tool.shape)
            held = tool @ np.linalg.inv(grasp)
            yaw = math.atan2(held[1, 0], held[0, 0])
        else:
            yaw = yaw_of(tool)
            grasp = np.linalg.inv(transform(tool[:3, 3], (0, 0, yaw))) @ tool
        turned = [yaw + math.radians(turn) for turn in (0, 90, -90, 180)]
        yaws = [self.angle("yaw")] if self.given("yaw") else turned
        position = self.point("at") + self.point("offset")
        if not self.given("symmetry"):
            return [transform(position, (0, 0, each)) @ grasp for each in yaws]
        if not MIN_SYMMETRY <= (symmetry := self.number("symmetry")) <= 360:
            raise TreeError(f"symmetry: should be from {MIN_SYMMETRY} to 360, not {symmetry:g}")
        turns = np.radians(np.arange(0, 360, symmetry))
        poses = [transform(position, (0, 0, yaws[0] + turn)) @ grasp for turn in turns]
        home = self.arm.model.forward(self.arm.model.home)
        return sorted(poses, key=lambda pose: -pose[:3, 1] @ home[:3, 1])


class Push(ContactSkill):
    """Push an object along the bench in a straight line, with the tool heading that way."""

    ONE_OF = (tuple(LINE_END),)
    INPUT_PORTS = {
        "at": port(Numbers, "the object's x;y;z; the tool pushes at this height"),
        **LINE_END,
        "radius": port(float, "metres from the object's centre to the tool's, as they touch", 0.03),
        "run_up": port(float, "metres before that at which the tool comes down", 0.02),
        "speed": port(float, "m/s, lowered to what the arm allows", 0.05),
        **TOOL_ANGLES,
        **CLEARANCE,
        **FORCE_LIMIT,
    }

    def run(self) -> Steps:
        at, radius = self.point("at"), self.number("radius")
        way = (self.line_end(at) - at) * (1, 1, 0)
        yield from self.at_rest()
        with self.planning() as planner:
            if not way.any():
                raise LimitError("a push needs somewhere to go")
            direction = way / np.linalg.norm(way)
            start = at - (radius + self.number("run_up")) * direction
            end = at + way - radius * direction
            *approach, stroke, rise = self.plan_stroke(planner, start, end, exact=False)
        yield from self.follow(*approach[:-1])
        yield from self.follow_gently(approach[-1])
        yield from self.follow_gently(stroke, rise=self.number("clearance"))
        yield from self.follow(rise)


class Strike(ContactSkill):
    """Hit an object with a level stroke at a set speed. One that the arm lacks is refused."""

    INPUT_PORTS = {
        "at": port(Numbers, "the object's x;y;z"),
        "heading": port(float, "of the stroke, in degrees from x"),
        "speed": port(float, "m/s"),
        "offset": port(Numbers, "of the stroke: ahead, left, up", [0.0, 0.0, 0.0]),
        "run_up": port(float, "metres before that point at which the tool starts", 0.07),
        "follow_through": port(float, "metres beyond it at which the tool stops", 0.02),
        **TOOL_ANGLES,
        **CLEARANCE,
    }

    def run(self) -> Steps:
        aim = self.frame("at", "heading").moved(*self.point("offset"))
        run_up, follow_through = self.number("run_up"), self.number("follow_through")
        yield from self.at_rest()
        with self.planning() as planner:
            if run_up + follow_through <= 0:
                raise LimitError("the stroke must end beyond where it starts")
            start, end = aim.moved(ahead=-run_up).point, aim.moved(ahead=follow_through).point
            legs = self.plan_stroke(planner, start, end, exact=True)
        yield from self.follow(*legs)
