"""Labelled pictures of faces: a folder for each emotion, a CSV file, JAFFE, or CK+."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import files_under, read_text
from trialtree.core.pictures import PICTURE_SUFFIXES, read_picture
from trialtree.core.spaces import Array
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.training import Sample

MOST_PICTURES = 5000
# Russell's circle has no sector for fear, disgust or contempt, so each goes to the nearest.
NAMES = {emotion.value: emotion for emotion in Emotion} | {
    name: Emotion(emotion)
    for emotion, names in {
        "joy": "joyful pleased",
        "happiness": "happy smile smiling",
        "surprise": "surprised",
        "anger": "angry fear fearful",
        "displeasure": "displeased disgust disgusted contempt",
        "sadness": "sad",
    }.items()
    for name in names.split()
}
JAFFE_FILE = re.compile(r"(\w\w)\.(AN|DI|FE|HA|NE|SA|SU)\d\.\d+", re.IGNORECASE)
JAFFE = {
    name[:2]: name for name in ["angry", "disgust", "fear", "happy", "neutral", "sad", "surprise"]
}
CK_LABELS = ("neutral", "anger", "contempt", "disgust", "fear", "happy", "sadness", "surprise")
COLUMNS = ("file", "valence", "arousal")


@dataclass(frozen=True, eq=False)
class Label:
    file: Path
    point: Array
    person: str


def read_faces(folder: Path) -> tuple[list[Sample], list[Path]]:
    """The faces, and the files in which none was found."""
    labels, detector = read_labels(folder), FaceDetector()
    found = [(label, detector.find(read_picture(label.file))) for label in labels]
    samples = [Sample(face.pixels, label.point, label.person) for label, face in found if face]
    if not samples:
        raise InputError(f"{folder}: no face was found in any of its {len(labels)} pictures")
    return samples, [label.file for label, face in found if not face]


def read_labels(folder: Path) -> list[Label]:
    files = files_under(folder)
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    tables = [file for file in files if file.suffix.lower() == ".csv" and file.parent == folder]
    if len(tables) > 1:
        raise InputError(
            f"{folder}: both {tables[0].name} and {tables[1].name} could be its labels"
        )
    labels = list(_from_table(tables[0]) if tables else _from_names(folder, files, pictures))
    if not labels:
        raise InputError(f"{folder}: it has no labelled pictures")
    if len(labels) > MOST_PICTURES:
        raise InputError(f"{folder}: {len(labels)} pictures are over the limit of {MOST_PICTURES}")
    return labels


def _from_names(folder: Path, files: list[Path], pictures: list[Path]) -> Iterator[Label]:
    """JAFFE and CK+ may lie side by side, as the paper mixes them."""
    ck = {f.name.removesuffix("_emotion.txt"): f for f in files if f.name.endswith("_emotion.txt")}
    for picture in pictures:
        if jaffe := JAFFE_FILE.fullmatch(picture.stem):
            yield Label(picture, NAMES[JAFFE[jaffe[2].lower()]].point, jaffe[1])
        elif not (ck and re.fullmatch(r"S\d+_\d+_\d+", picture.stem)):
            yield _from_folder_name(folder, picture)
        elif picture.stem in ck:  # Only a sequence's last frame has a label. Its first is neutral.
            first = min(other for other in pictures if other.parent == picture.parent)
            yield Label(first, Emotion.NEUTRAL.point, _person(picture))
            yield Label(picture, _ck_emotion(ck[picture.stem]).point, _person(picture))


def _from_folder_name(folder: Path, picture: Path) -> Label:
    name, *inner = picture.relative_to(folder).parts
    if not inner:
        raise InputError(f"{picture}: put it in a folder named after its emotion, or in a CSV file")
    if name.lower() not in NAMES:
        raise InputError(f"{folder / name}: {unknown('emotion', name, NAMES)}")
    person = inner[0] if len(inner) > 1 else _person(picture)
    return Label(picture, NAMES[name.lower()].point, person)


def _ck_emotion(file: Path) -> Emotion:
    try:
        return NAMES[dict(enumerate(CK_LABELS))[int(float(read_text(file)))]]
    except (ValueError, KeyError, OverflowError):
        raise InputError(f"{file}: should hold a number from 0 to 7") from None


def _from_table(table: Path) -> Iterator[Label]:
    text = read_text(table)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(StringIO(text, newline=""), delimiter=delimiter)
    try:
        header = [name.strip().lower() for name in next(rows, [])]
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


def _from_row(row: dict[str, str], table: Path, line: int) -> Label:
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
    return Label(file, point, row.get("person") or _person(file))


def _person(picture: Path) -> str:
    return re.split(r"[-_. ]", picture.stem)[0]
