"""Where the fingertips go to handle each kind of thing, from what a view shows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trialtree.core.errors import TreeError
from trialtree.core.geometry import Pose
from trialtree.drivers.tasks.desk_tool import Tool
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.motions import UnitMotion, Verb
from trialtree.perception.desk.things import (
    HANDLE_THICKNESS,
    Container,
    Drawer,
    HingedLid,
    Loose,
    Part,
    Storage,
    Thing,
)

# Lengths are in metres.
GRASP_DEPTH = 0.025
"""How far below its top the fingertips take a tall object."""
PALM_RADIUS = 0.075
HANDLE_GRASP_SHARE = 0.3
"""How far in from its end a drawer's handle is grasped, as a share of its length."""
RUN_UP = 0.025
"""The gap between the fingers and a drawer's handle as they come down to push it."""
STOP_TOLERANCE = 1.5
"""That of a drawer's end stops, as a multiple of a height's. They are seen at a slant."""
LID_PUSH_SHARE = 0.85
"""How far up a hinged lid it is pushed, as a share of its depth."""
LID_ARC = np.radians([90, 60, 30, 0])
"""The lid's angle at each point of that push."""
ROUND_SYMMETRY = 90.0
"""In degrees. Any yaw suits a round object, so four are tried."""


@dataclass(frozen=True)
class Route:
    """Where the fingertips come down, and where they go from there."""

    start: Pose
    via: tuple[Pose, ...] = ()
    tolerance: float = 0.0
    """How far either side of its end the fingertips feel for a contact, in metres."""
    width: float = 0.0
    """Of what they grasp."""
    depth: float = 0.0
    """How far above the start they may meet the top of that."""
    symmetry: float = 180.0
    """The degrees of yaw after which what is put down looks the same."""


def targets_of(motion: UnitMotion) -> tuple[str, str]:
    """The names of the routes of a unit motion: what it moves, and where to if it carries that."""
    thing = motion.thing
    if isinstance(thing, Drawer):
        return f"{thing.moving_part}_{'opening' if motion.verb is Verb.OPEN else 'closing'}", ""
    if isinstance(thing, HingedLid):
        return f"{thing.name}_closing", ""
    if thing.lid and motion.verb is Verb.COVER:
        return thing.lid, f"{thing.name}_top"
    return thing.body, f"{motion.into.holder}_inside" if motion.into else thing.body


def grasp_height(part: Part, tolerance: float) -> tuple[float, float]:
    """How far above a part's underside the fingertips take it, and how far they feel for that.

    They take a tall part near its top, and go down beside a low one until they touch.
    """
    assert part.grip
    middle, half = float(part.grip.centre[2]), float(part.grip.half_extents[2])
    if 2 * half > GRASP_DEPTH + tolerance:
        return middle + half - GRASP_DEPTH, 0.0
    return middle - half, tolerance


