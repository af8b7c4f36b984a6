"""Randomised renders with their masks, for training and scoring the segmenter."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from trialtree.core.frame import Image
from trialtree.core.geometry import transform
from trialtree.perception.camera import Intrinsics, PinholeCamera
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.things import Drawer
from trialtree.perception.desk.view import WIDTH
from trialtree.sims.desk.appearance import Appearance, sample_light
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.renderer import DeskRenderer, Render

# Lengths are in metres, and a spread is a standard deviation.
HEIGHT = 180
"""Of a render, in pixels."""
RENDERS_PER_DESK = 8
"""Objects keep their sizes for so many renders, since new sizes need a new renderer."""
MAX_MOTION_SHARE = 0.7
"""Up to this share of the unit motions come before a render, so that all stages are seen."""
MAX_RESIZE = 0.15
"""Each length in the desk file varies by up to this share."""
MAT_EXTENSION = 0.04
"""Added to both ends of the mat, so that enlarged objects still fit."""
HELD_OUT_HEIGHTS = (0.665, 0.695)
"""Of the camera above the desk. The evaluation rig's is 0.68."""
TRAINING_HEIGHT_RANGE = 0.08
"""How far below and above those the camera is in training."""
POSITION_SPREAD = 0.04
YAW_SPREAD_DEG = 12
TILT_SPREAD_DEG = 3
FOCAL_RANGE_PX = (150, 175)


def renders(
    desk: Desk, rng: np.random.Generator, *, held_out: bool
) -> Generator[Render, None, None]:
    """Endless renders of desks like this one. Close the generator to free its renderer.

    Args:
        desk: The desk file, whose sizes are varied.
        rng: For the sizes, the layouts, the camera and the light.
        held_out: Whether the camera's height and the light are ones that training never sees.
    """
    while True:
        resized = _resized(desk, rng)
        with closing(DeskRenderer(resized)) as renderer:
            for _ in range(RENDERS_PER_DESK):
                episode = DeskEpisode(resized, DeskSettings(), rng)
                motions = rng.permutation(len(resized.motions))
                for motion in motions[: rng.integers(int(MAX_MOTION_SHARE * len(motions)) + 1)]:
                    episode.perform(resized.motions[motion])
                camera = sample_camera(desk, rng, held_out=held_out)
                light = sample_light(rng, held_out=held_out)
                yield renderer.render(episode.layout.transforms(), camera, light)


def paint_example(
    render: Render, classes: int, rng: np.random.Generator, *, held_out: bool
) -> tuple[Image, Image]:
    """A picture of the render in random colours, held out or not, and its mask."""
    return Appearance.sample(classes, rng, held_out=held_out).paint(render, rng), render.mask


def sample_camera(desk: Desk, rng: np.random.Generator, *, held_out: bool) -> PinholeCamera:
    """A camera that looks roughly down on the mat, either way round."""
    low, high = HELD_OUT_HEIGHTS
    beyond = rng.uniform(-TRAINING_HEIGHT_RANGE, TRAINING_HEIGHT_RANGE)
    if held_out:
        height = rng.uniform(low, high)
    elif beyond > 0:
        height = high + beyond
    else:
        height = low + beyond
    x, y = rng.normal([np.mean(desk.mat.x), np.mean(desk.mat.y)], POSITION_SPREAD)
    yaw = (-90, 90)[rng.integers(2)] + rng.normal(0, YAW_SPREAD_DEG)
    euler_deg = rng.normal([180, 0, yaw], TILT_SPREAD_DEG)
    pose = transform((x, y, desk.surface + height), np.radians(euler_deg))
    intrinsics = Intrinsics(
        size_px=(WIDTH, HEIGHT),
        focal_px=rng.uniform(*FOCAL_RANGE_PX),
        centre_px=((WIDTH - 1) / 2, (HEIGHT - 1) / 2),
    )
    return PinholeCamera(intrinsics, pose)


def _resized(desk: Desk, rng: np.random.Generator) -> Desk:
    """A desk with other sizes. It is not validated: a small overlap only makes a harder picture."""
    things = []
    for item in desk.things.values():
        factors = {
            key: rng.uniform(1 - MAX_RESIZE, 1 + MAX_RESIZE)
            for key, value in item.model_dump().items()
            if isinstance(value, float) and not key.endswith("_deg")
        }
        if isinstance(item, Drawer):
            factors |= {"travel": factors["depth"], "handle_height": factors["height"]}
        lengths = {key: factor * getattr(item, key) for key, factor in factors.items()}
        things.append(item.model_copy(update=lengths))
    near, far = desk.mat.x
    mat = desk.mat.model_copy(update={"x": (near - MAT_EXTENSION, far + MAT_EXTENSION)})
    return desk.altered(things, mat=mat)
