"""Reducing port values and what skills show to plain data, as cheaply as can be.

Numbers stay in arrays, for `core.packing`, and are turned into text only when they are looked at.
Whatever differs between lanes is wrapped as `{LANES: rows}`, from which `of_lane` picks.
"""

import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from trialtree.core.packing import NUMERIC_KINDS
from trialtree.core.sights import FirstOfLanes, Mark, Opinion, Scene, Segmentation, Sight

Note = dict[str, Any]
LANES, FIELDS = "$lanes", "$fields"
MAX_CHARACTERS = 2000
MAX_NUMBERS = 64
"""Of one port in one lane. Of a larger array, only the shape is kept."""
MAX_WIDTH = 400
"""In pixels. A wider picture is scaled down."""
JPEG_QUALITY = 75
LABEL_BITS = 8


def port_value(value: object, lanes: int, *, nested: bool = False) -> object:
    """Return a copy of a port's value for `port_text`. A `nested` dataclass shows only its type.

    With several lanes, an array of that length is taken to have a row for each.
    """
    if isinstance(value, FirstOfLanes):
        value = value.values if lanes > 1 else int(value)
    if isinstance(value, np.ndarray):
        rows = lanes > 1 and value.shape[:1] == (lanes,)
        if value.size > MAX_NUMBERS * (lanes if rows else 1):
            return f"{'×'.join(map(str, value.shape[rows:]))} array"
        if value.dtype.kind not in NUMERIC_KINDS:
            texts = [port_text(row) for row in value] if rows else None
            return {LANES: texts} if texts else port_text(value)
        return {LANES: _compact(value)} if rows else value.copy()
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, str | int | list | tuple | BaseModel | None):
        return str(value)[:MAX_CHARACTERS]
    if not nested and (names := _field_names(value)):
        return {FIELDS: {n: port_value(getattr(value, n), lanes, nested=True) for n in names}}
    return type(value).__name__


def port_text(value: Any) -> str:
    """Return one lane's `port_value` as a line of text."""
    if isinstance(value, dict):
        return "; ".join(f"{name}: {port_text(part)}" for name, part in value[FIELDS].items())
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(port_text, value.ravel().tolist()))}]"
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)


def as_numbers(value: object) -> object:
    """Return a value with every lane's number for `FirstOfLanes`, and NaN for a point's names."""
    if type(value) is np.ndarray and value.dtype.kind == "O":
        return np.array([v if isinstance(v, int | float) else np.nan for v in value.ravel()], float)
    return value.values if type(value) is FirstOfLanes else value


def numeric_parts(value: object, lanes: int) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield a number or a small numeric array under "", or else such fields of a dataclass."""
    names = _field_names(value)
    for name in names or ("",):
        part = getattr(value, name) if name else value
        if isinstance(part, np.ndarray):
            if 0 < part.size <= MAX_NUMBERS * lanes and part.dtype.kind in NUMERIC_KINDS:
                yield name, part
        elif isinstance(part, float | int):
            yield name, np.array(part)


def of_lane(data: Any, lane: int) -> Any:
    """Return plain data with one lane's row in place of each lot of rows."""
    if isinstance(data, dict):
        if LANES in data:
            return data[LANES][lane]
        return {name: of_lane(part, lane) for name, part in data.items()}
    return [of_lane(part, lane) for part in data] if isinstance(data, list) else data


def plain(sight: Sight, lanes: int = 1) -> Note:
    """Return a sight of a pass with so many lanes as plain data."""
    if isinstance(sight, Opinion):
        return _opinion(sight, lanes)
    return _masks(sight) if isinstance(sight, Segmentation) else _scene(sight, lanes)


def with_jpeg(sight: Note) -> Note:
    """Return a `plain` sight with any "picture" compressed, which is too slow for a tick."""
    if "picture" not in sight:
        return sight
    rest = {name: value for name, value in sight.items() if name != "picture"}
    try:
        _, jpeg = cv2.imencode(".jpg", sight["picture"], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    except cv2.error as error:
        return rest | {"caption": f"It cannot be drawn: {error!r}"}
    return rest | {"jpeg": jpeg.tobytes()}


def mask_of(runs: NDArray[np.uint32], width: int, height: int) -> NDArray[np.uint8]:
    """Return the mask whose "runs" `plain` has encoded."""
    lengths = np.diff(runs >> LABEL_BITS, append=width * height)
    return np.repeat(runs.astype(np.uint8), lengths).reshape(height, width)


def _field_names(value: object) -> list[str]:
    is_record = is_dataclass(value) and not isinstance(value, type)
    return [field.name for field in fields(cast(Any, value))] if is_record else []


def _compact(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.float32) if array.dtype.kind == "f" else array.copy()


def _opinion(opinion: Opinion, lanes: int) -> Note:
    data: Note = {"title": opinion.title, "names": list(opinion.names), "chosen": opinion.chosen}
    if opinion.expected:
        data["expected"] = {name: list(map(float, e)) for name, e in opinion.expected.items()}
    if (asked := opinion.lanes) is None:
        return data | {"columns": {name: _cells(cells) for name, cells in opinion.columns.items()}}

    def spread(values: Any) -> Note:
        rows = np.full((lanes, *np.shape(values)[1:]), np.nan, np.float32)
        rows[asked[: len(values)]] = values
        return {LANES: rows}

    data["chosen"] = None if opinion.chosen is None else spread(opinion.chosen)
    return data | {"columns": {name: spread(rows) for name, rows in opinion.columns.items()}}


def _masks(masks: Segmentation) -> Note:
    """Each run of equal pixels is its first one's index, and then its label."""
    lanes, height, width = masks.labels.shape
    pixels = masks.labels.reshape(lanes, -1)
    changes = np.ones(pixels.shape, bool)
    np.not_equal(pixels[:, 1:], pixels[:, :-1], out=changes[:, 1:])
    starts = np.flatnonzero(changes)
    runs = (starts % (height * width) << LABEL_BITS | pixels.take(starts)).astype(np.uint32)
    by_lane = np.split(runs, np.searchsorted(starts, height * width * np.arange(1, lanes)))
    data = {"title": masks.title, "size": [width, height], "classes": list(masks.classes)}
    return data | {"palette": masks.palette, "runs": {LANES: by_lane}}


def _scene(scene: Scene, lanes: int) -> Note:
    marks = list(map(_mark, scene.marks))
    data: Note = {"title": scene.title, "marks": marks, "caption": scene.caption}
    if lanes > 1 and (scene.picture is not None or all(mark["lanes"] == 1 for mark in marks)):
        data["shared"] = True
    if scene.picture is None:
        return data
    picture, (height, width) = scene.picture, scene.picture.shape[:2]
    if (shrink := math.ceil(width / MAX_WIDTH)) > 1:
        picture = cv2.resize(picture, (width // shrink, height // shrink))  # type: ignore[assignment]
    return data | {"size": [width, height], "private": scene.private, "picture": picture.copy()}


def _mark(mark: Mark) -> Note:
    data = {"shape": mark.shape, "label": mark.label, "tone": int(mark.tone)}
    points = np.asarray(mark.points, "<f4")
    lanes = len(points) if points.ndim == 3 else 1
    return data | {"lanes": lanes, "points": b64encode(points.tobytes()).decode()}


def _cells(values: Any) -> list[float | str]:
    return [c if isinstance(c, str) else float(c) for c in np.asarray(values, object).ravel()]
