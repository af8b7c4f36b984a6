"""An arm's model: its limits, kinematics and collision checks, from a URDF and a rig's settings."""

import math
import shutil
import weakref
from collections import deque
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialtree.core.constants import GRAVITY
from trialtree.core.errors import InputError, LimitError
from trialtree.core.files import read_bytes
from trialtree.core.geometry import UNIT_CUBE, transform
from trialtree.core.spaces import Array, Box
from trialtree.drivers.robots.collision import CollisionChecker, Part
from trialtree.drivers.robots.description import BUILT_IN, Description, Preset
from trialtree.drivers.robots.kinematics import Chain
from trialtree.drivers.robots.settings import RobotSettings
from trialtree.drivers.robots.trajectory import Trajectory

POSITION_TOLERANCE = 2e-4
"""Metres within which inverse kinematics must come."""
ANGLE_TOLERANCE = 2e-3
"""Radians within which inverse kinematics must come."""
ROLL_TOLERANCE = 0.05
"""Radians about the tool's axis, beyond which an arm with few joints looks for a better answer."""
NEARBY = 1.5
"""A solution within so many radians of the seed, but for its last joint, ends the search."""
SEEDS = 24
MAX_START_EXCESS = 0.35
"""How many radians outside its range a joint may start, as a parked arm's do."""
ROUNDING = 1e-6


