"""The desk file: a desk's things, and the mask classes and unit motions that follow from them.

Sizes and places are in metres, in the bench frame.
"""

import math
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeVar, cast

import cv2
import numpy as np
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import unknown
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.colour import Colour
from trialtree.perception.desk.motions import UnitMotion, Verb
from trialtree.perception.desk.things import (
    KINDS,
    MAT,
    Coordinate,
    Drawer,
    Fixture,
    HingedLid,
    Length,
    Loose,
    Part,
    Storage,
    Thing,
)

T = TypeVar("T", bound=Thing)
MAX_THINGS = 12
BACKGROUND = "background"
"""The name of class 0."""
FORMAT_1 = tomllib.loads(Path(__file__).with_name("format_1.toml").read_text("utf-8"))
STOWED_GAP = 0.01
"""The minimum room between two objects in one container."""
MILLIMETRES = 1000
"""In a metre."""


def plain_name(name: str) -> str:
    """A name as a desk file spells it: "Box lid" is "box_lid"."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def spoken(name: str) -> str:
    """A name as messages and legends show it: "box_lid" is "box lid"."""
    return name.replace("_", " ")


def _thing(table: Any) -> Thing:
    if isinstance(table, Thing):
        return table
    kinds = ", ".join(KINDS)
    if not isinstance(table, Mapping):
        raise ValueError(f"should be surface, mat, or a thing's table with a kind: {kinds}")
    if "kind" not in table:
        raise ValueError(f"needs a kind: {kinds}")
    if (kind := str(table["kind"])) not in KINDS:
        raise ValueError(unknown("kind", kind, KINDS))
    return KINDS[kind].model_validate(table)


AnyThing = Annotated[
    Thing, PlainValidator(_thing), PlainSerializer(lambda t: t.model_dump(exclude_none=True))
]


class Mat(Config):
    """The free rectangle in which loose objects lie. `x` and `y` are each [min, max]."""

    x: tuple[Coordinate, Coordinate]
    y: tuple[Coordinate, Coordinate]
    clearance: Length = 0.062
    """The radius that a simulated desk keeps free around a loose object, for the open gripper."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("x and y should each be [min, max]")
        return self


