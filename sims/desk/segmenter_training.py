"""`trialtree segmenter`: renders and photographs meet the segmenter."""

import math
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from trialtree.core.files import require_free
from trialtree.core.frame import Image
from trialtree.core.layers import Layer, Layers
from trialtree.core.seeding import stream
from trialtree.learners.networks import seeded_torch
from trialtree.perception.desk.dimensions import Desk
from trialtree.perception.desk.photographs import read_photographs
from trialtree.perception.desk.segmenter import Example, Segmenter
from trialtree.perception.desk.shapes import DeskClass
from trialtree.perception.desk.training import Draw, Window, train
from trialtree.sims.desk.renderer import Render
from trialtree.sims.desk.synthetic_data import paint_example, renders

DEFAULT_DESK = Path(str(files("trialtree") / "trees/rigs/desk.toml"))
STEPS_PER_RENDER = 3
"""A render is slow to make, and quick to paint in new colours."""
MAX_RENDERS = 5000
TRAINING_RATE, TUNING_RATE = 0.03, 0.01
PHOTOGRAPH_SHARE = 0.75
"""The rest are renders, so that what the photographs lack is not forgotten."""
OnStep = Callable[[int], None]


def train_anew(out: Path, steps: int, desk: Path | None, seed: int, on_step: OnStep) -> None:
    require_free(out)
    rng = stream(seed, 0, "segmenter")
    with seeded_torch(rng):
        segmenter = Segmenter()
    train(segmenter, _painter(_desk(desk), steps, rng), steps, TRAINING_RATE, rng, on_step)
    segmenter.save(out)


def fine_tune(
    folder: Path, out: Path, steps: int, model: Path | None, seed: int, on_step: OnStep
) -> None:
    require_free(out)
    segmenter, photographs = Segmenter.load(model), read_photographs(folder)
    rng = stream(seed, 0, "segmenter")
    render = _painter(_desk(None), steps, rng)

    def draw(choose: Callable[[Image], Window]) -> Example:
        if rng.random() > PHOTOGRAPH_SHARE:
            return render(choose)
        picture, mask = photographs[rng.integers(len(photographs))]
        window, gains = choose(mask), rng.uniform(0.75, 1.25) * rng.uniform(0.93, 1.07, 3)
        return np.minimum(picture[window] * gains, 255).astype(np.uint8), mask[window]

    train(segmenter, draw, steps, TUNING_RATE, rng, on_step)
    segmenter.has_seen_photographs = True
    segmenter.save(out)


def score(
    model: Path | None, folder: Path | None = None, desk: Path | None = None, count: int = 300
) -> dict[str, float]:
    """The IoU of each class that is present, on photographs or else on held-out renders."""
    segmenter = Segmenter.load(model)
    if folder:
        overlaps = segmenter.class_ious(read_photographs(folder))
    else:
        rng = stream(0, 0, "segmenter's test")
        with closing(renders(_desk(desk), rng, held_out=True)) as drawn:
            overlaps = segmenter.class_ious(
                paint_example(each, rng, True) for each in islice(drawn, count)
            )
    return {
        label.display_name: float(overlaps[label]) for label in DeskClass if overlaps[label] >= 0
    }


def mean_iou(overlaps: dict[str, float]) -> float:
    """The mean of a `score` over the things, without the background. NaN if there are none."""
    things = [overlap for name, overlap in overlaps.items() if name != DeskClass(0).display_name]
    return fmean(things) if things else math.nan


def _desk(file: Path | None) -> Desk:
    return Layers([Layer.from_file(file or DEFAULT_DESK)]).validate(Desk, ())


def _painter(desk: Desk, steps: int, rng: np.random.Generator) -> Draw:
    with closing(renders(desk, rng, held_out=False)) as drawn:
        kept = list(islice(drawn, min(steps // STEPS_PER_RENDER + 1, MAX_RENDERS)))

    def draw(choose: Callable[[Image], Window]) -> Example:
        render = kept[rng.integers(len(kept))]
        window = choose(render.mask)
        part = Render(render.mask[window], render.shading[window], render.dark[window])
        return paint_example(part, rng, held_out=False)

    return draw
