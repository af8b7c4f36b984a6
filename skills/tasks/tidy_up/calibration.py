"""What a rig file says about an arm at a desk, and the base of the skills that read it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Self, cast

from pydantic import Field, model_validator

from trialtree.core.errors import InputError, LimitError
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.device import Device
from trialtree.drivers.tasks.desk import MaskCamera
from trialtree.drivers.tasks.desk_tool import Fingertips, Tool
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.segmenting import load_segmenter
from trialtree.perception.desk.things import Fixture, HingedLid
from trialtree.perception.desk.view import WristCamera
from trialtree.skills.models import ModelCalibration, SyntheticModel
from trialtree.skills.skill import Skill
from trialtree.skills.tasks.tidy_up.routes import RoutePlanner, grasp_height

CLEARANCE = 0.02
"""The metres between a carried object and the highest point of the desk."""
FINGER_ROOM = 0.01
"""The metres by which the open fingers must be wider than what they grasp."""


class DeskCalibration(WristCamera, ModelCalibration):
    """The tidy-up's `[calibration]`: its wrist camera, desk file, tool and segmenter."""

    desk: Desk
    tool: Tool = Tool()
    look_from: tuple[float, float, float]
    """The fingertips' x, y and z when the camera takes a picture, in metres."""
    tolerance: Annotated[float, Field(ge=0.002, le=0.03)] = 0.012
    """How many metres either side of where it expects a contact the arm feels its way slowly."""
    segmenter: str | None = None
    """A model file or a lesson, relative to the working folder. Without it, the shipped model."""

    @property
    def look_pose(self) -> Pose:
        """The fingertips' pose from which the camera sees the whole desk."""
        return Pose(*self.look_from)

    @property
    def look_flange(self) -> Array:
        """The flange's 4×4 pose at the look pose."""
        return self.tool.flange(self.look_pose.matrix)

    def flange(self, arm: Arm) -> Array:
        """The 4×4 pose of an arm's flange now. It is `tool.length` behind the fingertips."""
        return self.tool.flange(Fingertips.of(arm, self.tool).transform(arm.angles))

    @property
    def travel_height(self) -> float:
        """The fingertips' height at which an object that hangs from them clears everything."""
        held = [part for part in self.desk.parts.values() if part.grip]
        hanging = max((grasp_height(part, self.tolerance)[0] for part in held), default=0)
        return self.desk.max_height + hanging + CLEARANCE

    @property
    def routes(self) -> RoutePlanner:
        """The planner of the fingertips' routes on this desk."""
        return RoutePlanner(self.desk, self.tool, self.tolerance)

    def check_models(self, devices: Mapping[str, Device]) -> None:
        super().check_models(devices)
        if isinstance(arm := devices.get("arm"), Arm):
            self._require_reach(Fingertips.of(arm, self.tool))
        if self.segmenter or not isinstance(devices.get("camera"), MaskCamera | None):
            load_segmenter(self.segmenter, self.desk)

    def synthetic_models(self, cameras: Mapping[str, Device]) -> Iterator[SyntheticModel]:
        yield from super().synthetic_models(cameras)
        if "camera" not in cameras or isinstance(cameras["camera"], MaskCamera):
            return
        if not load_segmenter(self.segmenter, self.desk).has_seen_photographs:
            yield SyntheticModel(
                "segmenter",
                f"{self.segmenter or 'the shipped model'} has only seen renders, and would misread "
                "a real desk. Mark your things with `trialtree label FOLDER`, and name that folder "
                "here, or the file from `trialtree segmenter fine-tune FOLDER --out FILE`",
            )

    @model_validator(mode="after")
    def _suits_the_arm(self) -> Self:
        desk = self.desk
        gripped = {name: 2 * p.grip.half_extents[1] for name, p in desk.parts.items() if p.grip}
        for key, width in gripped.items():
            if width > self.tool.stroke - FINGER_ROOM:
                raise ValueError(f"the {key} is too wide for a stroke of {self.tool.stroke:g}")
        if self.look_pose.z < self.travel_height:
            raise ValueError(f"look_from should be at least {self.travel_height:.2f} high")
        return self

    def _require_reach(self, fingertips: Fingertips) -> None:
        key = "look_from"
        try:
            fingertips.angles(self.look_pose)
            for fixture in self.desk.of_kind(Fixture):
                key = f"desk.{fixture.name}"
                back = fixture.extent[0] if isinstance(fixture, HingedLid) else 0
                fingertips.require_reach(fixture.pose(self.travel_height).moved(back))
        except LimitError as error:
            raise InputError(f"rig.calibration.{key}: {error}") from None


class DeskSkill(Skill):
    """The base of skills that read a `DeskCalibration`. A subclass writes `run`."""

    CALIBRATION = DeskCalibration

    @property
    def calibration(self) -> DeskCalibration:
        """The rig's calibration, with its own type."""
        return cast(DeskCalibration, self.context.rig.calibration)
