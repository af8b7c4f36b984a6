"""A lesson: the folder that holds what a user has taught, in the files of `lesson_files`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Self

from filelock import FileLock

from trialtree.core.errors import InputError
from trialtree.core.files import claim_folder, storing, write_atomically
from trialtree.core.frame import Image
from trialtree.core.images import MAX_PIXELS, read_picture
from trialtree.core.spaces import Array
from trialtree.perception.masks import Mask
from trialtree.perception.taught.clicks import Click, SamMasks, checked_clicks
from trialtree.perception.taught.features import require_bgr
from trialtree.perception.taught.finder import Example, TaughtFinder
from trialtree.perception.taught.judge import MAX_EXAMPLES, MAX_REPLAYED, Region, SuccessJudge
from trialtree.perception.taught.lesson_files import (
    Header,
    Labels,
    MarkedObject,
    png_bytes,
    read_header,
    read_json,
    validated,
    write_json,
)

MAX_MARKED_PICTURES, MAX_MARKS = 100, 1000
"""For a finder, which keeps some megabytes of features for each."""
MIN_SIDE = 16
"""Of a picture, in pixels."""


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
        read_header(self._header_file)

    @classmethod
    def create(cls, folder: str | Path) -> Self:
        """Make an empty lesson in a new or empty folder, or open the one that is there."""
        header = Path(folder, "lesson.json")
        if not header.exists():
            claim_folder(Path(folder), "A lesson needs a folder of its own")
            write_json(header, Header())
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
        return read_header(self._header_file).region

    def set_region(self, left: float, top: float, right: float, bottom: float) -> None:
        """Set `region`. A tight one, around what tells success from failure, is judged best."""
        with self._locked():
            write_json(self._header_file, validated(Header, region=(left, top, right, bottom)))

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
        # A file's name may hold bytes that are not text, which JSON cannot.
        source = source.encode(errors="replace").decode()
        rows, columns, _ = picture.shape
        if min(rows, columns) < MIN_SIDE:
            raise InputError(f"{source or 'the picture'}: a side is under {MIN_SIDE} pixels")
        if rows * columns > MAX_PIXELS:  # It could not be read again.
            raise InputError(f"{source or 'the picture'}: over the limit of {MAX_PIXELS:,} pixels")
        labels = validated(Labels, source=source, success=success, judged=judged)
        with self._locked():
            (self.folder / "pictures").mkdir(exist_ok=True)
            # A number is not used again while any file has it, even that of a removed picture.
            files = self.folder.glob("pictures/*")
            number = 1 + max((int(f.stem) for f in files if f.stem.isdecimal()), default=0)
            write_atomically(self._file(number, ".png"), png_bytes(picture))
            write_json(self._file(number, ".json"), labels)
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
        return read_json(Labels, file)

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
        points = checked_clicks(clicks, picture)
        if self._masks is None or self._masks[0] != number:
            self._masks = number, SamMasks(picture)
        mask = self._masks[1](points)
        if not mask.any():
            raise InputError("those clicks mark nothing")
        marked = MarkedObject.of(name, points, mask)
        with self._editing_objects(number, replace) as objects:
            if replace is None:
                objects.append(marked)
            else:
                objects[replace] = marked
        return mask

    def rename(self, number: int, index: int, name: str) -> None:
        """Rename the mark of this index in a picture."""
        with self._editing_objects(number, index) as objects:
            objects[index] = validated(MarkedObject, **{**dict(objects[index]), "name": name})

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
        write_json(
            self._file(number, ".json"), validated(Labels, **dict(self.labels(number)) | changes)
        )


@lru_cache(maxsize=4)
def _finder(folder: Path, marks: object) -> TaughtFinder:
    """Learning takes seconds, so all skills share a finder while the marks are the same."""
    return TaughtFinder(Lesson(folder).examples())
