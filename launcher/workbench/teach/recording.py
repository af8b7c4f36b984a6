"""Recording a motion from a limp arm or a leader arm, and keeping it as a CSV file."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from trialtree.core.errors import DeviceError, InputError
from trialtree.core.files import MAX_BYTES, read_text, write_atomically
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.leader import Follower, Leader
from trialtree.drivers.operator import ENTER
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.demonstration import Demonstration
from trialtree.launcher.storage.trial_table import read_numbers
from trialtree.launcher.workbench.rig import open_workbench
from trialtree.trees.procedures import Workbench

PERIOD = 0.02
MAX_SECONDS = 600
TRIGGER_CLOSES, TRIGGER_OPENS = 0.15, 0.25
"""The leader's openings at which the gripper follows. The gap keeps it from chattering."""
MEASURED = ".measured"
"""What the columns' titles end in, in a file that has commanded angles too."""


def record(rig: Rig, arm_role: str, keep: Callable[[Demonstration], None]) -> Demonstration:
    """Connect the rig, and record one motion with the operator's help.

    Args:
        rig: Its leader arm is used, if it has one. Its gripper's role is the arm's, with
            "gripper" for "arm", and its leader's likewise.
        arm_role: The arm that is being taught.
        keep: Is given the recording at once, so that no later failure loses it.
    """
    roles: dict[str, type] = {arm_role: Arm}
    gripper_role, leader_role = (partner(arm_role, kind) for kind in ("gripper", "leader"))
    for role, interface in ((gripper_role, Gripper), (leader_role, Leader)):
        if isinstance(rig.devices.get(role), interface):
            roles[role] = interface
    arm = rig.device(arm_role, Arm)
    if leader_role not in roles and not arm.can_go_limp:
        raise InputError(f"the {arm_role} cannot go limp, and the rig has no {leader_role}")
    with open_workbench(rig, roles) as bench:
        gripper = rig.device(gripper_role, Gripper) if gripper_role in roles else None
        bench.rig.prepare()
        if leader_role in roles:
            return _from_leader(bench, arm, gripper, rig.device(leader_role, Leader), keep)
        return _from_limp_arm(bench, arm, gripper, keep)


def partner(arm_role: str, kind: str) -> str:
    """The role of an arm's gripper or leader: "left_gripper" for "left_arm" or "left"."""
    return arm_role.removesuffix("arm") + kind if arm_role.endswith("arm") else f"{arm_role}_{kind}"


def save_recording(path: Path, shown: Demonstration, joints: Sequence[str]) -> None:
    """Write the columns `seconds`, each joint's radians, and `gripper` if it was recorded.

    A recording of many minutes is thinned out, so that the file is small enough to be read again.
    """
    columns = {"seconds": shown.times, **dict(zip(joints, shown.angles.T, strict=True))}
    if shown.opening is not None:
        columns["gripper"] = shown.opening
    header = ",".join(columns) + "\n"
    rows = zip(*columns.values(), strict=True)
    lines = [",".join(f"{value:.5f}" for value in row) + "\n" for row in rows]
    max_lines = (MAX_BYTES - len(header.encode())) // max(map(len, lines))
    kept = lines[:: math.ceil(len(lines) / max_lines)]
    write_atomically(path, "".join([header, *kept]).encode())


def load_recording(path: Path, joints: Sequence[str]) -> Demonstration:
    """Read a file as `save_recording` writes it. Raises InputError, naming the cause."""
    suffix = MEASURED if MEASURED in read_text(path) else ""
    titles = [name + suffix for name in joints]
    columns = read_numbers(path, ["seconds", *titles], optional=["gripper" + suffix])
    times, angles = columns["seconds"], np.column_stack([columns[title] for title in titles])
    if (np.diff(times) <= 0).any():
        after = times[np.argmax(np.diff(times) <= 0)]
        raise InputError(f"{path}: its seconds must rise, and do not after {after:g}")
    if np.abs(angles).max(initial=0) > 2 * np.pi:
        raise InputError(f"{path}: has an angle of {np.abs(angles).max():g}. They must be radians")
    return Demonstration(times, angles, columns.get("gripper" + suffix))


def _from_limp_arm(
    bench: Workbench, arm: Arm, gripper: Gripper | None, keep: Callable[[Demonstration], None]
) -> Demonstration:
    keys = {"o": "open the gripper", "c": "close it"} if gripper else {}
    is_open = gripper is not None and not gripper.confirm_open().pending

    def press(key: str | None) -> None:
        nonlocal is_open
        if gripper and key in keys:
            is_open = key == "o"
            gripper.open() if is_open else gripper.close()

    bench.choose("Take hold of the arm. It will go limp, and may fall.", {ENTER: "I have it"})
    arm.go_limp()
    try:
        while (key := bench.choose("Bring it to the start.", {ENTER: "record"} | keys)) != ENTER:
            press(key)
        shown = _sample(bench, lambda: (arm.angles, float(is_open)), keys, press)
        keep(shown)
    finally:
        arm.hold()  # However this ends, the person can let go.
    return shown


def _from_leader(
    bench: Workbench,
    arm: Arm,
    gripper: Gripper | None,
    leader: Leader,
    keep: Callable[[Demonstration], None],
) -> Demonstration:
    if len(leader.angles) != len(arm.model.joint_names):
        raise InputError("the leader does not have the same joints as the arm")
    tracking, is_open = Command.finished(), None

    def mirror() -> None:
        nonlocal is_open
        if tracking.error:
            raise DeviceError(tracking.error)
        wanted = leader.opening > (TRIGGER_CLOSES if is_open else TRIGGER_OPENS)
        if gripper and wanted != is_open:
            is_open = wanted
            gripper.open() if is_open else gripper.close()

    if isinstance(arm, Follower):
        bench.choose("Hold the leader much as the arm stands.", {ENTER: "let the arm follow"})
        goal = arm.joint_range.snap(leader.angles)
        bench.rig.finish(arm.move_to(goal))  # Slowly, since the two may be far apart.
        tracking = arm.track(lambda: leader.angles)
    bench.rig.on_poll.append(mirror)
    try:
        bench.choose("Bring it to the start.", {ENTER: "record"})
        shown = _sample(bench, lambda: (leader.angles, leader.opening), {}, lambda key: None)
        keep(shown)
    finally:
        bench.rig.on_poll.remove(mirror)
        tracking.cancel()
    return shown


def _sample(
    bench: Workbench,
    read: Callable[[], tuple[np.ndarray, float]],
    keys: dict[str, str],
    press: Callable[[str | None], None],
) -> Demonstration:
    """Read the angles and the opening until the operator presses Enter."""
    clock, began = bench.rig.clock, bench.rig.clock.now()
    times, readings = [], []
    question: Command | None = None
    while clock.now() - began < MAX_SECONDS:
        question = question or bench.operator.choose("Recording.", {ENTER: "finish"} | keys)
        times.append(clock.now() - began)
        readings.append(read())
        if not question.pending:
            if question.result not in keys:
                break
            press(question.result)
            question = None
        bench.rig.sleep(PERIOD)
    if question:
        question.cancel()
    angles, openings = zip(*readings, strict=True)
    return Demonstration(np.array(times), np.array(angles), np.array(openings))
