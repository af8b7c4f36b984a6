"""Reading data sets of faces: a folder for each emotion, a CSV file, JAFFE, or CK+."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO
from itertools import islice
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import files_under, read_text
from trialtree.core.images import PICTURE_SUFFIXES, read_picture
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.training import FaceSample

MAX_PICTURES = 5000
# Russell's circle has no sector for fear, disgust or contempt, so each goes to the nearest.
SYNONYMS = {
    Emotion.JOY: ("joyful", "pleased"),
    Emotion.HAPPINESS: ("happy", "smile", "smiling"),
    Emotion.SURPRISE: ("surprised",),
    Emotion.ANGER: ("angry", "fear", "fearful"),
    Emotion.DISPLEASURE: ("displeased", "disgust", "disgusted", "contempt"),
    Emotion.SADNESS: ("sad",),
}
EMOTION_NAMES = {
    name: emotion for emotion in Emotion for name in (emotion.value, *SYNONYMS.get(emotion, ()))
}
"""The emotion that each accepted folder name or data set label stands for."""
JAFFE_FILE = re.compile(r"(\w\w)\.(AN|DI|FE|HA|NE|SA|SU)\d\.\d+", re.IGNORECASE)
JAFFE_CODES = {
    name[:2]: name for name in ["angry", "disgust", "fear", "happy", "neutral", "sad", "surprise"]
}
CK_FILE = re.compile(r"S\d+_\d+_\d+")
CK_SUFFIX = "_emotion.txt"
CK_LABELS = ("neutral", "anger", "contempt", "disgust", "fear", "happy", "sadness", "surprise")
TEXT_SUFFIXES = (".csv", ".txt", ".md")
GENERIC_NAME = re.compile(
    r"img|image|dsc[fn]?|pxl|win|photo|pic|picture|frame|screenshot|[\da-f]{8,}"
)
"""The first word of a file name that a camera or a program gave: a prefix, a date or a hash."""
COLUMNS = ("file", "valence", "arousal")


@dataclass(frozen=True, eq=False)
class LabelledPicture:
    """A picture's file, with its true valence and arousal."""

    file: Path
    point: Array
    person: str
    """Whom it shows, or "" if that is unknown."""


def read_faces(folder: Path) -> tuple[list[FaceSample], list[Path]]:
    """Detect and crop the face in each labelled picture of a data set.

    Returns:
        The samples, and the files in which no face was found.

    Raises:
        InputError: If the labels or a picture cannot be read, or there is no face at all.
    """
    labels = read_labels(folder)
    detector = FaceDetector()
    samples, faceless = [], []
    for label in labels:
        if face := detector.find(read_picture(label.file)):
            samples.append(FaceSample(face.pixels, label.point, label.person))
        else:
            faceless.append(label.file)
    if not samples:
        raise InputError(f"{folder}: no face was found in any of its {len(labels)} pictures")
    return samples, faceless


def skipped_files(folder: Path) -> dict[Path, str]:
    """The reason for each file that `read_faces` does not open, apart from labels and notes."""
    labelled = {label.file.resolve() for label in read_labels(folder)}
    return {
        file: "no label" if _is_picture(file) else "not a kind of picture that is read"
        for file in files_under(folder)
        if file.suffix.lower() not in TEXT_SUFFIXES and file.resolve() not in labelled
    }


def read_labels(folder: Path) -> list[LabelledPicture]:
    """The labels of a data set: from its CSV file if it has one, or else from the pictures' paths.

    Raises:
        InputError: If a label is wrong, or there are none, or more than MAX_PICTURES.
    """
    files = files_under(folder)
    pictures = [file for file in files if _is_picture(file)]
    tables = [file for file in files if file.suffix.lower() == ".csv" and file.parent == folder]
    if len(tables) > 1:
        raise InputError(
            f"{folder}: both {tables[0].name} and {tables[1].name} could be its labels"
        )
    labels = list(_from_csv(tables[0]) if tables else _from_names(folder, files, pictures))
    if not labels:
        raise InputError(f"{folder}: it has no labelled pictures")
    if len(labels) > MAX_PICTURES:
        raise InputError(f"{folder}: {len(labels)} pictures are over the limit of {MAX_PICTURES}")
    return _with_numbered_people(labels)


def _with_numbered_people(labels: list[LabelledPicture]) -> list[LabelledPicture]:
    """Take names such as 7.jpg for people, if every emotion has the same numbers, with gaps.

    Otherwise such a number only counts the pictures.
    """
    numbers: dict[Path, set[int]] = {}
    for label in labels:
        if label.person or not label.file.stem.isdecimal():
            return labels
        numbers.setdefault(label.file.parent, set()).add(int(label.file.stem))
    first, *others = numbers.values()
    uneven = len(set(np.diff(sorted(first)))) > 1
    if others and uneven and all(other == first for other in others):
        return [replace(label, person=str(int(label.file.stem))) for label in labels]
    return labels


