"""Reducing port values to short text, and what skills show to plain data, for the viewer."""

import math
from base64 import b64encode
from dataclasses import fields, is_dataclass
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel

from trialtree.core.sights import Mark, Opinion, Scene, Sight

MAX_CHARACTERS = 240
MAX_NUMBERS = 9
MAX_WIDTH = 400
"""In pixels. A wider picture is scaled down."""
JPEG_QUALITY = 75


def value_text(value: object, *, nested: bool = False) -> str:
    """Return a port's value as a line of text. A `nested` dataclass shows only its type."""
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, np.ndarray):
        first = value[:1] if value.size > MAX_NUMBERS else value
        shape = "×".join(map(str, value.shape))
        if first.size > MAX_NUMBERS:
            return f"{shape} array"
        numbers = ", ".join(map(value_text, first.ravel().tolist()))
        return f"[{numbers}]" if first is value else f"[{numbers}], first of {len(value)}"
    if isinstance(value, str | int | list | tuple | BaseModel | None):
        return str(value)[:MAX_CHARACTERS]
    if is_dataclass(value) and not nested:
        parts = (
            f"{f.name}: {value_text(getattr(value, f.name), nested=True)}" for f in fields(value)
        )
        return "; ".join(parts)[:MAX_CHARACTERS]
    return type(value).__name__


def plain(sight: Sight) -> dict[str, Any]:
    """Return a sight as data that JSON can hold, except for the bytes of a scene's `jpeg`."""
    return _opinion(sight) if isinstance(sight, Opinion) else _scene(sight)


def _opinion(opinion: Opinion) -> dict[str, Any]:
    columns = {name: _cells(values) for name, values in opinion.columns.items()}
    names, chosen = list(opinion.names), opinion.chosen
    return {"title": opinion.title, "names": names, "columns": columns, "chosen": chosen}


def _scene(scene: Scene) -> dict[str, Any]:
    data = {"title": scene.title, "marks": list(map(_mark, scene.marks)), "caption": scene.caption}
    if scene.picture is None:
        return data
    picture, (height, width) = scene.picture, scene.picture.shape[:2]
    if (shrink := math.ceil(width / MAX_WIDTH)) > 1:
        picture = cv2.resize(picture, (width // shrink, height // shrink))  # type: ignore[assignment]
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    return data | {"size": [width, height], "private": scene.private, "jpeg": jpeg}


def _mark(mark: Mark) -> dict[str, Any]:
    data = {"shape": mark.shape, "label": mark.label, "tone": int(mark.tone)}
    points = np.asarray(mark.points, "<f4")
    lanes = len(points) if points.ndim == 3 else 1
    return data | {"lanes": lanes, "points": b64encode(points.tobytes()).decode()}


def _cells(values: Any) -> list[float | str]:
    """Names as they are, and numbers to six figures, since a log-scale value may be tiny."""
    cells = np.asarray(values, object).ravel()
    return [
        cell if isinstance(cell, str) else float(f"{cell:.6g}") if np.isfinite(cell) else 0.0
        for cell in cells
    ]