def tool_down(position: ArrayLike, yaw: float = 0.0) -> Array:
    """The 4×4 pose of a tool that points down at a position, with its x axis at `yaw` radians."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    pose = np.array([[cos, sin, 0, 0], [sin, -cos, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
    pose[:3, 3] = position
    return pose


def load_model(model: str | RobotSettings, **settings: Any) -> "RobotModel":
    """Return an arm's model. Equal settings and an unchanged URDF give the same object.

    Args:
        model: A built-in model's name, a URDF's path, or an arm's whole settings.
        settings: With a name or path, other keys of an arm's table, such as `base="behind"`.

    Raises:
        InputError: Naming the file and the cause, if it cannot be used.
    """
    given = RobotSettings(model=model, **settings) if isinstance(model, str) else model
    is_file = given.model not in BUILT_IN and Path(given.model).suffix
    version = (Path(given.model).resolve(), read_bytes(Path(given.model))) if is_file else None
    return _load(given.model_dump_json(include=set(RobotSettings.model_fields)), version)


@lru_cache(maxsize=32)
def _load(settings: str, version: object) -> "RobotModel":
    return RobotModel(RobotSettings.model_validate_json(settings))


class RobotModel:
    """An arm on its bench. Get one from `load_model`, or as `arm.model`.

    Angles are in radians (metres for a joint that slides), shape (joints,), from the base outward.
    Poses are 4×4 transforms of the tool centre point (TCP) in the bench frame. The TCP's z axis
    points out of the fingers, which close along its y axis.

    Attributes:
        settings: What it was built from.
        joint_names: The arm's driven joints.
        joint_range: Their position limits.
        max_speeds: In rad/s.
        max_accelerations: In rad/s².
        max_torques: In N·m.
        home: The angles at which it waits.
        base: The 4×4 pose of the URDF's root link in the bench frame.
        tip_link: The link that carries the TCP.
        tool: The TCP's 4×4 pose on that link.
        fingers: Its gripper's joints, or None.
        parts: Its convex collision shapes, and the obstacles.
        mimics: For each joint that follows another, (that joint, multiplier, offset).
    """

    def __init__(self, settings: RobotSettings) -> None:
        self.settings = settings
        self._preset = preset = Preset.of(settings.model)
        try:
            self._description = description = Description(preset, settings)
        except InputError as error:
            raise InputError(f"{settings.model}: {error}") from None
        description.limits.flags.writeable = False
        low, high, self.max_speeds, self.max_accelerations, self.max_torques = description.limits
        self.joint_names = description.joint_names
        self.joint_range = Box(self.joint_names, low, high)
        self.tip_link, self.tool = description.tip_link, description.tool
        self.fingers, self.mimics = description.fingers, description.mimics
        limits = np.maximum(low, -math.pi), np.minimum(high, math.pi)
        self._seeds = limits[0] + np.ptp(limits, axis=0) * np.random.default_rng(0).random(
            (SEEDS, len(low))
        )
        self._seeds[0] = np.mean(limits, axis=0)

        if isinstance(settings.base, str):
            self.base = transform((-self.working_distance, 0, settings.bench))
        else:
            self.base = settings.base.matrix
        origins = description.chain.origins.copy()
        origins[0] = self.base @ origins[0]
        self.chain: Chain = replace(description.chain, origins=origins)
        parts = [
            part if part.joint else replace(part, pose=self.base) for part in description.parts
        ]
        parts += [
            Part(f"the obstacle {name}", 0, UNIT_CUBE * box.size, box.matrix, is_obstacle=True)
            for name, box in settings.obstacles.items()
        ]
        self.parts = parts
        self.collisions = CollisionChecker(self.chain, parts, settings.bench, settings.workspace)
        self._found_clear: deque[bytes] = deque(maxlen=16)
        self.home = self._find_home()
        self.home.flags.writeable = False

    @cached_property
    def urdf(self) -> Path:
        """A copy of the URDF with the tool, absolute meshes, these limits and every inertia.

        Load it at `base`, fixed, with `URDF_USE_INERTIA_FROM_FILE`. It lasts as long as the model.
        """
        folder = mkdtemp(prefix="trialtree-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, "robot.urdf")
        path.write_bytes(self._description.urdf.to_bytes())
        return path

    @cached_property
    def reach(self) -> float:
        """An upper bound on the TCP's distance from the first joint, in metres."""
        chain = self._description.chain
        offsets = np.vstack([chain.origins[1:, :3, 3], chain.tool[:3, 3]])
        strokes = chain.max_positions[chain.slides]
        return float(np.linalg.norm(offsets, axis=1).sum() + strokes.sum())

    @cached_property
    def fingertip_length(self) -> float:
        """How many metres the closed fingers reach beyond the TCP, or 0 without fingers."""
        return self._description.fingertip_length(self.fingers) if self.fingers else 0.0

    @cached_property
    def working_distance(self) -> float:
        """Metres from the base along x to the middle of where the tool reaches down to."""
        if self._preset.working_distance:
            return self._preset.working_distance
        distances = np.linspace(0.15, 1, 18) * self.reach
        targets = np.array([tool_down((x, 0, 0.05 * self.reach)) for x in distances])
        seeds = np.broadcast_to(self._seeds[:8], (len(targets), *self._seeds[:8].shape))
        _, errors = self._description.chain.solve(targets[:, None], seeds, 40)
        reached = distances[self.is_reached(errors).any(axis=1)]
        return float(np.median(reached)) if len(reached) else self.reach / 2

    def forward(self, angles: ArrayLike) -> Array:
        """The TCP's pose, (..., 4, 4), at angles of shape (..., joints)."""
        return self.chain.forward(np.asarray(angles, dtype=float))

    def jacobian(self, angles: ArrayLike) -> Array:
        """The TCP's linear and then angular velocity for each joint's speed: (..., 6, joints)."""
        return self.chain.pose_and_jacobian(np.asarray(angles, dtype=float))[1]

    def gravity(self, angles: ArrayLike) -> Array:
        """The torques in N·m that hold the arm still against gravity, (joints,)."""
        chain = self.chain
        frames = chain.frames(np.asarray(angles, dtype=float))
        moments = np.matvec(frames, self._description.mass_moments[1:])
        carried = np.cumsum(moments[::-1], axis=0)[::-1]
        axes, masses = np.matvec(frames[:, :3, :3], chain.axes), carried[:, 3]
        levers = carried[:, :3] - masses[:, None] * frames[:, :3, 3]
        turning = axes[:, 0] * levers[:, 1] - axes[:, 1] * levers[:, 0]
        loads = np.where(chain.slides, masses * axes[:, 2], turning)
        return np.asarray(GRAVITY * loads @ chain.coupling)

    def inverse(self, target: Array, near: ArrayLike | None = None) -> Array:
        """Angles within the limits that put the TCP at a pose.

        An arm with under six joints takes the position, then the direction of the tool's z axis
        to within `max_tilt_deg`, and then the rotation about that axis as nearly as it can.

        Args:
            target: The pose.
            near: Of several solutions, one near these angles is taken. By default `home`.

        Raises:
            LimitError: If the pose is out of reach.
        """
        target = require_pose(target)
        near = self.home if near is None else self.require_angles(near)
        if np.linalg.norm(target[:3, 3] - self.chain.origins[0, :3, 3]) <= self.reach:
            angles, error = self.chain.solve(target, near, 25)
            close = (
                np.abs(angles - near)[:-1].max(initial=0) < NEARBY
                and abs(error[5]) < ROLL_TOLERANCE
            )
            if close and self.is_reached(error):
                return angles
            if (best := self._search(target, near, angles)) is not None:
                return best
        x, y, z = target[:3, 3]
        raise LimitError(f"the arm cannot reach ({x:.3f}, {y:.3f}, {z:.3f}) with its tool that way")

    def _search(self, target: Array, near: Array, seed: Array) -> Array | None:
        """Solve from many seeds. Rank by being collision-free, then by error, then by distance."""
        # Evenly at first: the position alone can lead to a branch where the tool cannot turn.
        angles, _ = self.chain.solve(target, self._seeds, 25, prioritised=False)
        angles, errors = self.chain.solve(target, np.vstack([seed, angles]), 25)
        if not (reached := self.is_reached(errors)).any():
            return None
        angles, errors = angles[reached], errors[reached]
        unwound = angles - math.tau * np.round((angles - near) / math.tau)
        periodic = ~(self.chain.slides @ self.chain.coupling.astype(bool))
        periodic &= (self.chain.coupling % 1 == 0).all(axis=0)
        angles = np.where(periodic & (self.joint_range.snap(unwound) == unwound), unwound, angles)
        misses = np.round(np.linalg.norm(errors[:, 3:] * (5, 5, 1), axis=1) / ROLL_TOLERANCE)
        order = np.linalg.norm(angles - near, axis=1), misses, ~self.collisions.is_clear(angles)
        return np.array(angles[np.lexsort(order)[0]])

    def is_reached(self, errors: Array) -> NDArray[np.bool_]:
        """Whether what `chain.solve` left of each pose's error, (..., 6), is small enough."""
        placed = np.linalg.norm(errors[..., :3], axis=-1) < POSITION_TOLERANCE
        if not self._description.chain.underactuated:
            return np.asarray(placed & (np.linalg.norm(errors[..., 3:], axis=-1) < ANGLE_TOLERANCE))
        half_turn = np.linalg.norm(errors[..., 3:], axis=-1) / 2
        swing = np.linalg.norm(errors[..., 3:5], axis=-1) / 2 * np.sinc(half_turn / np.pi)
        tilt = 2 * np.arcsin(np.minimum(swing, 1))
        return np.asarray(
            placed & (tilt < math.radians(self.settings.max_tilt_deg) + ANGLE_TOLERANCE)
        )

    def require_angles(self, angles: ArrayLike) -> Array:
        """The angles as an array. Raises LimitError unless there is one number for each joint."""
        angles = np.asarray(angles, dtype=float)
        if angles.shape != self.max_speeds.shape:
            raise LimitError(f"it needs {len(self.joint_names)} numbers, not {angles.size}")
        if not np.isfinite(angles).all():
            raise LimitError(f"{self.joint_names[np.isfinite(angles).argmin()]} cannot go to nan")
        return angles

    def check(self, trajectory: Trajectory, pace: float = 1.0) -> None:
        """Raise LimitError, naming the cause, unless every instant of a motion is allowed.

        It checks positions, speeds, accelerations, the workspace, and collisions with the bench,
        obstacles and itself. A motion that starts slightly beyond a limit may go no further.

        Args:
            trajectory: The motion.
            pace: The fraction of the top speeds and accelerations that it may use.
        """
        start = self.require_angles(trajectory.start)
        if trajectory.accelerations.shape != (len(trajectory.durations), len(start)):
            raise LimitError(f"each segment of a motion needs {len(start)} accelerations")
        if not (np.isfinite(trajectory.angles).all() and (trajectory.durations >= 0).all()):
            raise LimitError("a motion's numbers must be finite, and its time must run forward")
        self._check_positions(trajectory)
        for what, unit, values, limits in (
            ("speed", "rad/s", trajectory.speeds, pace * self.max_speeds),
            ("acceleration", "rad/s²", trajectory.accelerations, pace * self.max_accelerations),
        ):
            peaks = np.abs(values).max(axis=0, initial=0)
            if peaks[joint := (peaks / limits).argmax()] > limits[joint] * (1 + ROUNDING):
                capped = "" if pace == 1 else f" at a max_pace of {pace:g}"
                raise LimitError(
                    f"{self.joint_names[joint]} would need {peaks[joint]:.3g} {unit}, and its "
                    f"{what} limit is {limits[joint]:.3g}{capped}"
                )
        # Skills test a plan before they follow it, and its collisions need finding only once.
        arrays = trajectory.times, trajectory.angles, trajectory.speeds
        if (key := b"".join(array.tobytes() for array in arrays)) not in self._found_clear:
            self.collisions.check(trajectory)
            self._found_clear.append(key)

    def allows(self, trajectory: Trajectory) -> bool:
        """Whether a motion passes `check`."""
        try:
            self.check(trajectory)
        except LimitError:
            return False
        return True

    def _check_positions(self, trajectory: Trajectory) -> None:
        low, high, start = self.joint_range.low, self.joint_range.high, trajectory.start
        if (np.abs(self.joint_range.snap(start) - start) > MAX_START_EXCESS).any():
            try:
                self.joint_range.require(start)
            except LimitError as error:
                raise LimitError(f"it starts far outside its limits: {error}") from None
        lowest, highest = trajectory.extremes
        for angles, beyond in (
            (lowest, lowest < np.minimum(low, start) - ROUNDING),
            (highest, highest > np.maximum(high, start) + ROUNDING),
        ):
            if beyond.any():
                self.joint_range.require(np.where(beyond, angles, self.joint_range.middle))

    def _find_home(self) -> Array:
        if self.settings.home is not None:
            try:
                self.joint_range.require(home := np.array(self.settings.home))
                self.collisions.require_clear(home)
            except LimitError as error:
                raise InputError(f"home: {error}") from None
            return home
        near = self.joint_range.snap(np.array(self._preset.home or self._seeds[0]))
        if len(near) == len(self._preset.home or ()) and self.collisions.is_clear(near[None])[0]:
            return near
        above = self.base @ tool_down(self.working_distance * np.array([0.85, 0, 0.45]))
        if box := self.settings.workspace:
            margin = 0.1 * np.subtract(box.max, box.min)
            above[:3, 3] = above[:3, 3].clip(box.min + margin, box.max - margin)
        found = self._search(above, near, near)
        candidates = np.vstack([near if found is None else found, self._seeds])
        return np.array(candidates[self.collisions.is_clear(candidates).argmax()])


def require_pose(pose: ArrayLike) -> Array:
    """The pose as an array. Raises LimitError unless it is a 4×4 rigid transform."""
    pose = np.asarray(pose, dtype=float)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise LimitError("a pose must be a 4×4 matrix of finite numbers")
    rotation = pose[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-3 or np.linalg.det(rotation) < 0:
        raise LimitError("the upper left 3×3 of a pose must be a rotation")
    return pose
