"""What skills showed, as JSON for the page."""

import math
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from trialtree.trees.engine.journal import Journal
from trialtree.trees.engine.notes import Note, mask_of, of_lane, with_jpeg

MASK_QUALITY = 92


def live_sights(journal: Journal) -> list[Note]:
    """Return the sights of the pass under way, for its live lane. Any thread may call it."""
    lane, notes = journal.lane, dict(journal.notes)
    shown = (sight for index in sorted(notes) for sight in notes[index].get("sights", ()))
    return sights_for_page([of_lane(sight, lane) for sight in shown], lane)


def sights_for_page(history: Iterable[Note], lane: int) -> list[Note]:
    """Return the latest sight of each title in one lane's history, with its trails joined up."""
    history = [sight for sight in history if not _is_blank(sight)]

    def points(mark: Note) -> list[float]:
        lanes = np.frombuffer(b64decode(mark["points"]), "<f4").reshape(mark["lanes"], -1)
        return list(np.nan_to_num(lanes[lane % len(lanes)].astype(float)).round(2).tolist())

    def drawn(title: str, mark: Note) -> Note:
        if mark["shape"] != "trail":
            return mark | {"points": points(mark)}
        earlier = (m for sight in history if sight["title"] == title for m in sight["marks"])
        same = (m for m in earlier if (m["shape"], m["label"]) == ("trail", mark["label"]))
        return mark | {"shape": "line", "points": [x for m in same for x in points(m)]}

    shown = []
    for title, sight in {sight["title"]: sight for sight in history}.items():
        if "columns" in sight:
            shown.append(_table(sight) | {"ordinal": sum(s["title"] == title for s in history)})
        elif "runs" in sight:
            shown.append(_coloured(sight))
        else:
            marks = [drawn(title, mark) for mark in sight["marks"]]
            scene = with_jpeg(sight)
            shown.append(scene | {"marks": marks, "jpeg": _text(scene.get("jpeg", b""))})
    return shown


def figure(value: float) -> float | None:
    """Return a number to six figures, since a log-scale value may be tiny. JSON has no NaN."""
    return float(f"{value:.6g}") if math.isfinite(value) else None


def _is_blank(sight: Note) -> bool:
    """Whether it is a table of a step that this lane took no part in."""
    if "columns" not in sight:
        return False
    parts = [part for part in (*sight["columns"].values(), sight["chosen"]) if part is not None]
    return bool(parts) and all(map(_is_missing, parts))


def _is_missing(part: object) -> bool:
    return isinstance(part, np.ndarray | np.floating) and bool(np.isnan(part).all())


def _table(sight: Note) -> Note:
    columns: Mapping[str, Iterable[float | str]] = sight["columns"]
    cells = {
        heading: [cell if isinstance(cell, str) else figure(cell) for cell in column]
        for heading, column in columns.items()
        if not _is_missing(column)
    }
    chosen = None if sight["chosen"] is None else int(sight["chosen"])
    expected = {name: list(map(figure, e)) for name, e in sight.get("expected", {}).items()}
    return sight | {"columns": cells, "chosen": chosen, "expected": expected, "jpeg": ""}


def _coloured(sight: Note) -> Note:
    mask, palette = mask_of(sight["runs"], *sight["size"]), sight["palette"]
    options = [cv2.IMWRITE_JPEG_QUALITY, MASK_QUALITY]
    jpeg = cv2.imencode(".jpg", np.ascontiguousarray(palette[mask][..., ::-1]), options)[1]
    legend = [
        {"label": name, "colour": f"#{palette[label].tobytes().hex()}"}
        for label, name in enumerate(sight["classes"], 1)
        if (mask == label).any()
    ]
    about = {name: sight[name] for name in ("title", "size", "tick") if name in sight}
    return about | {
        "caption": "masks",
        "marks": [],
        "legend": legend,
        "jpeg": _text(jpeg.tobytes()),
    }


def _text(data: bytes) -> str:
    return b64encode(data).decode()
