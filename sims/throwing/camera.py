"""What the simulated cameras of a throwing rig share: their pose, timing and noise."""

import math
from abc import abstractmethod
from functools import cached_property, partial
from typing import Annotated, cast

import cv2
import numpy as np
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.frame import Frame, Image
from trialtree.drivers.camera import Camera
from trialtree.perception.camera import NO_DISTORTION, Distortion, Intrinsics, PinholeCamera
from trialtree.sims.world import SimulatedDevice

NOISE_PATTERNS = 2**16
"""How many different images of noise there are."""


class SideCameraSettings(Config):
    """A camera that looks squarely at the arm's plane. The defaults are one eye of a ZED."""

    width: Annotated[int, Field(ge=64, le=4096)] = 672
    height: Annotated[int, Field(ge=64, le=4096)] = 376
    fps: Annotated[float, Field(ge=1, le=1000)] = 100
    focal_px: Annotated[float, Field(ge=10)] = 350
    x: float = 0.35
    """With `z`, the point of the arm's plane that is in the middle of the image, in metres."""
    z: float = 0.6
    distance: Annotated[float, Field(ge=0.3)] = 1.4
    """Metres from the arm's plane."""
    noise: Annotated[float, Field(ge=0, le=20)] = 4
    """Standard deviation of each pixel, in grey levels."""
    drop_rate: Annotated[float, Field(ge=0, le=1)] = 0
    """The probability that a frame is lost."""

    def pinhole(self, distortion: Distortion = NO_DISTORTION) -> PinholeCamera:
        """Return the camera's model, in a world whose plane y = 0 is the arm's."""
        intrinsics = Intrinsics(
            size_px=(self.width, self.height),
            focal_px=self.focal_px,
            centre_px=((self.width - 1) / 2, (self.height - 1) / 2),
            distortion=distortion,
        )
        # It looks along the world's y, so the image's right is x and its down is −z.
        pose = [[1, 0, 0, self.x], [0, 0, 1, -self.distance], [0, -1, 0, self.z], [0, 0, 0, 1]]
        return PinholeCamera(intrinsics, np.array(pose, dtype=float))


class SideCamera(SimulatedDevice, Camera):
    """A simulated side camera. A subclass writes `_draw`.

    Frames are drawn on demand, which is possible only until the next trial begins.
    """

    Settings = SideCameraSettings
    settings: SideCameraSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        # The shutter is not in step with the arm.
        self._first_time = self.clock.now() + rng.random() / self.settings.fps
        self._draws = np.empty((0, 2))

    def frames(self, since: float) -> list[Frame]:
        fps = self.settings.fps
        first = max(math.ceil((since - self._first_time) * fps), 0)
        end = math.floor((self.clock.now() - self._first_time) * fps) + 1
        # Each frame's two random numbers are kept, so that asking twice gives the same pictures.
        missing = max(end - len(self._draws), 0)
        self._draws = np.vstack([self._draws, self.rng.random((missing, 2))])
        frames = []
        for index, (drop_draw, noise_draw) in enumerate(self._draws[first:end].tolist(), first):
            if drop_draw >= self.settings.drop_rate:
                time = self._first_time + index / fps
                pattern = int(noise_draw * NOISE_PATTERNS)
                frames.append(Frame(time, partial(self._expose, time, pattern)))
        return frames

    @abstractmethod
    def _draw(self, time: float) -> Image:
        """Return a new BGR image of the world at this time, without noise."""

    def _expose(self, time: float, pattern: int) -> Image:
        image = self._draw(time)
        noise = self._noise[pattern : pattern + image.size].reshape(image.shape)
        return cast(Image, cv2.add(image, noise, dst=image))

    @cached_property
    def _noise(self) -> Image:
        """Fresh noise would cost more than all the rest of a throw, so frames take slices of this.

        It lies around a black level, as a sensor's does, which lets it be added as bytes.
        """
        size = self.settings.width * self.settings.height * 3 + NOISE_PATTERNS
        noise = (
            np.random.default_rng(0).standard_normal(size, np.float32) + 3
        ) * self.settings.noise
        return cast(Image, noise.round().clip(0, 255).astype(np.uint8))
