"""Segmenting a desk by objects that were taught by clicks."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.desk.segmenter import Segmenter
from trialtree.perception.desk.shapes import DeskClass, class_named
from trialtree.perception.taught.clicks import Mask
from trialtree.perception.taught.lesson import Lesson


class TaughtSegmenter:
    """Does a `Segmenter`'s job with a lesson whose objects are named as the desk's classes are.

    Raises:
        InputError: The lesson has no objects, or one of another name.
    """

    has_seen_photographs = True

    def __init__(self, folder: Path) -> None:
        self._finder = Lesson(folder).finder()
        self._classes = {name: class_named(name, folder) for name in self._finder.names}
        self._finder.learn()

    def mask(self, picture: Image) -> Image:
        """The class of each pixel of a BGR picture, shape (rows, columns)."""
        found = ((label, self._finder.find(picture, name)) for name, label in self._classes.items())
        return class_mask(picture, [(label, mask > 0) for label, mask in found if mask is not None])


def load_segmenter(path: str | Path | None) -> Segmenter | TaughtSegmenter:
    """A lesson's segmenter for a folder, a model file's for a file, or else the shipped one."""
    return TaughtSegmenter(Path(path)) if path and Path(path).is_dir() else Segmenter.load(path)


def class_mask(picture: Image, masks: Iterable[tuple[DeskClass, Mask]]) -> Image:
    """Join objects' masks. Where two overlap the smaller wins, as a lid does over its box."""
    classes = np.zeros(picture.shape[:2], np.uint8)
    for label, mask in sorted(masks, key=lambda each: -each[1].sum()):
        classes[mask] = label
    return classes
