"""Rendering the NAO, the table, the partner and the room, as PyBullet boxes without physics.

The origin is on the floor between the robot's feet, with x toward the partner and z up.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.humanoid import SHIN, THIGH, leg_pitches
from trialtree.sims.bullet import Bullet, pybullet

ROWS, COLUMNS = 128, 170
"""The size of the lower camera's image, in pixels."""
TABLE_SIZE = (0.23, 0.31, 0.06)
"""In metres: from the robot to the partner, from side to side, and its thickness."""
HANDS_APART = 0.142
"""Metres between the robot's grip and the partner's, so that 2 cm of crouch is 8° of tilt."""
ANKLE_HEIGHT = 0.045  # m
HANDS_FROM_HIPS = np.array([0.17, 0, 0.08])  # m
CAMERA_FROM_HIPS = np.array([0.05, 0, 0.23])  # m
CAMERA_PITCH_DEG = 30
"""How far down the lower camera looks. It is mounted at 39.7°, and the head is raised a little."""
CAMERA_FOV_DEG = 43.7
"""The lower camera's vertical field of view."""
MAX_SWAY_DEG = np.array([1.5, 0.5, 2.0])
"""The max error of the head's roll, pitch and yaw."""
SIDE_VIEW_POSITION = np.array([0.2, -0.95, 0.42])  # m
SIDE_VIEW_FORWARD = np.array([0, 1, -0.13])
SIDE_VIEW_SCALE = 3
CLUTTER_PIECES = 8
WHITE = (0.93, 0.93, 0.95)
BLUE = (0.15, 0.4, 0.75)
WOOD = (0.8, 0.62, 0.38)
SKIN = (0.85, 0.65, 0.55)


@dataclass(frozen=True, eq=False)
class Room:
    """One trial's domain randomisation: all that differs between pictures, apart from the pose."""

    sway: Array
    """The error of the head's roll, pitch and yaw, in radians."""
    light: Array
    """The direction toward the light."""
    brightness: Array
    """The gain of each BGR channel."""
    colours: Array
    """A row of RGB, from 0 to 1, for the floor, the partner's clothes and each piece of clutter."""
    clutter: Array
    """A row of x and y, in metres, and yaw, in radians, for each piece."""
    partner_y: float
    """How far to one side the partner stands, in metres."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Sample a room at random."""
        return cls(
            sway=np.radians(rng.uniform(-MAX_SWAY_DEG, MAX_SWAY_DEG)),
            light=rng.uniform((-1, -1, 0.6), (1, 1, 1.5)),
            brightness=rng.uniform(0.6, 1.2) * rng.uniform(0.9, 1.1, 3),
            colours=rng.uniform(0.1, 0.95, (2 + CLUTTER_PIECES, 3)),
            clutter=rng.uniform((0.75, -0.9, 0), (2.4, 0.9, np.pi), (CLUTTER_PIECES, 3)),
            partner_y=rng.uniform(-0.08, 0.08),
        )


