"""Frames from a video file."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.frame import Frame

MAX_DECODED_BYTES = 2**30


def read_video(path: str | Path) -> list[Frame]:
    """Every frame of a clip, with the file's own time stamps."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    capture = cv2.VideoCapture(str(Path(path).resolve()))
    frames: list[Frame] = []
    try:
        while (decoded := capture.read())[0]:
            image = decoded[1]
            if (len(frames) + 1) * image.nbytes > MAX_DECODED_BYTES:
                raise InputError(
                    f"{path}: over {len(frames)} frames of this size (1 GiB); cut it to one throw"
                )
            time = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            frames.append(Frame(time, partial(np.asarray, image)))
    finally:
        capture.release()
    if not frames:
        raise InputError(f"{path}: not a video that OpenCV can read")
    return frames
