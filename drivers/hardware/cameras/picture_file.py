"""A camera that always shows one picture."""

from functools import partial
from pathlib import Path

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.frame import Frame
from trialtree.core.images import read_picture
from trialtree.drivers.camera import Camera


class PictureSettings(Config):
    """Which picture to show."""

    path: str
    """From the working folder."""


class PictureCamera(Camera):
    """Always shows one picture file, such as a capture of the tidy desk."""

    Settings = PictureSettings

    def __init__(self, settings: PictureSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._image = read_picture(Path(settings.path))

    def frames(self, since: float) -> list[Frame]:
        now = self.clock.now()
        return [Frame(now, partial(np.asarray, self._image))] if since <= now else []
