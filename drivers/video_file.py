"""Clips on disk, and a camera that plays one."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, InputError
from trialtree.core.frame import Frame
from trialtree.drivers.camera import Camera

MAX_DECODED_BYTES = 2**30


def read_video(path: str | Path, shrinking: float = 1, max_frames: float = math.inf) -> list[Frame]:
    """Every frame of a clip, at the times that `write_video` kept, or else at the file's own.

    The frames are turned as the file says, which is how a phone stores an upright clip.

    Args:
        path: The file.
        shrinking: The factor by which each frame is resized.
        max_frames: A clip with more is refused, as is one of over 1 GiB decoded.

    Raises:
        InputError: It cannot be read, is too long, or its times do not increase.
    """
    capture = _open(path)
    images, times = [], []
    try:
        while (decoded := capture.read())[0]:
            image = decoded[1]
            if shrinking != 1:
                image = cv2.resize(image, None, None, shrinking, shrinking, cv2.INTER_AREA)
            images.append(image)
            times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            if len(images) * image.nbytes > MAX_DECODED_BYTES:
                raise InputError(f"{path}: over 1 GiB of frames; cut it to one throw")
            if len(images) > max_frames:
                raise InputError(f"{path}: over {max_frames:,} frames; cut it to one throw")
    finally:
        capture.release()
    if not images:
        raise InputError(f"{path}: not a video that OpenCV can read")
    if (kept := _times_file(path)).exists():
        times = _read_times(kept, len(images))
    elif not _increasing(times):
        raise InputError(
            f"{path}: its frames' times do not increase. A raw stream, such as .h264, holds none: "
            "convert it at its true rate, as with `ffmpeg -r 90 -i clip.h264 -c copy clip.mp4`"
        )
    return [Frame(t, partial(np.asarray, i)) for t, i in zip(times, images, strict=True)]


def shrinking_for(path: str | Path, max_side: int) -> float:
    """The factor, at most 1, that leaves a clip's longer side with at most `max_side` pixels."""
    capture = _open(path)
    side = max(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    capture.release()
    return max_side / max(side, max_side)


def _open(path: str | Path) -> cv2.VideoCapture:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    capture = cv2.VideoCapture(str(Path(path).resolve()))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Off by default in OpenCV 4.11.
    return capture


def _read_times(path: Path, count: int) -> list[float]:
    with suppress(ValueError):
        times = [float(word) for word in path.read_text(encoding="utf-8-sig").split()]
        if len(times) == count and _increasing(times):
            return times
    raise InputError(f"{path}: should hold a number for each of {count} frames, in rising order")


def _increasing(times: Sequence[float]) -> bool:
    return bool(np.isfinite(times).all() and (np.diff(times) > 0).all())


def write_video(path: Path, frames: Sequence[Frame], zero: float) -> None:
    """Write an MP4, and a `.times.txt` with each frame's seconds since the time `zero`.

    The times are kept apart because an MP4's constant rate would hide a dropped frame.
    """
    times = np.array([frame.time - zero for frame in frames])
    fps = round(1 / np.median(np.diff(times))) if len(frames) > 1 else 1
    height, width, _ = frames[0].image().shape
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(path.resolve()), codec, max(fps, 1), (width, height))
    if not writer.isOpened():
        raise DeviceError(f"{path}: cannot be written")
    try:
        for frame in frames:
            writer.write(frame.image())
    finally:
        writer.release()
    np.savetxt(_times_file(path), times, fmt="%.6f")


def _times_file(video: str | Path) -> Path:
    return Path(video).with_suffix(".times.txt")


class VideoSettings(Config):
    """Which clip to play."""

    path: str
    """From the working folder."""


class VideoCamera(Camera):
    """Plays a video file in real time, from its start in every trial."""

    Settings = VideoSettings
    settings: VideoSettings

    def connect(self) -> None:
        self._clip = read_video(self.settings.path)
        self._rewind()

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._rewind()

    def frames(self, since: float) -> list[Frame]:
        now, shift = self.clock.now(), self._began - self._clip[0].time
        return [
            Frame(f.time + shift, f.image) for f in self._clip if since <= f.time + shift <= now
        ]

    def _rewind(self) -> None:
        self._began = self.clock.now()
