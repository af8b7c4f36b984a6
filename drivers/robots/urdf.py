"""Reading a URDF as people publish it, and finding the arm in it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from lxml import etree

from trialtree.core.errors import InputError, unknown
from trialtree.core.files import read_bytes
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array

MAX_JOINTS = 100
"""In one file, with the fixed ones. PyBullet loads no more than 128."""
MAX_SHAPES = 500
"""Collision shapes in one file. Each pair of them may have to be checked."""
MOVING = ("revolute", "continuous", "prismatic")
FINGER_LINK = re.compile("finger|jaw|knuckle|claw|thumb", re.IGNORECASE)
FINGER_JOINT = re.compile(f"gripper|{FINGER_LINK.pattern}", re.IGNORECASE)
"""A link named for the gripper is its body, but a joint named so opens it."""
MAX_FINGER_JOINTS = 4
TIP_NAMES = ("tcp", "grasp", "gripper_frame", "tool0", "end_effector", "eef", "ee_link", "flange")
"""Parts of the usual names for a tool's frame, best first."""
HARMLESS_XML_ERRORS = ("ERR_UNKNOWN_VERSION", "NS_ERR_UNDEFINED_NAMESPACE")
"""Published URDFs have these, since ROS and PyBullet let them pass."""
Element = etree._Element


def numbers(element: Element | None, attribute: str, default: tuple[float, ...]) -> Array:
    """An attribute's numbers, as many as `default` has. A NaN in that makes it required."""
    if element is None:
        return np.array(default, dtype=float)
    text = element.get(attribute)
    try:
        values = np.array(default if text is None else text.split(), dtype=float)
    except ValueError:
        values = np.empty(0)
    if len(values) != len(default) or not np.isfinite(values).all():
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers"
        where = f"line {element.sourceline}: <{element.tag}>"
        raise InputError(f"{where} needs {wanted} in {attribute}, not {text or ''!r}")
    return values


def number(element: Element | None, attribute: str, default: float = np.nan) -> float:
    """An attribute's one number, which is required unless there is a default."""
    return float(numbers(element, attribute, (default,))[0])


def origin(element: Element) -> Array:
    """The 4×4 transform of an element's <origin>."""
    tag = element.find("origin")
    return transform(numbers(tag, "xyz", (0, 0, 0)), numbers(tag, "rpy", (0, 0, 0)))


def child(parent: Element, tag: str, **attributes: object) -> Element:
    """An element's first child with this tag, made if need be, with these attributes set."""
    if (element := parent.find(tag)) is None:
        element = etree.SubElement(parent, tag)
    for name, value in attributes.items():
        element.set(name, " ".join(map(str, np.ravel(np.asarray(value)).tolist())))
    return element


@dataclass(frozen=True, eq=False)
class Joint:
    """A view of a <joint>."""

    element: Element

    @property
    def name(self) -> str:
        """Its name."""
        return self.element.get("name", "")

    @property
    def kind(self) -> str:
        """Its type, such as "revolute"."""
        return self.element.get("type", "")

    @property
    def moves(self) -> bool:
        """Whether it is not fixed."""
        return self.kind in MOVING

    @property
    def slides(self) -> bool:
        """Whether it is prismatic."""
        return self.kind == "prismatic"

    @property
    def parent(self) -> str:
        """Its parent link's name."""
        return child(self.element, "parent").get("link", "")

    @property
    def child(self) -> str:
        """Its child link's name."""
        return child(self.element, "child").get("link", "")

    @property
    def axis(self) -> Array:
        """Its unit axis in its own frame, shape (3,)."""
        axis = numbers(self.element.find("axis"), "xyz", (1, 0, 0))
        if not axis.any():
            raise InputError(f"the joint {self.name!r} has an axis of length zero")
        return np.asarray(axis / np.linalg.norm(axis))

    def limit(self, name: str) -> float:
        """An attribute of its <limit>, or zero."""
        return number(self.element.find("limit"), name, 0.0)


