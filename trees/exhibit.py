"""A picture that a task adds to its report."""

from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    data: bytes
    media_type: str = "image/png"

    @classmethod
    def of(cls, title: str, caption: str, figure: "Figure") -> Self:
        return cls(title, caption, png(figure))


def png(figure: "Figure") -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=160)
    return image.getvalue()
