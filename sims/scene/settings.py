"""The `[world]` table of a scene. Lengths are in metres, in the bench frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import unknown
from trialtree.core.geometry import transform
from trialtree.sims.scene.shapes import (
    COLOURS,
    Coordinate,
    Friction,
    Length,
    Mass,
    Part,
    Rgb,
    Shape,
    Solid,
    solids_of,
)

MAX_OBJECTS = 40
MAX_PARTS = 32
MAX_HOLES = 8
STEPS_A_TICK = 2
"""Motors are set, and states are read, once a tick."""

Point = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
Spread = Annotated[float, Field(ge=0, le=5)]
Share = Annotated[float, Field(ge=0, le=0.9)]


class Region(Config):
    """A box between two corners. With two coordinates, it has any height."""

    low: Point
    high: Point

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if len(self.low) != len(self.high) or any(map(float.__gt__, self.low, self.high)):
            raise ValueError("low and high need the same coordinates, and low must be the lower")
        return self


class Variation(Config):
    """What is drawn anew for each trial, uniformly, up to this far on either side."""

    x: Spread = 0
    y: Spread = 0
    z: Spread = 0
    yaw_deg: Annotated[float, Field(ge=0, le=180)] = 0
    scale: Share = 0
    """A fraction of its value, as are the next three."""
    mass: Share = 0
    friction: Share = 0
    rolling_resistance: Share = 0
    joints: dict[str, NonNegativeFloat] = {}


class ObjectSettings(Shape):
    """An object: a simple `shape`, a compound of `parts`, or a `urdf`."""

    parts: Annotated[tuple[Part, ...], Field(max_length=MAX_PARTS)] = ()
    urdf: Path | None = None
    joints: dict[str, float] = {}
    """Where a URDF's joints start, in metres or radians. The default is 0, or the nearest limit."""
    joint_friction: NonNegativeFloat = 1.0
    """The force in N that moves a sliding joint. A hinge takes this force at a lever of 5 cm."""
    position: Point = (0, 0)
    """Its origin. With two coordinates, it rests on the bench."""
    rpy_deg: tuple[float, float, float] = (0, 0, 0)
    relative_to: str | None = None
    """An object listed earlier, in whose frame the pose is given, so that they vary together."""
    fixed: bool = False
    solid: bool = True
    """False for a mark, which cameras see and nothing touches."""
    colour: Rgb | None = None
    """The default is a URDF's own colours, black for a hole, and otherwise grey."""
    mass: Mass | None = None
    """In kg. The default is a URDF's own masses, and otherwise 0.05."""
    friction: Friction = 0.6
    restitution: Fraction = 0.0
    rolling_resistance: Fraction = 0.03
    """The deceleration of a rolling sphere or cylinder, as a fraction of gravity."""
    vary: Variation = Variation()

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(map(bool, (self.shape, self.parts, self.urdf))) != 1:
            raise ValueError("an object needs exactly one of shape, parts and urdf")
        if (self.joints or self.vary.joints) and not self.urdf:
            raise ValueError("only an object from a urdf has joints")
        if self.is_hole and (any(self.position[2:]) or any(self.rpy_deg) or self.vary.z):
            raise ValueError("a hole is in the bench, so it has no z and no rpy_deg")
        return self

    @property
    def is_hole(self) -> bool:
        """Whether it is a hole in the bench, whose origin is the middle of its mouth."""
        return self.shape == "hole"

    @property
    def is_loose(self) -> bool:
        """Whether it can be moved as a whole."""
        return self.solid and not self.fixed and not self.is_hole

    def all_solids(self) -> list[Solid]:
        """The solids of a shape or a compound, in its own frame. A hole's is the space in it."""
        colour = self.colour or COLOURS["black" if self.is_hole else "grey"]
        if self.is_hole:
            return [Solid("cylinder", self.extent, transform((0, 0, -self.extent[2] / 2)), colour)]
        return solids_of(self.parts, colour) if self.parts else self.solids(transform(), colour)


