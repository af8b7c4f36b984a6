"""Screening many throws against an arm's limits at once, and finding which limit is in the way.

Throws here are rows of three plane angles and three speeds, in radians. The screen knows nothing
of obstacles or of the arm's own shape, so a throw that is to be used must still pass `is_safe`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm, ArmSettings
from trialtree.drivers.robots.swing import ramp_time
from trialtree.drivers.robots.throw_plane import ThrowPlane, direction, throw_plane
from trialtree.trees.throwing import pace_advice, refusal

SAMPLES = 40_000
"""How many poses a search tries."""
MAX_CHECKED = 300
"""How many of the screened throws are put to the arm's own checks."""
ENOUGH = 10
"""A wider limit is advised only if so many of the samples then fit: one could be luck."""
FACTORS = (1.25, 1.5, 2, 3, 5, 10)
"""The steps in which a speed or an acceleration is raised, in search of what would do."""
WIDENINGS_DEG = (10, 20, 30, 45, 60, 90)
RISES = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
"""The same for the shoulder's height, in metres."""


@dataclass(frozen=True, eq=False)
class Envelope:
    """The limits of an arm's three throwing joints, in a form that a search can vary."""

    plane: ThrowPlane
    settings: ArmSettings
    angle_range: Array
    """The min and max, (2, 3)."""
    speeds: Array
    accelerations: Array

    @classmethod
    def of(cls, arm: Arm) -> "Envelope":
        """Return an arm's limits at its `max_pace`."""
        plane, model = throw_plane(arm.model), arm.model
        rates = arm.max_pace * np.array([model.max_speeds, model.max_accelerations])
        return cls(plane, arm.settings, plane.angle_range, *rates[:, plane.joints])

    def fits(self, throws: Array) -> NDArray[np.bool_]:
        """Return whether each throw's swing keeps to the limits and above the bench."""
        fitting = np.asarray((np.abs(throws[:, 3:]) <= self.speeds).all(axis=1))
        angles, speeds = np.hsplit(throws[fitting], 2)
        half_ramp = ramp_time(speeds, self.accelerations)[:, None] / 2
        times = np.linspace(-half_ramp, half_ramp + self.settings.follow_through, 5)
        path = angles + speeds * times
        heights = self.plane.joint_positions(path)[..., 1:, 1]
        tip = heights[..., -1] - self.settings.payload_length * np.cos(self.plane.tilt(path))
        clear = np.minimum(heights.min(axis=-1), tip) > self.settings.payload_radius
        inside = ((self.angle_range[0] <= path) & (path <= self.angle_range[1])).all(axis=-1)
        fitting[fitting] = (clear & inside).all(axis=0)
        return fitting

    def velocity_map(self, angles: Array, beyond: float = 0.0) -> Array:
        """Return the (x, z) velocity for each joint's speed, (N, 2, 3), at angles (N, 3).

        It is that of the point `beyond` metres past the fingers.
        """
        levers = self.point(angles, beyond)[:, None] - self.plane.joint_positions(angles)[:, :3]
        return np.stack([-levers[..., 1], levers[..., 0]], axis=1)

    def point(self, angles: Array, beyond: float = 0.0) -> Array:
        """Return the (x, z) of the point so many metres past the fingers, (N, 2)."""
        fingers = self.plane.joint_positions(angles)[:, -1]
        return np.asarray(fingers + beyond * direction(self.plane.tilt(angles)))


Search = Callable[[Envelope], Array]
"""Returns throws that fit an envelope and do a job, (N, 6), the best first."""
Relaxation = Callable[[int], tuple[Envelope, str]]
"""For a step from 0, the envelope with a limit widened that far, and the change in words."""


def find_throws(arm: Arm, search: Search, count: int, job: str) -> Array:
    """Return from one to `count` of a search's best throws that the arm accepts, in radians.

    Raises:
        InputError: There is none. It says that the arm cannot do `job`, and what is in the way.
    """
    envelope = Envelope.of(arm)
    found = search(envelope)
    # In ever longer strides, since an obstacle may refuse all of the best.
    ranks = np.unique(np.geomspace(1, max(len(found), 1), MAX_CHECKED).astype(int)) - 1
    safe, errors = [], []
    for throw in found[ranks[: len(found)]]:
        if error := refusal(arm, np.degrees(throw)):
            errors.append(error)
        else:
            safe.append(throw)
        if len(safe) == count:
            break
    if safe:
        return np.array(safe)
    if len(errors) >= ENOUGH:
        cause = f"its joints could, but every such throw is refused. In the best, {errors[0]}"
    else:
        cause = _binding_limit(envelope, search)
    raise InputError(f"this arm cannot {job}: {cause}{pace_advice(arm)}")


def _binding_limit(envelope: Envelope, search: Search) -> str:
    """Name the least change that would do: of one limit if possible, or else of several."""

    def is_enough(relaxation: Relaxation, step: int) -> bool:
        return len(search(relaxation(step)[0])) >= ENOUGH

    for relaxations in _relaxations(envelope):
        helping = [each for each in relaxations if is_enough(each, len(FACTORS) - 1)]
        for step in range(len(FACTORS)):
            if changes := [each(step)[1] for each in helping if is_enough(each, step)]:
                return f"by a ballistic estimate, it needs {', or '.join(changes)}"
    return (
        f"by a ballistic estimate, not even {FACTORS[-1]} times its speeds and accelerations would "
        "do. Its joints' ranges, its size and the bench leave no such throw"
    )


def _relaxations(envelope: Envelope) -> Iterator[list[Relaxation]]:
    joints = range(len(envelope.speeds))
    yield [
        *(partial(_faster, envelope, [joint], ["speeds"]) for joint in joints),
        *(partial(_faster, envelope, [joint], ["accelerations"]) for joint in joints),
        *(partial(_wider, envelope, joint) for joint in joints),
        partial(_higher, envelope),
    ]
    yield [partial(_faster, envelope, list(joints), [kind]) for kind in ("speeds", "accelerations")]
    yield [partial(_faster, envelope, list(joints), ["speeds", "accelerations"])]


def _faster(
    envelope: Envelope, joints: list[int], kinds: list[str], step: int
) -> tuple[Envelope, str]:
    factors = np.where(np.isin(range(3), joints), FACTORS[step], 1)
    raised = {kind: factors * getattr(envelope, kind) for kind in kinds}
    units = {"speeds": "rad/s", "accelerations": "rad/s²"}
    figures = " and ".join(
        f"{', '.join(f'{value:.3g}' for value in raised[kind][joints])} {units[kind]}"
        for kind in kinds
    )
    limits = " and ".join(kind.removesuffix("s") for kind in kinds)
    names = ", ".join(envelope.plane.names[joint] for joint in joints)
    words = f"about {FACTORS[step]:g} times the {limits} limit of {names} ({figures})"
    return replace(envelope, **raised), words


def _wider(envelope: Envelope, joint: int, step: int) -> tuple[Envelope, str]:
    wider = envelope.angle_range.copy()
    wider[:, joint] += math.radians(WIDENINGS_DEG[step]) * np.array([-1, 1])
    words = f"about {WIDENINGS_DEG[step]}° more range each way at {envelope.plane.names[joint]}"
    return replace(envelope, angle_range=wider), words


def _higher(envelope: Envelope, step: int) -> tuple[Envelope, str]:
    plane = replace(envelope.plane, shoulder_height=envelope.plane.shoulder_height + RISES[step])
    return replace(
        envelope, plane=plane
    ), f"to stand about {RISES[step]:g} m higher above the bench"
