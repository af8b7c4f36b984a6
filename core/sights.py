"""What a skill can show in the viewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.frame import Image


@dataclass(frozen=True, eq=False)
class Mark:
    """An overlay on a `Scene`: a polyline, a closed outline or some dots."""

    points: ArrayLike
    """Shape (points, 2): x and y in the picture's pixels. Or (lanes, points, 2)."""
    shape: Literal["line", "outline", "dots", "trail"] = "line"
    """A trail is a line through its points in every scene of the trial so far."""
    label: str = ""
    tone: int = 0
    """An index into the viewer's palette, so marks with the same tone have the same colour."""


@dataclass(frozen=True, eq=False)
class Scene:
    """What a skill shows in the viewer: a BGR picture with marks, or marks on a map with y up."""

    title: str
    picture: Image | None = None
    marks: Sequence[Mark] = ()
    caption: str = ""
    private: bool = False
    """Whether it shows a real person. Then the picture is shown live, and never stored."""


@dataclass(frozen=True, eq=False)
class Opinion:
    """A table of a learner's numbers for one decision, such as each action's value."""

    names: Sequence[str]
    """The rows: the parameters, or the options of a choice."""
    columns: Mapping[str, ArrayLike]
    """Under each heading, a value for each row."""
    chosen: int | NDArray[Any] | None = None
    """The index of the option that was taken, for a choice."""
    title: str = "Decision"
    lanes: NDArray[np.intp] | None = None
    """For a step: the lanes that took it, in order. `chosen` and each column then have a row for
    each of these, or for the first alone."""
    expected: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """What the learner expects to come of it, as `Proposer.expectation` gives it."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A picture of classes in each lane, which the viewer colours."""

    title: str
    labels: Image
    """Shape (lanes, rows, columns). 0 is the background."""
    classes: Sequence[str]
    """The names of the labels from 1 on."""
    palette: Image
    """An RGB colour for each label."""


class FirstOfLanes(int):
    """An int port's value that is one of several lanes'. The viewer shows each lane its own."""

    values: NDArray[Any]

    @classmethod
    def of(cls, values: NDArray[Any], lane: int) -> Self:
        """The value in one lane, of an array of shape (lanes,)."""
        number = cls(values[lane])
        number.values = values
        return number


Sight = Scene | Opinion | Segmentation
