"""The interface of a Franka Emika Panda, for tasks that are laid out for that arm."""

from functools import cache
from typing import ClassVar, Self

from pydantic import model_validator

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm, ArmSettings
from trialtree.drivers.robots.model import RobotModel, load_model
from trialtree.drivers.robots.settings import ModelName

JOINTS = 7


class PandaArmSettings(ArmSettings):
    """The settings of any Panda, real or simulated."""

    model: ModelName = "panda"
    """Or a URDF of the same arm, with the lab's own gripper say."""

    @model_validator(mode="after")
    def _is_a_panda(self) -> Self:
        if (joints := len(load_model(self).joint_names)) != JOINTS:
            raise ValueError(f"model: a Panda has {JOINTS} joints, and {self.model} has {joints}")
        return self


class PandaArm(Arm):
    """A Panda, real or simulated."""

    Settings: ClassVar[type[Config]] = PandaArmSettings


@cache
def flange_model() -> RobotModel:
    """The model of a Panda at the origin, whose tool centre point is its flange."""
    return load_model("panda", tool={"link": "panda_link8"})


def flange_pose(angles: Array) -> Array:
    """The 4×4 transform from the flange's frame to the base's, for seven angles in radians."""
    return flange_model().forward(angles)
