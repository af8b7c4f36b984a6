"""Films of a clear bottle with a white cap, thrown by the simulator and drawn before clutter."""

from functools import cache, partial

import cv2
import numpy as np

from trialtree.core.frame import Frame

SIZE = (480, 480)
PIXELS_A_METRE = 330
TABLE_ROW = 450
# Half of the profile, as (radius, height above the body's middle) in metres.
SHELL = [
    (0.026, -0.0975),
    (0.032, -0.09),
    (0.032, 0.05),
    (0.026, 0.075),
    (0.013, 0.0975),
    (0.013, 0.108),
]
CAP = [(0.016, 0.106), (0.016, 0.1225)]
WATER = [(0.025, -0.0965), (0.031, -0.089), (0.031, -0.04)]
HIGHLIGHT = [(0.02, -0.08), (0.02, 0.045)]


def backdrop(rng):
    image = np.full((SIZE[1], SIZE[0], 3), rng.uniform(90, 170) + rng.uniform(-20, 20, 3), "f")
    for _ in range(35):
        corner = rng.uniform((0, 0), SIZE).astype(int)
        colour = rng.uniform(50, 190) + rng.uniform(-35, 35, 3)
        cv2.rectangle(image, corner, corner + rng.integers(15, 110, 2), colour.tolist(), -1)
    image[TABLE_ROW - 18 :] = rng.uniform(70, 150) + rng.uniform(-25, 25, 3)
    return cv2.GaussianBlur(image, (0, 0), 1.2)


def pixel(x, z, origin):
    return np.stack(
        [SIZE[0] / 2 + (x - origin) * PIXELS_A_METRE, TABLE_ROW - z * PIXELS_A_METRE], -1
    )


def draw(image, pose, origin):
    """Plastic that bends and lightens what is behind it, with water, a highlight and a cap."""
    x, z, tilt = pose

    def mask(profile, mirrored=True, thickness=None):
        points = np.array(profile + [(-r, h) for r, h in profile[::-1]] * mirrored)
        cos, sin = np.cos(tilt), np.sin(tilt)
        placed = pixel(x + points @ (cos, -sin), z + points @ (sin, cos), origin)
        layer, corners = (
            np.zeros(image.shape[:2], np.uint8),
            [np.rint(16 * placed).astype(np.int32)],
        )
        if thickness:
            cv2.polylines(layer, corners, mirrored, 255, thickness, cv2.LINE_AA, 4)
        else:
            cv2.fillPoly(layer, corners, 255, cv2.LINE_AA, 4)
        return layer[..., None].astype("f") / 255

    for cover, colour in [
        (mask(SHELL), 0.8 * np.roll(image, (3, 4), (0, 1)) + 48),
        (0.35 * mask(WATER), (215, 195, 170)),
        (0.45 * mask(SHELL, thickness=1), (235, 235, 235)),
        (0.6 * mask(HIGHLIGHT, mirrored=False, thickness=1), (255, 255, 255)),
        (mask(CAP), (232, 232, 228)),
    ]:
        image = image + cover * (np.float32(colour) - image)
    return image


def toppled(poses):
    """The simulation ends once the bottle is sure to fall, so the rest of the fall is drawn."""
    frozen = np.flatnonzero((poses[:, 0] == poses[-1, 1]).all(axis=1))
    x, _, tilt = poses[-1, 1]
    lying = np.pi * (np.floor(tilt / np.pi) + 0.5)
    lain = np.array([x - 0.04 * np.sign(lying - tilt), 0.032, lying])
    progress = np.minimum(np.arange(1, len(frozen) + 1) / 5, 1)[:, None, None]
    poses[frozen] += progress * (lain - poses[-1, 1])
    return poses


def film(world, seed, fps=30, seconds=1.6, on_cap=False, slowdown=1):
    """The world's last throw from its release, and a function from a frame to the bottle's pixel.

    With `on_cap` the bottle is drawn the other way up, so that one that stood is on its cap.
    """
    rng = np.random.default_rng(seed)
    scene, noise = backdrop(rng), rng.normal(0, 2, (SIZE[1] + 8, SIZE[0], 3)).astype("f")
    times = np.arange(0.003, seconds, 1 / fps)
    poses = np.array(
        [[world.bottle_pose(world.released_at + t + d) for d in (-0.002, 0.002)] for t in times]
    )
    if not world.flight.standing:
        poses = toppled(poses)
    if on_cap:
        poses[..., :2] += 0.025 * np.stack([-np.sin(poses[..., 2]), np.cos(poses[..., 2])], -1)
        poses[..., 2] -= np.pi
    origin = poses[: round(0.7 * fps), 0, 0].mean()

    @cache
    def picture(index):
        blurred = sum(draw(scene, pose, origin) for pose in poses[index]) / 2
        return np.clip(blurred + noise[index % 8 :][: SIZE[1]], 0, 255).astype(np.uint8)

    frames = [Frame(slowdown * t, partial(picture, index)) for index, t in enumerate(times)]
    return frames, lambda index: tuple(pixel(*poses[index, 0, :2], origin).tolist())
