"""An arm's model made ready for the physics: on its base, with its tool, servos and fingers."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import scipy
from lxml.etree import SubElement, parse
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.drivers.arm import ArmSettings
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.shapes import link_shapes, outermost
from trialtree.drivers.robots.urdf import Element
from trialtree.sims.bullet import Bullet
from trialtree.sims.scene.figure import Figure
from trialtree.sims.scene.servo import SERVOS, Servo
from trialtree.sims.scene.settings import MAX_PARTS
from trialtree.sims.scene.shapes import (
    COLOURS,
    Friction,
    Mass,
    Part,
    Rgb,
    add_link,
    add_origin,
    numbers,
    solids_of,
)

ROOT, TOOL = "scene_root", "scene_tool"
COLOUR = (0.75, 0.75, 0.75)
"""Of every arm, so that a change of model does not mislead a search by colour."""
HULL_VERTICES = 120
LINK_FRICTION = 0.5
ROTOR_TICKS = 1.5
"""A joint is given the rotor inertia with which its spring swings one radian in so many ticks."""


class ToolShape(Config):
    """Something fixed to an arm's tip, such as a putter, in the frame of the tool centre point."""

    parts: Annotated[tuple[Part, ...], Field(min_length=1, max_length=MAX_PARTS)]
    mass: Mass = 0.03
    colour: Rgb = COLOURS["white"]
    friction: Friction = LINK_FRICTION


class SceneArmSettings(ArmSettings):
    """An arm in a scene."""

    servo: Servo
    """What is not given is the model's own, or else an industrial arm's."""
    tool_shape: ToolShape | None = None
    force_noise: NonNegativeFloat = 0.1
    """The standard deviation of each component of `force`, in N."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_models_servo(cls, table: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(given := table.get("servo", {}), dict):
            return table
        return table | {"servo": SERVOS.get(str(table.get("model")), Servo()).model_dump() | given}


class SceneGripperSettings(Config):
    """The fingers of an arm in a scene."""

    arm: str = "arm"
    """The role of that arm."""
    force: PositiveFloat = 15
    """With which each finger squeezes, in N, up to the model's limit."""
    friction: Friction = 1.0
    stroke_seconds: Annotated[float, Field(ge=0.02, le=10)] = 0.4
    """From open to closed."""
    opening: Annotated[float, Field(gt=0.05, le=1)] = 1.0
    """How far it opens, as a fraction of its joints' travel."""


