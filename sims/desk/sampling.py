"""Sampling an untidy desk and its goal."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.desk_file import Desk, footprint, overlap
from trialtree.perception.desk.things import MAT, Drawer, Fixture, HingedLid, Loose, Thing
from trialtree.sims.desk.layout import Layout

MIN_THINGS = 2
UNTIDY_PROBABILITY = 0.75
"""Of each loose object, each lid and each drawer."""
STOWED_PROBABILITY = 0.75
"""That the goal has an object in a container, where it could have it on the mat too."""
HINGE_SPREAD_DEG = 30
"""An open hinged lid is up to this much short of its widest angle."""
DRAWER_OPEN_SHARES = (0.9, 1)
"""The range of an open drawer's opening, as shares of its travel."""
OBJECT_GAP = 0.008
"""The metres kept free around the edge of a loose object."""
CANDIDATES = 64
"""The positions tried for one thing, before all are scattered anew."""
CHECK_ATTEMPTS, MAX_ATTEMPTS = 200, 20_000
"""A mat that passes its check within the first is all but sure to do within the second."""
REARRANGING_ATTEMPTS = 20
TOO_SMALL = "the desk file's mat is too small for its loose things and their places"


def require_room(desk: Desk) -> None:
    """Raise InputError unless the mat has room for the untidiest desk that can be dealt."""
    loose = desk.of_kind(Loose)
    parts = [thing.body for thing in loose]
    parts += [thing.body for thing in loose if MAT in thing.belongs]
    parts += [thing.lid for thing in desk.things.values() if thing.lid]
    rng = np.random.default_rng(0)
    if _scatter(desk, parts, _mat_bounds(desk), [], rng, CHECK_ATTEMPTS) is None:
        raise InputError(TOO_SMALL)


def sample_layouts(
    desk: Desk, rng: np.random.Generator, *, rearranged: bool = False
) -> tuple[Layout, Layout]:
    """A desk with two or more of its things, and its goal. It may be tidy, or be a dead end.

    Args:
        desk: The desk file.
        rng: For all that is drawn.
        rearranged: Whether furniture and objects are anywhere in the desk's bounds, facing any
            way. If no such arrangement is found, they are where the file has them.

    Raises:
        InputError: If the mat is too small.
    """
    things = _sample_things(desk, rng)
    loose = [thing for thing in things if isinstance(thing, Loose)]
    fixtures = [thing for thing in things if isinstance(thing, Fixture)]
    homes = {}
    for each in loose:
        present = [home for home in desk.homes[each.name] if home in fixtures]
        if present and (MAT not in each.belongs or rng.random() < STOWED_PROBABILITY):
            homes[each.name] = present[rng.integers(len(present))]
    placed = [thing.body for thing in loose if thing.name not in homes]
    carried = [thing.body for thing in loose] + [thing.lid for thing in things if thing.lid]
    strewn = [part for part in carried if rng.random() < UNTIDY_PROBABILITY]
    # Nothing could put a lid on an object that is shut away already.
    shut_away = [t for t in loose if t.name in homes and homes[t.name].hides_contents]
    strewn += [t.body for t in shut_away if t.lid in strewn and t.body not in strewn]

    arrangement = _rearranged(desk, fixtures, placed + strewn, rng) if rearranged else None
    furniture, spots = arrangement or _as_in_the_file(desk, fixtures, placed + strewn, rng)
    goal = Layout(desk, furniture | dict(zip(placed, spots, strict=False)))
    for thing in things:
        if isinstance(thing, Loose) and thing.name in homes:
            goal.poses[thing.body] = goal.slot(thing, homes[thing.name])
        if isinstance(thing, Drawer | HingedLid):
            goal.openings[thing.name] = 0.0
        if thing.lid:
            goal.poses[thing.lid] = thing.lid_seat(goal.poses[thing.body])

    layout = goal.copy()
    for thing in fixtures:
        if isinstance(thing, HingedLid) and rng.random() < UNTIDY_PROBABILITY:
            angle_deg = thing.widest_deg - rng.uniform(0, HINGE_SPREAD_DEG)
            layout.openings[thing.name] = math.radians(angle_deg)
        elif isinstance(thing, Drawer) and rng.random() < UNTIDY_PROBABILITY:
            layout.slide(thing, sample_drawer_opening(thing, rng))
    for part, spot in zip(strewn, spots[len(placed) :], strict=True):
        layout.move(part, spot)
    return layout, goal


def sample_drawer_opening(drawer: Drawer, rng: np.random.Generator) -> float:
    """How many metres an open drawer is out."""
    return drawer.travel * rng.uniform(*DRAWER_OPEN_SHARES)


