"""The film of a throwing world: its arm, and an object that is held and then flies."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from trialtree.core.film import (
    Body,
    Film,
    Joint,
    Model,
    Shape,
    Signals,
    Snapshots,
    Viewpoint,
    slides,
)
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.robots.figure import arm_model, bench_model, motion_signals
from trialtree.drivers.robots.throw_plane import ThrowPlane
from trialtree.sims.bullet import STEP

if TYPE_CHECKING:
    from trialtree.sims.throwing.world import ThrowingWorld

ROLE = "arm"
PLANE = "throw plane"
"""The body whose frame is that of the world's (x, z)."""
FLIGHT_COLUMNS = ("x", "z", "tilt")
STEPS_A_SAMPLE = 4
BENCH_SIZE = 8.0, 0.8
SIDE_VIEW = Viewpoint(azimuth_deg=-90, elevation_deg=8)


def thrown_model(name: str, shapes: Sequence[Shape], grip_offset: float = 0) -> Model:
    """Return an object twice: in the fingers, and in flight. One at most is seen at a time.

    Args:
        name: The group of its signals.
        shapes: When it is upright.
        grip_offset: How many metres above its origin it is held.
    """
    in_fingers = transform((0, 0, grip_offset), (math.pi, 0, 0))
    held = Body(f"held {name}", shapes, [Joint("slide", "held/now")], f"{ROLE}/tool", in_fingers)
    joints = [*slides(name, "xz"), Joint("turn", f"{name}/tilt", (0, -1, 0))]
    return Model(name, [held, Body(name, shapes, joints, PLANE, trail=True)])


def throw_film(
    world: "ThrowingWorld", snapshots: Snapshots, thrown: Model, flight: Array | None
) -> Film:
    """Return the film of a throw.

    Args:
        world: Whose snapshots begin with whether it is loaded.
        snapshots: Of this pass.
        thrown: From `thrown_model`.
        flight: The object's (x, z, tilt), a row for each physics step from its release.
    """
    model, began = world.arm.model, snapshots.times[0]
    starts = [max(start, began) for start, _ in world.motions]
    trajectories = [trajectory for _, trajectory in world.motions]
    motions = list(zip(starts, [*starts[1:], math.inf], trajectories, strict=True))
    times, held = snapshots.times, np.where(snapshots.values[:, :1], 0, np.nan)
    signals = [motion_signals(ROLE, model, motions, commanded=False)]
    if flight is not None and math.isfinite(released := world.released_at):
        before = times < released
        times, held = np.append(times[before], released), np.append(held[before], [[np.nan]], 0)
        steps = np.append(np.arange(0, len(flight) - 1, STEPS_A_SAMPLE), len(flight) - 1)
        signals.append(Signals(thrown.name, FLIGHT_COLUMNS, released + STEP * steps, flight[steps]))
    signals.append(Signals("held", ["now"], times, held, held=True, plotted=False))
    models = arm_model(model, ROLE), bench_model(model, *BENCH_SIZE), _plane(world.arm), thrown
    return Film(models, signals, SIDE_VIEW)


@lru_cache(maxsize=32)
def _plane(arm: ThrowPlane) -> Model:
    x, z = arm.joint_positions(arm.to_plane(arm.held))[-1]
    origin = arm.model.forward(arm.held)[:3, 3] - (x, 0, z)
    return Model(PLANE, [Body(PLANE, origin=transform(origin))])
