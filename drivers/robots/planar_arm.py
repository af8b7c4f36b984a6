"""A planar shoulder-elbow-wrist arm that a rig file describes by its sizes, without a URDF.

The arm hangs from its shoulder above the bench. With all angles at zero it points straight down,
and a positive angle swings its link forward and up. Lengths are in metres, and angles in radians
unless a name ends in `_deg`.
"""

import json
import math
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.drivers.arm import ArmSettings, Pace, ReleaseDelay
from trialtree.drivers.robots.model import RobotModel
from trialtree.drivers.robots.settings import JointLimits, RobotSettings

JOINTS = ("shoulder", "elbow", "wrist")
PLANAR = "planar"
"""The name of such an arm's model."""
UNKNOWN_TORQUE = 1000.0
"""In N·m. A model needs a figure, and nothing checks it."""


class Joint(Config):
    """A joint's limits, and the length of the link that it turns."""

    length: PositiveFloat
    min_deg: Annotated[float, Field(ge=-180)]
    max_deg: Annotated[float, Field(le=180)]
    max_speed_deg_s: PositiveFloat
    max_acceleration_deg_s2: PositiveFloat
    load_deg: float
    """Its angle while the operator loads the gripper."""

    @model_validator(mode="after")
    def _load_within_range(self) -> Self:
        if not self.min_deg < self.load_deg < self.max_deg:
            raise ValueError("load_deg must lie between min_deg and max_deg")
        return self

    @property
    def limits(self) -> JointLimits:
        """Its limits, in radians."""
        return JointLimits(
            min=math.radians(self.min_deg),
            max=math.radians(self.max_deg),
            max_speed=math.radians(self.max_speed_deg_s),
            max_acceleration=math.radians(self.max_acceleration_deg_s2),
            max_torque=UNKNOWN_TORQUE,
        )


class PlanarArmSettings(Config):
    """A planar arm's settings. Its dimensions have no defaults: a guess could hit the bench."""

    shoulder: Joint
    elbow: Joint
    wrist: Joint
    shoulder_height: PositiveFloat
    """The height of the shoulder's axis above the bench."""
    payload_length: NonNegativeFloat
    """How far the held object reaches beyond the fingers."""
    clearance: PositiveFloat
    """The min height of any joint or the payload's axis: their radius and a margin."""
    gripper_lead: ReleaseDelay
    """Seconds before the release at which to switch the valve: the gripper's measured delay."""
    follow_through: ReleaseDelay = 0.03
    """Seconds for which the joints keep their speed after the release, for a late gripper."""
    pace: Pace = 1
    """The fraction of the joints' speed and acceleration limits that may be used."""
    travel_pace: Pace = 0.15
    """The fraction of that again which is used outside a swing."""

    @model_validator(mode="after")
    def _load_pose_clears_the_bench(self) -> Self:
        try:
            self.robot  # noqa: B018 (building it checks its home)
        except InputError:
            raise ValueError(
                "at the joints' load_deg the arm or its payload touches the table"
            ) from None
        return self

    @cached_property
    def general(self) -> ArmSettings:
        """These settings as any arm's. Their `model` is only a name: `robot` is the model."""
        joints = {name: getattr(self, name) for name in JOINTS}
        return ArmSettings.model_construct(
            model=PLANAR,
            home=tuple(math.radians(joint.load_deg) for joint in joints.values()),
            limits={name: joint.limits for name, joint in joints.items()},
            payload_length=self.payload_length,
            payload_radius=self.clearance,
            gripper_lead=self.gripper_lead,
            follow_through=self.follow_through,
            pace=self.pace * self.travel_pace,
            max_pace=self.pace,
        )

    @property
    def robot(self) -> RobotModel:
        """Its limits, kinematics and collision checks."""
        return _load(self._urdf(), self.general.model_dump_json(include={"home", "limits"}))

    def _urdf(self) -> str:
        """Each link's end is a disc of radius `clearance`.

        The upper arm has no shape, so the arm is not checked against itself: its sizes do not say
        whether its links pass beside each other. The forearm carries the elbow's disc.
        """
        forearm, hand = self.elbow.length, self.wrist.length
        discs = {"forearm": (0, forearm), "hand": (0, hand + self.payload_length)}
        links = ("stand", "upper_arm", "forearm", "hand")
        offsets = self.shoulder_height, -self.shoulder.length, -forearm
        text = "".join(
            f'<link name="{link}">{"".join(map(self._disc, discs.get(link, ())))}</link>'
            for link in (*links, "tcp")
        )
        for name, parent, child, z in zip(JOINTS, links, links[1:], offsets, strict=False):
            text += f"""<joint name="{name}" type="revolute">
              <parent link="{parent}"/><child link="{child}"/>
              <origin xyz="0 0 {z}"/><axis xyz="0 -1 0"/>
            </joint>"""
        return f"""<robot name="{PLANAR}">{text}
          <joint name="fingertips" type="fixed">
            <parent link="hand"/><child link="tcp"/><origin xyz="0 0 {-hand}" rpy="{np.pi} 0 0"/>
          </joint>
        </robot>"""

    def _disc(self, distance: float) -> str:
        return f"""<collision><origin xyz="0 0 {-distance}" rpy="{np.pi / 2} 0 0"/>
          <geometry><cylinder radius="{self.clearance}" length="{self.clearance}"/></geometry>
        </collision>"""


@lru_cache(maxsize=32)
def _load(urdf: str, settings: str) -> RobotModel:
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{PLANAR}.urdf")
        path.write_text(urdf, encoding="utf-8")
        return RobotModel(RobotSettings(model=str(path), **json.loads(settings)))