def _sample_things(desk: Desk, rng: np.random.Generator) -> list[Thing]:
    """Some of the desk's things, without any object that would have nowhere to belong."""
    names = list(desk.things)
    count = rng.integers(min(MIN_THINGS, len(names)), len(names) + 1)
    chosen = set(rng.choice(names, count, replace=False).tolist())

    def is_homeless(thing: Thing) -> bool:
        if not isinstance(thing, Loose) or MAT in thing.belongs:
            return False
        return not any(home.name in chosen for home in desk.homes[thing.name])

    return [t for t in desk.things.values() if t.name in chosen and not is_homeless(t)]


def _as_in_the_file(
    desk: Desk, fixtures: Sequence[Fixture], parts: Sequence[str], rng: np.random.Generator
) -> tuple[dict[str, Pose], list[Pose]]:
    """The poses of the fixtures' bodies by name, and a pose on the mat for each of these parts."""
    spots = _scatter(desk, parts, _mat_bounds(desk), [], rng, MAX_ATTEMPTS)
    if spots is None:
        raise InputError(TOO_SMALL)
    return {fixture.body: fixture.pose(desk.surface) for fixture in fixtures}, spots


def _rearranged(
    desk: Desk, fixtures: Sequence[Fixture], parts: Sequence[str], rng: np.random.Generator
) -> tuple[dict[str, Pose], list[Pose]] | None:
    """As `_as_in_the_file`, with all of them anywhere. None if they found no room."""
    for _ in range(REARRANGING_ATTEMPTS):
        furniture, taken = {}, list[Array]()
        for fixture in fixtures:
            if (pose := _free_pose(desk, fixture, taken, rng)) is None:
                break
            furniture[fixture.body] = pose
            taken.append(footprint(fixture, pose))
        else:
            if (spots := _scatter(desk, parts, desk.bounds, taken, rng, 1)) is not None:
                return furniture, spots
    return None


def _free_pose(
    desk: Desk, fixture: Fixture, taken: Iterable[Array], rng: np.random.Generator
) -> Pose | None:
    """A fixture's pose in the desk's bounds and off these footprints, if one is found."""
    for _ in range(CANDIDATES):
        yaw = rng.uniform(0, math.tau)
        corners = footprint(fixture, Pose(0, 0, 0, yaw))
        low, high = desk.bounds - (corners.min(axis=0), corners.max(axis=0))
        if (low <= high).all():
            at = rng.uniform(low, high)
            if not any(overlap(corners + at, other) for other in taken):
                return Pose(float(at[0]), float(at[1]), desk.surface, yaw)
    return None


def _mat_bounds(desk: Desk) -> Array:
    return np.transpose([desk.mat.x, desk.mat.y])


def _scatter(
    desk: Desk,
    parts: Sequence[str],
    bounds: Array,
    taken: Sequence[Array],
    rng: np.random.Generator,
    attempts: int,
) -> list[Pose] | None:
    """A pose for each part, within bounds and off these footprints, with room for the gripper."""
    outlines = [desk.parts[part].primitives[0].radius for part in parts]
    radii = np.maximum(np.add(outlines, OBJECT_GAP), desk.mat.clearance)
    if (bounds[1] - bounds[0] <= 2 * radii.max(initial=0)).any():
        return None
    for _ in range(attempts):
        if (centres := _pack_discs(radii, bounds, taken, rng)) is not None:
            return [Pose(x, y, desk.surface, rng.uniform(0, math.tau)) for x, y in centres.tolist()]
    return None


def _pack_discs(
    radii: Array, bounds: Array, taken: Sequence[Array], rng: np.random.Generator
) -> Array | None:
    """Centres for discs in a rectangle, by rejection sampling. None if one finds no room."""
    order = np.argsort(-radii, kind="stable")  # The largest is the hardest to fit in later.
    centres = np.zeros((len(radii), 2))
    for count, disc in enumerate(order):
        radius, placed = radii[disc], order[:count]
        candidates = rng.uniform(bounds[0] + radius, bounds[1] - radius, (CANDIDATES, 2))
        distances = np.linalg.norm(candidates[:, None] - centres[placed], axis=-1)
        is_free = (distances > radii[placed] + radius).all(axis=1)
        for corners in taken:
            is_free &= _distances(candidates, corners) > radius
        if not is_free.any():
            return None
        centres[disc] = candidates[is_free.argmax()]
    return centres


def _distances(points: Array, corners: Array) -> Array:
    """From points, shape (n, 2), to a rectangle with these corners in order. Inside, it is 0."""
    sides = corners[[1, 3]] - corners[0]
    shares = (points - corners[0]) @ sides.T / np.square(sides).sum(axis=1)
    return np.asarray(np.linalg.norm((shares - shares.clip(0, 1)) @ sides, axis=1))
