"""A link's collision shapes, as the vertices of convex hulls, and what a link lacks."""

from copy import deepcopy
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy
from lxml import etree

from trialtree.core.bullet import STDOUT, BulletClient, pybullet, silenced
from trialtree.core.errors import InputError
from trialtree.core.geometry import UNIT_CUBE, transform_points
from trialtree.core.spaces import Array
from trialtree.drivers.robots.meshes import require_mesh
from trialtree.drivers.robots.urdf import Element, child, number, numbers, origin

SIDES = 16
"""The number of sides of the polygon that is drawn around a circle."""
MAX_MESH_METRES = 20
"""A longer mesh was surely drawn in millimetres."""
DENSITY = 500.0
"""The density of the box around a link that states no mass, in kg/m³."""
MIN_SIZE = 0.02
"""The edge of that box, in metres, if a moving link has no shape either."""


def cylinder(radius: float, length: float) -> Array:
    """The vertices of a prism that encloses a cylinder along z, centred on the origin."""
    ring = radius / np.cos(np.pi / SIDES) * np.exp(2j * np.pi * (np.arange(SIDES) + 0.5) / SIDES)
    return np.array([(z.real, z.imag, end * length) for z in ring for end in (-0.5, 0.5)])


def _capsule(radius: float, length: float) -> Array:
    outer = radius / np.cos(np.pi / SIDES)
    latitudes = 2 * np.pi * (np.arange(SIDES // 4) + 0.5) / SIDES
    return np.vstack(
        [cylinder(outer * np.cos(a), length + 2 * outer * np.sin(a)) for a in latitudes]
    )


def hull(points: Array) -> Array:
    """The vertices of the points' convex hull."""
    points = np.unique(points, axis=0)
    return (
        points
        if len(points) <= len(UNIT_CUBE)
        else points[scipy.spatial.ConvexHull(points, qhull_options="QJ").vertices]
    )


def directions(count: int) -> Array:
    """Return unit vectors that are spread evenly over the sphere, (count, 3)."""
    z = np.linspace(-1, 1, 2 * count + 1)[1::2]
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])


def outermost(vertices: Array, count: int) -> Array:
    """Return the vertices, (n, 3), that are farthest along each axis and `count` other ways."""
    ways = np.vstack([np.eye(3), -np.eye(3), directions(count)])
    return np.asarray(vertices[np.unique((vertices @ ways.T).argmax(axis=0))])


def link_shapes(link: Element) -> list[Array]:
    """The vertices (V, 3) of each of a link's convex collision shapes, in its own frame.

    A link that has only visual shapes is given them as collision shapes. One whose visual meshes
    cannot be had is drawn by its collision shapes instead.

    Raises:
        InputError: A collision shape is malformed, or its mesh is missing or unreadable.
    """
    if link.find("collision") is None:
        _copy_shapes(link, "visual", "collision")
    shapes = [transform_points(origin(each), _vertices(each)) for each in link.findall("collision")]
    meshes = [Path(mesh.get("filename", "")) for mesh in link.findall("visual/geometry/mesh")]
    if link.find("visual") is None or not all(map(_is_drawable, meshes)):
        etree.strip_elements(link, "visual")
        _copy_shapes(link, "collision", "visual")
        for visual in link.findall("visual"):
            child(
                child(visual, "material", name="trialtree_grey"), "color", rgba=(0.7, 0.7, 0.7, 1)
            )
    return shapes