def _from_names(folder: Path, files: list[Path], pictures: list[Path]) -> Iterator[LabelledPicture]:
    """Labels from paths. JAFFE and CK+ may lie side by side, since the paper mixes them."""
    ck_files = {
        file.name.removesuffix(CK_SUFFIX): file for file in files if file.name.endswith(CK_SUFFIX)
    }
    for picture in pictures:
        if jaffe := JAFFE_FILE.fullmatch(picture.stem):
            person, code = jaffe.groups()
            yield LabelledPicture(picture, EMOTION_NAMES[JAFFE_CODES[code.lower()]].point, person)
        elif not (ck_files and CK_FILE.fullmatch(picture.stem)):
            yield _from_folder_name(folder, picture)
        elif picture.stem in ck_files:
            # Only a sequence's last frame has a label. Its first is neutral.
            first = min(other for other in pictures if other.parent == picture.parent)
            yield LabelledPicture(first, Emotion.NEUTRAL.point, _person(picture))
            yield LabelledPicture(
                picture, _ck_emotion(ck_files[picture.stem]).point, _person(picture)
            )


def _from_folder_name(folder: Path, picture: Path) -> LabelledPicture:
    name, *inner = picture.relative_to(folder).parts
    if not inner:
        raise InputError(f"{picture}: put it in a folder named after its emotion, or in a CSV file")
    if name.lower() not in EMOTION_NAMES:
        raise InputError(f"{folder / name}: {unknown('emotion', name, EMOTION_NAMES)}")
    person = inner[0] if len(inner) > 1 else _person(picture)
    return LabelledPicture(picture, EMOTION_NAMES[name.lower()].point, person)


def _ck_emotion(file: Path) -> Emotion:
    try:
        return EMOTION_NAMES[dict(enumerate(CK_LABELS))[int(float(read_text(file)))]]
    except (ValueError, KeyError, OverflowError):
        raise InputError(f"{file}: should hold a number from 0 to 7") from None


def _from_csv(table: Path) -> Iterator[LabelledPicture]:
    text = read_text(table)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(StringIO(text, newline=""), delimiter=delimiter)
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        if "file" not in header:
            header = _infer_file_column(header, text, delimiter)
        if any(header.count(name) != 1 for name in COLUMNS):
            raise InputError(
                f"{table}:1: the first line must name one each of {', '.join(COLUMNS)}"
            )
        for row in filter(any, ([cell.strip() for cell in row] for row in rows)):
            if len(row) > len(header) and any(row[len(header) :]):
                raise InputError(f"{table}:{rows.line_num}: more cells than the header has")
            yield _from_row(dict(zip(header, row, strict=False)), table, rows.line_num)
    except csv.Error as error:
        raise InputError(f"{table}:{rows.line_num}: {error}") from None


def _infer_file_column(header: list[str], text: str, delimiter: str) -> list[str]:
    """The header, with `file` as the name of each column whose first cell names a picture."""
    rows = filter(any, csv.reader(StringIO(text, newline=""), delimiter=delimiter))
    first = next(islice(rows, 1, None), [])
    columns = {column for column, cell in enumerate(first) if _is_picture(Path(cell.strip()))}
    return ["file" if column in columns else name for column, name in enumerate(header)]


def _from_row(row: dict[str, str], table: Path, line: int) -> LabelledPicture:
    try:  # A spreadsheet that writes semicolons writes decimal commas too.
        point = np.array([float(row.get(name, "").replace(",", ".")) for name in COLUMNS[1:]])
    except ValueError:
        point = np.full(2, np.nan)
    if not (np.abs(point) <= 1).all():
        given = " and ".join(repr(row.get(name, "")) for name in COLUMNS[1:])
        raise InputError(f"{table}:{line}: valence and arousal should be from -1 to 1, not {given}")
    file = table.parent / row.get("file", "").replace("\\", "/")
    if not file.is_file():
        raise InputError(f"{table}:{line}: {file}: no such file")
    return LabelledPicture(file, point, row.get("person") or _person(file))


def _is_picture(file: Path) -> bool:
    return file.suffix.lower() in PICTURE_SUFFIXES


def _person(picture: Path) -> str:
    """Who a file's name says it shows, or "" if it does not say."""
    stem = re.sub(r"( ?\(\d+\)|( -)? copy( \d+)?)+$", "", picture.stem, flags=re.IGNORECASE)
    first, *rest = re.split(r"[-_. ]", stem)
    # With nothing after it, a number counts the pictures, as in 1.jpg or anna2.jpg.
    person = first if rest else first.rstrip("0123456789")
    generic = {first.lower(), first.lower().rstrip("0123456789")}
    return (
        ""
        if any(GENERIC_NAME.fullmatch(word) or word in EMOTION_NAMES for word in generic)
        else person
    )
