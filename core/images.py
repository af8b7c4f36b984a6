"""Reading and writing picture files, and the coordinates at which OpenCV draws."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from PIL import ImageOps

from trialtree.core.errors import InputError
from trialtree.core.frame import Image

MAX_PIXELS = 64_000_000
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic")
"""HEIC cannot be read. It is here so that a phone's picture is refused, not passed over."""
SUBPIXEL_BITS = 4
"""The fractional bits of `fixed_point` coordinates, which OpenCV takes as `shift`."""


@contextmanager
def opened_picture(path: Path) -> Iterator[Picture.Image]:
    """Open a picture with Pillow, rotated as its EXIF says. Raises InputError for a bad file."""
    try:
        with Picture.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(f"{path}: larger than the limit of 64 million pixels")
            yield ImageOps.exif_transpose(picture)
    except (OSError, Picture.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as a picture: {reason}") from None


def write_picture(path: Path, image: Image) -> None:
    """Save a BGR image, in the format that the path's suffix names."""
    # This level writes a PNG in a quarter of the usual time, and other formats ignore it.
    Picture.fromarray(image[..., ::-1]).save(path, compress_level=1)


def read_picture(path: Path) -> Image:
    """A picture file's pixels in BGR, shape (rows, columns, 3)."""
    with opened_picture(path) as picture:
        if picture.mode.startswith(("I", "F")):  # Pillow would clip these to white.
            raise InputError(f"{path}: has over 8 bits a pixel; save it as an 8-bit picture")
        return np.asarray(picture.convert("RGB"))[..., ::-1].copy()


def fixed_point(pixels: NDArray[np.floating]) -> NDArray[np.int32]:
    """Return pixel coordinates, of any shape, rounded to SUBPIXEL_BITS below the pixel."""
    return np.asarray(np.rint(pixels * 2**SUBPIXEL_BITS), np.int32, order="C")
