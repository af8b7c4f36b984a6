"""Drawing an untidy desk and its goal."""

import math

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.geometry import Pose
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor
from trialtree.sims.desk.layout import Layout

ITEMS = ("laptop", "drawer", "box", "tumbler", "cream")
UNTIDY = 0.75
"""The chance of each chore."""
STOWED = 0.75
"""The chance that the goal has the cream in a container, where there is one."""
GRIPPER_ROOM, GAP = 0.062, 0.008
CANDIDATES, ATTEMPTS = 64, 200


def deal(desk: Desk, rng: np.random.Generator) -> tuple[Layout, Layout]:
    """Two to five items, some tidy already. The desk may still be wholly tidy, or a dead end."""
    items = set(rng.choice(ITEMS, rng.integers(2, len(ITEMS) + 1), replace=False).tolist())
    chores = {item for item in (*ITEMS, "lid") if rng.random() < UNTIDY}
    containers = sorted(items & {"drawer", "box"})
    stowed = bool(containers) and rng.random() < STOWED
    reach = {
        "box": math.hypot(desk.box.depth, desk.box.width) / 2,
        "tumbler": desk.tumbler.diameter / 2,
        "cream": math.hypot(desk.cream.length, desk.cream.width) / 2,
    }
    lying = {item: reach[item] for item in reach if item in items & chores}
    if "tumbler" in items:
        lying |= {"tumbler's place": reach["tumbler"]}
        lying |= {"lid": reach["tumbler"]} if "lid" in chores else {}
    if "cream" in items and not stowed:
        lying |= {"cream's place": reach["cream"]}
    free = dict(zip(lying, _scatter(desk, list(lying.values()), rng), strict=True))

    goal = Layout(desk, 0.0 if "laptop" in items else None, 0.0 if "drawer" in items else None)
    if "box" in items:
        goal.poses[DeskClass.BOX_LID] = box_top(desk)
    if "tumbler" in items:
        goal.poses[DeskClass.TUMBLER] = place = free["tumbler's place"]
        goal.poses[DeskClass.TUMBLER_LID] = place.moved(up=desk.tumbler.height)
    if "cream" in items:
        inside = {"box": box_floor(desk), "drawer": drawer_floor(desk, 0)}
        goal.poses[DeskClass.CREAM] = (
            inside[rng.choice(containers)] if stowed else free["cream's place"]
        )

    layout = goal.copy()
    if "laptop" in items & chores:
        layout.laptop = math.radians(desk.laptop.widest_deg - rng.uniform(0, 30))
    if "drawer" in items & chores:
        layout.slide(desk.cabinet.travel * rng.uniform(0.9, 1))
    loose = {"box": DeskClass.BOX_LID, "tumbler": DeskClass.TUMBLER, "lid": DeskClass.TUMBLER_LID}
    for name, label in (loose | {"cream": DeskClass.CREAM}).items():
        if name in free:
            layout.move(label, free[name])
    return layout, goal


def _scatter(desk: Desk, reaches: list[float], rng: np.random.Generator) -> list[Pose]:
    """Spots on the mat, with room for the gripper about each."""
    radii = np.maximum(np.add(reaches, GAP), GRIPPER_ROOM)
    low, high = np.transpose([desk.mat.x, desk.mat.y])
    for _ in range(ATTEMPTS * bool((high - low > 2 * radii.max(initial=0)).all())):
        points = np.empty((0, 2))
        for count, radius in enumerate(radii):
            candidates = rng.uniform(low + radius, high - radius, (CANDIDATES, 2))
            apart = np.linalg.norm(candidates[:, None] - points, axis=-1) > radii[:count] + radius
            points = np.vstack([points, candidates[apart.all(axis=1)][:1]])
            if len(points) == count:
                break
        else:
            return [Pose(x, y, desk.surface, rng.uniform(0, math.tau)) for x, y in points.tolist()]
    raise InputError("the desk file's mat is too small for its loose things and their places")
