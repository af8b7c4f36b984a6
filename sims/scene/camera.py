"""The simulated camera of a scene."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Annotated, Self, cast

import cv2
import numpy as np
from pydantic import Field, model_validator

from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.perception.bench import CameraCalibration
from trialtree.perception.camera import PinholeCamera
from trialtree.sims.scene.renderer import Canvas
from trialtree.sims.scene.simulation import Simulation
from trialtree.sims.scene.world import SceneDevice

MAX_SIDE_PX = 4096
POSE_DECIMALS = 4
NOISE_PATTERNS = 2**16
"""Fresh noise would cost more than the picture, so frames take slices of one long draw."""


class SceneCameraSettings(CameraCalibration):
    """A camera as it really is, give or take the world's `error`. A calibration has these keys."""

    fps: Annotated[float, Field(ge=1, le=1000)] = 30
    """It takes at most one frame for each two physics steps."""
    noise: Annotated[float, Field(ge=0, le=20)] = 2
    """The standard deviation of each pixel, in grey levels."""

    @model_validator(mode="after")
    def _has_a_usual_size(self) -> Self:
        if not all(16 <= side <= MAX_SIDE_PX for side in self.image_size):
            raise ValueError(f"each side of its picture must have 16 to {MAX_SIDE_PX} pixels")
        return self


class SceneCamera(SceneDevice, Camera):
    """A camera in a scene, fixed or on a tool. It draws a frame only if asked for its pixels."""

    Settings = SceneCameraSettings
    settings: SceneCameraSettings

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._phase, self._first_pattern = rng.random(), int(rng.integers(NOISE_PATTERNS))

    def frames(self, since: float) -> list[Frame]:
        simulation = self.world.simulation
        origin, period = self.clock.now() - self.world.time, simulation.period
        spacing = max(1 / self.settings.fps / period, 1)
        first = max(math.floor((since - origin) / period / spacing) - 1, 0)
        indices = range(first, math.floor(simulation.tick / spacing) + 2)
        ticks = [int((index + self._phase) * spacing) for index in indices]
        return [
            Frame(time, partial(self._expose, simulation, tick, self._first_pattern))
            for tick in ticks
            if since <= (time := origin + tick * period) <= self.clock.now()
        ]

    def _expose(self, simulation: Simulation, tick: int, first_pattern: int) -> Image:
        # Rounded, so that arms which wait at home are drawn once for many pictures.
        arms = tuple(
            tuple(robot.positions(tick).round(POSE_DECIMALS).tolist())
            for robot in simulation.robots.values()
        )
        objects = (piece for thing in simulation.objects.values() for piece in thing.pieces(tick))
        image = self._draw_arms(arms).copy().draw(objects).image
        if any(self.settings.distortion):
            image = cast(
                Image,
                cv2.remap(
                    image, self._lens, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
                ),
            )
        pattern = (first_pattern + 7919 * tick) % NOISE_PATTERNS
        brighter, darker = self._noise[:, pattern : pattern + image.size].reshape(2, *image.shape)
        return cast(Image, cv2.subtract(cv2.add(image, brighter, dst=image), darker, dst=image))

    @cached_property
    def _draw_arms(self) -> Callable[[tuple[tuple[float, ...], ...]], Canvas]:
        """Draws the bench, and the arms with their joints at some positions."""

        @lru_cache(maxsize=2)
        def draw(arms: tuple[tuple[float, ...], ...]) -> Canvas:
            assemblies = self.world.assemblies
            pairs = zip(assemblies.values(), arms, strict=True)
            pieces = [piece for arm, joints in pairs for piece in arm.figure.pieces(joints)]
            if self.settings.arm is None:
                return self._fixed_background.copy().draw(pieces)
            carrier = assemblies[self.settings.arm]  # Its figure has just been posed.
            tool = carrier.figure.frame(carrier.tool_link)
            return self._draw_bench(tool @ self._mount).draw(pieces)

        return draw

    def _draw_bench(self, pose: Array) -> Canvas:
        camera = PinholeCamera(self.settings.undistorted(), pose)
        return Canvas(camera).draw([self.world.layout.bench])

    @cached_property
    def _mount(self) -> Array:
        mount = self.settings.mount
        mount[:3, 3] += self.world.layout.error_of(f"camera {self.role}", 3)
        return mount

    @cached_property
    def _fixed_background(self) -> Canvas:
        return self._draw_bench(self._mount)

    @cached_property
    def _lens(self) -> np.ndarray:
        """For each pixel, where an ideal lens would show the same ray: (rows, columns, 2)."""
        settings = self.settings
        pixels = np.dstack(np.meshgrid(*map(np.arange, settings.image_size))).astype(float)
        ideal = settings.back_project(pixels) * settings.focal_px + settings.centre_px
        return np.asarray(ideal, dtype=np.float32)

    @cached_property
    def _noise(self) -> Image:
        """Its positive and its negative part, since OpenCV is quick only with unsigned bytes."""
        size = 3 * math.prod(map(round, self.settings.image_size)) + NOISE_PATTERNS
        noise = np.random.default_rng(0).standard_normal(size, np.float32) * self.settings.noise
        return np.asarray(np.stack([noise, -noise]).round().clip(0, 255), dtype=np.uint8)
