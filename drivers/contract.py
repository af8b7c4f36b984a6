"""What every driver of an interface must do, whether it is real, simulated or a user's own.

These checks move the robot, slowly and a little. `trialtree doctor --contract` runs them.
"""

from abc import ABC
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from trialtree.core.errors import DeviceError, LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.gripper import Gripper
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.planning import plan_joint_move, plan_line

Clause = Callable[[Rig, Any], None]
Ways = tuple[Callable[[], Array], Callable[[Array], Command], Array, Array]
"""A function that reads the position, one that commands it, and two safe positions."""
WAYS: dict[type, Callable[[Any], Ways]] = {}
CLAUSES: list[tuple[tuple[type, ...], Clause]] = []
BRAKING_SECONDS = 3.0
WRIST_TURN = 0.5
"""Radians by which the clauses for motion turn an arm's last joint."""
MAX_LATENESS = 10.0
"""In seconds. A stand-in for a robot can run far slower than real time."""
LINE_LENGTH = 0.04
"""The share of an arm's reach by which its tool rises in the clause for lines."""


def clause(*interfaces: type) -> Callable[[Clause], Clause]:
    """A decorator that adds a check to the contract of these interfaces.

    The check is called with the connected rig and the device, and raises DeviceError to fail.
    """

    def add(check: Clause) -> Clause:
        CLAUSES.append((interfaces, check))
        return check

    return add


class Movable(ABC):  # noqa: B024
    """The interfaces that `ways` has registered. Each must have the property `moving`."""


def ways(interface: type) -> Callable[[Callable[[Any], Ways]], None]:
    """A decorator that puts an interface under the contract's clauses for motion.

    The decorated function takes a device, and returns a function that reads its position as an
    array, a function from a position to a `Command`, and two positions that are safe to visit.
    """
    Movable.register(interface)
    return partial(WAYS.__setitem__, interface)


def clauses_for(device: Device) -> list[Clause]:
    """The checks that apply to a device, by its interfaces."""
    return [check for interfaces, check in CLAUSES if isinstance(device, interfaces)]


def expect(holds: object, otherwise: str) -> None:
    """In a clause: raise DeviceError with the message `otherwise`, unless `holds` is true."""
    if not holds:
        raise DeviceError(otherwise)


@clause(Device)
def may_be_stopped_twice(rig: Rig, device: Device) -> None:
    """`stop` is idempotent, and leaves the device in working order."""
    device.stop()
    device.stop()
    device.poll()


@dataclass(frozen=True)
class MotionProbe:
    """Moves any `Movable` device between its two safe positions, `here` and `there`."""

    rig: Rig
    device: Any
    where: Callable[[], Array]
    go: Callable[[Array], Command]
    here: Array
    there: Array

    @classmethod
    def of(cls, rig: Rig, device: Any) -> "MotionProbe":
        """The probe of a device, which it first moves to `here`."""
        where, go, here, there = next(f for i, f in WAYS.items() if isinstance(device, i))(device)
        rig.finish(go(here))
        return cls(rig, device, where, go, here, there)

    def progress(self) -> float:
        """How far the device has got: 0 at `here`, and 1 at `there`."""
        path = self.there - self.here
        return float((self.where() - self.here) @ path / (path @ path))

    def start_moving(self) -> Command:
        """Command a motion to `there`, and return while it is under way."""
        command = self.go(self.there)
        while command.pending and self.progress() < 0.1:
            self.rig.sleep(0.005)
        expect(command.pending, "the motion was over before it could be halted")
        return command

    def expect_rest_short_of_the_end(self) -> None:
        """Fail unless the device comes to rest before `there`, and stays at rest."""
        deadline = self.rig.clock.now() + BRAKING_SECONDS
        while self.device.moving:
            expect(self.rig.clock.now() < deadline, "it does not come to rest")
            self.rig.sleep(0.01)
        rested_at = self.progress()
        self.rig.sleep(0.2)
        expect(rested_at < 0.9, "it went all the way")
        expect(abs(self.progress() - rested_at) < 0.05, "it moved on after it said that it rested")


@ways(Arm)
def _turning_the_last_joint(arm: Arm) -> Ways:
    here, joints = arm.commanded, arm.joint_range
    turn = np.zeros_like(here)
    size = min(WRIST_TURN, (joints.high[-1] - joints.low[-1]) / 3)
    turn[-1] = np.copysign(size, joints.middle[-1] - here[-1])
    return lambda: arm.angles, arm.move_to, here, here + turn


@clause(Movable)
def returns_at_once_and_then_arrives(rig: Rig, device: Any) -> None:
    """A motion does not block, reports `moving`, and ends within 5% of its goal."""
    probe = MotionProbe.of(rig, device)
    command = probe.go(probe.there)
    expect(command.pending and device.moving, "the command blocked, or it denies moving")
    rig.finish(command)
    expect(not device.moving, "it is still moving after its command finished")
    expect(abs(probe.progress() - 1) < 0.05, f"it got {probe.progress():.0%} of the way")


@clause(Movable)
def halts_when_its_command_is_cancelled(rig: Rig, device: Any) -> None:
    """Cancelling a motion's command brakes the device."""
    probe = MotionProbe.of(rig, device)
    probe.start_moving().cancel()
    probe.expect_rest_short_of_the_end()


