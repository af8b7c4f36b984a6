"""Skills that move any arm: to joint angles, to a pose, along a line, or until it touches."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

import numpy as np

from trialtree.core.errors import LimitError, TreeError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.skills.planner import Planner, shifted, tool_pose, yaw_of
from trialtree.skills.ports import POSE_OUTPUTS, GeometricSkill, Numbers, optional
from trialtree.skills.skill import RECHECK_SECONDS, Failure, Steps, port, require_finite

ORIENTATION = {
    "yaw": optional(float, "degrees about the vertical; the fingers close across this heading"),
    "tilt": optional(float, "degrees from pointing down, towards that heading"),
    "roll": optional(float, "degrees about the tool's own axis"),
}
LINE_END = {
    "to": optional(Numbers, "x;y;z of the line's end, or x;y to keep the height"),
    "by": optional(Numbers, "instead, the offset to it along the bench's axes"),
}
PACE = {"pace": optional(float, "the fraction of top speed; the rig's if not given")}
PEAK_FORCE = {"peak_force": port(float, "newtons by which the tool's force changed, at most")}
EASING_SPEED = 0.25
"""The fraction of its speed at which the tool eases off after a contact."""


class ArmSkill(GeometricSkill):
    """The base of skills that move an arm. A subclass writes `run`.

    It waits for `at_rest`, plans every motion within `planning`, and then calls `follow`. So a
    request that the arm refuses moves nothing.
    """

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"arm": Arm}
    _first_force: Array | None = None
    _peak_force = 0.0

    def initialise(self) -> None:
        super().initialise()
        self._first_force, self._peak_force = None, 0.0

    @property
    def arm(self) -> Arm:
        """The device in the role `arm`."""
        return self.device("arm", Arm)

    @property
    def joint_units(self) -> Array:
        """For each joint, what 1 in a tree means: a degree in radians, or a metre if it slides."""
        chain = self.arm.model.chain
        return np.where(chain.slides @ chain.coupling.astype(bool), 1, np.radians(1))

    def at_rest(self) -> Steps:
        """Wait until the arm is still, as it may not be just after a halted motion."""
        arm = self.arm
        while arm.moving:
            yield self.sleep(RECHECK_SECONDS)
            self._track_force()

    @contextmanager
    def planning(self, status: TrialStatus | None = TrialStatus.REFUSED) -> Iterator[Planner]:
        """Give a `Planner`, and fail with this status if the arm refuses anything in the block."""
        try:
            yield Planner(self.arm)
        except LimitError as error:
            raise Failure(str(error), status) from error

    def follow(self, *trajectories: Trajectory) -> Steps:
        """Follow planned trajectories, each to its end."""
        for trajectory in trajectories:
            yield from self.at_rest()
            if trajectory.duration and self.given("peak_force"):
                yield from self.follow_while(trajectory, lambda: True)
            elif trajectory.duration:
                yield self._start(trajectory)

    def follow_while(
        self, trajectory: Trajectory, condition: Callable[[], bool]
    ) -> Generator[Command, None, bool]:
        """Follow a trajectory, but stop as soon as a condition is false.

        Returns:
            Whether it held to the end.
        """
        yield from self.at_rest()
        if not condition():
            return False
        command = self._start(trajectory)
        try:
            while (held := condition()) and command.pending:
                yield self.sleep(RECHECK_SECONDS)
                self._track_force()
            if command.error is not None:
                raise Failure(command.error, device=command.role)
        finally:
            command.cancel()
        yield from self.at_rest()
        return held

    def force_is_under(self, limit: float) -> Callable[[], bool]:
        """Return a test that the force on the tool is within `limit` newtons of what it is now.

        So the weight of a load and the sensor's offset do not count. It is false for a NaN.
        """
        if limit <= 0:
            raise TreeError(f"a force must be above zero, not {limit:g}")
        arm = self.arm
        bias = arm.force.copy()
        return lambda: bool(np.linalg.norm(arm.force - bias) < limit)

    def optional_number(self, name: str) -> float | None:
        """An `optional` input's number, or None."""
        return self.number(name) if self.given(name) else None

    def orientation(self) -> list[float]:
        """The ports of `ORIENTATION` in radians, with 0 for those that are left out."""
        return [self.angle(name) if self.given(name) else 0.0 for name in ORIENTATION]

    def line_end(self, start: Array) -> Array:
        """The point that the ports of `LINE_END` give, for a line from the point `start`."""
        if self.given("to"):
            return self.point("to", z=start[2])
        return np.asarray(start + self.point("by"))

    def set_tool_pose(self) -> None:
        """Write where the tool is measured to be, to the ports of `POSE_OUTPUTS`."""
        pose = self.arm.pose
        require_finite(pose, device=self.role("arm"))
        x, y, z = pose[:3, 3].tolist()
        self.set_pose(Pose(x, y, z, yaw_of(pose)))

    def _track_force(self) -> None:
        """Keep the port `PEAK_FORCE` up to date, so that it is there if the skill fails."""
        if self._first_force is not None:
            change = np.linalg.norm(self.arm.force - self._first_force)
            self._peak_force = float(np.maximum(self._peak_force, change))  # It keeps a NaN.
            self.set_output("peak_force", self._peak_force)

    def _start(self, trajectory: Trajectory) -> Command:
        if self._first_force is None and self.given("peak_force"):
            self._first_force = self.arm.force.copy()
            self._track_force()
        try:
            return self.arm.follow(trajectory)
        except LimitError as error:  # It was checked, so something has moved the arm since.
            raise Failure(str(error)) from error


