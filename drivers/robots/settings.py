"""What a rig file says of a robot: its description, tool, limits, place and surroundings."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from trialtree.core.config import Config
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array

MAX_OBSTACLES = 64
Point = tuple[float, float, float]


class Placement(Config):
    """A pose in a parent frame."""

    position: Point = (0, 0, 0)
    """In metres."""
    rpy_deg: Point = (0, 0, 0)
    """Roll, pitch and yaw about the parent's fixed x, y and z, as in a URDF, in degrees."""

    @property
    def matrix(self) -> Array:
        """The 4×4 transform from this frame to the parent's."""
        return transform(self.position, np.radians(self.rpy_deg))


class ToolSettings(Placement):
    """The tool, and the pose of its centre point (TCP) on the tip link.

    The TCP's z axis should point out of the fingers, and they should close along its y axis.
    Without `rpy_deg`, its axes are turned to suit the URDF's fingers, if that has any.
    """

    link: str | None = None
    """The URDF's link on which the tool sits. By default, the end of its longest chain."""
    gripper: Literal["own", "parallel", "none"] | None = None
    """The URDF's own, a parallel one of a Robotiq 2F-85's size, or none. By default the model's."""
    radius: NonNegativeFloat = 0.0
    """A tool that the URDF lacks is checked as a rod of this radius, from the link to the TCP."""


class JointLimits(Config):
    """Limits for one joint, in radians (metres if it slides), seconds and N·m (N)."""

    min: float | None = None
    max: float | None = None
    max_speed: PositiveFloat | None = None
    max_acceleration: PositiveFloat | None = None
    max_torque: PositiveFloat | None = None


class Workspace(Config):
    """A box along the bench's axes, between two corners in metres."""

    min: Point
    max: Point

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not np.less(self.min, self.max).all():
            raise ValueError("min must be below max in x, y and z")
        return self


class Obstacle(Placement):
    """A box in the bench frame that no part of the arm may touch. `position` is its centre."""

    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """Its edges' lengths, in metres."""


def _base(value: Any) -> Any:
    """Choose the union's member here, so that a mistake gets one message."""
    if isinstance(value, str):
        if value != "behind":
            raise ValueError(f'should be "behind", [x, y, z] or a table, not {value!r}')
        return value
    return Placement.model_validate({"position": value} if isinstance(value, list) else value)


def _absolute(model: str) -> str:
    """A run stores the whole path, so that it can go on from any folder."""
    return str(Path(model).expanduser().absolute()) if Path(model).suffix else model


ModelName = Annotated[str, AfterValidator(_absolute)]


class RobotSettings(Config):
    """Everything that a `RobotModel` is built from."""

    model: ModelName
    """`so101`, `ur5e`, `panda`, `iiwa`, `xarm6`, or a URDF's path, relative to the rig file."""
    base: Annotated[Placement | Literal["behind"], BeforeValidator(_base)] = Placement()
    """The arm's pose in the bench frame. "behind" sets it back along −x, so that the bench's
    origin is in the middle of where the arm works with its tool down."""
    tool: ToolSettings = ToolSettings()
    payload_length: NonNegativeFloat = 0.0
    """How far a held object reaches beyond the TCP, in metres. It is checked as if always held."""
    payload_radius: PositiveFloat = 0.04
    """Its radius, with a margin."""
    home: tuple[float, ...] | None = None
    """The joint angles at which it waits, in radians. By default the tool points down."""
    limits: dict[str, JointLimits] = {}
    """By joint name, or `all`. They tighten the description's, and replace its placeholders."""
    bench: float = 0.0
    """The height of the bench's surface, in metres. No moving part may touch it."""
    workspace: Workspace | None = None
    """The box that the TCP must stay in."""
    obstacles: Annotated[dict[str, Obstacle], Field(max_length=MAX_OBSTACLES)] = {}
    """By name."""
    max_tilt_deg: Annotated[float, Field(ge=0, le=180)] = 30.0
    """How far an arm with under six joints may tilt its tool from a pose that it cannot take."""
