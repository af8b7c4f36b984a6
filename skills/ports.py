"""Ports that hold points and angles. In a tree, lengths are in metres and angles in degrees."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from py_trees.ports import PortInformation

from trialtree.core.errors import TreeError
from trialtree.core.geometry import Pose
from trialtree.core.keys import keys_in, parts_of
from trialtree.core.spaces import Array
from trialtree.skills.skill import Skill, port
from trialtree.skills.wiring import Key, missing_input, read_literal

Numbers = list[float]
"""The type of a port that takes several numbers, such as `at="0.1;{y};0.02"`."""
POSE_OUTPUTS = {
    "at": port(Numbers, "its x;y;z"),
    "x": port(float, "metres"),
    "y": port(float, "metres"),
    "z": port(float, "metres"),
    "yaw": port(float, "degrees from x, about the vertical"),
}


def optional(kind: Any, description: str) -> PortInformation:
    """Declare an input that a tree may leave out, and that has no default."""
    return PortInformation(kind, required=False, description=description)


def _is_no_point(text: str) -> bool:
    """Whether an attribute is sure to give other than two or three numbers."""
    if keys_in(text):
        return len(parts_of(text)) > 3  # A key may hold several.
    try:
        return len(read_literal(text, Numbers)) not in (2, 3)
    except ValueError:
        return False  # The checker reports its type.


class GeometricSkill(Skill):
    """The base of skills whose ports hold points and angles. A subclass writes `run`."""

    POINTS: ClassVar[tuple[str, ...]] = ("at", "to", "by", "from", "offset", "centre", "size")
    """The names of inputs that take x;y or x;y;z, whose numbers `check` counts."""

    @classmethod
    def mistakes(cls, attributes: Mapping[str, str], calibration: Any) -> Iterable[str]:
        yield from super().mistakes(attributes, calibration)
        for name in cls.POINTS:
            if name in attributes and name in cls.INPUT_PORTS and _is_no_point(attributes[name]):
                yield f"{name}: needs x;y or x;y;z, not {attributes[name]!r}"

    def get_input(self, port_name: str, default: Any = None) -> Any:
        """Return an input. A key that was not written is an error, even if it has a default.

        Otherwise an arm would move without the offset or the angle that a failed skill was to give.
        """
        if isinstance(key := self._connections.get(port_name), Key) and (
            self._keys.get(key.name) is None
        ):
            raise missing_input(port_name, key)
        return super().get_input(port_name, default)

    def given(self, name: str) -> bool:
        """Whether the tree wires an `optional` input."""
        return name in self._connections

    def numbers(self, name: str) -> Array:
        """An input's numbers, shape (count,). Raises TreeError unless all are finite."""
        numbers = np.array(self.get_input(name), dtype=float, ndmin=1)
        if not np.isfinite(numbers).all():
            raise TreeError(f"{name}: {self.get_input(name)} is not finite")
        return numbers

    def number(self, name: str) -> float:
        """An input's finite number."""
        return float(self.numbers(name)[0])

    def angle(self, name: str) -> float:
        """An input in degrees, as radians."""
        return math.radians(self.number(name))

    def point(self, name: str, z: float = 0.0) -> Array:
        """An input of x;y;z, shape (3,). If it has only x;y, then `z` is added."""
        numbers = self.numbers(name)
        if len(numbers) not in (2, 3):
            raise TreeError(f"{name}: needs x;y or x;y;z, not {len(numbers)} numbers")
        return np.append(numbers, z)[:3]

    def frame(self, origin: str, yaw: str) -> Pose:
        """The upright frame that two inputs give: a point, and an angle about the vertical."""
        x, y, z = self.point(origin).tolist()
        return Pose(x, y, z, self.angle(yaw))

    def set_pose(self, pose: Pose) -> None:
        """Write the ports of `POSE_OUTPUTS`."""
        self.set_output("at", pose.point.tolist())
        for name, value in zip("xyz", pose.point, strict=True):
            self.set_output(name, value)
        self.set_output("yaw", math.degrees(pose.yaw))