@clause(Movable)
def halts_when_it_is_stopped(rig: Rig, device: Any) -> None:
    """`stop` brakes the device, and fails the command that was under way."""
    probe = MotionProbe.of(rig, device)
    command = probe.start_moving()
    device.stop()
    expect(command.error, "its command did not fail")
    probe.expect_rest_short_of_the_end()


@clause(Movable)
def ignores_the_cancelling_of_an_old_command(rig: Rig, device: Any) -> None:
    """Cancelling a finished command does not disturb a newer one."""
    probe = MotionProbe.of(rig, device)
    rig.finish(old := probe.go(probe.there))
    new = probe.go(probe.here)
    old.cancel()
    rig.finish(new)
    expect(abs(probe.progress()) < 0.05, "the new command was cut short")


@clause(Movable)
def refuses_what_is_beyond_its_limits(rig: Rig, device: Any) -> None:
    """A goal that is out of range or NaN raises LimitError, and moves nothing."""
    probe = MotionProbe.of(rig, device)
    for place in (probe.here + 10, probe.here * np.nan):
        try:
            probe.go(place).cancel()
        except LimitError:
            continue
        raise DeviceError(f"it accepted {place.tolist()}")
    expect(not device.moving, "it moves after refusing")


@clause(Arm)
def follows_a_timed_line(rig: Rig, arm: Arm) -> None:
    """The tool rises a little and comes back, on its line, and neither early nor long overdue."""
    start = arm.commanded
    raised = arm.model.forward(start)
    raised[2, 3] += (length := LINE_LENGTH * arm.model.reach)
    try:
        line = plan_line(arm.model, start, raised, speed=length, pace=arm.settings.pace)
        arm.check(line)
    except LimitError as error:
        raise DeviceError(f"{error}. Start it from where its tool can rise") from None
    offset = arm.pose[:3, 3] - arm.model.forward(start)[:3, 3]  # A real arm sags.
    command, began = arm.follow(line), rig.clock.now()
    while command.pending:
        elapsed = rig.clock.now() - began
        miss = arm.pose[:3, 3] - offset - arm.model.forward(line.at(elapsed)[0])[:3, 3]
        expect(np.linalg.norm(miss[:2]) < length / 4, "it strays from the line")
        on_time = miss[2] < length / 3 and elapsed < line.duration + MAX_LATENESS
        expect(on_time, "it does not keep to the trajectory's timing")
        rig.sleep(0.02)
    rig.finish(command)
    expect(np.abs(arm.commanded - line.angles[-1]).max() < 0.05, "commanded is not where it ended")
    rig.finish(arm.move_to(start))


@clause(Arm)
def refuses_a_trajectory_that_is_too_fast_or_begins_elsewhere(rig: Rig, arm: Arm) -> None:
    """`follow` raises LimitError for either, and moves nothing."""
    _, _, here, there = WAYS[Arm](arm)
    too_fast = plan_joint_move(arm.model, here, there).slowed(0.5)
    for trajectory in (too_fast, plan_joint_move(arm.model, there, here, arm.settings.pace)):
        try:
            arm.follow(trajectory).cancel()
        except LimitError:
            continue
        raise DeviceError("it accepted the trajectory")
    expect(not arm.moving, "it moves after refusing")


@clause(Arm)
def reports_its_angles_and_any_force_as_numbers(rig: Rig, arm: Arm) -> None:
    """There is an angle for each joint of its model, and a force has three parts."""
    expect(np.shape(arm.angles) == arm.model.home.shape, "its joints are not its model's")
    if arm.measures_force:
        expect(np.shape(arm.force) == (3,), "force must have the shape (3,)")
        expect(np.isfinite(arm.force).all(), "its force is not a number")


@clause(Gripper)
def holds_nothing_when_empty_and_confirms_each_opening(rig: Rig, gripper: Gripper) -> None:
    """An empty gripper is not `holding`, `stop` does not open it, and openings are timed."""
    rig.finish(gripper.close())
    expect(not gripper.holding, "it says that it holds something")
    opened = gripper.confirm_open()
    gripper.stop()
    rig.sleep(0.3)
    expect(opened.pending or opened.error, "it opened when it was stopped")
    opened, before = gripper.confirm_open(), rig.clock.now()
    rig.finish(gripper.open())
    rig.finish(opened)
    expect(before <= gripper.opened_at <= rig.clock.now(), "opened_at is not when it opened")


@clause(Camera)
def gives_colour_frames_in_order_and_none_from_before(rig: Rig, camera: Camera) -> None:
    """Frames are 8-bit BGR, with rising timestamps from within the time asked for."""
    rig.sleep(0.2)
    since = rig.clock.now()
    rig.sleep(0.6)
    times = [frame.time for frame in camera.frames(since)]
    expect(times, "no frame came")
    expect(since <= times[0] and times[-1] <= rig.clock.now(), "a frame is from the wrong time")
    expect((np.diff(times) > 0).all(), "frames are out of order")
    image = camera.frames(since)[-1].image()
    expect(image.dtype == np.uint8 and image.shape[2:] == (3,), "pictures must be 8-bit BGR")


@clause(Operator)
def answers_with_one_of_the_keys_offered(rig: Rig, operator: Operator) -> None:
    """A question's result is one of its keys."""
    answer = rig.finish(operator.choose("Press either key.", {"y": "this one", "n": "or this"}))
    expect(answer in ("y", "n"), f"it answered {answer!r}")