class Clutter(Config):
    """Loose boxes and cylinders, scattered anew for each trial."""

    count: Annotated[int, Field(ge=0, le=MAX_OBJECTS)]
    region: Region
    size: tuple[Length, Length] = (0.015, 0.04)
    """The range of their dimensions."""
    colours: Annotated[tuple[Rgb, ...], Field(min_length=1)] = (COLOURS["white"], COLOURS["black"])


class Bench(Config):
    """The surface that objects rest on. Whatever rolls off it falls to the floor."""

    size: tuple[Length, Length] = (3, 3)
    centre: tuple[Coordinate, Coordinate] = (0, 0)
    height: Coordinate = 0
    """The z of its top."""
    colour: Rgb = (0.5, 0.49, 0.47)
    friction: Friction = 1.0
    restitution: Fraction = 0.5
    """In a contact, the two bodies' values are multiplied, for this and for `friction`."""


class Goal(Config):
    """What must be true of one object. It must also be at rest, and not be touched by an arm."""

    inside: str | None = None
    """A hole, a cup or any other object, within which its centre of mass must be."""
    near: str | Point | None = None
    """An object or a point, to which its origin must be closer than `within`.

    The distance is horizontal, except to a point with three coordinates.
    """
    within: PositiveFloat | None = None
    region: Region | None = None
    """A box that must hold its origin."""
    max_tilt_deg: Annotated[float, Field(ge=0, le=180)] | None = None
    """How far its own z may lean from the vertical."""
    joints: dict[str, tuple[float, float]] = {}
    """The range that each of these joints must be in."""
    max_shift: PositiveFloat | None = None
    """How far it may be from where it began, for something that must be left alone."""
    held: bool = False
    """Whether an arm must be touching it instead."""

    @model_validator(mode="after")
    def _has_a_distance(self) -> Self:
        if (self.near is None) != (self.within is None):
            raise ValueError("near and within go together")
        return self


class RefereeSettings(Config):
    """The test of a success. All that it lists must hold."""

    objects: dict[str, Goal] = {}
    max_force: PositiveFloat | None = None
    """The largest net contact force on an arm, in N, at any time of the trial."""
    when: Literal["end", "ever"] = "end"
    """With "ever" it is enough that the goals held once, so a tree may then tidy up."""


class SceneSettings(Config):
    """A bench and what is on it, apart from the devices."""

    objects: Annotated[dict[str, ObjectSettings], Field(max_length=MAX_OBJECTS)] = {}
    clutter: Clutter | None = None
    bench: Bench = Bench()
    referee: RefereeSettings = RefereeSettings()
    load: str | None = None
    """The object that the operator puts between the fingers, when asked to load a gripper."""
    error: Annotated[float, Field(ge=0, le=0.1)] = 0.002
    """How far each camera and object is from where the file says. It is the same in each trial."""
    error_seed: NonNegativeInt = 0
    """Chooses the directions of those errors."""
    step: Annotated[float, Field(ge=0.0005, le=0.005)] = 0.004
    """Seconds of one physics step."""

    @model_validator(mode="after")
    def _names_its_own_objects(self) -> Self:
        if sum(thing.is_hole for thing in self.objects.values()) > MAX_HOLES:
            raise ValueError(f"a bench has at most {MAX_HOLES} holes")
        for key, name, valid in self._references():
            if isinstance(name, str) and name not in valid:
                raise ValueError(f"{key}: {unknown('object', name, valid)}")
        return self

    def _references(self) -> Iterator[tuple[str, object, list[str]]]:
        names = list(self.objects)
        for index, (name, thing) in enumerate(self.objects.items()):
            yield (
                f"objects.{name}.relative_to (one listed before)",
                thing.relative_to,
                names[:index],
            )
        for name, goal in self.referee.objects.items():
            others = [other for other in names if other != name]
            yield "referee.objects", name, names
            yield f"referee.objects.{name}.inside", goal.inside, others
            yield f"referee.objects.{name}.near", goal.near, others
        yield "load (a loose one)", self.load, [n for n in names if self.objects[n].is_loose]
