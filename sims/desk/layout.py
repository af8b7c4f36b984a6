"""The state of one desk: where each thing is, and what rests on what."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.things import Drawer, HingedLid, Loose, Storage, Thing, pitch

RESTING_TOLERANCE = 0.004
"""A part rests on another if their heights agree to this many metres."""


class Seat(NamedTuple):
    """A surface, other than the desk's top, on which a loose part can rest."""

    owner: Thing
    z: float
    """Its height, in metres."""
    max_rise: float = RESTING_TOLERANCE
    """How far above it a part still counts as there. In a container, it may lie on another."""


@dataclass
class Layout:
    """Where each thing on a desk is. A thing is there if its body has a pose."""

    desk: Desk = field(compare=False)
    poses: dict[str, Pose] = field(default_factory=dict)
    """Of each body and each loose lid that is there, by the part's name."""
    openings: dict[str, float] = field(default_factory=dict)
    """A drawer's metres out, or a hinged lid's angle in radians, by the thing's name."""
    tilts: dict[str, float] = field(default_factory=dict)
    """The pitch of each lid that has landed crooked, in radians, by the part's name."""

    @property
    def things(self) -> list[Thing]:
        """The things that are there."""
        return [thing for thing in self.desk.things.values() if thing.body in self.poses]

    def copy(self) -> "Layout":
        """A copy that can be changed without changing this one."""
        return replace(
            self, poses=dict(self.poses), openings=dict(self.openings), tilts=dict(self.tilts)
        )

    def transforms(self) -> dict[str, Array]:
        """The 4×4 pose of each part that is there, by name."""
        transforms = {name: pose.matrix for name, pose in self.poses.items()}
        for lid, tilt in self.tilts.items():
            half_length = self.desk.parts[lid].primitives[0].half_extents[0]
            raised = self.poses[lid].moved(up=half_length * math.sin(tilt))
            transforms[lid] = raised.matrix @ pitch(tilt)
        for thing in self.things:
            pose, opening = self.poses[thing.body], self.openings.get(thing.name, 0)
            if isinstance(thing, Drawer | HingedLid):
                transforms[thing.moving_part] = thing.moving_transform(pose, opening)
        return transforms

    def slot(self, thing: Loose, storage: Storage) -> Pose:
        """Where an object lies when it is put into a container or a drawer, as that is now."""
        opening = self.openings.get(storage.name, 0)
        return self.desk.slot(thing, storage, self.poses[storage.body], opening)

    def support(self, part: str) -> Thing | None:
        """What a loose part rests on or in. None if it is on the desk, in the air or absent."""
        pose = self.poses.get(part)
        if pose is None or (seat := self.seat_below(part, pose)) is None:
            return None
        return seat.owner if -RESTING_TOLERANCE < pose.z - seat.z < seat.max_rise else None

    def seat_below(self, part: str, pose: Pose) -> Seat | None:
        """What would catch a loose part that fell from this pose, or None for the desk's top."""
        parts, owner = self.desk.parts, self.desk.owners[part]
        if part == owner.lid:
            body = self.poses.get(owner.body)
            if body and _is_over(pose, parts[owner.body].primitives[0], body):
                return Seat(owner, owner.lid_seat(body).z)
            return None
        for storage in self.things:
            if isinstance(storage, Storage):
                body = self.poses[storage.body]
                holder = body.moved(self.openings.get(storage.name, 0))
                if _is_over(pose, parts[storage.holder].primitives[0], holder):
                    floor = storage.floor(body).z
                    return Seat(storage, floor, (body.z + storage.height - floor) / 2)
        return None

    def move(self, part: str, pose: Pose) -> None:
        """Put a loose part at a pose, level. An object takes its lid along."""
        lid = self.desk.owners[part].lid
        if lid and lid != part and self.support(lid):
            self.poses[lid] = pose.moved(*self.poses[part].offset(self.poses[lid]))
        self.poses[part] = pose
        self.tilts.pop(part, None)

    def slide(self, drawer: Drawer, opening: float) -> None:
        """Set how many metres a drawer is out. It takes its contents along."""
        cabinet = self.poses[drawer.body]
        before, after = cabinet.moved(self.openings.get(drawer.name, 0)), cabinet.moved(opening)
        for thing in self.things:
            if isinstance(thing, Loose) and self.support(thing.body) is drawer:
                self.move(thing.body, after.moved(*before.offset(self.poses[thing.body])))
        self.openings[drawer.name] = opening


def _is_over(pose: Pose, primitive: Primitive, frame: Pose) -> bool:
    """Whether a pose is within the outline of a primitive, whose part is at `frame`."""
    ahead, left, _, _ = frame.offset(pose)
    x, y, _ = primitive.centre.tolist()
    half_length, half_width, _ = primitive.half_extents.tolist()
    if primitive.cylinder:
        return bool(math.hypot(ahead - x, left - y) < half_length)
    return bool(abs(ahead - x) < half_length and abs(left - y) < half_width)
