"""A picture that a task adds to its report."""

from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Self

from PIL.Image import Image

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


def webp(frames: Iterable[Image], milliseconds: list[int], quality: int = 80) -> bytes:
    """A picture that moves, and loops."""
    first, *rest = frames
    options = {"append_images": rest, "duration": milliseconds, "quality": quality, "method": 0}
    first.save(data := BytesIO(), "WEBP", save_all=True, **options)
    return data.getvalue()
