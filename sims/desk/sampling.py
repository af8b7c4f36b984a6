"""Sampling an untidy desk and its goal."""

import math
from collections.abc import Collection

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.shapes import DeskClass, box_floor, box_top, drawer_floor
from trialtree.sims.desk.layout import Layout

ITEMS = ("laptop", "drawer", "box", "tumbler", "cream")
MIN_ITEMS = 2
UNTIDY_PROBABILITY = 0.75
"""Of each item, and of the tumbler's lid."""
STOWED_PROBABILITY = 0.75
"""That the goal has the cream in a container, where there is one."""
LAPTOP_SPREAD_DEG = 30
"""An open laptop is up to this much short of its widest angle."""
DRAWER_OPEN_SHARES = (0.9, 1)
"""The range of an open drawer's opening, as shares of its travel."""
GRIPPER_RADIUS = 0.062
"""The metres kept free around the middle of a loose object."""
OBJECT_GAP = 0.008
"""The metres kept free around its edge."""
CANDIDATES = 64
"""The positions tried for one object, before all are scattered anew."""
MAX_ATTEMPTS = 200
LOOSE_ITEMS = {
    "box": DeskClass.BOX_LID,
    "tumbler": DeskClass.TUMBLER,
    "lid": DeskClass.TUMBLER_LID,
    "cream": DeskClass.CREAM,
}
"""What lies on the mat when each of these is untidy."""


def sample_layouts(desk: Desk, rng: np.random.Generator) -> tuple[Layout, Layout]:
    """A desk of two to five items, and its goal. It may be tidy already, or be a dead end.

    Raises:
        InputError: If the mat is too small.
    """
    count = rng.integers(MIN_ITEMS, len(ITEMS) + 1)
    items = set(rng.choice(ITEMS, count, replace=False).tolist())
    untidy = {item for item in (*ITEMS, "lid") if rng.random() < UNTIDY_PROBABILITY}
    containers = sorted(items & {"drawer", "box"})
    stowed = bool(containers) and rng.random() < STOWED_PROBABILITY
    radii = _radii_on_mat(desk, items, untidy, stowed=stowed)
    on_mat = dict(zip(radii, _scatter(desk, list(radii.values()), rng), strict=True))

    goal = Layout(desk)
    if "laptop" in items:
        goal.laptop = 0.0
    if "drawer" in items:
        goal.drawer = 0.0
    if "box" in items:
        goal.poses[DeskClass.BOX_LID] = box_top(desk)
    if "tumbler" in items:
        place = on_mat["tumbler's place"]
        goal.poses[DeskClass.TUMBLER] = place
        goal.poses[DeskClass.TUMBLER_LID] = place.moved(up=desk.tumbler.height)
    if "cream" in items and stowed:
        floors = {"box": box_floor(desk), "drawer": drawer_floor(desk, 0)}
        goal.poses[DeskClass.CREAM] = floors[rng.choice(containers)]
    elif "cream" in items:
        goal.poses[DeskClass.CREAM] = on_mat["cream's place"]

    layout = goal.copy()
    if "laptop" in items & untidy:
        layout.laptop = math.radians(desk.laptop.widest_deg - rng.uniform(0, LAPTOP_SPREAD_DEG))
    if "drawer" in items & untidy:
        layout.slide(sample_drawer_opening(desk, rng))
    for name, label in LOOSE_ITEMS.items():
        if name in on_mat:
            layout.move(label, on_mat[name])
    return layout, goal


def sample_drawer_opening(desk: Desk, rng: np.random.Generator) -> float:
    """How many metres an open drawer is out."""
    return desk.cabinet.travel * rng.uniform(*DRAWER_OPEN_SHARES)


def _radii_on_mat(
    desk: Desk, items: Collection[str], untidy: Collection[str], *, stowed: bool
) -> dict[str, float]:
    """The bounding radius of each object, and of each goal position, that needs room on the mat."""
    radius = {
        "box": math.hypot(desk.box.depth, desk.box.width) / 2,
        "tumbler": desk.tumbler.diameter / 2,
        "cream": math.hypot(desk.cream.length, desk.cream.width) / 2,
    }
    radii = {item: radius[item] for item in radius if item in items and item in untidy}
    if "tumbler" in items:
        radii["tumbler's place"] = radius["tumbler"]
        if "lid" in untidy:
            radii["lid"] = radius["tumbler"]
    if "cream" in items and not stowed:
        radii["cream's place"] = radius["cream"]
    return radii


def _scatter(desk: Desk, object_radii: list[float], rng: np.random.Generator) -> list[Pose]:
    """A pose on the mat for each object, with room for the gripper around it."""
    radii = np.maximum(np.add(object_radii, OBJECT_GAP), GRIPPER_RADIUS)
    low, high = np.transpose([desk.mat.x, desk.mat.y])
    if (high - low > 2 * radii.max(initial=0)).all():
        for _ in range(MAX_ATTEMPTS):
            centres = _pack_discs(radii, low, high, rng)
            if centres is not None:
                return [
                    Pose(x, y, desk.surface, rng.uniform(0, math.tau)) for x, y in centres.tolist()
                ]
    raise InputError("the desk file's mat is too small for its loose things and their places")


def _pack_discs(radii: Array, low: Array, high: Array, rng: np.random.Generator) -> Array | None:
    """Centres for discs in a rectangle, by rejection sampling. None if one finds no room."""
    centres = np.empty((0, 2))
    for placed, radius in enumerate(radii):
        candidates = rng.uniform(low + radius, high - radius, (CANDIDATES, 2))
        distances = np.linalg.norm(candidates[:, None] - centres, axis=-1)
        free = candidates[(distances > radii[:placed] + radius).all(axis=1)]
        if not len(free):
            return None
        centres = np.vstack([centres, free[0]])
    return centres