class MoveJoints(ArmSkill):
    """Move the arm to joint angles, in a straight line in joint space."""

    REPEATABLE = True
    INPUT_PORTS = {"angles": optional(Numbers, "in degrees; its home if not given"), **PACE}

    def run(self) -> Steps:
        goal = self.arm.model.home
        if self.given("angles"):
            if len(angles := self.numbers("angles")) != len(goal):
                raise Failure(
                    f"the arm has {len(goal)} joints, but {len(angles)} angles were given"
                )
            goal = angles * self.joint_units
        yield from self.at_rest()
        # Angles that no learner chose would be refused in every trial, so they end the run.
        with self.planning(TrialStatus.REFUSED if self.step else None) as planner:
            move = planner.to_angles(goal, self.optional_number("pace"))
        yield from self.follow(move)


class MoveTo(ArmSkill):
    """Move the tool to a pose, in a straight line in joint space. By default it points down."""

    REPEATABLE = True
    INPUT_PORTS = {
        "at": port(Numbers, "x;y;z, or x;y to keep the height"),
        "offset": port(Numbers, "added to it, along the bench's axes", [0.0, 0.0, 0.0]),
        **ORIENTATION,
        **PACE,
    }

    def run(self) -> Steps:
        yield from self.at_rest()
        with self.planning() as planner:
            position = self.point("at", z=planner.pose[2, 3]) + self.point("offset")
            pose = tool_pose(position, *self.orientation())
            move = planner.to_pose(pose, self.optional_number("pace"))
        yield from self.follow(move)


class MoveLine(ArmSkill):
    """Move the tool in a straight line. It keeps its orientation, unless any angle is given."""

    REPEATABLE = True
    ONE_OF = (tuple(LINE_END),)
    INPUT_PORTS = {
        **LINE_END,
        "speed": optional(float, "m/s, lowered to what the arm allows; by default the rig's pace"),
        **ORIENTATION,
    }
    OUTPUT_PORTS = PEAK_FORCE

    def run(self) -> Steps:
        yield from self.at_rest()
        with self.planning() as planner:
            pose = planner.pose
            pose[:3, 3] = self.line_end(pose[:3, 3])
            if any(map(self.given, ORIENTATION)):
                pose = tool_pose(pose[:3, 3], *self.orientation())
            line = planner.line(pose, self.optional_number("speed"))
        yield from self.follow(line)


class MoveUntilContact(ArmSkill):
    """Move the tool in a straight line until it meets a force, and ease off to that, or fail."""

    REPEATABLE = True
    ONE_OF = (tuple(LINE_END),)
    INPUT_PORTS = {
        **LINE_END,
        "force": port(float, "newtons at which it stops", 5.0),
        "speed": port(float, "m/s; the slower, the less the force overshoots", 0.01),
    }
    OUTPUT_PORTS = POSE_OUTPUTS | {"distance": port(float, "metres that it went")} | PEAK_FORCE

    def run(self) -> Steps:
        yield from self.at_rest()
        with self.planning() as planner:
            first, speed = planner.pose, self.number("speed")
            line = planner.line(shifted(first, self.line_end(first[:3, 3]) - first[:3, 3]), speed)
        start, is_free = self.arm.pose[:3, 3], self.force_is_under(self.number("force"))
        touched = not (yield from self.follow_while(line, is_free))
        if touched:  # It has pressed on while it braked.
            with self.planning(status=None) as planner:
                back = planner.line(first, EASING_SPEED * speed)
            yield from self.follow_while(back, lambda: not is_free())
        self.set_tool_pose()
        self.set_output("distance", np.linalg.norm(self.arm.pose[:3, 3] - start))
        if not touched:
            raise Failure("the tool touched nothing along the line", TrialStatus.UNOBSERVED)


class ReadArm(ArmSkill):
    """Read where the tool is now, and the joints' angles."""

    READS = ("arm",)
    OUTPUT_PORTS = POSE_OUTPUTS | {"angles": port(Numbers, "in degrees")}

    def run(self) -> None:
        self.set_tool_pose()
        self.set_output("angles", (self.arm.angles / self.joint_units).tolist())