class TableRenderer:
    """Draws the table balance's scene, with boxes that it adds to an empty PyBullet client."""

    def __init__(self, bullet: Bullet) -> None:
        self._bullet = bullet
        self._room: Room | None = None
        self._bodies: dict[str, int] = {}
        # The nearest first, since the renderer shades whatever is not yet hidden.
        self._add_box("table", TABLE_SIZE, WOOD)
        self._add_box("trunk", (0.09, 0.13, 0.17), WHITE)
        self._add_box("head", (0.09, 0.11, 0.1), BLUE)
        for side in "LR":
            self._add_box(f"{side} foot", (0.15, 0.07, ANKLE_HEIGHT), BLUE)
            self._add_box(f"{side} shin", (0.055, 0.055, SHIN), WHITE)
            self._add_box(f"{side} thigh", (0.055, 0.055, THIGH), WHITE)
            self._add_box(f"{side} arm", (0.035, 0.035, 0.2), WHITE)
            self._add_box(f"{side} partner's arm", (0.045, 0.035, 0.26), SKIN)
        partner = self._add_box("partner", (0.16, 0.3, 0.62))
        sizes = [(0.1 + 0.05 * n, 0.15, 0.04 * (n + 1)) for n in range(CLUTTER_PIECES)]
        clutter = [self._add_box(f"clutter {n}", size) for n, size in enumerate(sizes)]
        self._recoloured = [self._add_box("floor", (9, 9, 0.02)), partner, *clutter]

    def render(self, room: Room, drop: float, tilt: float, *, from_side: bool = False) -> Image:
        """A BGR image of shape (ROWS, COLUMNS, 3), as the NAO's lower camera sees the scene.

        Args:
            room: The lighting, the colours and the clutter.
            drop: The depth of the robot's crouch, in metres.
            tilt: The table's pitch, in radians, positive where the partner's end is higher.
            from_side: Show the robot from the side instead, in an image three times as wide.
        """
        hips = np.array([0, 0, ANKLE_HEIGHT + SHIN + THIGH - drop])
        self._set_room(room)
        self._set_pose(hips, drop, tilt, room.partner_y)
        if from_side:
            position, forward, up = SIDE_VIEW_POSITION, SIDE_VIEW_FORWARD, (0.0, 0.0, 1.0)
        else:
            roll, pitch, yaw = room.sway + np.radians([0, CAMERA_PITCH_DEG, 0])
            position = hips + CAMERA_FROM_HIPS
            forward = np.array([math.cos(yaw), math.sin(yaw), -math.tan(pitch)])
            up = (0.0, math.sin(roll), math.cos(roll))
        scale = SIDE_VIEW_SCALE if from_side else 1
        _, _, pixels, *_ = self._bullet.getCameraImage(
            COLUMNS * scale,
            ROWS * scale,
            pybullet.computeViewMatrix(position, position + forward, up),
            pybullet.computeProjectionMatrixFOV(CAMERA_FOV_DEG, COLUMNS / ROWS, 0.02, 8),
            lightDirection=room.light.tolist(),
            lightSpecularCoeff=0,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )
        bgr = np.reshape(pixels, (ROWS * scale, COLUMNS * scale, 4))[..., 2::-1]
        return np.asarray((bgr * room.brightness.astype(np.float32)).clip(0, 255), np.uint8)

    def _set_room(self, room: Room) -> None:
        if room is self._room:
            return
        self._room = room
        for body, colour in zip(self._recoloured, room.colours.tolist(), strict=True):
            self._bullet.changeVisualShape(body, -1, rgbaColor=[*colour, 1])
        self._place("partner", np.array([0.6, room.partner_y, 0.31]))
        for n, (x, y, yaw) in enumerate(room.clutter):
            self._place(f"clutter {n}", np.array([x, y, 0.02 * (n + 1)]), yaw=yaw)

    def _set_pose(self, hips: Array, drop: float, tilt: float, partner_y: float) -> None:
        along = np.array([math.cos(tilt), 0, math.sin(tilt)])
        self._place("table", hips + HANDS_FROM_HIPS + along * HANDS_APART / 2, pitch=-tilt)
        self._place("trunk", hips + np.array([0, 0, 0.085]))
        self._place("head", hips + np.array([0, 0, 0.235]))
        hip_pitch = leg_pitches(drop)[0]
        knee = hips + THIGH * np.array([-math.sin(hip_pitch), 0, -math.cos(hip_pitch)])
        for side, sign in (("L", 1), ("R", -1)):
            leg = np.array([0, 0.05 * sign, 0])
            grip = np.array([0, 0.17 * sign, 0])
            self._place(f"{side} foot", leg + np.array([0.02, 0, ANKLE_HEIGHT / 2]))
            self._place_between(f"{side} shin", leg + np.array([0, 0, ANKLE_HEIGHT]), leg + knee)
            self._place_between(f"{side} thigh", leg + knee, leg + hips)
            self._place_between(
                f"{side} arm",
                hips + np.array([0, 0.09 * sign, 0.15]),
                hips + HANDS_FROM_HIPS + grip,
            )
            elbow = np.array([0.55, partner_y + 0.17 * sign, 0.4])
            self._place_between(
                f"{side} partner's arm", elbow, hips + HANDS_FROM_HIPS + grip + along * HANDS_APART
            )

    def _add_box(
        self, name: str, size: tuple[float, ...], colour: tuple[float, ...] = WHITE
    ) -> int:
        shape = self._bullet.createVisualShape(
            pybullet.GEOM_BOX, halfExtents=[side / 2 for side in size], rgbaColor=[*colour, 1]
        )
        self._bodies[name] = self._bullet.createMultiBody(baseMass=0, baseVisualShapeIndex=shape)
        return self._bodies[name]

    def _place_between(self, name: str, start: Array, end: Array) -> None:
        x, y, z = end - start
        self._place(name, (start + end) / 2, math.atan2(math.hypot(x, y), z), math.atan2(y, x))

    def _place(self, name: str, centre: Array, pitch: float = 0, yaw: float = 0) -> None:
        orientation = pybullet.getQuaternionFromEuler((0, pitch, yaw))
        self._bullet.resetBasePositionAndOrientation(
            self._bodies[name], centre.tolist(), orientation
        )
