"""The timing with which a page plays a stored clip."""

from dataclasses import dataclass

from trialtree.launcher.storage.store import Clip

SLOWDOWN = 3
LAST_FRAME_SECONDS = 1.2


@dataclass(frozen=True)
class Animation:
    """A loop of JPEGs, in which each covers those before it."""

    seconds: float
    """The length of the loop."""
    frames: list[tuple[float, bytes]]
    """The share of the loop after which each frame appears, and its JPEG."""


def animate(clip: Clip) -> Animation:
    """Return a clip in slow motion. Its frames stay as stored, since re-encoding them is slow."""
    seconds = SLOWDOWN * clip.frames[-1][0] + LAST_FRAME_SECONDS
    return Animation(seconds, [(SLOWDOWN * time / seconds, jpeg) for time, jpeg in clip.frames])
