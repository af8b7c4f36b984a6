"""The skill that locates an object on the bench from a camera."""

import math
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from trialtree.core.errors import TreeError, unknown
from trialtree.core.frame import Image
from trialtree.core.geometry import Pose
from trialtree.core.keys import key_of
from trialtree.core.sights import Mark, Scene
from trialtree.core.trial import TrialStatus
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.perception.bench import BenchCalibration, CameraCalibration
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.finding import Finder, finder_for, locate
from trialtree.skills.ports import POSE_OUTPUTS, GeometricSkill
from trialtree.skills.skill import Failure, Steps, port, require_finite

REST_INTERVAL = 0.3
"""Seconds between the two pictures that tell whether an object is at rest."""
MAX_ASPECT_ERROR = 0.01
"""A picture whose sides are scaled less evenly than this was cropped, not resized."""
AXIS_LENGTH = 0.03
"""Metres of the line that shows an object's yaw in the viewer."""


@dataclass(frozen=True)
class _Sighting:
    """What one picture shows of an object: its pose, or else why there is none."""

    image: Image
    camera: PinholeCamera
    mask: Image | None
    pose: Pose | None = None
    trouble: str = ""


class Locate(GeometricSkill):
    """Find where an object is on the bench. If it is not seen, the trial is unobserved."""

    ROLES = {"camera": Camera}
    CALIBRATION = BenchCalibration
    INPUT_PORTS = {
        "object": port(str, "its name under [calibration.objects]"),
        "wait": port(float, "the maximum seconds to wait for it to come to rest, if any", 0.0),
        "tolerance": port(float, "metres that it may seem to move between pictures at rest", 0.001),
    }
    OUTPUT_PORTS = POSE_OUTPUTS | {"found": port(bool, "it is written when the skill fails too")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._finders: dict[str, Finder] = {}

    @classmethod
    def mistakes(cls, attributes: Mapping[str, str], calibration: Any) -> Iterable[str]:
        if calibration is None:
            return
        if (role := attributes["camera"]) not in calibration.cameras:
            yield f"the camera is not calibrated: add [calibration.cameras.{role}]"
        name = attributes.get("object")
        if name and not key_of(name) and name not in calibration.objects:
            yield f"calibration.objects: {unknown('object', name, calibration.objects)}"

    def run(self) -> Steps:
        name, wait = self.get_input("object"), self.number("wait")
        clock = self.context.rig.clock
        self.set_output("found", False)
        deadline = clock.now() + wait
        seen = yield from self._look(name)
        at_rest = wait <= 0
        while not at_rest and clock.now() < deadline:
            yield self.sleep(REST_INTERVAL)
            earlier, seen = seen, (yield from self._look(name))
            if earlier.pose and seen.pose:
                at_rest = earlier.pose.distance(seen.pose) <= self.number("tolerance")
        if seen.pose is None:
            raise Failure(f"the {name} {seen.trouble}", TrialStatus.UNOBSERVED)
        if not at_rest:
            raise Failure(f"the {name} was not at rest within {wait:g} s", TrialStatus.UNOBSERVED)
        self.set_output("found", True)
        self.set_pose(seen.pose)

    def _look(self, name: str) -> Generator[Command, None, _Sighting]:
        """Take a picture, and look for the object in it."""
        bench = self.context.rig.calibration
        assert isinstance(bench, BenchCalibration)
        role = self.role("camera")
        for mistake in self.mistakes({"camera": role, "object": name}, bench):  # It may be a key's.
            raise TreeError(mistake)
        calibrated, described = bench.cameras[role], bench.objects[name]
        carrier = self.context.rig.device(calibrated.arm, Arm) if calibrated.arm else None
        if carrier:
            yield from self.while_(lambda: carrier.moving)
        image = yield from self.photograph(self.device("camera", Camera))
        camera = _camera_of(image, calibrated, carrier)
        require_finite(camera.pose, device=calibrated.arm)
        if name not in self._finders:
            self._finders[name] = finder_for(name, described)
        mask = self._finders[name].find(image, name)
        try:
            seen = _Sighting(image, camera, mask, locate(mask, camera, described))
        except NotSeenError as error:
            seen = _Sighting(image, camera, mask, trouble=str(error))
        self.show(partial(_scene, name, seen))
        return seen


def _camera_of(image: Image, calibrated: CameraCalibration, carrier: Arm | None) -> PinholeCamera:
    """The camera that took a picture, which may be larger or smaller than the calibrated one."""
    camera = calibrated.pinhole(carrier.pose if carrier else None)
    size = image.shape[1::-1]
    if calibrated.size_px in (None, size):
        return camera
    scale = np.divide(size, calibrated.image_size)
    if abs(scale[0] / scale[1] - 1) > MAX_ASPECT_ERROR:
        sizes = ("{}×{}".format(*each) for each in (size, calibrated.image_size))
        raise TreeError("the camera's pictures are {}, but it was calibrated at {}".format(*sizes))
    return PinholeCamera(calibrated.scaled(scale), camera.pose)


def _scene(name: str, seen: _Sighting) -> Scene:
    marks, caption = [], f"It {seen.trouble}"
    if seen.mask is not None:
        outlines, _ = cv2.findContours(seen.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        marks += [Mark(outline.reshape(-1, 2), "outline") for outline in outlines]
    if pose := seen.pose:
        axis = seen.camera.project(np.array([pose.point, pose.moved(ahead=AXIS_LENGTH).point]))
        marks += [Mark(axis, tone=1), Mark(axis[:1], "dots", label=name, tone=1)]
        caption = f"x {pose.x:.3f} m, y {pose.y:.3f} m, yaw {math.degrees(pose.yaw):.0f}°"
    return Scene(f"The {name}", seen.image, marks, caption)
