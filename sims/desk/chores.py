"""What the referee knows of a desk: what is untidy, which motions help, and how few would do."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.geometry import line_angle
from trialtree.perception.desk.desk_file import FORMAT_1, Desk
from trialtree.perception.desk.motions import SPARE_MOTIONS, UnitMotion, Verb
from trialtree.perception.desk.things import Container, Drawer, HingedLid, Loose, Storage, Thing
from trialtree.sims.desk.layout import Layout


class Tolerances(Config):
    """How far from perfect still counts as tidy. Lengths are in metres."""

    container_lid: PositiveFloat = 0.012
    """The lid's distance from the middle of its container."""
    container_lid_deg: PositiveFloat = 10.0
    """The lid's yaw on its container."""
    cup_lid: PositiveFloat = 0.008
    """The lid's distance from the middle of its loose object."""
    hinged_lid_deg: PositiveFloat = 3.0
    """The angle of a hinged lid."""
    drawer: PositiveFloat = 0.01
    """How far a drawer is out."""
    place: PositiveFloat = 0.02
    """An object's distance from where the goal has it on the mat."""
    spare_motions: Annotated[int, Field(ge=0)] = SPARE_MOTIONS
    """The motions that a success may take beyond the minimum."""

    def of_lid(self, thing: Thing) -> float:
        """How far a thing's loose lid may be from its middle."""
        return self.container_lid if isinstance(thing, Container) else self.cup_lid

    @model_validator(mode="before")
    @classmethod
    def _takes_the_keys_of_format_1(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        table = dict(table)
        for old, new in FORMAT_1["tolerances"].items():
            default = cls.model_fields[new].default
            value = table.pop(old, default)
            if table.get(new, default) == default:
                table[new] = value
        return table


@dataclass(frozen=True)
class Chores:
    """The symbolic state of a desk: what is still to be done, and what stands in the way.

    Each set holds names of things.
    """

    desk: Desk = field(compare=False, repr=False)
    ajar: frozenset[str]
    """The drawers and hinged lids that are not shut."""
    uncovered: frozenset[str]
    """The things whose loose lid is off, or askew."""
    misplaced: frozenset[str]
    """The loose objects that are not where they belong."""
    on_mat: frozenset[str]
    """The loose objects on the desk itself. No motion takes one out of a container again."""
    accessible: frozenset[str]
    """The containers and drawers that can take an object now. No motion takes a lid off."""
    shut_in: frozenset[str]
    """The loose objects in a container or a drawer that hides them once it is shut.

    A lid must be put on before its object goes there.
    """
    drawers: frozenset[str]
    """The drawers that are there."""
    homes: dict[str, frozenset[str]] = field(compare=False)
    """The containers and drawers that will do for each loose object. Empty if it has a place."""

    @classmethod
    def of(cls, layout: Layout, goal: Layout, tolerances: Tolerances) -> "Chores":
        """The chores that stand between a layout and its goal."""
        things = layout.things
        homes = {each.name: _homes(each, goal) for each in things if isinstance(each, Loose)}
        supports = {name: layout.support(name) for name in homes}

        def is_misplaced(name: str) -> bool:
            if support := supports[name]:
                return support.name not in homes[name]
            distance = layout.poses[name].distance(goal.poses[name])
            return bool(homes[name]) or distance > tolerances.place

        return cls(
            layout.desk,
            ajar=frozenset(each.name for each in things if _is_ajar(each, layout, tolerances)),
            uncovered=frozenset(t.name for t in things if _is_uncovered(t, layout, tolerances)),
            misplaced=frozenset(filter(is_misplaced, homes)),
            on_mat=frozenset(name for name in homes if not supports[name]),
            accessible=frozenset(each.name for each in things if _is_accessible(each, layout)),
            shut_in=frozenset(
                name
                for name, support in supports.items()
                if isinstance(support, Storage) and support.hides_contents
            ),
            drawers=frozenset(each.name for each in things if isinstance(each, Drawer)),
            homes=homes,
        )

    @property
    def tidy(self) -> bool:
        """Whether nothing is left to do."""
        return not (self.ajar or self.uncovered or self.misplaced)

    @property
    def min_motions(self) -> float:
        """The fewest unit motions that tidy the desk. Infinite for a dead end."""
        if self.misplaced - self.on_mat or self.uncovered & self.shut_in:
            return math.inf
        homes = [self.homes[name] for name in self.misplaced if self.homes[name]]
        shut_out = [each for each in homes if not each & self.accessible]
        # A drawer must be opened, and closed again unless that is counted already.
        detours = [
            2 * len(opened) - len(self.ajar.intersection(opened))
            for count in range(len(shut_out) + 1)
            for opened in combinations(self.drawers, count)
            if all(each.intersection(opened) for each in shut_out)
        ]
        chores = len(self.ajar) + len(self.uncovered) + len(self.misplaced)
        return chores + min(detours, default=math.inf)

    @property
    def unnecessary(self) -> list[bool]:
        """For each motion, whether its things are absent or tidy, or it is impossible now."""
        return [not (self.allows(each) and self._helps(each)) for each in self.desk.motions]

    def allows(self, motion: UnitMotion) -> bool:
        """Whether a motion would change the desk, for better or worse."""
        name = motion.thing.name
        match motion.verb:
            case Verb.OPEN:
                return name in self.drawers - self.accessible
            case Verb.CLOSE:
                return name in self.ajar
            case Verb.COVER:
                return name in self.uncovered - self.shut_in
            case Verb.PLACE:
                return name in self.on_mat & self.misplaced and not self.homes[name]
            case Verb.STOW:
                assert motion.into
                return name in self.on_mat and motion.into.name in self.accessible

    def _helps(self, motion: UnitMotion) -> bool:
        waiting = self.misplaced & self.on_mat
        if motion.verb is Verb.OPEN:
            return any(motion.thing.name in self.homes[name] for name in waiting)
        return motion.into is None or motion.into.name in self.homes[motion.thing.name]


def _homes(thing: Loose, goal: Layout) -> frozenset[str]:
    """The container in which the goal shows an object. If it is hidden, all that could hide it."""
    storage = goal.support(thing.body)
    if not isinstance(storage, Storage):
        return frozenset()
    if not storage.hides_contents:
        return frozenset([storage.name])
    homes = goal.desk.homes[thing.name]
    return frozenset(each.name for each in homes if each.hides_contents and each.body in goal.poses)


def _is_ajar(thing: Thing, layout: Layout, tolerances: Tolerances) -> bool:
    opening = layout.openings.get(thing.name, 0)
    if isinstance(thing, HingedLid):
        return math.degrees(opening) > tolerances.hinged_lid_deg
    return opening > tolerances.drawer


def _is_uncovered(thing: Thing, layout: Layout, tolerances: Tolerances) -> bool:
    if thing.lid not in layout.poses:
        return False
    lid, body = layout.poses[thing.lid], layout.poses[thing.body]
    turn = math.degrees(line_angle(lid.yaw - body.yaw))
    askew = isinstance(thing, Container) and abs(turn) > tolerances.container_lid_deg
    return askew or lid.distance(body) > tolerances.of_lid(thing) or not layout.support(thing.lid)


def _is_accessible(thing: Thing, layout: Layout) -> bool:
    if isinstance(thing, Drawer):
        return thing.is_open(layout.openings.get(thing.name, 0))
    return isinstance(thing, Container) and not (thing.lid and layout.support(thing.lid))
