"""Skills that look at a desk."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.sights import Mark, Scene
from trialtree.core.spaces import Array
from trialtree.drivers.camera import Camera
from trialtree.drivers.robots.panda import PandaArm, flange_pose
from trialtree.drivers.tasks.desk import MaskCamera
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.shapes import PALETTE, DeskClass
from trialtree.perception.desk.view import View
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill
from trialtree.skills.tasks.tidy_up.routes import Route, Router, RouteTarget

if TYPE_CHECKING:
    from trialtree.perception.desk.segmenter import Segmenter

SETTLING_SECONDS = 0.2


class ViewSkill(DeskSkill):
    OUTPUT_PORTS = {"view": port(View, "a mask for each lane, and where it was seen from")}

    @cached_property
    def _segmenter(self) -> "Segmenter":
        from trialtree.perception.desk.segmenter import Segmenter

        return Segmenter.load(self.calibration.segmenter)

    def look(self, role: str, angles: Callable[[], Array]) -> Steps:
        """`angles` is asked only once the arm has settled and the picture is taken."""
        camera, picture = self.device(role, Camera), None
        if isinstance(camera, MaskCamera):
            masks = camera.masks()
        else:
            image = yield from self.photograph(camera, after=SETTLING_SECONDS)
            picture = self.calibration.straighten(image)
            masks = self._segmenter.mask(picture)[None]
        projection = self.calibration.projection(flange_pose(angles()), masks.shape[2])
        self.set_output("view", View(masks, projection, picture))
        self.show(partial(_desk_scene, role.capitalize(), masks[0], picture))


def _desk_scene(title: str, mask: Image, picture: Image | None) -> Scene:
    """On a rig that gives masks alone, their colours stand in for the picture."""
    if picture is None:
        return Scene(
            title, np.ascontiguousarray(PALETTE[mask][..., ::-1], np.uint8), caption="masks"
        )
    marks = []
    for label in list(DeskClass)[1:]:
        inside = (mask == label).astype(np.uint8)
        outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if outlines:
            outline = max(outlines, key=cv2.contourArea)[:, 0] * (picture.shape[1] / mask.shape[1])
            marks.append(Mark(outline, "outline", label.display_name, label))
    return Scene(title, picture, marks)


class Look(ViewSkill):
    """Take a picture with the wrist camera, and segment it."""

    ROLES = {"camera": Camera, "arm": PandaArm}
    READS = ("arm",)

    def run(self) -> Steps:
        return self.look("camera", lambda: self.device("arm", PandaArm).angles)


class LookAtGoal(ViewSkill):
    """Segment the picture of the tidy desk, which was taken from the look pose."""

    ROLES = {"goal": Camera}

    def run(self) -> Steps:
        return self.look(
            "goal", lambda: self.calibration.tool.inverse_kinematics(self.calibration.look)
        )


class FindRoute(DeskSkill):
    """Work out from a view where the fingertips must go."""

    INPUT_PORTS = {
        "to": port(RouteTarget, ", ".join(RouteTarget)),
        "view": port(View, "the goal's, to find where a thing belongs"),
    }
    OUTPUT_PORTS = {"route": port(Route, "for Approach and Follow")}

    def run(self) -> None:
        desk, tool = self.calibration.desk, self.calibration.tool
        router = Router(desk, Locator(desk, self.get_input("view")), tool.finger_width)
        try:
            self.set_output("route", router.route(self.get_input("to")))
        except NotSeenError as error:
            raise Failure(str(error)) from None
