"""An arm in the viewer's film: its bodies, from its model, and its motions as signals."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np

from trialtree.core.film import Body, Joint, Model, Shape, Signals
from trialtree.core.geometry import transform_points
from trialtree.core.spaces import Array
from trialtree.drivers.robots.collision import Part
from trialtree.drivers.robots.model import RobotModel
from trialtree.drivers.robots.planar_arm import PLANAR
from trialtree.drivers.robots.shapes import outermost
from trialtree.drivers.robots.trajectory import Trajectory

DRAWN_VERTICES = 40
LINK_COLOURS = ((0.8, 0.8, 0.82), (0.62, 0.66, 0.72))
"""They alternate along the arm."""
HUB, OBSTACLE, BENCH = (0.9, 0.6, 0.15), (0.75, 0.45, 0.4), (0.72, 0.62, 0.5)
STICK_RADIUS, EDGE_RADIUS = 0.014, 0.004
UNDRAWN = ("the tool", "the payload")
"""Parts that are only margins for the collision checks."""


@lru_cache(maxsize=32)
def arm_model(model: RobotModel, role: str) -> Model:
    """Return an arm's bodies, which move with the signals "ROLE/JOINT".

    The last is "ROLE/tool", whose frame is the tool centre point's.
    """
    chain = model.chain
    links = [_sticks(model, n) if _is_planar(model) else [] for n in range(len(chain.axes) + 1)]
    for part in () if _is_planar(model) else model.parts:
        if part.name not in UNDRAWN:
            links[part.joint] += _shapes(part)
    bodies = [Body(f"{role}/0", links[0])]
    for n, coupling in enumerate(chain.coupling):
        driver = int(np.abs(coupling).argmax())
        joint = Joint(
            "slide" if chain.slides[n] else "turn",
            f"{role}/{model.joint_names[driver]}",
            chain.axes[n].tolist(),
            float(coupling[driver]),
            float(chain.offsets[n]),
        )
        bodies.append(
            Body(f"{role}/{n + 1}", links[n + 1], [joint], f"{role}/{n}", chain.origins[n])
        )
    bodies.append(Body(f"{role}/tool", parent=bodies[-1].name, origin=chain.tool, trail=True))
    return Model(role, bodies)


@lru_cache(maxsize=32)
def bench_model(model: RobotModel, length: float, width: float) -> Model:
    """Return a bench under an arm, so many metres long and wide."""
    x, y, _ = model.base[:3, 3].tolist()
    top = Shape.box((length, width, 0.03), (x, y, model.settings.bench - 0.016), BENCH)
    return Model("bench", [Body("bench", [top], scenery=True)])


def motion_signals(
    role: str,
    model: RobotModel,
    motions: Sequence[tuple[float, float, Trajectory]],
    *,
    commanded: bool,
) -> Signals:
    """Return the joint angles along one or more motions, exactly.

    Args:
        role: The arm's.
        model: The arm's.
        motions: When each began, when it was cut short (or infinity), and its trajectory.
        commanded: Whether they are setpoints, and not what the arm did.
    """
    knots = [_knots(*motion) for motion in motions]
    times, angles, speeds = map(np.concatenate, zip(*knots, strict=True))
    return Signals(role, model.joint_names, times, angles, speeds, commanded=commanded)


def _knots(start: float, cut: float, trajectory: Trajectory) -> tuple[Array, Array, Array]:
    if cut - start >= trajectory.duration - 1e-9:
        return np.minimum(start + trajectory.times, cut), trajectory.angles, trajectory.speeds
    times = np.append(trajectory.times[trajectory.times < cut - start], [cut - start] * 2)
    angles, speeds = trajectory.at(times)
    speeds[-1] = 0
    return np.minimum(start + times, cut), angles, speeds


def _is_planar(model: RobotModel) -> bool:
    """Such an arm is known by its lengths alone, and has no shapes to draw."""
    return Path(model.settings.model).stem == PLANAR


def _sticks(model: RobotModel, link: int) -> list[Shape]:
    end = [*model.chain.origins, model.chain.tool][link][:3, 3].tolist()
    if not link:
        return [Shape.rod((end[0], 0.04, model.settings.bench), (end[0], 0.04, end[2]), 0.018)]
    hub = Shape.rod((0, -0.022, 0), (0, 0.022, 0), 1.6 * STICK_RADIUS, HUB)
    return [hub, Shape.rod((0, 0, 0), end, STICK_RADIUS, (0.33, 0.35, 0.4))]


def _shapes(part: Part) -> list[Shape]:
    """An obstacle is only its box's edges, since it stands around something that is to be seen."""
    points = part.vertices if part.pose is None else transform_points(part.pose, part.vertices)
    if not part.is_obstacle:
        return [Shape(outermost(points, DRAWN_VERTICES), LINK_COLOURS[part.joint % 2])]
    edges = [(a, b) for a, b in combinations(range(len(points)), 2) if (a ^ b).bit_count() == 1]
    return [Shape.rod(points[a], points[b], EDGE_RADIUS, OBSTACLE) for a, b in edges]
