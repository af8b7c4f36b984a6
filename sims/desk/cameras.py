"""The simulated wrist cameras: one gives colour pictures, and one gives masks."""

import math
from abc import abstractmethod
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
        time = math.floor(self.clock.now() * FRAME_RATE) / FRAME_RATE
        draw = partial(self._picture, self._layouts()[0].copy(), self._angles())
        return [Frame(time, cache(draw))] if time >= since else []

    def _layouts(self) -> list[Layout]:
        if self.settings.shows == "goal":
            return [episode.goal for episode in self.world.episodes]
        return [episode.layout for episode in self.world.episodes]

    def _angles(self) -> Array:
        if self.settings.shows == "goal":
            return self.world.look_angles
        return self.world.interaction.angles

    @abstractmethod
    def _picture(self, layout: Layout, angles: Array) -> Image:
        """A layout as seen with the arm at these joint angles, shape (rows, columns, 3)."""


class DeskCamera(SimulatedWristCamera):
    """A simulated wrist camera, with colours and lighting that no segmenter was trained on."""

    Settings = DeskCameraSettings

    def _picture(self, layout: Layout, angles: Array) -> Image:
        trial_rng = np.random.default_rng(self.world.appearance_seed)
        light = sample_light(trial_rng, held_out=True)
        appearance = Appearance.of_desk(layout.desk, trial_rng)
        render = self.world.renderer.render(
            layout.transforms(), self.world.true_camera(angles, WIDTH), light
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
    angles: Array
    mask: Image


class DeskMasks(SimulatedWristCamera, MaskCamera):
    """A simulated wrist camera that gives each pixel's class."""

    Settings = DeskMasksSettings
    settings: DeskMasksSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._cache: dict[int, _CachedMask] = {}

    def masks(self) -> Image:
        angles = self._angles()
        camera = self.world.true_camera(angles, self.settings.width)
        masks = []
        for lane, layout in enumerate(self._layouts()):
            last = self._cache.get(lane)
            if last is None or last.layout != layout or not np.array_equal(last.angles, angles):
                mask = self.world.renderer.mask(layout.transforms(), camera)
                self._cache[lane] = _CachedMask(layout.copy(), angles.copy(), mask)
            classes = len(layout.desk.classes)
            masks.append(damage(self._cache[lane].mask, classes, self.settings.damage, self.rng))
        return np.array(masks)

    def _picture(self, layout: Layout, angles: Array) -> Image:
        camera = self.world.true_camera(angles, self.settings.width)
        return np.dstack([self.world.renderer.mask(layout.transforms(), camera)] * 3)