class Urdf:
    """A URDF's tree of links and joints, which can be edited and written out again.

    Its meshes' paths are made absolute, and all but links, joints and materials is dropped.

    Raises:
        InputError: The file is no URDF, or its links form no tree. The caller names the file.
    """

    def __init__(self, path: Path) -> None:
        self.robot = _parse(path)
        self._index()
        for mesh in self.robot.findall("link/*/geometry/mesh"):
            name = mesh.get("filename", "")
            mesh.set("filename", str(_find_mesh(name, path) or name))

    def _index(self) -> None:
        links, joints = self.robot.findall("link"), list(map(Joint, self.robot.findall("joint")))
        shapes = sum(len(link.findall("collision") or link.findall("visual")) for link in links)
        for kind, count, limit in (
            ("joints", len(joints), MAX_JOINTS),
            ("links", len(links), MAX_JOINTS + 1),
            ("collision shapes", shapes, MAX_SHAPES),
        ):
            if count > limit:
                raise InputError(f"it has {count} {kind}, and the limit is {limit}")
        self.links = {link.get("name", ""): link for link in links}
        self.joints = {joint.name: joint for joint in joints}
        for kind, elements in (("link", links), ("joint", [joint.element for joint in joints])):
            names = [element.get("name", "") for element in elements]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InputError(f"it has two {kind}s named {repeated[0]!r}")
        self._to_parent: dict[str, Joint] = {}
        self._to_children: dict[str, list[Joint]] = {name: [] for name in self.links}
        for joint in joints:
            if joint.kind not in (*MOVING, "fixed"):
                problem = unknown("type", joint.kind, (*MOVING, "fixed"))
                raise InputError(f"the joint {joint.name!r}: {problem}")
            for link in (joint.parent, joint.child):
                if link not in self.links:
                    raise InputError(
                        f"the joint {joint.name!r}: {unknown('link', link, self.links)}"
                    )
            if self._to_parent.setdefault(joint.child, joint) is not joint:
                raise InputError(f"the link {joint.child!r} has two parents: a closed loop")
            self._to_children[joint.parent].append(joint)
        roots = [name for name in self.links if name not in self._to_parent]
        if len(roots) != 1 or len(list(self.below(roots[0]))) != len(joints):
            raise InputError(f"its links must form one tree; the roots are {roots or 'none'}")
        self.root = roots[0]

    def below(self, link: str) -> Iterator[Joint]:
        """Every joint beyond a link, each before its descendants."""
        for joint in self._to_children[link]:
            yield joint
            yield from self.below(joint.child)

    def path_to(self, link: str) -> list[Joint]:
        """The joints from the root to a link."""
        if link not in self.links:
            raise InputError(f"tool.link: {unknown('link', link, self.links)}")
        joint = self._to_parent.get(link)
        return [] if joint is None else [*self.path_to(joint.parent), joint]

    def leader(self, joint: Joint) -> tuple[Joint, float, float]:
        """The driven joint that this one follows (or itself), with the multiplier and offset."""
        multiplier, offset = 1.0, 0.0
        for _ in self.joints:
            if (mimic := joint.element.find("mimic")) is None:
                return joint, multiplier, offset
            if (name := mimic.get("joint", "")) not in self.joints:
                raise InputError(f"{joint.name!r} mimics an {unknown('joint', name, self.joints)}")
            offset += multiplier * number(mimic, "offset", 0.0)
            multiplier *= number(mimic, "multiplier", 1.0)
            joint = self.joints[name]
        raise InputError(f"the joint {joint.name!r} mimics itself, by way of others")

    def find_tip(self) -> str:
        """The link at the end of the longest chain of joints, short of any fingers."""
        link = self.root
        while depths := {j: d for j in self._to_children[link] if (d := self._depth(j))}:
            deepest = [joint for joint in depths if depths[joint] == max(depths.values())]
            if len(deepest) > 1:
                moved = sum(joint.moves for joint in self.path_to(link))
                if depths[deepest[0]] <= min(moved, MAX_FINGER_JOINTS):
                    break
                names = " and ".join(joint.child for joint in deepest)
                raise InputError(f"it branches into {names}. Name one arm's last link in tool.link")
            link = deepest[0].child
        length = len(self.path_to(link))
        fixed = [link] + [
            joint.child
            for joint in self.below(link)
            if not any(step.moves for step in self.path_to(joint.child)[length:])
        ]
        named = (name for word in TIP_NAMES for name in fixed if word in name.lower())
        return next(named, max(fixed, key=lambda name: len(self.path_to(name))))

    def _depth(self, joint: Joint) -> int:
        """The max number of arm joints in a row from this one outward."""
        own = joint.moves and not (
            FINGER_JOINT.search(joint.name) or FINGER_LINK.search(joint.child)
        )
        return own + max(map(self._depth, self._to_children[joint.child]), default=0)

    def cut(self, link: str) -> None:
        """Remove everything beyond a link."""
        for joint in list(self.below(link)):
            self.robot.remove(self.links[joint.child])
            self.robot.remove(joint.element)
        self._index()

    def attach(self, other: "Urdf", link: str, height: float, yaw: float) -> None:
        """Fix another's root `height` metres along a link's z, turned by `yaw` radians."""
        self.robot.extend(list(other.robot))
        mount = etree.SubElement(self.robot, "joint", name=f"{other.root}_joint", type="fixed")
        child(mount, "parent", link=link)
        child(mount, "child", link=other.root)
        child(mount, "origin", xyz=(0, 0, height), rpy=(0, 0, yaw))
        self._index()

    def to_bytes(self) -> bytes:
        """The file, as UTF-8."""
        return etree.tostring(self.robot, encoding="utf-8")


def _parse(path: Path) -> Element:
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    try:
        data = read_bytes(path)
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{path}: ")) from None
    try:
        robot = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}") from None
    for fault in parser.error_log:
        if fault.level_name != "WARNING" and fault.type_name not in HARMLESS_XML_ERRORS:
            raise InputError(f"line {fault.line}: it is not well-formed XML: {fault.message}")
    if robot.tag != "robot":
        raise InputError(f"it is not a URDF: its root is <{robot.tag}>, not <robot>")
    etree.strip_elements(robot, "gazebo", "transmission", "ros2_control")
    if robot.xpath("//*[starts-with(name(), 'xacro:') or @*[contains(., '${')]]"):
        raise InputError(f"it is a raw xacro. Expand it: xacrodoc {path.name} -o robot.urdf")
    for element in list(robot):
        if element.tag not in ("link", "joint", "material"):
            robot.remove(element)
    robot.set("name", robot.get("name") or path.stem)
    return robot


def _find_mesh(name: str, urdf: Path) -> Path | None:
    """Look beside the URDF, then for a package's folder above it or where ROS has installed it."""
    scheme, _, rest = unquote(name).replace("\\", "/").rpartition("://")
    folder = urdf.resolve().parent
    places = [folder / rest]
    if scheme in ("package", "model"):
        inside = rest.partition("/")[2]  # A package's folder is often renamed, as by a download.
        installed = os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)
        installed += [
            f"{p}/share" for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        ]
        places += [above / tail for above in (folder, *folder.parents) for tail in (rest, inside)]
        places += [Path(prefix, rest) for prefix in installed if prefix]
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113