def ensure_inertia(link: Element, shapes: list[Array], moves: bool) -> None:
    """Fill in a link's missing mass, or missing or impossible inertia, from the box around it.

    PyBullet would take 1 kg, or no inertia.
    A link without shapes weighs nothing, unless it `moves` on a joint of its own.
    """
    inertial = child(link, "inertial")
    mass = number(inertial.find("mass"), "value", 0.0)
    entries = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    tensor = np.reshape([number(inertial.find("inertia"), name, 0.0) for name in entries], (3, 3))
    small, middle, large = np.linalg.eigvalsh(tensor)
    if mass > 0 and small > 0 and large <= small + middle:  # No real body has other moments.
        return
    points = np.vstack(shapes or [np.zeros(3)])
    size = np.maximum(np.ptp(points, axis=0), MIN_SIZE)
    if mass <= 0:
        mass = DENSITY * size.prod() if shapes or moves else 0.0
        child(
            inertial, "origin", xyz=points.min(axis=0) + np.ptp(points, axis=0) / 2, rpy=(0, 0, 0)
        )
    ixx, iyy, izz = mass * (size @ size - size**2) / 12
    child(inertial, "mass", value=mass)
    child(inertial, "inertia", ixx=ixx, iyy=iyy, izz=izz, ixy=0, ixz=0, iyz=0)


def _copy_shapes(link: Element, source: str, target: str) -> None:
    for element in link.findall(source):
        parts = [deepcopy(part) for part in element if part.tag in ("origin", "geometry")]
        etree.SubElement(link, target).extend(parts)


def _is_drawable(mesh: Path) -> bool:
    try:
        require_mesh(mesh, visual=True)
    except InputError:
        return False
    return mesh.is_absolute()


def _vertices(collision: Element) -> Array:
    collision.attrib.pop("concave", "")  # PyBullet's own extension, for bodies that stay still.
    shape = collision.find("geometry/*")
    match None if shape is None else shape.tag:
        case "box":
            return np.asarray(UNIT_CUBE * numbers(shape, "size", (np.nan,) * 3))
        case "cylinder":
            return cylinder(number(shape, "radius"), number(shape, "length"))
        case "capsule":
            return _capsule(number(shape, "radius"), number(shape, "length"))
        case "sphere":
            return _capsule(number(shape, "radius"), 0)
        case "mesh" if shape is not None:
            return _mesh_vertices(shape)
    raise InputError(f"line {collision.sourceline}: it needs a box, cylinder, sphere or mesh")


def _mesh_vertices(mesh: Element) -> Array:
    """The hull as PyBullet reads it, so that a mesh which passes here also loads in a scene."""
    name = mesh.get("filename", "")
    if not (Path(name).is_absolute() and Path(name).is_file()):
        raise InputError(
            f"the mesh {name} is missing. Keep the URDF in its package, or set ROS_PACKAGE_PATH"
        )
    status = Path(name).stat()
    vertices = _load_mesh(name, (status.st_mtime_ns, status.st_size))
    vertices = vertices * numbers(mesh, "scale", (1, 1, 1))
    if (length := np.ptp(vertices, axis=0).max()) > MAX_MESH_METRES:
        raise InputError(
            f"the mesh {name} is {length:.0f} m long, and the limit is {MAX_MESH_METRES}. If it is "
            'in millimetres, give it scale="0.001 0.001 0.001"'
        )
    return vertices


@cache  # A server takes longer to start than a mesh to read.
def _mesh_reader() -> BulletClient:
    return BulletClient()


@lru_cache  # A scene reads its robot's meshes again.
def _load_mesh(name: str, version: object) -> Array:
    require_mesh(Path(name))
    robot = etree.Element("robot", name="mesh")
    link = child(robot, "link", name="mesh")
    ensure_inertia(link, [], moves=True)
    child(child(child(link, "collision"), "geometry"), "mesh", filename=name)
    bullet = _mesh_reader()
    try:
        with TemporaryDirectory() as folder, silenced(STDOUT):
            Path(folder, "mesh.urdf").write_bytes(etree.tostring(robot, encoding="utf-8"))
            bullet.setPhysicsEngineParameter(enableFileCaching=0)
            body = bullet.loadURDF(f"{folder}/mesh.urdf", flags=pybullet.URDF_IGNORE_VISUAL_SHAPES)
            vertices = bullet.getMeshData(body)[1]
            bullet.removeBody(body)
    except pybullet.error:
        vertices = ()
    finally:
        bullet.setPhysicsEngineParameter(enableFileCaching=1)
    if not vertices:
        raise InputError(f"the mesh {name} cannot be read. It must be binary STL, OBJ or COLLADA")
    return hull(np.array(vertices))
