"""What the simulated cameras of a throwing rig share: where they stand, their timing and noise."""

import math
from abc import abstractmethod
from functools import cached_property, partial
from typing import Annotated, cast

import cv2
import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.sims.world import SimulatedDevice

NOISE_PATTERNS = 2**16


class SideCameraSettings(Config):
    """The defaults are one eye of a ZED, looking squarely at the arm's plane."""

    width: Annotated[int, Field(ge=64, le=4096)] = 672
    height: Annotated[int, Field(ge=64, le=4096)] = 376
    fps: Annotated[float, Field(ge=1, le=1000)] = 100
    focal_px: Annotated[float, Field(ge=10)] = 350
    x: float = 0.35
    z: float = 0.6
    distance: Annotated[float, Field(ge=0.3)] = 1.4
    noise: Annotated[float, Field(ge=0, le=20)] = 4
    """Standard deviation of each pixel, in grey levels."""
    drop_rate: Annotated[float, Field(ge=0, le=1)] = 0

    def project(self, points: Array) -> Array:
        """Where rows of (x, z) in the arm's plane appear through a perfect lens."""
        centre = np.array([self.width - 1, self.height - 1]) / 2
        scale = self.focal_px / self.distance
        return np.asarray(centre + (points - (self.x, self.z)) * (scale, -scale))


class SideCamera(SimulatedDevice, Camera):
    """Its frames are drawn on demand, and only until the next trial begins."""

    Settings = SideCameraSettings
    settings: SideCameraSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        # The shutter is not in step with the arm.
        self._first_time = self.clock.now() + rng.random() / self.settings.fps
        self._luck = np.empty((0, 2))

    def frames(self, since: float) -> list[Frame]:
        fps = self.settings.fps
        first = max(math.ceil((since - self._first_time) * fps), 0)
        end = math.floor((self.clock.now() - self._first_time) * fps) + 1
        # Kept by frame, so that asking twice gives the same pictures.
        self._luck = np.vstack([self._luck, self.rng.random((max(end - len(self._luck), 0), 2))])
        return [
            Frame(time, partial(self._photograph, time, int(grain * NOISE_PATTERNS)))
            for index, (arrival, grain) in enumerate(self._luck[first:end].tolist(), first)
            if arrival >= self.settings.drop_rate
            for time in [self._first_time + index / fps]
        ]

    @abstractmethod
    def _draw(self, time: float) -> Image:
        """A new picture of the world at this time, without noise."""

    def _photograph(self, time: float, pattern: int) -> Image:
        image = self._draw(time)
        noise = self._noise[pattern : pattern + image.size].reshape(image.shape)
        return cast(Image, cv2.add(image, noise, dst=image))

    @cached_property
    def _noise(self) -> Image:
        """Fresh noise would cost more than all the rest of a throw, so frames take slices of this.

        It lies around a black level, as a sensor's does, which lets it be added as bytes.
        """
        size = self.settings.width * self.settings.height * 3 + NOISE_PATTERNS
        noise = np.random.default_rng(0).normal(3, 1, size) * self.settings.noise
        return cast(Image, noise.round().clip(0, 255).astype(np.uint8))
