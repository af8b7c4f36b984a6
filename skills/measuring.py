"""Skills that compare points on the bench."""

import math

import numpy as np

from trialtree.core.errors import TreeError
from trialtree.core.geometry import Pose
from trialtree.skills.ports import GeometricSkill, Numbers, optional
from trialtree.skills.skill import Failure, port


class Measure(GeometricSkill):
    """Measure the distance, the bearing and the offset from one point to another."""

    INPUT_PORTS = {
        "from": port(Numbers, "x;y or x;y;z"),
        "to": port(Numbers, "x;y or x;y;z"),
        "yaw": port(float, "degrees by which the axes of dx, dy and bearing are turned", 0.0),
    }
    OUTPUT_PORTS = {
        "distance": port(float, "metres, seen from above"),
        "distance_3d": port(float, "metres"),
        "bearing": port(float, "degrees to the left of the x axis, within ±180"),
        "dx": port(float, "metres"),
        "dy": port(float, "metres"),
        "dz": port(float, "metres"),
    }

    def run(self) -> None:
        dx, dy, dz, _ = self.frame("from", "yaw").offset(Pose(*self.point("to")))
        self.set_output("distance", math.hypot(dx, dy))
        self.set_output("distance_3d", math.hypot(dx, dy, dz))
        self.set_output("bearing", math.degrees(math.atan2(dy, dx)))
        for name, value in {"dx": dx, "dy": dy, "dz": dz}.items():
            self.set_output(name, value)


class InRegion(GeometricSkill):
    """Succeed if a point lies in a circle, a rectangle or a box, and otherwise fail."""

    ONE_OF = (("radius", "size"),)
    INPUT_PORTS = {
        "at": port(Numbers, "the point"),
        "centre": port(Numbers, "the region's"),
        "radius": optional(float, "of a circle, seen from above"),
        "size": optional(Numbers, "instead, the sides of a rectangle or a box"),
        "yaw": port(float, "degrees by which that is turned", 0.0),
    }
    OUTPUT_PORTS = {"inside": port(bool, "the answer, which is written when it fails too")}

    def run(self) -> None:
        offset = np.array(self.frame("centre", "yaw").offset(Pose(*self.point("at")))[:3])
        if self.given("radius"):
            excess = math.hypot(*offset[:2]) - self.number("radius")
        else:
            size = self.point("size", z=math.inf)
            if (size < 0).any():
                raise TreeError("size: a side cannot be negative")
            excess = (np.abs(offset) - size / 2).max()
        self.set_output("inside", excess <= 0)
        if excess > 0:
            raise Failure(f"the point is {excess * 1000:.0f} mm outside the region")
