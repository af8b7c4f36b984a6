"""Turning a URDF and a rig's settings into an arm's chain, limits, parts and fingers."""

import math
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pybullet_data

from trialtree.core.config import Config
from trialtree.core.errors import InputError, unknown
from trialtree.core.geometry import transform, transform_points
from trialtree.core.spaces import Array
from trialtree.drivers.robots.collision import Part
from trialtree.drivers.robots.kinematics import Chain, joint_motion
from trialtree.drivers.robots.settings import JointLimits, RobotSettings
from trialtree.drivers.robots.shapes import cylinder, ensure_inertia, hull, link_shapes
from trialtree.drivers.robots.urdf import Joint, Urdf, child, number, origin

FOLDER = Path(__file__).with_name("descriptions")
BUILT_IN = tuple(sorted(file.stem for file in FOLDER.glob("*.toml")))
MAX_ARM_JOINTS = 12
PLACEHOLDER_SPEED = 10.0
"""No arm's joint does so many rad/s, but exporters write this or more when they know no better."""
SECONDS_TO_TOP_SPEED = 0.5
"""A URDF holds no accelerations, so this gives the default."""
FINGERTIP_LENGTH, MAX_FINGERTIP_LENGTH = 0.008, 0.03
"""Metres of finger beyond the TCP: what it is given, if the URDF's own frame leaves more."""
FINGER_SAMPLES = 7
"""At so many openings the fingers' shapes are merged, since a check cannot know the opening."""


class Preset(Config):
    """What is known of a model beyond its URDF. Each built-in one has a file of this."""

    urdf: str
    tip: str | None = None
    """The link that is the tool centre point of its own gripper, if it has one."""
    flange: str | None = None
    """The link that takes another gripper."""
    flange_height: float = 0.0
    """From that link's origin to its face, in metres."""
    flange_yaw_deg: float = 0.0
    home: tuple[float, ...] | None = None
    working_distance: float | None = None
    """From the base to the middle of where it works with its tool down, in metres."""
    limits: dict[str, JointLimits] = {}
    """The maker's, which replace the URDF's."""

    @classmethod
    def of(cls, model: str) -> "Preset":
        """The preset of a built-in model, or an empty one for a URDF's path."""
        if model in BUILT_IN:
            values = tomllib.loads((FOLDER / f"{model}.toml").read_text(encoding="utf-8"))
            urdf = values["urdf"].replace("$PYBULLET_DATA", pybullet_data.getDataPath())
            return cls.model_validate(values | {"urdf": str(FOLDER / urdf)})
        if not Path(model).suffix:
            raise InputError(f"{unknown('model', model, BUILT_IN)}, or a URDF's path")
        return cls(urdf=model)


@dataclass(frozen=True, eq=False)
class Fingers:
    """The joints of a model's gripper. Those that mimic another are listed too."""

    joint_names: tuple[str, ...]
    closed: Array
    """Their positions when it is closed."""
    opened: Array
    max_efforts: Array
    """In N, or in N·m for a joint that turns."""
    stroke: float
    """About how far the fingertips part, in metres."""
    one_sided: bool
    """Whether one finger is fixed. The TCP then lies on its face, and the other opens along +y."""

    def positions(self, opening: float) -> Array:
        """The joints' positions at an opening from 0 (closed) to 1."""
        return self.closed + opening * (self.opened - self.closed)


