"""The simulated NAO's two cameras, and a folder of pictures that can replace the lower one."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Literal, cast

import cv2
import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.files import files_under
from trialtree.core.frame import Frame, Image
from trialtree.core.images import PICTURE_SUFFIXES, read_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.table import DrawnFaceCamera
from trialtree.drivers.tasks.table import TILT_NAMES, Tilt
from trialtree.sims.table.devices import TableDevice
from trialtree.sims.table.noise import add_noise
from trialtree.sims.table.portrait import portrait
from trialtree.sims.table.renderer import COLUMNS, ROWS, render
from trialtree.sims.table.world import TableWorld

MAX_PIXEL_NOISE = 6
"""The lower camera's uniform noise is within ± this, of 255."""
JPEG_QUALITY = 70
HELD_OUT_EVERY = 10
CACHED_PICTURES = 2500


class SimNaoCamera(TableDevice, Camera):
    """Base of a camera in the table's world. It gives only its latest frame, rendered on demand.

    A subclass writes `_expose`.
    """

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._seed = int(rng.integers(2**63))

    def frames(self, since: float) -> list[Frame]:
        rate = self.world.settings.frame_rate
        number = math.floor(self.clock.now() * rate)
        time = number / rate
        if time < since:
            return []
        rng = np.random.default_rng([self._seed, number])
        return [Frame(time, cache(self._expose(time, rng)))]

    @abstractmethod
    def _expose(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        """Note the scene at `time`, and return a function that renders it, with `rng`'s noise."""


class TableCameraSettings(Config):
    """Where the simulated lower camera is."""

    looks_from: Literal["head", "side"] = "head"
    """`head` is the NAO's own view. `side` shows the robot and its partner."""


class TableCamera(SimNaoCamera):
    """The simulated NAO's lower camera, in a room that differs in every trial."""

    Settings = TableCameraSettings
    settings: TableCameraSettings

    def _expose(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        world = self.world
        room, drop, tilt = world.room, world.drop(), world.tilt
        from_side = self.settings.looks_from == "side"

        def draw() -> Image:
            return add_noise(render(room, drop, tilt, from_side=from_side), MAX_PIXEL_NOISE, rng)

        return draw


class FaceCamera(SimNaoCamera, DrawnFaceCamera):
    """The simulated NAO's upper camera: Motion JPEG of the partner's drawn face."""

    def _expose(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        person, point, sitting = self.world.person, self.world.face(time), self.world.sitting

        def draw() -> Image:
            quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            _, jpeg = cv2.imencode(".jpg", portrait(person, point, sitting, rng), quality)
            return cast(Image, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))

        return draw


class PicturesSettings(Config):
    """Where the pictures of the table are."""

    folder: str
    """A folder with a subfolder for each tilt, relative to the working folder."""


class TablePictures(SimNaoCamera):
    """Shows a picture of the table's tilt from a folder. Every tenth is held out for evaluation."""

    Settings = PicturesSettings

    def __init__(self, settings: PicturesSettings, clock: Clock, world: TableWorld) -> None:
        super().__init__(settings, clock, world)
        self._files = [_split_pictures(Path(settings.folder, name)) for name in TILT_NAMES]
        self._read = lru_cache(CACHED_PICTURES)(_read_small)

    def _expose(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        nearest = np.clip(self.world.steps_off, min(Tilt), max(Tilt)) - min(Tilt)
        training, held_out = self._files[nearest]
        files = held_out if self.world.evaluating else training
        return partial(self._read, files[rng.integers(len(files))])


def _split_pictures(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's pictures for training, and those that are held out for evaluation."""
    files = [file for file in files_under(folder) if file.suffix.lower() in PICTURE_SUFFIXES]
    if len(files) < 2:
        raise InputError(f"{folder}: it needs two pictures or more, to train on and to test with")
    training = [file for index, file in enumerate(files) if index % HELD_OUT_EVERY != 0]
    return training, files[::HELD_OUT_EVERY]


def _read_small(file: Path) -> Image:
    return cast(
        Image, cv2.resize(read_picture(file), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    )
