"""Turning a stored clip into an animation."""

from io import BytesIO

import numpy as np
from PIL import Image

from trialtree.launcher.storage.store import Clip
from trialtree.trees.exhibit import webp

SLOWDOWN = 3
LAST_FRAME_MS = 1200


def animate(clip: Clip) -> bytes:
    """Return a clip as a looping WebP, in slow motion."""
    times, jpegs = zip(*clip.frames, strict=True)
    frames = (Image.open(BytesIO(jpeg), formats=["JPEG"]) for jpeg in jpegs)
    durations = [*np.rint(np.diff(times) * 1000 * SLOWDOWN).astype(int).tolist(), LAST_FRAME_MS]
    return webp(frames, durations, quality=55)
