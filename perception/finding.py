"""Finding a named object in a picture, and working out its pose on the bench."""

import math
from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.frame import Image
from trialtree.core.geometry import Pose
from trialtree.perception.bench import ObjectCalibration
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.colour import Colour, to_hsv

MIN_SKEWNESS = 0.05
"""An outline that is less skewed than this along its length has two ends that are alike."""


class Finder(Protocol):
    """Finds objects in pictures, by name."""

    def find(self, image: Image, name: str) -> Image | None:
        """Return a mask that is non-zero on the object in a BGR image, or None if it is absent."""


class ColourFinder:
    """Takes the largest patch of an object's colour to be the object."""

    def __init__(self, colours: Mapping[str, Colour]) -> None:
        self._colours = colours

    def find(self, image: Image, name: str) -> Image | None:
        """Return the patch as a mask, with its holes filled, or None if no pixel has the colour."""
        coloured = self._colours[name].mask(to_hsv(image))
        contours, _ = cv2.findContours(coloured, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return None
        mask = np.zeros_like(coloured)
        cv2.drawContours(mask, [max(contours, key=cv2.contourArea)], -1, 255, cv2.FILLED)
        return mask


def finder_for(name: str, described: ObjectCalibration) -> Finder:
    """Return the finder that an object's calibration asks for.

    Raises:
        InputError: Its lesson is missing or lacks the object, or the model cannot be loaded.
    """
    if described.colour:
        return ColourFinder({name: described.colour})
    from trialtree.perception.taught.lesson import Lesson

    assert described.taught
    lesson = Lesson(described.taught)
    if name not in lesson.names:
        raise InputError(f"{described.taught}: {unknown('taught object', name, lesson.names)}")
    finder = lesson.finder()
    finder.learn()
    return finder


def locate(mask: Image | None, camera: PinholeCamera, described: ObjectCalibration) -> Pose:
    """Return the pose of the object that a finder's mask shows, as `pose_of` does.

    Raises:
        NotSeenError: If it is absent, or the picture's edge cuts it off, which would shift its
            centre, or it cannot be at its height. The message can follow the object's name.
    """
    if mask is None or cv2.countNonZero(mask) < described.min_area_px:
        raise NotSeenError("was not seen")
    if mask[[0, -1]].any() or mask[:, [0, -1]].any():
        raise NotSeenError("is partly outside the picture")
    pose = pose_of(mask, camera, described.height)
    if camera.extrinsics[2] @ (*pose.point, 1) <= 0:
        raise NotSeenError(f"would be behind the camera, at its height of {described.height:g} m")
    return pose


def pose_of(mask: Image, camera: PinholeCamera, height: float) -> Pose:
    """Return the pose of what a mask shows, taking it to lie in a horizontal plane.

    Args:
        mask: Non-zero on the object.
        camera: The camera that took the picture.
        height: The plane's height, in metres.

    Returns:
        Its centroid, and as yaw its longest axis. That points to the bulkier end, such as a
        hammer's head, or is within ±π/2 if the ends are alike. A round object's yaw is arbitrary.
    """
    pixels = cv2.findNonZero(mask).reshape(-1, 2).astype(float)
    points = camera.back_project(pixels, height)
    # A pixel covers an area of the plane that grows with the cube of its depth.
    depths = points @ camera.extrinsics[2, :2] + camera.extrinsics[2, 2:] @ (height, 1)
    areas = np.abs(depths) ** 3
    centre = np.average(points, axis=0, weights=areas)
    (xx, xy), (_, yy) = np.cov(points.T, aweights=areas, bias=True)
    yaw = math.atan2(2 * xy, xx - yy) / 2
    along = (points - centre) @ (math.cos(yaw), math.sin(yaw))
    variance, third_moment = (np.average(along**power, weights=areas) for power in (2, 3))
    if third_moment > MIN_SKEWNESS * variance**1.5:  # The axis points along the thin end.
        yaw = math.remainder(yaw + math.pi, math.tau)
    return Pose(float(centre[0]), float(centre[1]), height, yaw)