class Desk(Config):
    """A whole desk file. Each table but `mat` is a thing, with a `kind`.

    It is refused if things overlap, or objects do not fit where they belong.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, AnyThing] = Field(init=False)

    surface: Coordinate
    """The height of the desk's top."""
    mat: Mat

    @cached_property
    def things(self) -> dict[str, Thing]:
        """By name. They are sorted, so that moving a table in the file renumbers nothing."""

        def rank(thing: Thing) -> tuple[int, bool, str]:
            return list(KINDS).index(thing.kind), not thing.lid, thing.name

        return {thing.name: thing for thing in sorted(self.__pydantic_extra__.values(), key=rank)}

    def of_kind(self, kind: Callable[..., T]) -> list[T]:
        """The things of a class, such as `Loose` or `Fixture`."""
        assert isinstance(kind, type)  # As a `type[T]`, mypy would refuse an abstract class.
        return [cast(T, thing) for thing in self.things.values() if isinstance(thing, kind)]

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Every thing's rigid parts, by name."""
        return {part.name: part for thing in self.things.values() for part in thing.parts}

    @cached_property
    def owners(self) -> dict[str, Thing]:
        """The thing that each part belongs to, by the part's name."""
        return {part.name: thing for thing in self.things.values() for part in thing.parts}

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """What each value of a mask's pixels stands for: the background, and then the parts."""
        return BACKGROUND, *self.parts

    @cached_property
    def labels(self) -> dict[str, int]:
        """The value of each class in a mask, by name."""
        return {name: label for label, name in enumerate(self.classes)}

    @cached_property
    def colours(self) -> dict[str, Colour]:
        """Each part's colour, by name. It has all of them or none."""
        return {name: part.colour for name, part in self.parts.items() if part.colour}

    @cached_property
    def homes(self) -> dict[str, list[Storage]]:
        """The containers and drawers that each loose object may belong in, by its name."""
        storages = self.of_kind(Storage)
        return {
            thing.name: [each for each in storages if {each.name, each.holder} & {*thing.belongs}]
            for thing in self.of_kind(Loose)
        }

    def contents(self, storage: Storage) -> list[Loose]:
        """The loose objects that may belong in a container or a drawer."""
        return [thing for thing in self.of_kind(Loose) if storage in self.homes[thing.name]]

    @cached_property
    def motions(self) -> tuple[UnitMotion, ...]:
        """The unit motions, in the order of the planner's actions."""
        return tuple(motion for thing in self.things.values() for motion in self._motions(thing))

    def slot(self, thing: Loose, storage: Storage, pose: Pose, opening: float = 0) -> Pose:
        """Where an object lies when it is put away. Each has its own share of the floor.

        Args:
            thing: One of the storage's `contents`.
            storage: The container or the drawer.
            pose: Of the storage's body.
            opening: How far a drawer is out.
        """
        return storage.floor(pose, opening).moved(*self._floors[storage.name].slots[thing.name])

    @property
    def objects_fit(self) -> bool:
        """Whether all objects fit where they belong, as they may not on an `altered` desk."""
        return all(floor.fits for floor in self._floors.values())

    @property
    def max_height(self) -> float:
        """The z of the highest point that any thing reaches, with hinged lids open."""
        standing = [thing.max_height for thing in self.things.values()]
        stowed = [
            storage.floor(Pose(0, 0)).z + thing.max_height
            for storage in self.of_kind(Storage)
            for thing in self.contents(storage)
        ]
        return self.surface + max(standing + stowed)

    @cached_property
    def footprints(self) -> dict[str, Array]:
        """The x and y of the corners of the mat and of each fixture, shape (4, 2), by name."""
        (near, far), (right, left) = self.mat.x, self.mat.y
        mat = np.array([(near, right), (far, right), (far, left), (near, left)])
        fixtures = self.of_kind(Fixture)
        return {MAT: mat} | {each.name: footprint(each, each.pose(0)) for each in fixtures}

    @cached_property
    def bounds(self) -> Array:
        """The rectangle around all footprints: its lowest x and y, and its highest."""
        corners = np.vstack(list(self.footprints.values()))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def altered(self, things: Iterable[Thing] = (), **keys: Any) -> Self:
        """A copy with these things in place of their namesakes, and another `surface` or `mat`.

        It is not validated, so its things may overlap.
        """
        changed = {thing.name: thing for thing in things}
        values: dict[str, Any] = {"surface": self.surface, "mat": self.mat, **self.things}
        return self.model_construct(None, **values | changed | keys)

    def __eq__(self, other: object) -> bool:
        """Compare the keys alone, and not the arrays that have been cached."""
        return isinstance(other, Desk) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @cached_property
    def _floors(self) -> dict[str, "_SharedFloor"]:
        used = [each for each in self.of_kind(Storage) if self.contents(each)]
        return {each.name: _share_floor(each, self.contents(each)) for each in used}

    def _motions(self, thing: Thing) -> Iterator[UnitMotion]:
        name = spoken(thing.name)
        if isinstance(thing, HingedLid):
            yield UnitMotion(f"close {name}", Verb.CLOSE, thing)
        if isinstance(thing, Drawer):
            if self.contents(thing):
                yield UnitMotion(f"open {spoken(thing.holder)}", Verb.OPEN, thing)
            yield UnitMotion(f"close {spoken(thing.holder)}", Verb.CLOSE, thing)
        if thing.lid:
            yield UnitMotion(f"lid on {name}", Verb.COVER, thing)
        if isinstance(thing, Loose):
            if MAT in thing.belongs:
                yield UnitMotion(f"place {name}", Verb.PLACE, thing)
            for home in self.homes[thing.name]:
                yield UnitMotion(f"{name} in {spoken(home.holder)}", Verb.STOW, thing, home)

    @model_validator(mode="before")
    @classmethod
    def _names_its_things(cls, file: Any) -> Any:
        """Give each thing its name and, in a file of format 1, the keys that it lacks."""
        if not isinstance(file, Mapping):
            return file
        tables = {k: v for k, v in file.items() if k != MAT and isinstance(v, Mapping)}
        if not 1 <= len(tables) <= MAX_THINGS:
            raise ValueError(f"a desk has from 1 to {MAX_THINGS} things, not {len(tables)}")
        is_format_1 = not any("kind" in table for table in tables.values())
        implied = FORMAT_1["things"] if is_format_1 else {}
        named = {k: {**implied.get(k, {}), **table, "name": k} for k, table in tables.items()}
        return {**file, **named}

    @model_validator(mode="after")
    def _has_clear_names(self) -> Self:
        taken = {BACKGROUND: "the bare desk"}
        for name, thing in self.things.items():
            if not name or name != plain_name(name):
                raise ValueError(f"a name is like 'pen_tray', in lower case, and not {name!r}")
            for each in sorted({name, *(part.name for part in thing.parts)}):
                if each in taken:
                    raise ValueError(f"{each!r} would name both {taken[each]} and [{name}]")
                taken[each] = f"[{name}]"
        places = {MAT, *(n for each in self.of_kind(Storage) for n in (each.name, each.holder))}
        for thing in self.of_kind(Loose):
            for place in thing.belongs:
                if place not in places:
                    raise ValueError(f"{thing.name}.belongs: {unknown('place', place, places)}")
        return self

    @model_validator(mode="after")
    def _has_distinct_colours_or_none(self) -> Self:
        if self.colours and (plain := [name for name in self.parts if name not in self.colours]):
            raise ValueError(f"every part needs a colour if one has it. Not so: {', '.join(plain)}")
        for (one, first), (other, second) in combinations(self.colours.items(), 2):
            apart = abs(math.remainder(first.hue_deg - second.hue_deg, 360))
            if apart < first.tolerance_deg + second.tolerance_deg:
                raise ValueError(
                    f"the hues of the {one} and the {other} overlap. Lower their tolerance_deg"
                )
        return self

    @model_validator(mode="after")
    def _can_be_tidied(self) -> Self:
        for (one, corners), (other, others) in combinations(self.footprints.items(), 2):
            if overlap(corners, others):
                raise ValueError(f"the {one} and the {other} overlap, counting what opens")
        if len(self.motions) < 2:
            raise ValueError("its things call for under two motions, so there is no order to learn")
        for name, floor in self._floors.items():
            if not floor.fits:
                verb = "does not fit" if len(floor.slots) == 1 else "do not fit together"
                raise ValueError(f"the {' and the '.join(floor.slots)} {verb} in the {name}")
        return self


