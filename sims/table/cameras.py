"""The NAO's two cameras, and a folder of pictures that can stand in for the lower one."""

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
from trialtree.sims.table.portrait import portrait
from trialtree.sims.table.stage import COLUMNS, ROWS
from trialtree.sims.table.world import TableWorld

NOISE, JPEG_QUALITY = 6, 70
HELD_OUT_EVERY, PICTURES_KEPT = 10, 2500


class NaoEye(TableDevice, Camera):
    """Gives only its latest frame."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._seed = int(rng.integers(2**63))

    def frames(self, since: float) -> list[Frame]:
        rate = self.world.settings.frame_rate
        number = math.floor(self.clock.now() * rate)
        if number / rate < since:
            return []
        rng = np.random.default_rng([self._seed, number])
        return [Frame(number / rate, cache(self._drawing(number / rate, rng)))]

    @abstractmethod
    def _drawing(self, time: float, rng: np.random.Generator) -> Callable[[], Image]: ...


class TableCameraSettings(Config):
    looks_from: Literal["head", "side"] = "head"


class TableCamera(NaoEye):
    """The simulated NAO's lower camera, in a room that differs in every trial."""

    Settings = TableCameraSettings
    settings: TableCameraSettings

    def _drawing(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        world = self.world
        scene = world.room, world.drop(), world.tilt, self.settings.looks_from == "side"

        def draw() -> Image:
            picture = world.stage.picture(*scene)
            noise = rng.integers(-NOISE, NOISE + 1, picture.shape, np.int16)
            return np.asarray((picture + noise).clip(0, 255), np.uint8)

        return draw


class FaceCamera(NaoEye, DrawnFaceCamera):
    """The simulated NAO's upper camera: Motion JPEG of the partner's drawn face."""

    def _drawing(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        sitter = self.world.person, self.world.face(time), self.world.sitting

        def draw() -> Image:
            quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            _, jpeg = cv2.imencode(".jpg", portrait(*sitter, rng), quality)
            return cast(Image, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))

        return draw


class PicturesSettings(Config):
    folder: str
    """From the working folder. It has a subfolder for each tilt."""


class TablePictures(NaoEye):
    """Shows a picture of the table's tilt from a folder. Evaluations get every tenth, unseen."""

    Settings = PicturesSettings

    def __init__(self, settings: PicturesSettings, clock: Clock, world: TableWorld) -> None:
        super().__init__(settings, clock, world)
        self._files = [_pictures_in(Path(settings.folder, name)) for name in TILT_NAMES]
        self._read = lru_cache(PICTURES_KEPT)(_read_small)

    def _drawing(self, time: float, rng: np.random.Generator) -> Callable[[], Image]:
        nearest = np.clip(self.world.steps_off, min(Tilt), max(Tilt)) - min(Tilt)
        files = self._files[nearest][self.world.evaluating]
        return partial(self._read, files[rng.integers(len(files))])


def _pictures_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those to test with."""
    files = [file for file in files_under(folder) if file.suffix.lower() in PICTURE_SUFFIXES]
    if len(files) < 2:
        raise InputError(f"{folder}: it needs two pictures or more, to train on and to test with")
    return [f for n, f in enumerate(files) if n % HELD_OUT_EVERY], files[::HELD_OUT_EVERY]


def _read_small(file: Path) -> Image:
    return cast(
        Image, cv2.resize(read_picture(file), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    )
