"""Calibrating the throwing arm and the net."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from trialtree.core.errors import DeviceError, InputError, LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.planar_arm import JOINTS, ArmModel
from trialtree.drivers.robots.swing import plan_move, plan_swing
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.goal import Goal
from trialtree.drivers.tasks.throwing_arm import ThrowingArm

SQUARE_POSE = np.radians([0, 90, 0])
SQUARE_LINKS = ("the upper arm is plumb", "the forearm is level", "the hand is level")
JOGS_DEG = {"j": -0.1, "k": 0.1, "h": -1.0, "l": 1.0}
PACES = (0.2, 0.4, 0.6, 0.8, 1.0)
KNOCKS = 4
MIN_CONTRAST = 1.2


def joints(rig: Rig, operator: Operator, size: float) -> dict[str, Any]:
    """The person nudges each link true against a spirit level, which shows where home really is."""
    arm = rig.device("arm", ThrowingArm)
    if (home := getattr(arm.settings, "home_deg", None)) is None:
        raise InputError("this arm has no home_deg to calibrate")
    pose = SQUARE_POSE
    _move(rig, arm, pose)
    choices = {ENTER: "it is"} | {key: f"{turn:+g}°" for key, turn in JOGS_DEG.items()}
    for axis, aim in zip(np.eye(len(JOINTS)), SQUARE_LINKS, strict=True):
        while (key := rig.finish(operator.choose(f"Nudge until {aim}.", choices))) != ENTER:
            _move(rig, arm, pose := pose + axis * math.radians(JOGS_DEG[str(key)]))
    return {"arm.home_deg": (home - np.degrees(arm.angles - SQUARE_POSE)).round(2).tolist()}


def ramp(rig: Rig, operator: Operator, size: float) -> dict[str, Any]:
    """Each joint swings empty-handed at a rising share of its limits, while the person agrees."""
    arm, gripper = rig.device("arm", ThrowingArm), rig.device("gripper", Gripper)
    rig.finish(operator.confirm("The gripper will open, and stay open. Take what it holds."))
    rig.finish(gripper.open())
    proven: dict[str, Any] = {}
    for pace in PACES:
        model = arm.settings.model_validate(arm.settings.model_dump() | {"pace": pace})
        swings = [_swing_of(model, joint) for joint in range(len(JOINTS))]
        question = f"Next, each joint swings at {pace:.0%} of its limits. Stand clear."
        if rig.finish(operator.choose(question, {ENTER: "swing", "q": "end here"})) == "q":
            break
        for swing in swings:
            rig.finish(arm.follow(plan_move(model, arm.angles, model.load_pose)))
            rig.finish(arm.follow(swing))
        question = "Did it run smoothly, with no knock or slip?"
        if rig.finish(operator.choose(question, {"y": "yes", "n": "no"})) == "n":
            break
        proven = {"arm.pace": pace}
    return proven


def net(rig: Rig, operator: Operator, size: float) -> dict[str, Any]:
    """The threshold lies midway, by ratio, between the softest hit and the hardest near miss."""
    goal = rig.device("goal", Goal)

    def felt(request: str, number: int) -> float:
        rig.finish(operator.choose("Empty the net, and let it hang still.", {ENTER: "it is still"}))
        since = rig.clock.now()
        rig.finish(operator.confirm(f"{request} ({number + 1} of {KNOCKS})."))
        return goal.jolt(since)

    hit = min(felt("Toss the ball gently into the net", n) for n in range(KNOCKS))
    miss = max(felt("Bounce the ball off the rim, so that it stays out", n) for n in range(KNOCKS))
    if hit <= MIN_CONTRAST * miss:
        raise DeviceError(
            f"the softest hit ({hit:.1f} m/s²) cannot be told from the hardest miss ({miss:.1f}). "
            "Hang the sensor lower in the net, away from the rim"
        )
    return {"goal.hit_threshold": round(math.sqrt(hit * max(miss, hit / 10)), 1)}


def _move(rig: Rig, arm: ThrowingArm, angles: Array) -> None:
    rig.finish(arm.follow(plan_move(arm.settings, arm.angles, angles)))


def _swing_of(model: ArmModel, joint: int) -> Trajectory:
    """A swing of one joint at its top speed, as near to the load pose as is safe."""
    axis = np.eye(len(JOINTS))[joint]
    for shift in sorted(np.radians(range(-180, 181, 5)), key=abs):
        try:
            swing = plan_swing(model, model.load_pose + shift * axis, model.max_speeds * axis)
        except LimitError:
            continue
        return replace(swing, open_at=None)
    raise InputError(f"the {JOINTS[joint]} has no room to reach its top speed and brake again")
