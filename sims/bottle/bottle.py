"""A part-filled bottle: a rigid shell, and water as discs that slide along its axis."""

from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config

WATER_DISCS = 4
"""Only water above the centre of mass is flung outwards, so one disc would never move."""


class Bottle(Config):
    """The bottle, in metres and kilograms. The defaults are a half-litre plastic bottle."""

    body_length: Annotated[float, Field(ge=0.05, le=0.5)] = 0.195
    radius: Annotated[float, Field(ge=0.01, le=0.1)] = 0.032
    cap_length: Annotated[float, Field(ge=0.005, le=0.1)] = 0.025
    cap_radius: Annotated[float, Field(ge=0.005, le=0.1)] = 0.016
    empty_mass: Annotated[float, Field(ge=0.005, le=1)] = 0.022
    capacity: Annotated[float, Field(ge=0.05, le=5)] = 0.55
    """The mass of the water in a full bottle."""
    fill: Annotated[float, Field(ge=0.01, le=0.99)] = 0.3
    """The fraction of it that is filled."""
    water_damping: Annotated[float, Field(ge=0, le=5)] = 0.3
    """Drag on each disc, in N s/m."""
    friction: Annotated[float, Field(ge=0, le=2)] = 0.6
    """The coefficient of sliding friction on the table."""
    rolling_friction: Annotated[float, Field(ge=0, le=0.1)] = 0.01
    """Stands in for slosh and a flexing base. Without it, square landings bounce over."""

    @property
    def grip_offset(self) -> float:
        """The distance from the body's middle to the cap's, where the fingers hold the bottle."""
        return (self.body_length + self.cap_length) / 2

    def urdf(self) -> str:
        """Return the URDF of the bottle upright, with the origin in the middle of its body."""
        depth = self.fill * self.body_length / WATER_DISCS
        heights = depth * (np.arange(WATER_DISCS) + 0.5) - self.body_length / 2
        discs = "".join(self._disc(index, height, depth) for index, height in enumerate(heights))
        across = self.radius**2 / 2 + self.body_length**2 / 12
        return f"""<robot name="bottle">
          <link name="shell">
            {_inertial(self.empty_mass, across, self.radius**2)}
            {_cylinder(self.radius, self.body_length, 0.0)}
            {_cylinder(self.cap_radius, self.cap_length, self.grip_offset)}
          </link>
          {discs}
        </robot>"""

    def _disc(self, index: int, height: float, depth: float) -> str:
        mass = self.fill * self.capacity / WATER_DISCS
        across = self.radius**2 / 4 + depth**2 / 12
        travel = (1 - self.fill) * self.body_length
        return f"""
          <link name="water{index}">{_inertial(mass, across, self.radius**2 / 2)}</link>
          <joint name="slide{index}" type="prismatic">
            <parent link="shell"/><child link="water{index}"/>
            <origin xyz="0 0 {height}"/><axis xyz="0 0 1"/>
            <limit lower="0" upper="{travel}" effort="0" velocity="100"/>
            <dynamics damping="{self.water_damping}"/>
          </joint>"""


def _inertial(mass: float, across: float, along: float) -> str:
    """`across` and `along` the axis are squared radii of gyration."""
    return f"""<inertial><mass value="{mass}"/>
      <inertia ixx="{mass * across}" iyy="{mass * across}" izz="{mass * along}"
               ixy="0" ixz="0" iyz="0"/></inertial>"""


def _cylinder(radius: float, length: float, height: float) -> str:
    return f"""<collision><origin xyz="0 0 {height}"/>
      <geometry><cylinder radius="{radius}" length="{length}"/></geometry></collision>"""
