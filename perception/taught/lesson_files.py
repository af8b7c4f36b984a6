"""The files of a lesson's folder, and how they are read and written.

    lesson.json          the format's number, and the region in which success is judged
    pictures/0001.png    each picture, numbered in the order in which it was added
    pictures/0001.json   its marked objects, with their clicks and masks, and its label

Each change replaces one file at once, so a crash loses nothing that had been done.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self, TypeVar

import cv2
import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, ValidationError

from trialtree.core.config import Config, Fraction, mistakes
from trialtree.core.errors import InputError
from trialtree.core.files import MAX_BYTES, read_text, write_atomically
from trialtree.core.frame import Image
from trialtree.perception.masks import Mask
from trialtree.perception.taught.clicks import Click
from trialtree.perception.taught.judge import WHOLE, Region

FORMAT = 1
MIN_REGION_SIDE = 0.01
C = TypeVar("C", bound=Config)
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=60)]


def _has_area(region: Region) -> Region:
    left, top, right, bottom = region
    if round(min(right - left, bottom - top), 9) < MIN_REGION_SIDE:
        raise ValueError("should be left, top, right and bottom, at least 0.01 apart")
    return region


class _Version(Config):
    """What every format's header has."""

    model_config = ConfigDict(extra="ignore")

    format: int


class Header(Config):
    """What holds for the whole lesson."""

    format: int = FORMAT
    region: Annotated[tuple[Fraction, Fraction, Fraction, Fraction], AfterValidator(_has_area)] = (
        WHOLE
    )


class MarkedObject(Config):
    """One object in one picture. Until it has a name, it teaches nothing."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: Name
    clicks: tuple[Click, ...]
    png: Annotated[bytes, Field(min_length=1)]
    """Its mask, as a PNG file. JSON holds it in URL-safe base 64."""

    @classmethod
    def of(cls, name: str, clicks: Sequence[Click], mask: Mask) -> Self:
        """The object with this mask. Raises InputError if the name will not do."""
        options = cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 6
        png = png_bytes(255 * mask.astype(np.uint8), *options)
        return validated(cls, name=name, clicks=clicks, png=png)

    @property
    def mask(self) -> Mask:
        """True on the object, shape (rows, columns)."""
        pixels = cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_GRAYSCALE)
        if pixels is None or not pixels.any():
            raise InputError(f"the mask of {self.name!r} is damaged")
        return pixels > 0


class Labels(Config):
    """What is known of one picture."""

    source: str = ""
    """Where it came from: a file's name, or a run and its trial."""
    objects: tuple[MarkedObject, ...] = ()
    success: bool | None = None
    judged: bool | None = None
    """What the judge had made of it in a run, if it was sure, before the operator's verdict."""


def read_header(file: Path) -> Header:
    """A lesson's `lesson.json`. Raises InputError if it is damaged, or of another format."""
    if (found := read_json(_Version, file).format) != FORMAT:
        raise InputError(f"{file.parent}: has format {found}. Upgrade Trialtree to open it")
    return read_json(Header, file)


def png_bytes(pixels: Image, *options: int) -> bytes:
    """A PNG file of BGR or grey pixels, with OpenCV's `IMWRITE` options."""
    return cv2.imencode(".png", pixels, options)[1].tobytes()


def validated(model: type[C], /, **values: object) -> C:
    """A model of a user's values. Raises InputError, naming the first that is wrong."""
    try:
        return model(**values)
    except ValidationError as error:
        key, problem = next(mistakes(model, error))
        raise InputError(f"{key[0]}: {problem}") from None


def read_json(model: type[C], file: Path) -> C:
    """The model in a file. Raises InputError if it is unreadable or damaged."""
    try:
        return model.model_validate_json(read_text(file))
    except ValidationError as error:
        key, problem = next(mistakes(model, error))
        fault = f"{'.'.join(map(str, key))} {problem}".strip()
        raise InputError(f"{file}: is damaged: {fault}") from None


def write_json(file: Path, content: Config) -> None:
    """Replace a file at once. Raises InputError if it would be too large."""
    data = content.model_dump_json(indent=1).encode()
    if len(data) > MAX_BYTES:  # It could not be read again.
        raise InputError(f"{file}: would be over the limit of 1 MiB. Mark less in one picture")
    write_atomically(file, data)