class Assembly:
    """An arm with all that it carries. Arrays over joints are in the order of `figure.joints`.

    Args:
        settings: The arm's table.
        gripper: The table of its gripper. Without one, any fingers stay open.
        studio: A server in which to keep its figure.
        path: Where to write its URDF.
        period: Seconds of one tick.

    Attributes:
        arm: The indices of the arm's joints, with any that mimic one.
        driven: The indices of the model's joints.
        fingers: The indices of the gripper's joints.
        droop: How far each joint sags for each N·m of the arm's weight on it.
        levers: A bound on how far each of the `moving_links` goes for each radian of each joint.
    """

    def __init__(
        self,
        settings: SceneArmSettings,
        gripper: SceneGripperSettings | None,
        studio: Bullet,
        path: Path,
        period: float,
    ) -> None:
        self.model = model = load_model(settings)
        self.servo = settings.servo
        self.urdf = str(path)
        self._write_urdf(settings.tool_shape, period)
        self.figure = figure = Figure(studio, self.urdf, COLOUR)
        names = list(figure.joints)
        finger_names = model.fingers.joint_names if model.fingers else ()
        arm_names = [name for name in names if name not in finger_names]
        self.arm, self.driven, self.fingers = (
            np.array([names.index(name) for name in each], dtype=int)
            for each in (arm_names, model.joint_names, finger_names)
        )
        leaders, multipliers, offsets = zip(*map(self._leader, arm_names), strict=True)
        self._leaders, self._multipliers, self._offsets = list(leaders), multipliers, offsets
        self.max_torques = model.max_torques[self._leaders]
        self.droop = np.zeros(len(names))
        self.droop[self.arm] = self.servo.sag * self.servo.flex / self.max_torques

        self.tool_link = figure.links[TOOL]
        self.moving_links = [link for link in figure.shapes if link not in figure.bolted_links]
        wrist = figure.indices[self.arm.max()]
        self.hand_links = [link for link in self.moving_links if wrist in figure.chains[link]]
        figure.pose([0.0] * len(names))
        self.levers = np.array([self._levers_of(link) for link in self.moving_links])
        self.frictions = dict.fromkeys(self.moving_links, LINK_FRICTION)
        self._fit_fingers(gripper or SceneGripperSettings())
        if shape := settings.tool_shape:
            self.frictions[self.tool_link] = shape.friction
            figure.paint(self.tool_link, [s.colour for s in solids_of(shape.parts, shape.colour)])
        self.home = np.zeros(len(names))
        self.home[self.arm], self.home[self.fingers] = self.with_mimics(model.home), self.opened

    def with_mimics(self, angles: Array) -> Array:
        """Return the positions of the joints in `arm` at the model's angles, (..., joints)."""
        return np.asarray(angles[..., self._leaders] * self._multipliers + self._offsets)

    def _leader(self, joint: str) -> tuple[int, float, float]:
        name, multiplier, offset = self.model.mimics.get(joint, (joint, 1.0, 0.0))
        return self.model.joint_names.index(name), multiplier, offset

    def _fit_fingers(self, gripper: SceneGripperSettings) -> None:
        figure, fingers = self.figure, self.model.fingers
        self.closed = self.opened = np.zeros(0)
        self.grip_force = gripper.force
        self.finger_efforts: list[float] = []
        self.pad_links: list[int] = []
        if fingers is None:
            return
        self.closed, self.opened = fingers.closed, fingers.positions(gripper.opening)
        joints = [figure.joints[name] for name in fingers.joint_names]
        centre = figure.frame(self.tool_link)[:3, 3]
        for joint, limit in zip(joints, fingers.max_efforts, strict=True):
            lever = 1 if joint.slides else math.dist(figure.frame(joint.index)[:3, 3], centre)
            self.finger_efforts.append(min(gripper.force * lever, limit or math.inf))
        moved = {joint.index for joint in joints}
        pads = [link for link in self.hand_links if not moved.isdisjoint(figure.chains[link])]
        self.pad_links = self.hand_links if fingers.one_sided else pads
        self.frictions |= dict.fromkeys(self.pad_links, gripper.friction)

    def _levers_of(self, link: int) -> Array:
        figure = self.figure
        joints = {joint.index: joint for joint in figure.joints.values()}
        levers = dict.fromkeys(joints, 0.0)
        reach, last = figure.radius(link), figure.frame(link)[:3, 3]
        for index in reversed(figure.chains[link]):
            origin = figure.frame(index)[:3, 3]
            reach, last = reach + math.dist(origin, last), origin
            if joint := joints.get(index):
                levers[index] = 1 if joint.slides else reach
                reach += max(-joint.low, joint.high) if joint.slides else 0
        return np.array(list(levers.values()))

    def _write_urdf(self, tool: ToolShape | None, period: float) -> None:
        model, tree = self.model, parse(str(self.model.urdf))
        robot = tree.getroot()
        links = {link.get("name", ""): link for link in robot.findall("link")}
        child_of = {
            j.get("name"): j.findall("child")[0].get("link", "") for j in robot.findall("joint")
        }
        (root,) = links.keys() - child_of.values()
        for joint in robot.findall("joint"):
            for dynamics in joint.findall("dynamics"):  # The servos' lag stands for all damping.
                joint.remove(dynamics)
        for index, link in enumerate(links.values()):
            _lighten(link, f"{self.urdf}.{index}")
        for name, torque in zip(model.joint_names, model.max_torques, strict=True):
            rotor = torque / self.servo.flex * (ROTOR_TICKS * period) ** 2
            (inertia,) = links[child_of[name]].findall("inertial/inertia")
            for moment in ("ixx", "iyy", "izz"):
                inertia.set(moment, numbers(float(inertia.get(moment, 0)) + rotor))
        # PyBullet's inverse dynamics takes a base to be upright, so the base is a joint.
        add_link(robot, ROOT, [], 0)
        _fix(robot, ROOT, root, model.base)
        add_link(
            robot,
            TOOL,
            solids_of(tool.parts, tool.colour) if tool else [],
            tool.mass if tool else 0,
        )
        _fix(robot, model.tip_link, TOOL, model.tool)
        tree.write(self.urdf, encoding="utf-8")


def _lighten(link: Element, prefix: str) -> None:
    """Make a link quick to load: no visuals, and for each mesh a hull with few vertices."""
    shapes = link_shapes(link)
    for visual in link.findall("visual"):
        link.remove(visual)
    for index, collision in enumerate(link.findall("collision")):
        if collision.find("geometry/mesh") is not None:
            vertices = outermost(shapes[index], HULL_VERTICES)
            lines = [f"v {numbers(vertex)}" for vertex in vertices]
            lines += [
                f"f {numbers(face + 1)}" for face in scipy.spatial.ConvexHull(vertices).simplices
            ]
            Path(path := f"{prefix}.{index}.obj").write_text("\n".join(lines), encoding="utf-8")
            collision.clear()
            SubElement(SubElement(collision, "geometry"), "mesh", filename=path)


def _fix(robot: Element, parent: str, child: str, pose: Array) -> None:
    joint = SubElement(robot, "joint", name=f"scene_to_{child}", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    add_origin(joint, pose)
