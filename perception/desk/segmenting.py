"""The three ways to make a desk's mask from a picture: by colours, by clicks, or by a network."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.frame import Image
from trialtree.perception.desk.desk_file import Desk, plain_name
from trialtree.perception.finding import ColourFinder, Finder
from trialtree.perception.masks import Mask

MIN_COLOUR_AREA = 20
"""In pixels. Where two colours meet, their blend makes smaller patches of a third."""


class DeskSegmenter(Protocol):
    """Makes masks of one desk file's classes."""

    has_seen_photographs: bool
    """False for a network that has seen only renders, which a real rig refuses."""

    def mask(self, picture: Image) -> Image:
        """The index in `Desk.classes` of each pixel of a BGR picture, shape (rows, columns)."""


class FinderSegmenter:
    """Joins what a finder makes of each part.

    Args:
        finder: It finds the parts by colour, or as they were taught by clicks.
        labels: The class of each name that it knows.
        min_area: A part with fewer pixels is taken to be absent.
    """

    has_seen_photographs = True

    def __init__(self, finder: Finder, labels: Mapping[str, int], min_area: int = 1) -> None:
        self._finder, self._labels, self._min_area = finder, labels, min_area

    def mask(self, picture: Image) -> Image:
        """The class of each pixel of a BGR picture, shape (rows, columns)."""
        found = []
        for name, label in self._labels.items():
            mask = self._finder.find(picture, name)
            if mask is not None and np.count_nonzero(mask) >= self._min_area:
                found.append((label, mask > 0))
        return class_mask(picture, found)


def load_segmenter(path: str | Path | None, desk: Desk) -> DeskSegmenter:
    """The segmenter of a lesson's folder or of a model file.

    Without a path, it goes by the desk file's colours if that has them, or else is the shipped one.

    Raises:
        InputError: If it cannot be loaded, or does not know all of the desk's parts.
    """
    if path and Path(path).is_dir():
        return _taught(Path(path), desk)
    if not path and desk.colours:
        labels = {name: desk.labels[name] for name in desk.colours}
        return FinderSegmenter(ColourFinder(desk.colours), labels, MIN_COLOUR_AREA)
    from trialtree.perception.desk.segmenter import NarrowedSegmenter, Segmenter  # Imports torch.

    return NarrowedSegmenter(Segmenter.load(path), desk)


def class_named(name: str, classes: Sequence[str], source: Path) -> int:
    """The class that a labeller's name means, whatever its case. InputError names the `source`."""
    if plain_name(name) not in classes:
        raise InputError(f"{source}: {unknown('class', name, classes)}")
    return classes.index(plain_name(name))


def class_mask(picture: Image, masks: Iterable[tuple[int, Mask]]) -> Image:
    """Join parts' masks. Where two overlap the smaller wins, as a lid does over its container."""
    classes = np.zeros(picture.shape[:2], np.uint8)
    for label, mask in sorted(masks, key=lambda each: -each[1].sum()):
        classes[mask] = label
    return classes


def _taught(folder: Path, desk: Desk) -> FinderSegmenter:
    from trialtree.perception.taught.lesson import Lesson

    finder = Lesson(folder).finder()
    labels = {name: class_named(name, desk.classes, folder) for name in finder.names}
    # What is never seen is never tidied, and yet the desk would pass as tidy.
    if missing := [part for part in desk.parts if desk.labels[part] not in labels.values()]:
        raise InputError(
            f"{folder}: mark and name these parts of the desk too: {', '.join(missing)}"
        )
    finder.learn()
    return FinderSegmenter(finder, labels)
