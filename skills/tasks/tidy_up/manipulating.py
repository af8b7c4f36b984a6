"""Skills that turn a unit motion into routes for the general skills, and that stand clear."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from trialtree.core.errors import LimitError, TreeError, unknown
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.tasks.desk_tool import Fingertips
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.motions import Verb
from trialtree.perception.desk.view import View
from trialtree.skills.arm import ArmSkill
from trialtree.skills.planner import HEIGHT_TOLERANCE
from trialtree.skills.ports import GeometricSkill, Numbers, optional
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration, DeskSkill
from trialtree.skills.tasks.tidy_up.routes import targets_of

MAX_TILT = math.radians(35)
"""From pointing down, beyond which a rise may catch the tool on something."""
ARRIVED = 1e-3
"""In radians."""


class Handling(IntEnum):
    """The subtrees that carry out unit motions, in the order of the tree's Switch."""

    PUSH = 0
    PULL = 1
    CARRY = 2


class DescribeMotion(DeskSkill):
    """Say which subtree carries out a unit motion, and give that subtree's ports."""

    INPUT_PORTS = {
        "motion": port(int, "from SelectMotion"),
        "view": port(View, "from Look"),
        "goal": port(View, "from LookAtGoal"),
    }
    OUTPUT_PORTS = {
        "handling": port(int, "0 to push, 1 to pull and 2 to carry, for a Switch"),
        "target": port(str, "what is pushed, pulled or carried"),
        "to": port(str, "where it is carried"),
        "to_view": port(View, "the view that shows that place"),
    }

    def run(self) -> None:
        motion = self.calibration.desk.motions[self.get_input("motion")]
        pushes_and_pulls = {Verb.CLOSE: Handling.PUSH, Verb.OPEN: Handling.PULL}
        self.set_output("handling", pushes_and_pulls.get(motion.verb, Handling.CARRY).value)
        for name, target in zip(("target", "to"), targets_of(motion), strict=True):
            self.set_output(name, target)
        self.set_output("to_view", self.get_input("goal" if motion.verb is Verb.PLACE else "view"))


class FindRoute(DeskSkill, GeometricSkill):
    """Find a target in a view, and say where the tool must go. Fail if it is out of reach."""

    ROLES = {"arm": Arm}
    READS = ("arm",)
    INPUT_PORTS = {
        "to": port(str, "a part, or NAME_top, NAME_inside, NAME_opening or NAME_closing"),
        "view": port(View, "the goal's, to find where an object belongs"),
        "item": optional(str, "the part that is to be put down there"),
    }
    OUTPUT_PORTS = {
        "at": port(Numbers, "x;y;z to which the tool comes down"),
        "yaw": port(float, "its degrees"),
        "via": port(Numbers, "the later points of a push or a pull"),
        "clearance": port(float, "metres from there up to where it clears everything"),
        "tolerance": port(float, "metres over which it must feel its way"),
        "width": port(float, "of what it grasps"),
        "depth": port(float, "metres from `at` to above that, if it is tall"),
        "symmetry": port(float, "degrees after which that looks the same"),
    }

    @classmethod
    def mistakes(cls, attributes: Mapping[str, str], calibration: Any) -> Iterable[str]:
        yield from super().mistakes(attributes, calibration)
        name = attributes.get("to", "{}")
        if not isinstance(calibration, DeskCalibration) or "{" in name:
            return
        if name not in (targets := calibration.routes.targets):
            yield f"to: {unknown('target', name, targets)}"

    def run(self) -> None:
        calibration, name = self.calibration, self.get_input("to")
        if name not in (targets := calibration.routes.targets):
            raise TreeError(f"to: {unknown('target', name, targets)}")
        fingertips = Fingertips.of(self.device("arm", Arm), calibration.tool)
        locator = Locator(calibration.desk, self.get_input("view"))
        try:
            route = targets[name](locator, self.get_input("item") if self.given("item") else None)
            above = replace(route.start, z=calibration.travel_height)
            for pose in (above, route.start):
                fingertips.require_reach(pose)
        except (NotSeenError, LimitError) as error:
            raise Failure(str(error)) from None
        start, *via = map(fingertips.tcp, (route.start, *route.via))
        self.set_output("at", start.point.tolist())
        self.set_output("yaw", math.degrees(start.yaw))
        self.set_output("via", [number for pose in via for number in pose.point.tolist()])
        self.set_output("clearance", max(above.z - route.start.z, route.tolerance))
        for key in ("tolerance", "width", "depth", "symmetry"):
            self.set_output(key, float(getattr(route, key)))


class MoveToLookPose(DeskSkill, ArmSkill):
    """Rise clear of the desk, and go where the wrist camera sees all of it."""

    @cached_property
    def _fingertips(self) -> Fingertips:
        return Fingertips.of(self.arm, self.calibration.tool)

    @cached_property
    def _look_angles(self) -> Array:
        return self._fingertips.angles(self.calibration.look_pose)

    def run(self) -> Steps:
        yield from self.at_rest()
        with self.planning(status=None) as planner:
            if np.abs(planner.angles - self._look_angles).max() < ARRIVED:
                return
            tips, moves = self._fingertips.transform(planner.angles), []
            if (climb := self.calibration.travel_height - tips[2, 3]) > HEIGHT_TOLERANCE:
                if tips[2, 2] < math.cos(MAX_TILT):
                    advice = "Guide it clear of the desk"
                    raise TreeError(f"the gripper is low and not pointing down. {advice}")
                moves.append(planner.rise(climb))
            moves.append(planner.to_angles(self._look_angles))
        yield from self.follow(*moves)
