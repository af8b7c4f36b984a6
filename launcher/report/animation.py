"""A stored clip as a picture that moves."""

from io import BytesIO

import numpy as np
from PIL import Image

from trialtree.launcher.store import Clip

SLOWDOWN = 3
LAST_FRAME_MS = 1200


def animate(clip: Clip) -> bytes:
    """A looping WebP in slow motion."""
    times, jpegs = zip(*clip.frames, strict=True)
    first, *rest = (Image.open(BytesIO(jpeg), formats=["JPEG"]) for jpeg in jpegs)
    durations = [*np.rint(np.diff(times) * 1000 * SLOWDOWN).astype(int).tolist(), LAST_FRAME_MS]
    webp = BytesIO()
    first.save(
        webp, "WEBP", save_all=True, append_images=rest, duration=durations, quality=55, method=0
    )
    return webp.getvalue()
