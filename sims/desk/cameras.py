"""The simulated wrist cameras: one gives colour pictures, and one gives masks."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache, partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.drivers.tasks.desk import MaskCamera
from trialtree.perception.desk.view import WIDTH
from trialtree.sims.desk.appearance import Appearance, damage, sample_light
from trialtree.sims.desk.layout import Layout
from trialtree.sims.desk.world import DeskDevice

FRAME_RATE = 30
"""In frames a second."""


class DeskCameraSettings(Config):
    """The settings of the driver `sim-desk-camera`."""

    shows: Literal["desk", "goal"] = "desk"
    """The goal is the same objects when they are tidy, seen from the look pose."""


class SimulatedWristCamera(DeskDevice, Camera):
    """The base of the desk's cameras, whose frames show lane 0. A subclass writes `_picture`."""

    settings: DeskCameraSettings

    def frames(self, since: float) -> list[Frame]:
        """The latest frame alone, since the desk keeps no history."""
        if (time := math.floor(self.clock.now() * FRAME_RATE) / FRAME_RATE) < since:
            return []
        shows_goal = self.settings.shows == "goal"
        transforms = self._layouts()[0].transforms() if shows_goal else self.world.transforms()
        return [Frame(time, cache(partial(self._picture, transforms, self._flange())))]

    def _layouts(self) -> list[Layout]:
        if self.settings.shows == "goal":
            return [episode.goal for episode in self.world.episodes]
        return [episode.layout for episode in self.world.episodes]

    def _flange(self) -> Array:
        if self.settings.shows == "goal":
            return self.world.calibration.look_flange
        return self.world.flange

    @abstractmethod
    def _picture(self, transforms: Mapping[str, Array], flange: Array) -> Image:
        """Parts at 4×4 poses, as seen with the flange at one, shape (rows, columns, 3)."""


class DeskCamera(SimulatedWristCamera):
    """A simulated wrist camera, with colours and lighting that no segmenter was trained on."""

    Settings = DeskCameraSettings

    def _picture(self, transforms: Mapping[str, Array], flange: Array) -> Image:
        trial_rng = np.random.default_rng(self.world.appearance_seed)
        light = sample_light(trial_rng, held_out=True)
        appearance = Appearance.of_desk(self.world.calibration.desk, trial_rng)
        render = self.world.renderer.render(
            transforms, self.world.true_camera(flange, WIDTH), light
        )
        return appearance.paint(render, self.rng)


class DeskMasksSettings(DeskCameraSettings):
    """The settings of the driver `sim-desk-masks`."""

    width: Annotated[int, Field(ge=64, le=1024)] = 128
    """Of a mask, in pixels."""
    damage: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The mean number of wrong patches in a mask."""


class _CachedMask(NamedTuple):
    layout: Layout
    flange: Array
    mask: Image


class DeskMasks(SimulatedWristCamera, MaskCamera):
    """A simulated wrist camera that gives each pixel's class."""

    Settings = DeskMasksSettings
    settings: DeskMasksSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._cache: dict[int, _CachedMask] = {}

    def masks(self) -> Image:
        flange = self._flange()
        camera = self.world.true_camera(flange, self.settings.width)
        masks = []
        for lane, layout in enumerate(self._layouts()):
            last = self._cache.get(lane)
            if last is None or last.layout != layout or not np.array_equal(last.flange, flange):
                mask = self.world.renderer.mask(layout.transforms(), camera)
                self._cache[lane] = _CachedMask(layout.copy(), flange.copy(), mask)
            classes = len(layout.desk.classes)
            masks.append(damage(self._cache[lane].mask, classes, self.settings.damage, self.rng))
        return np.array(masks)

    def _picture(self, transforms: Mapping[str, Array], flange: Array) -> Image:
        camera = self.world.true_camera(flange, self.settings.width)
        return np.dstack([self.world.renderer.mask(transforms, camera)] * 3)
