"""Reading a user's labelled photographs, from a lesson or as CVAT and LabelMe export them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image as Picture

from trialtree.core.errors import InputError
from trialtree.core.files import files_under, read_text
from trialtree.core.frame import Image
from trialtree.core.images import PICTURE_SUFFIXES, opened_picture, read_picture
from trialtree.perception.desk.segmenter import IGNORED, Example
from trialtree.perception.desk.segmenting import class_mask, class_named
from trialtree.perception.desk.training import CROP
from trialtree.perception.desk.view import WIDTH
from trialtree.perception.taught.lesson import Lesson

MAX_PHOTOGRAPHS = 10_000
NEAREST = Picture.Resampling.NEAREST
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class _Legend:
    """What a mask's indices mean, and in CVAT's export its colours."""

    file: Path
    names: list[str]
    colours: list[Colour]

    def label(self, index: int, classes: Sequence[str]) -> int:
        """Which of these classes the labelling tool's class of this index names."""
        return class_named(self.names[index], classes, self.file)


def read_photographs(folder: Path, classes: Sequence[str]) -> list[Example]:
    """Each labelled photograph in an export, with its mask, shrunk to the segmenter's width.

    Args:
        folder: A lesson from `trialtree label`, a Pascal VOC export, or LabelMe's folders of one
            `img.png` and `label.png` each.
        classes: The names of the masks' values.

    Raises:
        InputError: Naming the file that is missing, faulty or has an unknown class.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. If it is a zip file, unpack it")
    if (folder / "lesson.json").exists():
        return _lesson_examples(Lesson(folder), classes)
    singles = sorted(file for glob in ("label.png", "*/label.png") for file in folder.glob(glob))
    pairs = [(mask.with_name("img.png"), mask) for mask in singles] or _voc_pairs(folder)
    if len(pairs) > MAX_PHOTOGRAPHS:
        raise InputError(f"{folder}: over the limit of {MAX_PHOTOGRAPHS} photographs")
    shared = None if singles else _voc_legend(folder)
    return [
        _example(picture, mask, shared or _list_legend(mask.with_name("label_names.txt")), classes)
        for picture, mask in pairs
    ]


def unlabelled_photographs(folder: Path) -> list[Path]:
    """The photographs that `read_photographs` leaves out, since they have no mask."""
    singles = [p for p in folder.glob("*/img.png") if not p.with_name("label.png").exists()]
    masks = _voc_masks(folder)
    pictures = _pictures(folder / "JPEGImages")
    return sorted(singles + [file for name, file in pictures.items() if name not in masks])


def _lesson_examples(lesson: Lesson, classes: Sequence[str]) -> list[Example]:
    examples = []
    for picture, marked in lesson.examples():
        named = {name: class_named(name, classes, lesson.folder) for name in marked}
        masks = [(named[name], mask) for name in marked for mask in marked[name]]
        small = _shrunk(picture, lesson.folder)
        labels = Picture.fromarray(class_mask(picture, masks))
        examples.append((small, np.array(labels.resize(small.shape[1::-1], NEAREST))))
    if not examples:
        raise InputError(f"{lesson.folder}: no object has been marked and named")
    return examples


def _voc_masks(folder: Path) -> dict[Path, Path]:
    # Older LabelMe writes arrays into SegmentationClass, and its PNGs beside that.
    return _pictures(folder / "SegmentationClassPNG") or _pictures(folder / "SegmentationClass")


def _voc_pairs(folder: Path) -> list[tuple[Path, Path]]:
    if not (masks := _voc_masks(folder)):
        raise InputError(
            f"{folder}: has neither SegmentationClass/ with masks, nor folders with a label.png"
        )
    pictures = _pictures(folder / "JPEGImages")
    if orphans := masks.keys() - pictures.keys():
        mask = masks[min(orphans)]
        raise InputError(f"{mask}: JPEGImages/ lacks its photograph. Export with the images")
    return [(pictures[name], masks[name]) for name in sorted(masks)]


def _pictures(folder: Path) -> dict[Path, Path]:
    """The picture files under a folder, by their relative paths without the suffix."""
    found: dict[Path, Path] = {}
    for file in files_under(folder) if folder.is_dir() else []:
        if file.suffix.lower() not in PICTURE_SUFFIXES:
            continue
        name = file.relative_to(folder).with_suffix("")
        if name in found:
            raise InputError(f"{file}: {found[name].name} has the same name; keep one of them")
        found[name] = file
    return found


def _voc_legend(folder: Path) -> _Legend:
    if (listed := folder / "class_names.txt").exists():
        return _list_legend(listed)
    file = folder / "labelmap.txt"
    names, colours = [], []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            if not (match := re.match(r"([^:]+): *(\d+), *(\d+), *(\d+)", line)):
                raise InputError(f"{file}:{number}: should be like 'pen:250,50,83::'")
            names.append(match[1])
            colours.append(cast(Colour, tuple(map(int, match.groups()[1:]))))
    return _Legend(file, names, colours)


def _list_legend(file: Path) -> _Legend:
    return _Legend(file, [line.strip() for line in read_text(file).strip().splitlines()], [])


def _example(
    picture_file: Path, mask_file: Path, legend: _Legend, classes: Sequence[str]
) -> Example:
    picture = read_picture(picture_file)
    height, width, _ = picture.shape
    small = _shrunk(picture, picture_file)
    with opened_picture(mask_file) as mask:
        if mask.size != (width, height):
            raise InputError(f"{mask_file}: is not {width}×{height} like its photograph")
        labels = _labels(mask.resize(small.shape[1::-1], NEAREST), mask_file, legend, classes)
    return small, labels


def _shrunk(picture: Image, source: Path) -> Image:
    height, width, _ = picture.shape
    size = WIDTH, round(WIDTH * height / width)
    if not CROP <= size[1] <= 2 * WIDTH:
        raise InputError(f"{source}: {width}×{height} is too long and thin")
    return cast(Image, cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def _labels(mask: Picture.Image, file: Path, legend: _Legend, classes: Sequence[str]) -> Image:
    """Translate an exported mask's colours or indices into indices of `classes`."""
    by_colour = bool(legend.colours) and mask.mode != "L"
    if not by_colour and mask.mode not in ("P", "L"):
        raise InputError(f"{file}: was saved again without its palette; export it anew")
    pixels = np.asarray(mask.convert("RGB") if by_colour else mask)
    rows = pixels.reshape(mask.width * mask.height, -1)
    values, inverse = np.unique(rows, axis=0, return_inverse=True)
    keys = legend.colours if by_colour else [(index,) for index in range(len(legend.names))]
    labels = []
    for value in map(tuple, values.tolist()):
        if value == (IGNORED,) and value not in keys:
            labels.append(IGNORED)
            continue
        if keys.count(value) != 1:
            shown = ",".join(map(str, value))
            raise InputError(f"{file}: has {shown}, which is not just one class in {legend.file}")
        labels.append(legend.label(keys.index(value), classes))
    if labels == [IGNORED]:
        raise InputError(f"{file}: all of it is marked to be ignored")
    return np.array(labels, np.uint8)[inverse].reshape(mask.height, mask.width)
