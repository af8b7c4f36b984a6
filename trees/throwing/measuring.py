"""The throwing tasks' `measure` commands, which need a clip and a click, and no calibration."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from typer import Argument, Option

from trialtree.core.errors import InputError
from trialtree.core.files import free_path, require_free
from trialtree.core.frame import Frame, Image
from trialtree.drivers.video_file import read_video, shrinking_for, write_video
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import Pixel, scale_pixels
from trialtree.perception.flip import Flip
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.throwing.clicked_ball import BALL, measure_throw
from trialtree.perception.throwing.clicked_flip import BOTTLE, measure_landing
from trialtree.perception.throwing.scale import Scale
from trialtree.perception.tracking import Kind, Tracker

MAX_SIDE = 960
"""A clip is shrunk until its longer side has at most so many pixels."""
MAX_FRAMES = 1200
OUTLINE_BGR, AXIS_BGR = (255, 255, 0), (0, 220, 255)

Clip = Annotated[Path, Argument(metavar="CLIP", help="One throw, filmed from the side.")]
Click = Annotated[str, Option(metavar="X,Y", help="A pixel on it, from the top left.")]
FrameNumber = Annotated[int, Option(metavar="N", min=0, help="The frame of the click, from 0.")]
Length = Annotated[float | None, Option(metavar="M", help="Its length or diameter, in metres.")]
Out = Annotated[Path | None, Option(metavar="FILE.mp4", help="For the clip with its overlay.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def measure_bottle(
    clip: Clip,
    click: Click,
    frame: FrameNumber = 0,
    length: Length = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Measure the flip of any bottle, from a click on it."""
    with _tracked(clip, click, frame, length, out, BOTTLE) as film:
        landing = measure_landing(film.frames, film.outlines, length=length)
        flip = Flip.of(landing, film.outlines)
        film.tilts = landing.tilts
        film.caption = f"landed at {flip.landing_angle:.0f} deg, and {landing.ending}"
        film.caption_from = landing.touchdown
    names = ("success", "landing_angle", "spin", "horizontal_speed", "touchdown")
    values = {name: getattr(flip, name) for name in names} | {"ending": landing.ending}
    _print(values, landing.scale, film.out, as_json)


def measure_ball(
    clip: Clip,
    click: Click,
    frame: FrameNumber = 0,
    length: Length = None,
    goal: Annotated[str | None, Option(metavar="X,Y", help="The middle of the rim.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Measure the flight of any ball, from a click on it."""
    rim = None if goal is None else _pixel("--goal", goal)
    with _tracked(clip, click, frame, length, out, BALL) as film:
        throw = measure_throw(film.outlines, length, rim and film.shrunk(rim))
        film.caption = f"{throw.speed:.1f} m/s at {throw.angle:.0f} deg"
    names = ("speed", "angle", "rise", "distance", "miss")
    _print({name: getattr(throw, name) for name in names}, throw.scale, film.out, as_json)


@dataclass
class _Film:
    """A clip, and what is drawn over it."""

    frames: Sequence[Frame]
    shrinking: float
    out: Path
    outlines: Sequence[Silhouette] = ()
    tilts: Mapping[Silhouette, float] = field(default_factory=dict)
    caption: str = ""
    caption_from: float = -math.inf

    def shrunk(self, pixel: Pixel) -> Pixel:
        u, v = scale_pixels(pixel, self.shrinking).tolist()
        return u, v

    def write(self) -> None:
        drawn = [Frame(frame.time, partial(self._draw, frame)) for frame in self.frames]
        write_video(self.out, drawn, zero=0)

    def _draw(self, frame: Frame) -> Image:
        image = frame.image().copy()
        so_far = [one for one in self.outlines if one.time <= frame.time]
        for one in so_far:
            cv2.circle(image, np.rint(one.centre).astype(int).tolist(), 1, AXIS_BGR, -1)
        if so_far and frame.time - (last := so_far[-1]).time < 0.02:
            cv2.polylines(image, [np.rint(last.outline).astype(np.int32)], True, OUTLINE_BGR, 1)
            if (tilt := self.tilts.get(last)) is not None:
                to_cap = -0.65 * last.length * np.array([math.sin(tilt), math.cos(tilt)])
                ends = np.rint([last.centre, last.centre + to_cap]).astype(int).tolist()
                cv2.arrowedLine(image, ends[0], ends[1], AXIS_BGR, 2, cv2.LINE_AA, tipLength=0.25)
        if frame.time >= self.caption_from:
            for colour, weight in (((0, 0, 0), 4), (AXIS_BGR, 1)):
                where = (8, len(image) - 10)
                cv2.putText(
                    image, self.caption, where, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, weight
                )
        return image


@contextmanager
def _tracked(
    clip: Path, click: str, index: int, length: float | None, out: Path | None, kind: Kind
) -> Iterator[_Film]:
    """Track the object, and write the overlay even if it cannot be measured, to show why."""
    pixel = _pixel("--click", click)
    if length is not None and not 0.005 <= length <= 1:
        raise InputError(f"--length: {length:g} is not between 0.005 and 1. It is in metres")
    if out and (out.suffix != ".mp4" or not out.parent.is_dir()):
        raise InputError(f"--out: {out} must end in .mp4, in a folder that exists")
    require_free(out := out or free_path(Path(), f"{clip.stem}-measured", ".mp4"))
    shrinking = shrinking_for(clip, MAX_SIDE)
    film = _Film(read_video(clip, shrinking, MAX_FRAMES), shrinking, out)
    if index >= len(film.frames):
        raise InputError(f"--frame: {clip} has the frames 0 to {len(film.frames) - 1}")
    image, (u, v) = film.frames[index].image(), film.shrunk(pixel)
    if not (-0.5 <= u < image.shape[1] and -0.5 <= v < image.shape[0]):
        width, height = np.rint(np.divide(image.shape[1::-1], shrinking)).astype(int)
        raise InputError(f"--click: {click} is outside the picture of {width}×{height}")
    try:
        tracker = Tracker.from_click(image, (max(u, 0), max(v, 0)), kind)
    except NotSeenError as error:
        raise InputError(f"--click: in frame {index}, {error}") from None
    film.outlines = tracker.track_from(film.frames, index)
    try:
        yield film
    except NotSeenError as error:
        raise InputError(f"{clip}: {error}. {out} shows what was followed") from None
    finally:
        film.write()


def _pixel(option: str, text: str) -> Pixel:
    try:
        u, v = map(float, text.split(","))
    except ValueError:
        u = v = math.nan
    if not math.isfinite(u + v):
        raise InputError(f"{option}: {text!r} is not a pixel, such as 320,180")
    return u, v


def _print(values: Mapping[str, object], scale: Scale, overlay: Path, as_json: bool) -> None:
    values = {**values, "length": scale.length, "slowdown": scale.slowdown, "overlay": str(overlay)}
    if as_json:
        print(json.dumps(values))
        return
    for name, value in values.items():
        if value is not None:
            print(f"{name:17}{f'{value:.3g}' if isinstance(value, float) else value}")
