"""Rendering the NAO, the table, the partner and the room, as boxes without physics.

The origin is on the floor between the robot's feet, with x toward the partner and z up.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from trialtree.core.frame import Image
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.humanoid import SHIN, THIGH, leg_pitches
from trialtree.perception.camera import Intrinsics, PinholeCamera
from trialtree.sims.bullet import OPENCV_TO_OPENGL, pybullet
from trialtree.sims.table.painter import Box, paint
from trialtree.sims.table.room import HANDS_APART, Room

ROWS, COLUMNS = 128, 170
"""The size of the lower camera's image, in pixels."""
TABLE_LENGTH = 0.23
"""Metres from the robot's end to the partner's."""
TABLE_THICKNESS = 0.06  # m
HAND_FROM_SIDE = 0.015
"""Metres from the table's side to the middle of a hand that holds it."""
ANKLE_HEIGHT = 0.045  # m
HANDS_FROM_HIPS = np.array([0.17, 0, 0.08])  # m
CAMERA_FROM_HIPS = np.array([0.05, 0, 0.23])  # m
CAMERA_PITCH_DEG = 30
"""How far down the lower camera looks. It is mounted at 39.7°, and the head is raised a little."""
CAMERA_FOV_DEG = 43.7
"""The lower camera's vertical field of view."""
INTRINSICS = Intrinsics(
    size_px=(COLUMNS, ROWS),
    focal_px=ROWS / 2 / math.tan(math.radians(CAMERA_FOV_DEG / 2)),
    centre_px=(COLUMNS / 2, ROWS / 2 - 1),
)
SIDE_VIEW_POSITION = np.array([0.2, -0.95, 0.42])  # m
SIDE_VIEW_FORWARD = (0, 1, -0.13)
SIDE_VIEW_SCALE = 3
WHITE = (0.93, 0.93, 0.95)
BLUE = (0.15, 0.4, 0.75)
SKIN = (0.85, 0.65, 0.55)
Vector = tuple[float, float, float]


def render(room: Room, drop: float, tilt: float, *, from_side: bool = False) -> Image:
    """A BGR image of shape (ROWS, COLUMNS, 3), as the NAO's lower camera sees the scene.

    Args:
        room: The lighting, the colours, the clutter, the table and the grip.
        drop: The depth of the robot's crouch, in metres.
        tilt: The table's pitch, in radians, positive where the partner's end is higher.
        from_side: Show the robot from the side instead, in an image three times as wide.
    """
    hips = np.array([0, 0, ANKLE_HEIGHT + SHIN + THIGH - drop])
    boxes = [*_surroundings(room), *_table_and_arms(room, hips, tilt)]
    if from_side:
        boxes += _body(hips, drop)
        intrinsics = INTRINSICS.scaled(SIDE_VIEW_SCALE)
        camera = _camera(intrinsics, SIDE_VIEW_POSITION, SIDE_VIEW_FORWARD, (0, 0, 1))
    else:
        roll, pitch, yaw = room.sway + np.radians([0, CAMERA_PITCH_DEG, 0])
        forward = math.cos(yaw), math.sin(yaw), -math.tan(pitch)
        up = 0, math.sin(roll), math.cos(roll)
        camera = _camera(INTRINSICS, hips + CAMERA_FROM_HIPS, forward, up)
    return paint(boxes, camera, room.light, room.brightness)


def _camera(intrinsics: Intrinsics, position: Array, forward: Vector, up: Vector) -> PinholeCamera:
    view = np.reshape(pybullet.computeViewMatrix(position, position + forward, up), (4, 4)).T
    return PinholeCamera(intrinsics, np.linalg.inv(view) @ OPENCV_TO_OPENGL)


@lru_cache(1)  # A trial takes two pictures of one room.
def _surroundings(room: Room) -> list[Box]:
    floor, clothes, *colours = room.colours.tolist()
    boxes = [
        Box((9, 9, 0.02), floor, transform((0, 0, 0))),
        Box((0.16, 0.3, 0.62), clothes, transform((0.6, room.partner_y, 0.31))),
    ]
    for n, ((x, y, yaw), colour) in enumerate(zip(room.clutter, colours, strict=True)):
        size = 0.1 + 0.05 * n, 0.15, 0.04 * (n + 1)
        boxes.append(Box(size, colour, transform((x, y, size[2] / 2), (0, 0, yaw))))
    return boxes


def _table_and_arms(room: Room, hips: Array, tilt: float) -> Iterator[Box]:
    roll, yaw = room.grip_turn
    # Its origin is between the robot's hands.
    grip = transform(hips + HANDS_FROM_HIPS + (0, room.grip_shift, 0), (roll, -tilt, yaw))
    size = TABLE_LENGTH, room.table_width, TABLE_THICKNESS
    yield Box(size, room.table_colour.tolist(), grip @ transform((HANDS_APART / 2, 0, 0)))
    for side in (1, -1):
        across = side * (room.table_width / 2 + HAND_FROM_SIDE)
        hand, partners_hand = (grip[:3] @ (along, across, 0, 1) for along in (0, HANDS_APART))
        shoulder = hips + np.array([0, 0.09 * side, 0.15])
        elbow = np.array([0.55, room.partner_y + 0.17 * side, 0.4])
        yield _limb((0.035, 0.035, 0.2), WHITE, shoulder, hand)
        yield _limb((0.045, 0.035, 0.26), SKIN, elbow, partners_hand)


def _body(hips: Array, drop: float) -> Iterator[Box]:
    """The parts of the robot that its own camera cannot see."""
    yield Box((0.09, 0.13, 0.17), WHITE, transform(hips + np.array([0, 0, 0.085])))
    yield Box((0.09, 0.11, 0.1), BLUE, transform(hips + np.array([0, 0, 0.235])))
    hip_pitch = leg_pitches(drop)[0]
    knee = hips + THIGH * np.array([-math.sin(hip_pitch), 0, -math.cos(hip_pitch)])
    for y in (0.05, -0.05):
        leg = np.array([0, y, 0])
        yield Box((0.15, 0.07, ANKLE_HEIGHT), BLUE, transform((0.02, y, ANKLE_HEIGHT / 2)))
        yield _limb((0.055, 0.055, SHIN), WHITE, np.array([0, y, ANKLE_HEIGHT]), leg + knee)
        yield _limb((0.055, 0.055, THIGH), WHITE, leg + knee, leg + hips)


def _limb(size: Vector, colour: Vector, start: Array, end: Array) -> Box:
    """A box midway between two points, whose z axis passes through both."""
    x, y, z = end - start
    pitch, yaw = math.atan2(math.hypot(x, y), z), math.atan2(y, x)
    return Box(size, colour, transform((start + end) / 2, (0, pitch, yaw)))
