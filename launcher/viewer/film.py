"""One trial's film and plots, as a single JSON answer for the page."""

import json
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.launcher.storage.recorded_pass import RecordedPass
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.viewer.sights import figure
from trialtree.trees.engine.notes import FIELDS, Note

CURVE_PERIOD = 0.01
"""Seconds between the points into which a cubic is cut, where it moves."""
MAX_CURVE_POINTS = 3000
ANGLE_DECIMALS = 6
MAX_EVENT_TIMES = 3000
MAX_MODEL_BYTES = 2**25


def trial_film(run: Path, trial: int) -> Note | None:
    """Return `film_for_page` of a stored trial with its "events", or None if it has no film."""
    try:
        with Recording.read(run) as recording:
            recorded = recording.pass_of(trial)
            if recorded is None or recorded.film is None or not len(recorded.events):
                return None
            end = float(recorded.events["time"][-1])
            film = film_for_page(recorded.film, recorded.lane, end, recorded.last_keys)
    except InputError:  # The frame says what is wrong with the recording.
        return None
    return film | {"trial": trial, "events": _event_times(recorded)}


def film_for_page(film: Note, lane: int, end: float, last_keys: Note) -> Note:
    """Return one lane's share of a film.

    Args:
        film: From `Filmer.film`.
        lane: Which.
        end: When its trial ended, in seconds into the pass.
        last_keys: What the keys held then, if that is known.

    Returns:
        The "bodies" with their shapes as triangles, the "signals" with a list of "values" for each
        of their "columns", and the "viewpoint", the "end" and any "trouble".
    """
    signals = [_signals(each, *_moving(each, lane, end)) for each in film["signals"]]
    for each in film["keys"]:
        last = last_keys.get(each["key"])
        if each["field"]:
            last = last[FIELDS].get(each["field"]) if isinstance(last, dict) else None
        samples = _written(each, lane, end, last, shared=film["lanes"] > 1)
        signals.append(_signals(each, *samples) | {"key": True})
    return {
        "bodies": [body for model in film["models"] for body in _bodies(model)],
        "signals": [each for each in signals if each["times"]],
        "viewpoint": film["viewpoint"],
        "end": end,
        "trouble": film["trouble"],
    }


def _signals(stored: Note, times: Array, values: Array) -> Note:
    about = {name: stored[name] for name in ("group", "columns", "held", "commanded", "plotted")}
    columns = [list(map(figure, column)) for column in values.T.tolist()]
    return about | {"times": times.round(6).tolist(), "values": columns}


def _samples(stored: Note, lane: int) -> tuple[Array, Array]:
    if (counts := stored.get("counts")) is None:
        return stored["times"], stored["values"]
    return stored["times"][: counts[lane]], stored["values"][counts[:lane].sum() :][: counts[lane]]


def _moving(stored: Note, lane: int, end: float) -> tuple[Array, Array]:
    times, values = _samples(stored, lane)
    if stored["rates"] is not None:
        times, values = _cubic(times, values, stored["rates"])
        return times, values.round(ANGLE_DECIMALS)
    if "counts" not in stored:
        return times, values
    # A lane that has ended stays as it is, so the next sample is its last state.
    return np.minimum(times, end), values


def _written(stored: Note, lane: int, end: float, last: Any, shared: bool) -> tuple[Array, Array]:
    """A key's samples. In a pass that is `shared`, it is still written after this lane's end."""
    times, values = _samples(stored, lane)
    if shared:
        kept = times.astype(np.float32) <= end  # As the events' times are stored.
        times, values = times[kept], values[kept]
    times = np.minimum(times, end)
    if isinstance(last, np.ndarray | np.generic) and last.size == values.shape[1]:
        return np.append(times, end), np.vstack([values, np.ravel(last)])
    return times, values


def _cubic(times: Array, values: Array, rates: Array) -> tuple[Array, Array]:
    """Sample a cubic Hermite spline. Unlike SciPy's, it may jump at a repeated time."""
    spans = np.diff(times)
    # It jumps, and does not glide, from where a motion was halted to where the next began.
    moves = (rates[:-1] != 0).any(axis=1) | (rates[1:] != 0).any(axis=1)
    period = max(CURVE_PERIOD, spans[moves].sum() / MAX_CURVE_POINTS)
    counts = np.where(moves, np.maximum(np.ceil(spans / period), 1), 2).astype(int)
    piece = np.repeat(np.arange(len(spans)), counts)
    step = np.arange(len(piece)) - np.repeat(counts.cumsum() - counts, counts)
    share = np.where(moves[piece], step / counts[piece], step)
    s, span = (share * moves[piece])[:, None], spans[piece, None]
    curve = values[piece] + s * s * (3 - 2 * s) * (values[piece + 1] - values[piece])
    curve += span * s * (1 - s) * ((1 - s) * rates[piece] - s * rates[piece + 1])
    when = np.append(times[piece] + share * spans[piece], times[-1])
    return np.maximum.accumulate(when), np.vstack([curve, values[-1]])


@lru_cache(maxsize=32)
def _bodies(encoded: bytes) -> list[Note]:
    bodies = json.loads(zlib.decompressobj().decompress(encoded, MAX_MODEL_BYTES))
    return [body | {"shapes": list(_hulls(body["shapes"]))} for body in bodies]


def _hulls(shapes: list[Note]) -> Iterator[Note]:
    for shape in shapes:
        try:
            hull = scipy.spatial.ConvexHull(shape["points"], qhull_options="QJ")
        except scipy.spatial.QhullError:  # It has under four points.
            continue
        triangles = hull.simplices
        a, b, c = hull.points[triangles].swapaxes(0, 1)
        inward = np.vecdot(np.cross(b - a, c - a), hull.equations[:, :3]) < 0
        triangles[inward] = triangles[inward, ::-1]
        points, corners = hull.points.ravel().tolist(), triangles.ravel().tolist()
        yield {"points": points, "triangles": corners, "colour": shape["colour"]}


def _event_times(recorded: RecordedPass) -> Note:
    """Return the "times" at which the tree changed, with the last event "at" each."""
    times = recorded.events["time"]
    last = np.flatnonzero(np.append(np.diff(times) > 0, True))
    last = last[:: -(len(last) // MAX_EVENT_TIMES + 1)][::-1]
    return {"times": times[last].astype(float).tolist(), "at": last.tolist()}
