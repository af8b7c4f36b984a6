"""A trial's motion as compact data, from which the viewer draws a film and plots.

Nothing is rendered while a run goes on. Rigid bodies are described once, and move with *signals*:
numbers against the rig's clock, each named "group/column". Lengths are in metres, with z up.
"""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.geometry import UNIT_CUBE
from trialtree.core.spaces import Array

Colour = Sequence[float]
"""Red, green and blue, from 0 to 1."""
Vector = Sequence[float]
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
GREY = (0.72, 0.74, 0.77)
SIDES = 14
"""The number of sides of the polygon that stands for a circle."""
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Shape:
    """The convex hull of some points, shape (n, 3), in the frame of its body."""

    points: Array
    colour: Colour = GREY

    @classmethod
    def box(cls, size: Vector, centre: Vector = (0, 0, 0), colour: Colour = GREY) -> "Shape":
        """A box along the body's axes."""
        return cls(UNIT_CUBE * size + centre, colour)

    @classmethod
    def rod(cls, start: Vector, end: Vector, radius: float, colour: Colour = GREY) -> "Shape":
        """A cylinder between two points."""
        across = np.linalg.svd([np.subtract(end, start)])[2][1:]
        ring = radius * _circle() @ across
        return cls(np.vstack([ring + start, ring + end]), colour)

    @classmethod
    def ball(cls, radius: float, centre: Vector = (0, 0, 0), colour: Colour = GREY) -> "Shape":
        """A sphere."""
        latitudes = np.linspace(-1.3, 1.3, 6)
        points = [(*xy, math.sin(up)) for up in latitudes for xy in math.cos(up) * _circle()]
        return cls(radius * np.array(points) + centre, colour)


@dataclass(frozen=True)
class Joint:
    """One way in which a signal moves a body, by `scale * signal + offset`.

    While the signal is NaN, the body is hidden. A "rotate" names a group instead of a signal, and
    takes its quaternion from that group's columns qx, qy, qz and qw.
    """

    kind: Literal["turn", "slide", "rotate", "resize"]
    signal: str
    axis: Vector = Z
    scale: float = 1.0
    offset: float = 0.0


def slides(group: str, axes: str = "xyz") -> list[Joint]:
    """Return the joints that put a body at the position in a group's columns x, y and z."""
    return [Joint("slide", f"{group}/{axis}", (X, Y, Z)["xyz".index(axis)]) for axis in axes]


@dataclass(frozen=True, eq=False)
class Body:
    """Rigid shapes, placed by the frame of their `parent`, then `origin`, then each joint."""

    name: str
    shapes: Sequence[Shape] = ()
    joints: Sequence[Joint] = ()
    parent: str | None = None
    """The name of an earlier body. Without one, it is placed in the world."""
    origin: Array = field(default_factory=lambda: np.eye(4))
    """A 4×4 transform."""
    trail: bool = False
    """Whether the path of its frame's origin is drawn."""
    scenery: bool = False
    """Whether the view may cut it off, as it may a floor."""


@dataclass(frozen=True, eq=False)
class Model:
    """Bodies that belong together. Keep it for all trials, since it is encoded only once."""

    name: str
    """Unique in its film. For an arm, its role: any other arm is drawn from its URDF."""
    bodies: Sequence[Body]

    @cached_property
    def encoded(self) -> bytes:
        """Its bodies as zlib-compressed JSON."""
        bodies = list(map(asdict, self.bodies))
        text = json.dumps(bodies, default=_rounded, separators=(",", ":"))
        return zlib.compress(text.encode(), 1)


@dataclass(frozen=True, eq=False)
class Signals:
    """A group of signals that were sampled together. After its last sample, each one holds."""

    group: str
    columns: Sequence[str]
    times: ArrayLike
    """On the rig's clock, never falling, shape (samples,). A repeated time makes a jump."""
    values: ArrayLike
    """Shape (samples, columns), or (samples, columns, lanes)."""
    rates: ArrayLike | None = None
    """The values' time derivatives, which make the curve between samples a cubic."""
    held: bool = False
    """Whether each value holds until the next sample. Otherwise they are joined by lines."""
    commanded: bool = False
    """Whether these are the setpoints of the measured signals of the same names."""
    plotted: bool = True


@dataclass(frozen=True)
class Viewpoint:
    """From where a film is first seen."""

    azimuth_deg: float = -55
    """The direction from the scene to the eye, anticlockwise from x."""
    elevation_deg: float = 28
    follow: str | None = None
    """The name of a body to keep in the middle, in a scene too large to be seen whole."""


@dataclass(frozen=True, eq=False)
class Film:
    """What moved in one pass of the tree."""

    models: Sequence[Model] = ()
    signals: Sequence[Signals] = ()
    viewpoint: Viewpoint = Viewpoint()


@dataclass(frozen=True, eq=False)
class Snapshots:
    """What `World.film_snapshot` has returned during a pass, from its start until now."""

    times: Array
    """On the rig's clock, shape (samples,)."""
    values: NDArray[Any]
    """The snapshots, stacked along the first axis."""


def _circle() -> Array:
    angles = np.linspace(0, math.tau, SIDES, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _rounded(array: Array) -> object:
    return np.round(array, DECIMALS).tolist()
