"""A lesson: the folder that holds what a user has taught.

    lesson.json          the format's number, and the region in which success is judged
    pictures/0001.png    each picture, numbered in the order in which it was added
    pictures/0001.json   its marked objects, with their clicks and masks, and its label

Each change replaces one file at once, so a crash loses nothing that had been done.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self, TypeVar

import cv2
import numpy as np
from filelock import FileLock
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, ValidationError

from trialtree.core.config import Config, Fraction, mistakes
from trialtree.core.errors import InputError
from trialtree.core.files import MAX_BYTES, claim_folder, read_text, storing, write_atomically
from trialtree.core.frame import Image
from trialtree.core.images import read_picture
from trialtree.core.spaces import Array
from trialtree.perception.masks import Mask
from trialtree.perception.taught.clicks import Click, SamMasks
from trialtree.perception.taught.features import require_bgr
from trialtree.perception.taught.finder import Example, TaughtFinder
from trialtree.perception.taught.judge import (
    MAX_EXAMPLES,
    MAX_REPLAYED,
    WHOLE,
    Region,
    SuccessJudge,
)

FORMAT = 1
MAX_CLICKS = 30
MAX_MARKED_PICTURES, MAX_MARKS = 100, 1000
"""For a finder, which keeps some megabytes of features for each."""
MIN_SIDE = 16
"""Of a picture, in pixels."""
MIN_REGION_SIDE = 0.01
C = TypeVar("C", bound=Config)
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=60)]


def _has_area(region: Region) -> Region:
    left, top, right, bottom = region
    if min(right - left, bottom - top) < MIN_REGION_SIDE:
        raise ValueError("should be left, top, right and bottom, at least 0.01 apart")
    return region


class _Version(Config):
    """What every format's header has."""

    model_config = ConfigDict(extra="ignore")

    format: int


class _Header(Config):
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


