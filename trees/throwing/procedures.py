"""The calibration procedures that the throwing tasks share."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from trialtree.core.errors import InputError, LimitError
from trialtree.drivers.arm import Arm
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import ENTER
from trialtree.drivers.robots.planar_arm import JOINTS
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.drivers.robots.swing import plan_swing
from trialtree.drivers.robots.throw_plane import throw_plane
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.perception.standing import Standing, find_standing
from trialtree.trees.procedures import Procedure, RigValues, Workbench
from trialtree.trees.throwing import is_planar

SQUARE_POSE = np.radians([0, 90, 0])
SQUARE_LINKS = ("the upper arm is plumb", "the forearm is level", "the hand is level")
JOGS_DEG = {"j": -0.1, "k": 0.1, "h": -1.0, "l": 1.0}
"""The keys that nudge a joint, and by how much."""
PACES = (0.2, 0.4, 0.6, 0.8, 1.0)
MAX_TRAVEL_PACE = 0.15
"""The share of each of those at which a model arm moves between swings."""


def joints(bench: Workbench) -> RigValues:
    """Measure `home_deg`: the operator nudges each link true against a spirit level."""
    arm = bench.rig.device("arm", ThrowingArm)
    home = getattr(arm.planar, "home_deg", None)
    if home is None:
        raise InputError("this arm has no home_deg to calibrate")
    pose = SQUARE_POSE
    bench.rig.finish(arm.move_to(pose))
    choices = {ENTER: "it is"} | {key: f"{turn:+g}°" for key, turn in JOGS_DEG.items()}
    for axis, aim in zip(np.eye(len(JOINTS)), SQUARE_LINKS, strict=True):
        while (key := bench.choose(f"Nudge until {aim}.", choices)) != ENTER:
            pose = pose + axis * math.radians(JOGS_DEG[str(key)])
            bench.rig.finish(arm.move_to(pose))
    return {"arm.home_deg": (home - np.degrees(arm.angles - SQUARE_POSE)).round(2).tolist()}


def ramp(bench: Workbench) -> RigValues:
    """Find a safe pace: each joint swings empty-handed, ever faster, until told to stop."""
    arm = bench.rig.device("arm", Arm)
    planar = is_planar(arm)
    travel = arm.settings.pace if planar else MAX_TRAVEL_PACE
    gripper = bench.rig.device("gripper", Gripper)
    bench.confirm("The gripper will open, and stay open. Take what it holds.")
    bench.rig.finish(gripper.open())
    proven: dict[str, Any] = {}
    for pace in PACES:
        swings = [_swing_of(arm, joint, travel * pace, pace) for joint in range(len(JOINTS))]
        question = f"Next, each joint swings at {pace:.0%} of its limits. Stand clear."
        if bench.choose(question, {ENTER: "swing", "q": "end here"}) == "q":
            break
        for swing in swings:
            back = plan_joint_move(arm.model, arm.commanded, swing.start, travel * pace)
            bench.rig.finish(arm.follow(back))
            bench.rig.finish(arm.follow(swing))
        if not bench.agrees("Did it run smoothly, with no knock or slip?"):
            break
        proven = {"arm.pace" if planar else "arm.max_pace": pace}
    return proven


def find_at_two_marks(bench: Workbench, item: str) -> list[Standing]:
    """Measure an item where the operator stands it: below the shoulder, and `bench.size` on."""
    bench.confirm(f"Take the {item} out of the camera's view, and yourself too.")
    empty = bench.photograph()
    found = []
    for place in ("below the arm's shoulder", f"{bench.size:g} m further forward"):
        bench.confirm(f"Stand the {item} on the table in the arm's plane, {place}, and step away.")
        found.append(find_standing(empty, bench.photograph()))
    return found


def _swing_of(arm: Arm, joint: int, pace: float, max_pace: float) -> Trajectory:
    """Plan a swing of one joint at its top speed, as near to the arm's home as is safe."""
    plane, axis = throw_plane(arm.model), np.eye(len(JOINTS))[joint]
    home, speeds = plane.to_plane(arm.model.home), max_pace * arm.model.max_speeds[plane.joints]
    for shift in sorted(np.radians(range(-180, 181, 5)), key=abs):
        try:
            swing = plan_swing(arm, home + shift * axis, speeds * axis, (pace, max_pace))
        except LimitError:
            continue
        return replace(swing, open_at=None)
    raise InputError(f"the {plane.names[joint]} has no room to reach its top speed and brake again")


ARM_PROCEDURES = {
    "joints": Procedure(joints, {"arm": ThrowingArm}),
    "ramp": Procedure(ramp, {"arm": Arm, "gripper": Gripper}, settings={"rig.arm.pace": 1}),
}