class Description:
    """An arm as its URDF and the rig's settings describe it, with its base at the origin.

    Attributes:
        urdf: Edited so that PyBullet loads it rightly.
        tool: The TCP's 4×4 pose on the tip link.
        limits: Position (low, high), speed, acceleration and torque, shape (5, joints).
        mass_moments: Mass times the homogeneous centre of mass, of the base and then of what each
            of the chain's joints carries up to the next, in its frame.
    """

    def __init__(self, preset: Preset, settings: RobotSettings) -> None:
        self.urdf = urdf = Urdf(Path(preset.urdf))
        self.tip_link = self._fit_tool(preset, settings)
        path = urdf.path_to(self.tip_link)
        self._moving = [joint for joint in path if joint.moves]
        leaders = [urdf.leader(joint) for joint in self._moving]
        driven = list(dict.fromkeys(leader for leader, _, _ in leaders))
        if not 0 < len(driven) <= MAX_ARM_JOINTS:
            raise InputError(
                f"{len(driven)} joints move {self.tip_link}; an arm has 1 to {MAX_ARM_JOINTS}"
            )
        self.joint_names = tuple(joint.name for joint in driven)
        if stray := settings.limits.keys() - {"all", *self.joint_names}:
            raise InputError(f"limits: {unknown('joint', min(stray), ['all', *self.joint_names])}")
        self.limits = np.array([_limits(joint, preset, settings) for joint in driven]).T

        self._finger_joints = [j for j in urdf.below(self._moving[-1].child) if j.moves]
        self._finger_links = [
            name for name in urdf.links if set(urdf.path_to(name)) & set(self._finger_joints)
        ]
        self._fix_other_joints(keep=[*self._moving, *driven, *self._finger_joints])
        at_rest = self._link_poses()
        tip = at_rest[self.tip_link][1]
        self.chain = Chain(
            origins=np.array([at_rest[j.parent][1] @ origin(j.element) for j in self._moving]),
            axes=np.array([joint.axis for joint in self._moving]),
            slides=np.array([joint.slides for joint in self._moving]),
            coupling=np.array([[k * (j is leader) for j in driven] for leader, k, _ in leaders]),
            offsets=np.array([offset for _, _, offset in leaders]),
            tool=tip @ settings.tool.matrix,
            low=self.limits[0],
            high=self.limits[1],
        )
        self.mimics = {
            joint.name: (leader.name, multiplier, offset)
            for joint in urdf.joints.values()
            for leader, multiplier, offset in [urdf.leader(joint)]
            if joint.moves and leader is not joint
        }
        self._shapes = {name: link_shapes(link) for name, link in urdf.links.items()}
        moved = {joint.child for joint in urdf.joints.values() if joint.moves}
        for name, link in urdf.links.items():
            ensure_inertia(link, self._shapes[name], moves=name in moved)
        self.mass_moments = np.zeros((len(self._moving) + 1, 4))
        for name, link in urdf.links.items():
            (count, pose), inertial = at_rest[name], child(link, "inertial")
            centre = (pose @ origin(inertial))[:, 3]
            self.mass_moments[count] += number(inertial.find("mass"), "value") * centre
        self.fingers = self._find_fingers(turn_tool=not any(settings.tool.rpy_deg))
        if self.fingers and not (settings.tool.link or any(settings.tool.position)):
            self._move_tool_to_fingertips(self.fingers)
        self.tool = np.linalg.inv(tip) @ self.chain.tool
        self.parts = self._find_parts()
        if not any(part.joint for part in self.parts):
            raise InputError("its links have no shapes, so collisions cannot be checked")
        self.parts.append(
            Part("the tool", len(self._moving), transform_points(tip, _rod(settings)))
        )
        if length := settings.payload_length:
            rod = cylinder(settings.payload_radius, length) + np.array([0, 0, length / 2])
            self.parts.append(
                Part("the payload", len(self._moving), transform_points(self.chain.tool, rod))
            )
        self._write_limits(driven)

    def _fit_tool(self, preset: Preset, settings: RobotSettings) -> str:
        """Put on the gripper that the settings ask for, and return the tip link."""
        tool = settings.tool
        bare = preset.flange and not preset.tip and not tool.link
        gripper = tool.gripper or ("parallel" if bare else "own")
        if gripper == "own":
            return tool.link or preset.tip or preset.flange or self.urdf.find_tip()
        flange = tool.link or preset.flange or self.urdf.find_tip()
        self.urdf.path_to(flange)  # It must exist.
        self.urdf.cut(flange)
        mounted = Urdf(FOLDER / "parallel_gripper.urdf")
        if gripper == "none":
            mounted.cut(mounted.root)
        place = (0, 0) if tool.link else (preset.flange_height, math.radians(preset.flange_yaw_deg))
        self.urdf.attach(mounted, flange, *place)
        return mounted.find_tip()

    def _fix_other_joints(self, keep: list[Joint]) -> None:
        """Hold at zero what is neither arm nor finger, such as a head or a second arm."""
        for joint in self.urdf.joints.values():
            if joint not in keep:
                joint.element.set("type", "fixed")

    def _link_poses(self, fingers: Array | None = None) -> dict[str, tuple[int, Array]]:
        """For each link, how many of the chain's joints move it, and its pose on the last one."""
        positions = {} if fingers is None else dict(zip(self._finger_joints, fingers, strict=True))
        poses = {self.urdf.root: (0, np.eye(4))}
        for joint in self.urdf.below(self.urdf.root):
            count, pose = poses[joint.parent]
            if joint in self._moving:
                poses[joint.child] = count + 1, np.eye(4)
                continue
            pose = pose @ origin(joint.element)
            if joint in positions:
                pose = pose @ joint_motion(joint.axis, joint.slides, positions[joint])
            poses[joint.child] = count, pose
        return poses

    def _find_fingers(self, turn_tool: bool) -> Fingers | None:
        """Find which way the fingers open, and if asked turn the TCP's axes to suit them."""
        joints = self._finger_joints
        if not joints:
            return None
        leaders = [self.urdf.leader(joint) for joint in joints]
        closed, opened = np.array(
            [[k * j.limit(end) + offset for j, k, offset in leaders] for end in ("lower", "upper")]
        )
        to_tool = np.linalg.inv(self.chain.tool)

        def centres(positions: Array) -> Array:
            poses = self._link_poses(positions)
            points = {
                name: np.vstack(self._shapes[name] or [np.zeros(3)]) for name in self._finger_links
            }
            return np.array(
                [transform_points(to_tool @ poses[n][1], p.mean(axis=0)) for n, p in points.items()]
            )

        narrow, wide = centres(closed), centres(opened)
        z = _nearest_axis((narrow + wide).mean(axis=0) / 2 - to_tool[:3, 3])
        narrow, wide = (points - np.outer(points @ z, z) for points in (narrow, wide))
        if np.linalg.norm(narrow) > np.linalg.norm(wide):
            closed, opened, narrow, wide = opened, closed, wide, narrow
        shifts = np.vstack([wide - narrow, np.zeros(3)])
        y = _nearest_axis(max(shifts, key=lambda shift: shift @ shift))
        if turn_tool and not y @ z:
            y = y if len(joints) == 1 else np.abs(y)
            tool = self.chain.tool.copy()
            tool[:3, :3] = tool[:3, :3] @ np.column_stack([np.cross(y, z), y, z])
            self.chain = replace(self.chain, tool=tool)
        return Fingers(
            joint_names=tuple(joint.name for joint in joints),
            closed=closed,
            opened=opened,
            max_efforts=np.array([leader.limit("effort") for leader, _, _ in leaders]),
            stroke=float(np.linalg.norm(shifts[:, None] - shifts, axis=-1).max()),
            one_sided=len(joints) == 1,
        )

    def fingertip_length(self, fingers: Fingers) -> float:
        """How many metres the closed fingers reach beyond the TCP."""
        to_tool, poses = np.linalg.inv(self.chain.tool), self._link_poses(fingers.closed)
        beyond = max(
            (
                transform_points(to_tool @ poses[name][1], shape)[:, 2].max()
                for name in self._finger_links
                for shape in self._shapes[name]
            ),
            default=0.0,
        )
        return float(beyond)

    def _move_tool_to_fingertips(self, fingers: Fingers) -> None:
        """Many a URDF has no frame between its fingers, and so its tip link is the palm."""
        if (beyond := self.fingertip_length(fingers)) > MAX_FINGERTIP_LENGTH:
            tool = self.chain.tool @ transform((0, 0, beyond - FINGERTIP_LENGTH))
            self.chain = replace(self.chain, tool=tool)

    def _find_parts(self) -> list[Part]:
        openings = np.linspace(0, 1, FINGER_SAMPLES)
        fingers = [self.fingers.positions(each) for each in openings] if self.fingers else [None]
        sweep = [self._link_poses(positions) for positions in fingers]
        parts = []
        for name, shapes in self._shapes.items():
            poses = np.unique([each[name][1] for each in sweep], axis=0)
            for shape in shapes:
                swept = np.vstack([transform_points(pose, shape) for pose in poses])
                parts.append(
                    Part(name, sweep[0][name][0], hull(swept) if len(poses) > 1 else swept)
                )
        return parts

    def _write_limits(self, driven: list[Joint]) -> None:
        """Give every moving joint limits, without which PyBullet refuses or misreads it."""
        for joint, (low, high, speed, _, torque) in zip(driven, self.limits.T, strict=True):
            child(joint.element, "limit", lower=low, upper=high, velocity=speed, effort=torque)
        for joint in self.urdf.joints.values():
            if joint.moves:
                leader, multiplier, offset = self.urdf.leader(joint)
                low, high = sorted(
                    multiplier * leader.limit(e) + offset for e in ("lower", "upper")
                )
                speed = abs(multiplier) * leader.limit("velocity")
                effort = joint.limit("effort") or leader.limit("effort")
                child(joint.element, "limit", lower=low, upper=high, velocity=speed, effort=effort)
                child(joint.element, "axis", xyz=joint.axis)
                joint.element.set("type", "prismatic" if joint.slides else "revolute")


