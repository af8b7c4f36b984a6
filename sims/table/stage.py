"""The NAO, the table, the partner and the room as PyBullet shapes, which are posed, not driven."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.humanoid import SHIN, THIGH, leg_pitches
from trialtree.sims.bullet import Bullet, pybullet

ROWS, COLUMNS = 128, 170
TABLE = (0.23, 0.31, 0.06)
"""From the robot to the partner, from side to side, and its thickness."""
HANDS_APART = 0.142
"""Both hold it by its sides, this far apart, so that 2 cm of crouch is 8° of tilt."""
ANKLE = 0.045
HANDS, EYE = np.array([0.17, 0, 0.08]), np.array([0.05, 0, 0.23])
"""From the hips."""
EYE_PITCH_DEG, EYE_FIELD_DEG = 30, 43.7
"""The lower camera looks 39.7° down, and the head is raised by the rest."""
SWAY_DEG = np.array([1.5, 0.5, 2.0])
"""The most that the head is off in roll, pitch and yaw."""
CLUTTER = 8
WHITE, BLUE, WOOD, SKIN = (
    (0.93, 0.93, 0.95),
    (0.15, 0.4, 0.75),
    (0.8, 0.62, 0.38),
    (0.85, 0.65, 0.55),
)


@dataclass(frozen=True, eq=False)
class Room:
    """What differs from one picture to the next, beside the tilt."""

    sway: Array
    light: Array
    brightness: Array
    colours: Array
    """Of the floor, the partner's clothes, and each piece of clutter."""
    clutter: Array
    """A row of x, y and yaw for each piece."""
    partner_y: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(
            np.radians(rng.uniform(-SWAY_DEG, SWAY_DEG)),
            rng.uniform((-1, -1, 0.6), (1, 1, 1.5)),
            rng.uniform(0.6, 1.2) * rng.uniform(0.9, 1.1, 3),
            rng.uniform(0.1, 0.95, (2 + CLUTTER, 3)),
            rng.uniform((0.75, -0.9, 0), (2.4, 0.9, np.pi), (CLUTTER, 3)),
            rng.uniform(-0.08, 0.08),
        )


class Stage:
    def __init__(self, bullet: Bullet) -> None:
        self._bullet = bullet
        self._room: Room | None = None
        self._bodies: dict[str, int] = {}
        # The nearest first, since the renderer shades whatever is not yet hidden.
        self._add("table", TABLE, WOOD)
        self._add("trunk", (0.09, 0.13, 0.17), WHITE)
        self._add("head", (0.09, 0.11, 0.1), BLUE)
        for side in "LR":
            self._add(f"{side} foot", (0.15, 0.07, ANKLE), BLUE)
            self._add(f"{side} shin", (0.055, 0.055, SHIN), WHITE)
            self._add(f"{side} thigh", (0.055, 0.055, THIGH), WHITE)
            self._add(f"{side} arm", (0.035, 0.035, 0.2), WHITE)
            self._add(f"{side} partner's arm", (0.045, 0.035, 0.26), SKIN)
        partner = self._add("partner", (0.16, 0.3, 0.62))
        sizes = [(0.1 + 0.05 * n, 0.15, 0.04 * (n + 1)) for n in range(CLUTTER)]
        clutter = [self._add(f"clutter {n}", size) for n, size in enumerate(sizes)]
        self._painted = [self._add("floor", (9, 9, 0.02)), partner, *clutter]

    def picture(self, room: Room, drop: float, tilt: float, from_side: bool = False) -> Image:
        """Through the lower camera, or three times as large from the side."""
        hips = np.array([0, 0, ANKLE + SHIN + THIGH - drop])
        self._furnish(room)
        self._pose(hips, drop, tilt, room.partner_y)
        roll, pitch, yaw = room.sway + np.radians([0, EYE_PITCH_DEG, 0])
        ahead = np.array([math.cos(yaw), math.sin(yaw), -math.tan(pitch)])
        eye, up, size = hips + EYE, (0, math.sin(roll), math.cos(roll)), 1
        if from_side:
            eye, ahead, up, size = (
                np.array([0.2, -0.95, 0.42]),
                np.array([0, 1, -0.13]),
                (0, 0, 1),
                3,
            )
        _, _, pixels, *_ = self._bullet.getCameraImage(
            COLUMNS * size,
            ROWS * size,
            pybullet.computeViewMatrix(eye, eye + ahead, up),
            pybullet.computeProjectionMatrixFOV(EYE_FIELD_DEG, COLUMNS / ROWS, 0.02, 8),
            lightDirection=room.light.tolist(),
            lightSpecularCoeff=0,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )
        colour = np.reshape(pixels, (ROWS * size, COLUMNS * size, 4))[..., 2::-1]
        return np.asarray((colour * room.brightness.astype(np.float32)).clip(0, 255), np.uint8)

    def _furnish(self, room: Room) -> None:
        if room is self._room:
            return
        self._room = room
        for body, colour in zip(self._painted, room.colours.tolist(), strict=True):
            self._bullet.changeVisualShape(body, -1, rgbaColor=[*colour, 1])
        self._put("partner", np.array([0.6, room.partner_y, 0.31]))
        for n, (x, y, yaw) in enumerate(room.clutter):
            self._put(f"clutter {n}", np.array([x, y, 0.02 * (n + 1)]), yaw=yaw)

    def _pose(self, hips: Array, drop: float, tilt: float, partner_y: float) -> None:
        along = np.array([math.cos(tilt), 0, math.sin(tilt)])
        self._put("table", hips + HANDS + along * HANDS_APART / 2, pitch=-tilt)
        self._put("trunk", hips + np.array([0, 0, 0.085]))
        self._put("head", hips + np.array([0, 0, 0.235]))
        hip_pitch = leg_pitches(drop)[0]
        knee = hips + THIGH * np.array([-math.sin(hip_pitch), 0, -math.cos(hip_pitch)])
        for side, sign in (("L", 1), ("R", -1)):
            leg, grip = np.array([0, 0.05 * sign, 0]), np.array([0, 0.17 * sign, 0])
            self._put(f"{side} foot", leg + np.array([0.02, 0, ANKLE / 2]))
            self._span(f"{side} shin", leg + np.array([0, 0, ANKLE]), leg + knee)
            self._span(f"{side} thigh", leg + knee, leg + hips)
            self._span(f"{side} arm", hips + np.array([0, 0.09 * sign, 0.15]), hips + HANDS + grip)
            elbow = np.array([0.55, partner_y + 0.17 * sign, 0.4])
            self._span(f"{side} partner's arm", elbow, hips + HANDS + grip + along * HANDS_APART)

    def _add(self, name: str, size: tuple[float, ...], colour: tuple[float, ...] = WHITE) -> int:
        shape = self._bullet.createVisualShape(
            pybullet.GEOM_BOX, halfExtents=[side / 2 for side in size], rgbaColor=[*colour, 1]
        )
        self._bodies[name] = self._bullet.createMultiBody(0, -1, shape)
        return self._bodies[name]

    def _span(self, name: str, start: Array, end: Array) -> None:
        x, y, z = end - start
        self._put(name, (start + end) / 2, math.atan2(math.hypot(x, y), z), math.atan2(y, x))

    def _put(self, name: str, middle: Array, pitch: float = 0, yaw: float = 0) -> None:
        turn = pybullet.getQuaternionFromEuler((0, pitch, yaw))
        self._bullet.resetBasePositionAndOrientation(self._bodies[name], middle.tolist(), turn)
