"""Randomised renders with their masks, for training and scoring the segmenter."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from trialtree.core.frame import Image
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.view import WIDTH
from trialtree.sims.desk.appearance import Paint, draw_light
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.renderer import DeskRenderer, Eye, Render

SIZE = (WIDTH, 180)
DESKS_PER_SET = 8
"""New furniture means building a new stage."""
SIZE_SPREAD = 0.15
HELD_OUT_HEIGHTS = (0.665, 0.695)
"""Of the camera above the desk. The evaluation rig's is 0.68."""
HEIGHTS_BEYOND = 0.08


def renders(desk: Desk, rng: np.random.Generator, held_out: bool) -> Generator[Render, None, None]:
    """Without end: other sizes of furniture, at all stages of tidying, from all about."""
    while True:
        varied = _resized(desk, rng)
        with closing(DeskRenderer(varied)) as stage:
            for _ in range(DESKS_PER_SET):
                job = DeskEpisode(varied, DeskSettings(), rng)
                for motion in rng.permutation(len(UnitMotion))[: rng.integers(7)]:
                    job.perform(UnitMotion(motion))
                yield stage.render(job.layout, _eye(desk, rng, held_out), draw_light(rng, held_out))


def paint_example(render: Render, rng: np.random.Generator, held_out: bool) -> tuple[Image, Image]:
    return Paint.draw(rng, held_out).picture(render, rng), render.mask


def _resized(desk: Desk, rng: np.random.Generator) -> Desk:
    """Not validated: things that overlap a little make harder pictures, and no more."""
    things: dict[str, Any] = {}
    for name in ("laptop", "cabinet", "box", "tumbler", "cream"):
        thing = getattr(desk, name)
        factors = {
            key: rng.uniform(1 - SIZE_SPREAD, 1 + SIZE_SPREAD)
            for key, value in thing
            if isinstance(value, float) and not key.endswith("_deg")
        }
        if name == "cabinet":
            factors |= {"travel": factors["depth"], "handle_height": factors["height"]}
        things[name] = thing.model_copy(
            update={k: f * getattr(thing, k) for k, f in factors.items()}
        )
    (near, far), (right, left) = desk.mat.x, desk.mat.y
    mat = desk.mat.model_copy(update={"x": (near - 0.04, far + 0.04), "y": (right, left)})
    return desk.model_copy(update=things | {"mat": mat})


def _eye(desk: Desk, rng: np.random.Generator, held_out: bool) -> Eye:
    low, high = HELD_OUT_HEIGHTS
    beyond = rng.uniform(-HEIGHTS_BEYOND, HEIGHTS_BEYOND)
    height = rng.uniform(low, high) if held_out else (high if beyond > 0 else low) + beyond
    pose = np.eye(4)
    pose[:3, 3] = (
        *rng.normal([np.mean(desk.mat.x), np.mean(desk.mat.y)], 0.04),
        desk.surface + height,
    )
    turn = -90 + 180 * rng.integers(2) + rng.normal(0, 12)
    pose[:3, :3] = Rotation.from_euler(
        "xyz", rng.normal([180, 0, turn], 3), degrees=True
    ).as_matrix()
    focal, (u, v) = rng.uniform(150, 175), np.subtract(SIZE, 1) / 2
    return Eye(pose, np.array([[focal, 0, u], [0, focal, v], [0, 0, 1]]), SIZE)