class RoutePlanner:
    """Plans routes by name. `targets` lists the names that a desk has.

    Args:
        desk: The desk file.
        tool: The gripper.
        tolerance: How many metres a height may be from the file's.
    """

    def __init__(self, desk: Desk, tool: Tool, tolerance: float) -> None:
        self._desk, self._tool, self._tolerance = desk, tool, tolerance
        self.targets: dict[str, Callable[[Locator, str | None], Route]] = {}
        """Each takes a view's `Locator`, and the name of the part that is carried, if known. It
        raises `NotSeenError` if the view does not show what it needs."""
        for thing in desk.things.values():
            if isinstance(thing, Loose):
                self.targets[thing.body] = partial(self._loose, thing)
            if thing.lid:
                self.targets[thing.lid] = partial(self._lid, thing)
                self.targets[f"{thing.name}_top"] = partial(self._top, thing)
            if isinstance(thing, Storage) and desk.contents(thing):
                self.targets[f"{thing.holder}_inside"] = partial(self._inside, thing)
            if isinstance(thing, Drawer):
                self.targets[f"{thing.moving_part}_opening"] = partial(self._pull, thing)
                self.targets[f"{thing.moving_part}_closing"] = partial(self._push, thing)
            if isinstance(thing, HingedLid):
                self.targets[f"{thing.name}_closing"] = partial(self._fold, thing)

    def _loose(self, thing: Loose, locator: Locator, item: str | None) -> Route:
        return self._holding(thing.body, locator.loose(thing), placing=item is not None)

    def _lid(self, thing: Thing, locator: Locator, item: str | None) -> Route:
        assert thing.lid
        return self._holding(thing.lid, locator.lid(thing), placing=item is not None)

    def _top(self, thing: Thing, locator: Locator, item: str | None) -> Route:
        assert thing.lid
        if isinstance(thing, Container):
            body = locator.container(thing, lid_off=False)
        else:
            assert isinstance(thing, Loose)
            body = locator.loose(thing)
        return self._holding(thing.lid, thing.lid_seat(body), placing=True)

    def _inside(self, storage: Storage, locator: Locator, item: str | None) -> Route:
        """Down to the floor. Where the fingers have no room to open there, it drops the object."""
        contents = {thing.body: thing for thing in self._desk.contents(storage)}
        if (thing := contents.pop(item or next(iter(contents)), None)) is None:
            raise TreeError(f"by the desk file, the {item} does not belong in the {storage.holder}")
        if isinstance(storage, Drawer):
            pose, opening = locator.jointed(storage)
            if not storage.is_open(opening):
                raise NotSeenError(f"the {spoken(storage.holder)} is not open")
        else:
            assert isinstance(storage, Container)
            pose, opening = locator.container(storage, lid_off=True), 0
        slot = self._desk.slot(thing, storage, pose, opening)
        route = self._holding(thing.body, slot, placing=True)

        tool, floor = self._tool, storage.floor(pose, opening)
        span = tool.stroke / 2 + tool.finger_thickness + self._tolerance
        ahead, left, _, turn = floor.offset(slot)
        depth, width, _ = storage.inside
        room = depth / 2 - abs(ahead) if abs(math.sin(turn)) > 0.5 else width / 2 - abs(left)
        rim = pose.z + storage.height
        lowest = [rim - tool.finger_length if room > span else rim]
        for other in contents.values():
            beside = self._desk.slot(other, storage, pose, opening)
            gap, top = beside.distance(slot) - other.size[1] / 2, beside.z + other.max_height
            if gap < max(span, PALM_RADIUS) and locator.shows(other.body):
                lowest.append(top if gap < span else top - tool.finger_length)
        if (z := max(lowest) + self._tolerance) < route.start.z:
            return route
        return replace(route, start=replace(slot, z=z), tolerance=0, symmetry=180)

    def _pull(self, drawer: Drawer, locator: Locator, item: str | None) -> Route:
        pose, opening = locator.jointed(drawer)
        shut = self._handle_end(drawer, pose).moved(-HANDLE_GRASP_SHARE * drawer.handle_length)
        if opening >= drawer.travel:
            raise NotSeenError(f"the {spoken(drawer.moving_part)} is right out already")
        tolerance = STOP_TOLERANCE * self._tolerance
        return Route(
            shut.moved(opening), (shut.moved(drawer.travel),), tolerance, drawer.handle_width
        )

    def _push(self, drawer: Drawer, locator: Locator, item: str | None) -> Route:
        pose, opening = locator.jointed(drawer)
        shut = self._handle_end(drawer, pose).moved(self._tool.finger_width / 2)
        tolerance = STOP_TOLERANCE * self._tolerance
        start = shut.moved(opening + max(RUN_UP, 1.1 * tolerance))
        return Route(start, (shut,), tolerance)

    def _fold(self, thing: HingedLid, locator: Locator, item: str | None) -> Route:
        """From behind the lid, in an arc about the hinge. How far it is open does not matter."""
        hinge = locator.jointed(thing).pose.moved(up=thing.height)
        radius, (back, _) = LID_PUSH_SHARE * thing.depth, thing.extent
        start = hinge.moved(back + self._tool.finger_width / 2, up=radius)
        # From the hinge, as ahead + i·up, so that turning about the hinge is a product.
        arc = (complex(radius, thing.lid_thickness) * np.exp(1j * LID_ARC)).tolist()
        via = tuple(hinge.moved(point.real, up=point.imag) for point in arc)
        return Route(start, via, self._tolerance)

    def _holding(self, name: str, pose: Pose, *, placing: bool) -> Route:
        """The route to where the fingertips hold a part that is at a pose."""
        part = self._desk.parts[name]
        assert part.grip
        height, tolerance = grasp_height(part, self._tolerance)
        is_round = part.primitives[0].cylinder
        if is_round:  # Facing away from the base, it needs no turn of the wrist.
            pose = replace(pose, yaw=math.atan2(pose.y, pose.x))
        return Route(
            pose.moved(up=height),
            tolerance=self._tolerance if placing else tolerance,
            width=2 * float(part.grip.half_extents[1]),
            depth=0.0 if tolerance else GRASP_DEPTH + self._tolerance,
            symmetry=ROUND_SYMMETRY if is_round else 180,
        )

    def _handle_end(self, drawer: Drawer, pose: Pose) -> Pose:
        """Level with the underside of the shut drawer's handle, if that is clear of the desk."""
        height = max(drawer.handle_height - HANDLE_THICKNESS / 2, self._tolerance)
        return pose.moved(drawer.handle_length, up=height)
