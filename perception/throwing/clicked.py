"""How a rig's calibration shows the thrown object: by a click on a picture, not by its colour."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.frame import Frame
from trialtree.core.images import read_picture
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import Pixel
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.tracking import Kind, Tracker


class Clicked(Config):
    """A picture from the rig's camera with the object in the plane of the throw, and a click."""

    picture: str
    """The picture's file, relative to the rig file."""
    at: Pixel
    """A pixel in the middle of the object."""

    def tracker(self, kind: Kind) -> Tracker:
        """Outline the object, once for each version of the file.

        Raises:
            InputError: The picture or the model is missing, or no such object is at the click.
        """
        path = Path(self.picture).absolute()
        return _tracker(path, path.is_file() and path.stat().st_mtime_ns, self.at, kind)

    def track(self, frames: Sequence[Frame], kind: Kind) -> list[Silhouette]:
        """The object's outlines in a clip from the same camera. See `Tracker.track`."""
        tracker = self.tracker(kind)
        if tracker.image.shape != frames[0].image().shape:
            raise InputError(f"{self.picture}: it has another size than the camera's pictures")
        return tracker.track(frames)


@lru_cache(4)
def _tracker(path: Path, version: int, click: Pixel, kind: Kind) -> Tracker:
    try:
        return Tracker.from_click(read_picture(path), click, kind)
    except NotSeenError as error:
        raise InputError(f"{path}: {error}") from None
