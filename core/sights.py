"""What a skill can show in the viewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from trialtree.core.frame import Image


@dataclass(frozen=True, eq=False)
class Mark:
    points: ArrayLike
    """Rows of x and y, in the picture's pixels. Or an array of such rows for each lane."""
    shape: Literal["line", "outline", "dots", "trail"] = "line"
    """A trail is a line through its points in every scene of the trial so far."""
    label: str = ""
    tone: int = 0
    """Marks of one tone get one colour."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A BGR picture with marks on it. Without a picture it is a map, whose y is up."""

    title: str
    picture: Image | None = None
    marks: Sequence[Mark] = ()
    caption: str = ""
    private: bool = False
    """Whether it shows a real person. Then the picture is shown live, and never stored."""


@dataclass(frozen=True, eq=False)
class Opinion:
    """What a learner makes of a decision: under each heading, a number for each name."""

    names: Sequence[str]
    columns: Mapping[str, ArrayLike]
    chosen: int | None = None
    title: str = "Decision"


Sight = Scene | Opinion
