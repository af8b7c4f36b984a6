"""The URDF file from which each object of a scene is loaded."""

import math
from pathlib import Path

import numpy as np
from lxml.etree import Element, tostring

from trialtree.core.errors import InputError
from trialtree.core.geometry import transform
from trialtree.drivers.robots.shapes import ensure_inertia, link_shapes
from trialtree.drivers.robots.urdf import Urdf
from trialtree.sims.scene.settings import ObjectSettings
from trialtree.sims.scene.shapes import Solid, add_link

DEFAULT_MASS = 0.05
HOLE_SIDES = 24
HOLE_SURROUND = 0.15
"""Metres of bench around a hole that are part of it."""
HOLE_FLOOR = 0.1


def urdf_of(settings: ObjectSettings) -> bytes:
    """Return an object's URDF, in a form that PyBullet loads rightly.

    Raises:
        InputError: If it is the user's own, and cannot be used.
    """
    if settings.urdf:
        try:
            return _normalised(settings.urdf)
        except InputError as error:
            raise InputError(f"{settings.urdf}: {error}") from None
    robot = Element("robot", name="object")
    solids = settings.all_solids()
    add_link(robot, "body", _surround(*solids) if settings.is_hole else solids, DEFAULT_MASS)
    return bytes(tostring(robot))


def _normalised(path: Path) -> bytes:
    urdf = Urdf(path)
    for joint in urdf.joints.values():
        if joint.kind in ("revolute", "prismatic") and joint.element.find("limit") is None:
            raise InputError(f"the joint {joint.name!r} needs a <limit>")
    moved = {urdf.root, *(joint.child for joint in urdf.joints.values() if joint.moves)}
    for name, link in urdf.links.items():
        ensure_inertia(link, link_shapes(link), moves=name in moved)
    if not urdf.robot.findall("link/collision"):
        raise InputError("it has no shapes")
    return urdf.to_bytes()


def _surround(pit: Solid) -> list[Solid]:
    """Return a hole's floor, and its wall as slabs of bench that touch its circle."""
    radius, depth = pit.size[0] / 2, pit.size[2]
    width = 2 * (radius + HOLE_SURROUND)
    floor = transform((0, 0, -depth - HOLE_FLOOR / 2))
    solids = [Solid("box", np.array([width, width, HOLE_FLOOR]), floor, pit.colour)]
    slab = np.array([HOLE_SURROUND, width * math.tan(math.pi / HOLE_SIDES), depth + HOLE_FLOOR])
    for turn in np.linspace(0, math.tau, HOLE_SIDES, endpoint=False):
        place = transform(rpy=(0, 0, turn)) @ transform((radius + slab[0] / 2, 0, -slab[2] / 2))
        solids.append(Solid("box", slab, place, pit.colour))
    return solids