def _nearest_axis(vector: Array) -> Array:
    index = np.abs(vector).argmax()
    return np.asarray(np.copysign(1, vector[index]) * np.eye(3)[index])


def _rod(settings: RobotSettings) -> Array:
    """The vertices of a rod from the tip link's origin to the TCP, in that link's frame."""
    end = np.array(settings.tool.position)
    across = np.linalg.svd(end[None])[2][::-1] if end.any() else np.eye(3)  # Its last row is along.
    disc = cylinder(max(settings.tool.radius, 1e-6), 0) @ across
    return np.vstack([disc, disc + end])


def _limits(joint: Joint, preset: Preset, settings: RobotSettings) -> list[float]:
    """A joint's position limits, speed, acceleration and torque, with the rig's say."""
    stated: dict[str, float] = {}
    if joint.kind != "continuous" and joint.limit("lower") < joint.limit("upper"):
        stated |= {"min": joint.limit("lower"), "max": joint.limit("upper")}
    if 0 < joint.limit("velocity") < PLACEHOLDER_SPEED:
        stated["max_speed"] = joint.limit("velocity")
    if joint.limit("effort") > 0:
        stated["max_torque"] = joint.limit("effort")
    for name in ("all", joint.name):
        stated |= preset.limits.get(name, JointLimits()).model_dump(exclude_none=True)

    limits = dict(stated)
    for name in ("all", joint.name):
        for key, value in settings.limits.get(name, JointLimits()).model_dump().items():
            if value is None:
                continue
            tighter = max if key == "min" else min
            # Few makers publish accelerations, so those are the rig's to raise.
            allowed = value if key == "max_acceleration" else tighter(value, stated.get(key, value))
            if allowed != value and name != "all":
                raise InputError(f"limits.{name}.{key} is beyond the description's {allowed:g}")
            limits[key] = allowed
    if joint.kind == "continuous":
        limits = {"min": -math.tau, "max": math.tau} | limits
    if lacking := [key for key in ("min", "max", "max_speed", "max_torque") if key not in limits]:
        raise InputError(
            f"the limits of {joint.name} are missing or placeholders (its speed is "
            f"{joint.limit('velocity'):g}). Give {' and '.join(lacking)} in the arm's "
            f"limits.{joint.name}, or in limits.all"
        )
    if limits["min"] >= limits["max"]:
        raise InputError(f"limits: the min of {joint.name} must be below its max")
    limits.setdefault("max_acceleration", limits["max_speed"] / SECONDS_TO_TOP_SPEED)
    return [limits[key] for key in JointLimits.model_fields]
