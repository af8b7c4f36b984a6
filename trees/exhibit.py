"""A picture that a task adds to its report."""

from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREEN, ORANGE = "#15803d", "#c2410c"
"""The colours of what went right, and of what went wrong."""


@dataclass(frozen=True)
class Exhibit:
    """An encoded image, with the title and caption that the report shows it under."""

    title: str
    caption: str
    data: bytes
    media_type: str = "image/png"

    @classmethod
    def of(cls, title: str, caption: str, figure: "Figure") -> Self:
        """Make an exhibit from a Matplotlib figure."""
        return cls(title, caption, png(figure))


def despine(axes: "Axes") -> None:
    """Remove the top and the right of a chart's frame, as on all of a report's charts."""
    axes.spines[["top", "right"]].set_visible(False)


def png(figure: "Figure") -> bytes:
    """Encode a Matplotlib figure as a PNG."""
    image = BytesIO()
    figure.savefig(image, format="png", dpi=160, pil_kwargs={"compress_level": 2})
    return image.getvalue()