def footprint(fixture: Fixture, pose: Pose) -> Array:
    """The x and y of the corners of the area that a fixture needs at a pose, shape (4, 2)."""
    (back, front), side = fixture.extent, fixture.width / 2
    corners = np.array([(back, -side), (front, -side), (front, side), (back, side)])
    return np.asarray(corners @ pose.matrix[:2, :2].T + (pose.x, pose.y))


def overlap(one: Array, other: Array) -> bool:
    """Whether two footprints share any area."""
    # OpenCV's tolerances suit millimetres.
    first, second = ((MILLIMETRES * corners).astype(np.float32) for corners in (one, other))
    return cv2.intersectConvexConvex(first, second)[0] > 0


class _SharedFloor(NamedTuple):
    fits: bool
    slots: dict[str, tuple[float, float, float, float]]
    """Each object's offset from the middle of the floor, as `Pose.moved` takes it."""


def _share_floor(storage: Storage, contents: list[Loose]) -> _SharedFloor:
    """Lay objects in one evenly spaced row on a floor.

    They are side by side or end to end, along the floor or across it: whichever has most room.
    """
    depth, width, height = storage.inside
    sizes = np.array([thing.size for thing in contents])
    rows = []
    for turn, floor in ((math.pi / 2, (width, depth)), (0.0, (depth, width))):
        for axis in (1, 0):
            spare = floor[axis] - sizes[:, axis].sum() - STOWED_GAP * (len(contents) - 1)
            margin = spare / (len(contents) + 1)
            beside = (floor[1 - axis] - sizes[:, 1 - axis].max()) / 2
            rows.append((min(margin, beside), turn, axis, margin + STOWED_GAP))
    room, turn, axis, gap = max(rows, key=lambda row: row[0])
    headroom = height - max(thing.max_height for thing in contents)
    ends = np.cumsum(sizes[:, axis] + gap) - gap
    centres = ends - sizes[:, axis] / 2 - ends[-1] / 2
    row = Pose(0, 0, 0, turn + axis * math.pi / 2)
    slots = {
        thing.name: (row.moved(centre).x, row.moved(centre).y, 0.0, turn)
        for thing, centre in zip(contents, centres.tolist(), strict=True)
    }
    return _SharedFloor(min(room, headroom) > -1e-9, slots)
