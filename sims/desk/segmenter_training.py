"""Training, fine-tuning and scoring the segmenter, on renders and on a user's photographs."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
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
from trialtree.perception.desk.desk_file import BACKGROUND, Desk, spoken
from trialtree.perception.desk.photographs import read_photographs
from trialtree.perception.desk.segmenter import Example, Segmenter
from trialtree.perception.desk.things import Loose
from trialtree.perception.desk.training import Draw, Window, train
from trialtree.sims.desk.renderer import Render
from trialtree.sims.desk.synthetic_data import paint_example, renders

DEFAULT_DESK = Path(str(files("trialtree") / "trees/rigs/desk.toml"))
STEPS_PER_RENDER = 3
"""A render is slow to make, and quick to paint in new colours."""
MAX_RENDERS = 5000
TRAINING_RATE = 0.03
TUNING_RATE = 0.01
PHOTOGRAPH_SHARE = 0.75
"""Of fine-tuning's examples. The rest are renders, so that what photographs lack is not lost."""
BRIGHTNESS_GAINS = (0.75, 1.25)
CHANNEL_GAINS = (0.93, 1.07)
"""The ranges of the random factors that augment a photograph."""
OnStep = Callable[[int], None]


def train_from_scratch(
    out: Path, steps: int, desk: Path | None, seed: int, on_step: OnStep
) -> None:
    """Train a new model on randomised renders, and save it.

    Args:
        out: The model file to write. It must not exist.
        steps: How many batches to train on.
        desk: The desk file whose sizes are varied, or None for the default one.
        seed: One seed gives one model.
        on_step: Called after each step, with the number taken so far.
    """
    require_free(out)
    rng = stream(seed, 0, "segmenter")
    rendered = _read_desk(desk)
    with seeded_torch(rng):
        segmenter = Segmenter(rendered.classes)
    draw = _render_source(segmenter, rendered, steps, rng)
    train(segmenter, draw, _small_classes(rendered), steps, TRAINING_RATE, rng, on_step)
    segmenter.save(out)


def fine_tune(
    folder: Path,
    out: Path,
    steps: int,
    model: Path | None,
    seed: int,
    on_step: OnStep,
    desk: Path | None = None,
) -> None:
    """Train a model further on photographs, mixed with renders, and save it.

    Args:
        folder: Labelled photographs, as `read_photographs` takes them.
        out: The model file to write. It must not exist.
        steps: How many batches to train on.
        model: The model file to start from, or None for the shipped one.
        seed: One seed gives one model.
        on_step: Called after each step, with the number taken so far.
        desk: The desk file for the renders, or None for the default one.
    """
    require_free(out)
    segmenter, rendered = Segmenter.load(model), _read_desk(desk)
    photographs = read_photographs(folder, segmenter.classes)
    rng = stream(seed, 0, "segmenter")
    draw_render = _render_source(segmenter, rendered, steps, rng)

    def draw(choose_window: Callable[[Image], Window]) -> Example:
        if rng.random() > PHOTOGRAPH_SHARE:
            return draw_render(choose_window)
        picture, mask = photographs[rng.integers(len(photographs))]
        window = choose_window(mask)
        gains = rng.uniform(*BRIGHTNESS_GAINS) * rng.uniform(*CHANNEL_GAINS, 3)
        return np.minimum(picture[window] * gains, 255).astype(np.uint8), mask[window]

    train(segmenter, draw, _small_classes(rendered), steps, TUNING_RATE, rng, on_step)
    segmenter.has_seen_photographs = True
    segmenter.save(out)


def score(
    model: Path | None, folder: Path | None = None, desk: Path | None = None, count: int = 300
) -> dict[str, float]:
    """A model's intersection over union (IoU), by the name of each class that is present.

    Args:
        model: The model file, or None for the shipped one.
        folder: Labelled photographs to score it on. Without it, held-out renders are used.
        desk: The desk file for the renders, or None for the default one.
        count: How many renders.
    """
    segmenter = Segmenter.load(model)
    if folder:
        ious = segmenter.class_ious(read_photographs(folder, segmenter.classes))
    else:
        rng = stream(0, 0, "segmenter's test")
        drawn = _labelled_renders(segmenter, _read_desk(desk), count, rng, held_out=True)
        classes = len(segmenter.classes)
        ious = segmenter.class_ious(paint_example(r, classes, rng, held_out=True) for r in drawn)
    named = zip(segmenter.classes, ious.tolist(), strict=True)
    return {spoken(name): iou for name, iou in named if not math.isnan(iou)}


def mean_iou(ious: dict[str, float]) -> float:
    """The mean of a `score` over the objects, without the background. NaN if there are none."""
    objects = [iou for name, iou in ious.items() if name != BACKGROUND]
    return fmean(objects) if objects else math.nan


def _read_desk(file: Path | None) -> Desk:
    return Layers([Layer.from_file(file or DEFAULT_DESK)]).validate(Desk, ())


def _small_classes(desk: Desk) -> list[str]:
    return [part for part, thing in desk.owners.items() if isinstance(thing, Loose)]


def _labelled_renders(
    segmenter: Segmenter, desk: Desk, count: int, rng: np.random.Generator, *, held_out: bool
) -> Iterator[Render]:
    """So many renders of a desk, whose masks have the segmenter's labels."""
    labels = segmenter.labels_of(desk)
    with closing(renders(desk, rng, held_out=held_out)) as drawn:
        for render in islice(drawn, count):
            yield replace(render, mask=labels[render.mask])


def _render_source(segmenter: Segmenter, desk: Desk, steps: int, rng: np.random.Generator) -> Draw:
    """Render enough desks for so many steps, and return what crops and paints one at random."""
    count = min(steps // STEPS_PER_RENDER + 1, MAX_RENDERS)
    kept = list(_labelled_renders(segmenter, desk, count, rng, held_out=False))

    def draw(choose_window: Callable[[Image], Window]) -> Example:
        render = kept[rng.integers(len(kept))]
        window = choose_window(render.mask)
        crop = Render(render.mask[window], render.shading[window], render.dark[window])
        return paint_example(crop, len(segmenter.classes), rng, held_out=False)

    return draw
