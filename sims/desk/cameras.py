"""The wrist camera: one that gives colour pictures, and one that gives masks."""

import math
from abc import abstractmethod
from functools import cache, partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.drivers.tasks.desk import MaskCamera
from trialtree.perception.desk.view import WIDTH
from trialtree.sims.desk.appearance import Paint, damage, draw_light
from trialtree.sims.desk.layout import Layout
from trialtree.sims.desk.robot import DeskDevice

FRAME_RATE = 30


class DeskCameraSettings(Config):
    shows: Literal["desk", "goal"] = "desk"
    """The goal is the same things when they are tidy, seen from the look pose."""


class WristDevice(DeskDevice, Camera):
    settings: DeskCameraSettings

    def frames(self, since: float) -> list[Frame]:
        """Only the latest, since the desk keeps no history."""
        time = math.floor(self.clock.now() * FRAME_RATE) / FRAME_RATE
        draw = partial(self._picture, self._layouts()[0].copy(), self._angles())
        return [Frame(time, cache(draw))] if time >= since else []

    def _layouts(self) -> list[Layout]:
        return [
            job.goal if self.settings.shows == "goal" else job.layout for job in self.world.episodes
        ]

    def _angles(self) -> Array:
        return (
            self.world.look_pose if self.settings.shows == "goal" else self.world.interaction.angles
        )

    @abstractmethod
    def _picture(self, layout: Layout, angles: Array) -> Image: ...


class DeskCamera(WristDevice):
    """A simulated wrist camera, with colours and lighting that no segmenter was trained on."""

    Settings = DeskCameraSettings

    def _picture(self, layout: Layout, angles: Array) -> Image:
        looks = np.random.default_rng(self.world.looks_seed)
        light, paint = draw_light(looks, held_out=True), Paint.draw(looks, held_out=True)
        render = self.world.renderer.render(layout, self.world.eye(angles, WIDTH), light)
        return paint.picture(render, self.rng)


class DeskMasksSettings(DeskCameraSettings):
    width: Annotated[int, Field(ge=64, le=1024)] = 128
    damage: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The mean number of wrong patches in a mask."""


class DeskMasks(WristDevice, MaskCamera):
    """A simulated wrist camera that gives each pixel's class."""

    Settings = DeskMasksSettings
    settings: DeskMasksSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._drawn: dict[int, tuple[tuple[Layout, bytes], Image]] = {}

    def masks(self) -> Image:
        angles, masks = self._angles(), []
        eye = self.world.eye(angles, self.settings.width)
        for lane, layout in enumerate(self._layouts()):
            if lane not in self._drawn or self._drawn[lane][0] != (layout, angles.tobytes()):
                mask = self.world.renderer.mask(layout, eye)
                self._drawn[lane] = (layout.copy(), angles.tobytes()), mask
            masks.append(damage(self._drawn[lane][1], self.settings.damage, self.rng))
        return np.array(masks)

    def _picture(self, layout: Layout, angles: Array) -> Image:
        mask = self.world.renderer.mask(layout, self.world.eye(angles, self.settings.width))
        return np.dstack([mask] * 3)
