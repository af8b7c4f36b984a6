"""Skills that look at a desk."""

from collections.abc import Callable
from functools import cached_property, partial

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.sights import Mark, Scene, Segmentation, Sight
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.camera import Camera
from trialtree.drivers.tasks.desk import MaskCamera
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.segmenting import DeskSegmenter, load_segmenter
from trialtree.perception.desk.view import PALETTE, View
from trialtree.skills.skill import Steps, port, require_finite
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill

SETTLING_SECONDS = 0.2
"""The wait for the arm to stop shaking before a picture."""


class ViewSkill(DeskSkill):
    """The base of skills that output a `View`. A subclass writes `run`, which calls `look`."""

    OUTPUT_PORTS = {"view": port(View, "a mask for each lane, and where it was seen from")}

    @cached_property
    def _segmenter(self) -> DeskSegmenter:
        return load_segmenter(self.calibration.segmenter, self.calibration.desk)

    def look(self, role: str, flange: Callable[[], Array]) -> Steps:
        """Get masks from a camera, segmenting its picture if need be, and output the view.

        Args:
            role: The camera's role.
            flange: Returns the flange's 4×4 pose. It is called once the picture has been taken.
        """
        camera = self.device(role, Camera)
        picture = None
        if isinstance(camera, MaskCamera):
            masks = camera.masks()
        else:
            image = yield from self.photograph(camera, after=SETTLING_SECONDS)
            picture = self.calibration.rectify(image)
            masks = self._segmenter.mask(picture)[None]
        pinhole = self.calibration.camera_at(flange(), width=masks.shape[2])
        self.set_output("view", View(masks, pinhole, picture))
        self.show(partial(_desk_scene, self.calibration.desk, role.capitalize(), masks, picture))


def _desk_scene(desk: Desk, title: str, masks: Image, picture: Image | None) -> Sight:
    """For the viewer: the picture with each object outlined, or else the masks in colours."""
    if picture is None:
        return Segmentation(title, masks, list(map(spoken, desk.parts)), PALETTE)
    [mask] = masks
    scale = picture.shape[1] / mask.shape[1]
    marks = []
    for label, part in enumerate(desk.parts, 1):
        inside = (mask == label).astype(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if contours:
            outline = max(contours, key=cv2.contourArea)[:, 0] * scale
            marks.append(Mark(outline, "outline", spoken(part), tone=label))
    return Scene(title, picture, marks)


class Look(ViewSkill):
    """Take a picture with the wrist camera, and segment it."""

    ROLES = {"camera": Camera, "arm": Arm}
    READS = ("arm",)

    def run(self) -> Steps:
        return self.look("camera", self._measured_flange)

    def _measured_flange(self) -> Array:
        flange = self.calibration.flange(self.device("arm", Arm))
        require_finite(flange, device=self.role("arm"))
        return flange


class LookAtGoal(ViewSkill):
    """Segment the picture of the tidy desk, which was taken from the look pose."""

    ROLES = {"goal": Camera}

    def run(self) -> Steps:
        return self.look("goal", lambda: self.calibration.look_flange)
