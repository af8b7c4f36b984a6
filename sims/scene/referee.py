"""Judging a scene by the test that its rig file declares."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.sims.scene.objects import SceneObject
from trialtree.sims.scene.settings import Goal, RefereeSettings
from trialtree.sims.world import Ranges

REST_SPEED = 0.01
"""In m/s. An object that is slower counts as at rest."""
UNMOVED = 0.005
SUNK = 0.002
"""How far below a container's rim an object must reach to be inside it, in metres."""


class Referee:
    """Watches one trial.

    Args:
        settings: The test.
        objects: The scene's objects by name, where they begin.
        touched: Says whether an arm is touching an object.
    """

    def __init__(
        self,
        settings: RefereeSettings,
        objects: Mapping[str, SceneObject],
        touched: Callable[[SceneObject], bool],
    ) -> None:
        self.settings, self._objects, self._touched = settings, objects, touched
        self._starts = {name: objects[name].pose[:3, 3] for name in settings.objects}
        self._decided: Verdict | None = None
        self._interrupted: tuple[Verdict, Array] | None = None
        self.peak_force = 0.0
        """The largest net contact force on an arm so far, if the test limits it."""

    def check_goals(self) -> None:
        """Look at the scene during the trial, in case the goals need only hold once."""
        if self.settings.when == "ever" and not self._decided:
            watched = [self._objects[name] for name in self.settings.objects]
            if all(thing.speed < REST_SPEED for thing in watched) and self._judge().success:
                self._decided = self._judge()

    @contextmanager
    def interruption(self) -> Iterator[None]:
        """Let a person move objects. The verdict from before stands until they move again."""
        before = self._judge_robot()
        yield
        self._interrupted = before, self._state()

    def verdict(self) -> Verdict:
        """Return the verdict on the trial so far."""
        verdict, limit = self._decided or self._judge_robot(), self.settings.max_force
        if limit is None:
            return verdict if self.settings.objects else Verdict(None)
        measurements = {**verdict.measurements, "peak_force": self.peak_force}
        return Verdict(bool(verdict.success) and self.peak_force <= limit, measurements)

    def _state(self) -> Array:
        watched = [self._objects[name] for name in self.settings.objects]
        return np.array([value for thing in watched for value in (*thing.centre, *thing.joints)])

    def _judge_robot(self) -> Verdict:
        """Judge the objects as the robot left them, whatever a person has done since."""
        if self._interrupted:
            verdict, state = self._interrupted
            if (np.abs(self._state() - state) < UNMOVED).all():
                return verdict
        return self._judge()

    def _judge(self) -> Verdict:
        measurements: dict[str, float] = {}
        goals = self.settings.objects.items()
        met = [all([*self._tests(self._objects[name], goal, measurements)]) for name, goal in goals]
        return Verdict(all(met), measurements)

    def _tests(self, thing: SceneObject, goal: Goal, measured: dict[str, float]) -> Iterator[bool]:
        """Yield whether each part of a goal is met, and note what was measured."""
        pose = thing.pose
        position = pose[:3, 3]

        def note(quantity: str, value: float) -> float:
            measured[f"{thing.name}_{quantity}"] = float(value)
            return value

        for axis, coordinate in zip("xyz", position, strict=True):
            note(axis, coordinate)
        yield thing.speed < REST_SPEED
        yield self._touched(thing) == goal.held
        if goal.inside:
            note("distance", math.dist(position[:2], self._objects[goal.inside].pose[:2, 3]))
            yield _is_inside(thing, self._objects[goal.inside])
        if goal.near and goal.within:
            near = goal.near
            target = self._objects[near].pose[:2, 3] if isinstance(near, str) else near
            yield note("distance", math.dist(position[: len(target)], target)) <= goal.within
        if region := goal.region:
            yield all(
                a <= x <= b for a, x, b in zip(region.low, position, region.high, strict=False)
            )
        if goal.max_tilt_deg is not None:
            tilt = math.degrees(math.acos(np.clip(pose[2, 2], -1, 1)))
            yield note("tilt_deg", tilt) <= goal.max_tilt_deg
        for joint, (low, high) in goal.joints.items():
            yield low <= note(joint, thing.joint(joint)) <= high
        if goal.max_shift:
            yield note("shift", math.dist(position, self._starts[thing.name])) <= goal.max_shift


def success_ranges(settings: RefereeSettings) -> Ranges:
    """Return the bounds that a test puts on the referee's measurements."""
    ranges: dict[str, tuple[float | None, float | None]] = {
        "peak_force": (None, settings.max_force)
    }
    for name, goal in settings.objects.items():
        maxima = {"distance": goal.within, "tilt_deg": goal.max_tilt_deg, "shift": goal.max_shift}
        own = {what: (None, high) for what, high in maxima.items()} | dict(goal.joints)
        if goal.inside and not goal.within:
            own["distance"] = 0, 0
        if goal.region:
            own |= zip("xyz", zip(goal.region.low, goal.region.high, strict=False), strict=False)
        ranges |= {f"{name}_{what}": bounds for what, bounds in own.items()}
    return {name: bounds for name, bounds in ranges.items() if bounds != (None, None)}


def _is_inside(thing: SceneObject, container: SceneObject) -> bool:
    """Whether its centre of mass is over the container, and its lowest point is down in it."""
    to_container = np.linalg.inv(container.pose)
    centre: Array = to_container[:3, :3] @ thing.centre + to_container[:3, 3]
    high = np.array([container.reach(axis) for axis in np.eye(3)])
    low = np.array([-container.reach(-axis) for axis in np.eye(3)])
    if container.settings.radius:
        over = bool(math.hypot(*centre[:2]) <= container.settings.radius * container.scale)
    else:
        over = bool(((low <= centre) & (centre <= high))[:2].all())
    if not container.settings.solid:
        return over
    relative = to_container @ thing.pose
    lowest = relative[2, 3] - thing.reach(-relative[2, :3])
    return over and bool(low[2] - SUNK <= lowest <= high[2] - SUNK)