class Lesson:
    """A folder of pictures in which objects are marked, or which are labelled as successes.

    Every change is saved at once. `Lesson.create` makes a new one.

    Args:
        folder: An existing lesson.

    Raises:
        InputError: It is not a lesson, or is damaged.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._header_file = self.folder / "lesson.json"
        if not self._header_file.is_file():
            raise InputError(f"{folder}: not a lesson. `trialtree label {folder}` makes one")
        self._masks: tuple[int, Callable[[Sequence[Click]], Mask]] | None = None
        self._described: dict[tuple[int, int, Region], list[Array]] = {}
        self._header()

    @classmethod
    def create(cls, folder: str | Path) -> Self:
        """Make an empty lesson in a new or empty folder, or open the one that is there."""
        header = Path(folder, "lesson.json")
        if not header.exists():
            claim_folder(Path(folder), "A lesson needs a folder of its own")
            _write(header, _Header())
        return cls(folder)

    @property
    def numbers(self) -> list[int]:
        """The pictures' numbers, oldest first."""
        files = self.folder.glob("pictures/*.json")
        return sorted(int(file.stem) for file in files if file.stem.isdecimal())

    @property
    def marks(self) -> tuple[tuple[int, tuple[MarkedObject, ...]], ...]:
        """The number of each picture that has marked objects, with those objects."""
        marks = ((number, self.labels(number).objects) for number in self.numbers)
        return tuple((number, objects) for number, objects in marks if objects)

    @property
    def names(self) -> list[str]:
        """The names of the marked objects."""
        return sorted({each.name for _, objects in self.marks for each in objects} - {""})

    @property
    def region(self) -> Region:
        """Where success is judged: left, top, right and bottom, as fractions of the picture."""
        return self._header().region

    def set_region(self, left: float, top: float, right: float, bottom: float) -> None:
        """Set `region`. A tight one, around what tells success from failure, is judged best."""
        with self._locked():
            _write(self._header_file, _checked(_Header, region=(left, top, right, bottom)))

    def add_picture(
        self,
        picture: Image | str | Path,
        success: bool | None = None,
        *,
        source: str = "",
        judged: bool | None = None,
    ) -> int:
        """Copy a picture into the lesson, and return its number.

        Args:
            picture: A file, or BGR pixels of shape (rows, columns, 3).
            success: Its label, if it is to teach a success.
            source: Where it came from. By default, the file's name.
            judged: What the judge had made of it, for a verdict that an operator gave in a run.
        """
        if isinstance(picture, str | Path):
            source, picture = source or Path(picture).name, read_picture(Path(picture))
        require_bgr(picture)
        if min(picture.shape[:2]) < MIN_SIDE:
            raise InputError(f"{source or 'the picture'}: a side is under {MIN_SIDE} pixels")
        labels = _checked(Labels, source=source, success=success, judged=judged)
        with self._locked():
            (self.folder / "pictures").mkdir(exist_ok=True)
            # A removed picture's file stays, so its number is never used again.
            files = self.folder.glob("pictures/*.png")
            number = 1 + max((int(f.stem) for f in files if f.stem.isdecimal()), default=0)
            write_atomically(self._file(number, ".png"), _png(picture))
            _write(self._file(number, ".json"), labels)
        return number

    def remove_picture(self, number: int) -> None:
        """Take a picture out of the lesson. Renaming its `.removed` file to `.json` undoes it."""
        with self._locked():
            self.labels(number)
            self._file(number, ".json").replace(self._file(number, ".removed"))

    def picture(self, number: int) -> Image:
        """A picture's BGR pixels."""
        return read_picture(self._file(number, ".png"))

    def labels(self, number: int) -> Labels:
        """A picture's `objects`, each with a `name`, `clicks` and a `mask`, and its `success`."""
        file = self._file(number, ".json")
        if not file.is_file():
            raise InputError(f"{self.folder}: has no picture {number}")
        return _read(Labels, file)

    def label(self, number: int, success: bool | None) -> None:
        """Say whether a picture shows a success. None takes its label away."""
        with self._locked():
            self._change(number, success=success)

    def mark(
        self,
        number: int,
        name: str,
        clicks: Iterable[Sequence[float]],
        *,
        replace: int | None = None,
    ) -> Mask:
        """Mark an object in a picture by clicks. The first in each picture takes some seconds.

        Args:
            number: The picture's.
            name: The object's. Several in one picture may share it.
            clicks: Pixels (x, y) on the object, and (x, y, False) on what the mask wrongly took in.
            replace: The index of a mark in this picture that this one corrects.

        Returns:
            Its mask, shape (rows, columns). Look at it: a click on a shadow marks the shadow.
        """
        self.labels(number)
        picture = self.picture(number)
        points = _checked_clicks(clicks, picture)
        if self._masks is None or self._masks[0] != number:
            self._masks = number, SamMasks(picture)
        mask = self._masks[1](points)
        if not mask.any():
            raise InputError("those clicks mark nothing")
        marked = _checked(
            MarkedObject,
            name=name,
            clicks=points,
            png=_png(
                255 * mask.astype(np.uint8),
                cv2.IMWRITE_PNG_BILEVEL,
                1,
                cv2.IMWRITE_PNG_COMPRESSION,
                6,
            ),
        )
        with self._editing_objects(number, replace) as objects:
            if replace is None:
                objects.append(marked)
            else:
                objects[replace] = marked
        return mask

    def rename(self, number: int, index: int, name: str) -> None:
        """Rename the mark of this index in a picture."""
        with self._editing_objects(number, index) as objects:
            objects[index] = _checked(MarkedObject, **{**dict(objects[index]), "name": name})

    def unmark(self, number: int, index: int) -> None:
        """Remove the mark of this index from a picture."""
        with self._editing_objects(number, index) as objects:
            del objects[index]

    def examples(self) -> Iterator[Example]:
        """Each picture that has named objects, with a dict from their names to lists of masks."""
        for number in self.numbers:
            masks = defaultdict(list)
            for each in self.labels(number).objects:
                if each.name:
                    masks[each.name].append(each.mask)
            if masks:
                picture = self.picture(number)
                if any(mask.shape != picture.shape[:2] for each in masks.values() for mask in each):
                    raise InputError(
                        f"{self._file(number, '.png')}: was resized after it was marked"
                    )
                yield picture, dict(masks)

    def finder(self) -> TaughtFinder:
        """What finds the marked objects in other pictures, as the lesson now stands."""
        marks = self.marks
        counts = [count for _, objects in marks if (count := sum(bool(o.name) for o in objects))]
        if not counts:
            raise InputError(f"{self.folder}: no object has been marked and named")
        if len(counts) > MAX_MARKED_PICTURES or sum(counts) > MAX_MARKS:
            raise InputError(
                f"{self.folder}: has {sum(counts)} marks in {len(counts)} pictures, and the limit "
                f"for finding objects is {MAX_MARKS} in {MAX_MARKED_PICTURES}. Remove some"
            )
        return _finder(self.folder.resolve(), marks)

    def judge(self) -> SuccessJudge:
        """What judges other pictures by the labelled ones, as the lesson now stands."""
        judge, described = SuccessJudge(self.region), {}
        for number, success in reversed(list(self._latest_labels())):
            file = self._file(number, ".png")
            key = number, file.stat().st_mtime_ns if file.is_file() else 0, judge.region
            described[key] = self._described.get(key) or judge.describe(self.picture(number))
            judge.add_described(described[key], success)
        self._described = described
        return judge

    def _latest_labels(self) -> Iterator[tuple[int, bool]]:
        """Yield each picture that a judge can use, and its label, from the newest back.

        Those are the ones that its accuracy replays, and the examples of each kind before them.
        """
        to_replay, wanted = MAX_REPLAYED, {False: MAX_EXAMPLES, True: MAX_EXAMPLES}
        for number in reversed(self.numbers):
            if (success := self.labels(number).success) is None or not wanted[success]:
                continue
            yield number, success
            if to_replay:
                to_replay -= 1
            else:
                wanted[success] -= 1
            if not any(wanted.values()):
                return

    def _header(self) -> _Header:
        if (found := _read(_Version, self._header_file).format) != FORMAT:
            raise InputError(f"{self.folder}: has format {found}. Upgrade Trialtree to open it")
        return _read(_Header, self._header_file)

    def _file(self, number: int, suffix: str) -> Path:
        return self.folder / "pictures" / f"{number:04}{suffix}"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A run and the page may both be writing."""
        with storing(self.folder), FileLock(self.folder / ".lock"):
            yield

    @contextmanager
    def _editing_objects(self, number: int, index: int | None) -> Iterator[list[MarkedObject]]:
        with self._locked():
            objects = list(self.labels(number).objects)
            if index is not None and not 0 <= index < len(objects):
                raise InputError(f"picture {number} has no mark {index}")
            yield objects
            self._change(number, objects=objects)

    def _change(self, number: int, **changes: object) -> None:
        _write(self._file(number, ".json"), _checked(Labels, **dict(self.labels(number)) | changes))


@lru_cache(maxsize=4)
def _finder(folder: Path, marks: object) -> TaughtFinder:
    """Learning takes seconds, so all skills share a finder while the marks are the same."""
    return TaughtFinder(Lesson(folder).examples())


def _checked_clicks(clicks: Iterable[Sequence[float]], picture: Image) -> list[Click]:
    rows, columns, _ = picture.shape
    try:
        points = [Click(float(x), float(y), *map(bool, rest)) for x, y, *rest in clicks]
    except (TypeError, ValueError):
        raise InputError("clicks should be a list, like [(120, 80), (150, 95, False)]") from None
    if not any(click.inside for click in points):
        raise InputError("click on the object first")
    if len(points) > MAX_CLICKS:
        raise InputError(f"over the limit of {MAX_CLICKS} clicks on one object")
    for x, y, _ in points:
        if not (0 <= x < columns and 0 <= y < rows):
            raise InputError(f"the click at {x:g}, {y:g} is outside the {columns}×{rows} picture")
    return points


def _png(pixels: Image, *options: int) -> bytes:
    return cv2.imencode(".png", pixels, options)[1].tobytes()


def _checked(model: type[C], /, **values: object) -> C:
    try:
        return model(**values)
    except ValidationError as error:
        key, problem = next(mistakes(model, error))
        raise InputError(f"{key[0]}: {problem}") from None


def _read(model: type[C], file: Path) -> C:
    try:
        return model.model_validate_json(read_text(file))
    except ValidationError as error:
        key, problem = next(mistakes(model, error))
        fault = f"{'.'.join(map(str, key))} {problem}".strip()
        raise InputError(f"{file}: is damaged: {fault}") from None


def _write(file: Path, content: Config) -> None:
    data = content.model_dump_json(indent=1).encode()
    if len(data) > MAX_BYTES:  # It could not be read again.
        raise InputError(f"{file}: would be over the limit of 1 MiB. Mark less in one picture")
    write_atomically(file, data)
