"""What a skill can show in the viewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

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
    chosen: int | None = None
    """The index of the option that was taken, for a choice."""
    title: str = "Decision"


Sight = Scene | Opinion
