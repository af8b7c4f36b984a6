"""Training a segmenter on the examples that it is handed."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trialtree.core.frame import Image
from trialtree.perception.desk.muon import Muon
from trialtree.perception.desk.segmenter import IGNORED, Example, Segmenter
from trialtree.perception.desk.shapes import DeskClass

CROP, CROPS_IN_BATCH, WHOLES_IN_BATCH = 96, 16, 4
ADAM_SHARE = 0.3
"""Of the rate, for the biases and the batch norms."""
WHOLE_SHARE = 0.15
"""Crops about things waste no time on bare desk. The last steps see pictures whole."""
EDGE_CHANCE, THING_CHANCE, DESK_CHANCE = np.array([128, 48, 16], np.uint8)
"""In 256, that a pixel counts in a step."""
WEIGHTS = {DeskClass.TUMBLER: 2.0, DeskClass.TUMBLER_LID: 2.0, DeskClass.CREAM: 2.0}
"""The small things would otherwise count for little."""
Window = tuple[slice, slice]
Draw = Callable[[Callable[[Image], Window]], Example]
"""Gives an example, cut to the window that a function chooses from its mask."""


def train(
    segmenter: Segmenter,
    draw: Draw,
    steps: int,
    rate: float,
    rng: np.random.Generator,
    on_step: Callable[[int], None] = lambda _: None,
) -> None:
    network, device = segmenter.network.train(), segmenter.device
    weights = torch.tensor([WEIGHTS.get(label, 1.0) for label in DeskClass], device=device)
    # Where a processor has no bfloat16 of its own, imitating it is slower than float32.
    halved = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    muon = Muon(
        (p for p in network.parameters() if p.ndim > 1), torch.bfloat16 if halved else torch.float32
    )
    adam = torch.optim.Adam([p for p in network.parameters() if p.ndim == 1], fused=True)
    for step in range(steps):
        done = (step + 0.5) / steps
        now = rate * min(done / 0.02, 1, (1 - done) / 0.7)
        adam.param_groups[0]["lr"] = now * ADAM_SHARE
        if done < 1 - WHOLE_SHARE:
            batch = [draw(lambda mask: _crop(mask, rng)) for _ in range(CROPS_IN_BATCH)]
        else:
            batch = _same_size([draw(lambda _: np.s_[:, :]) for _ in range(WHOLES_IN_BATCH)])
        pictures, masks = map(np.array, zip(*(_flipped(e, rng) for e in batch), strict=True))
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            scores: Tensor = network(segmenter.inputs(pictures))
        chosen = torch.tensor(_telling_pixels(masks, rng), device=device)
        scores = scores.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, chosen).float()
        truth = torch.tensor(masks, device=device).flatten()[chosen].long()
        network.zero_grad()
        torch.autograd.backward(functional.cross_entropy(scores, truth, weights))
        muon.step(now)
        adam.step()
        on_step(step + 1)
    network.eval()


def _telling_pixels(masks: Image, rng: np.random.Generator) -> NDArray[np.intp]:
    """A sample, since the loss on every pixel would take longer than the network does."""
    stacked = masks.reshape(-1, masks.shape[2])
    edges = cv2.morphologyEx(stacked, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    chances = np.where(edges > 0, EDGE_CHANCE, np.where(stacked > 0, THING_CHANCE, DESK_CHANCE))
    chances[stacked == IGNORED] = 0
    return np.flatnonzero(rng.integers(256, size=stacked.shape, dtype=np.uint8) < chances)


def _crop(mask: Image, rng: np.random.Generator) -> Window:
    """About a class that is drawn evenly from those that show."""
    coarse = mask[::4, ::4]
    near = rng.choice(np.argwhere(coarse == rng.choice(np.unique(coarse)))) * 4
    corner = near - rng.integers(CROP // 4, 3 * CROP // 4, 2)
    top, left = np.clip(corner, 0, np.subtract(mask.shape, CROP))
    return np.s_[top : top + CROP, left : left + CROP]


def _same_size(examples: list[Example]) -> list[Example]:
    height = min(len(mask) for _, mask in examples)
    return [(picture[:height], mask[:height]) for picture, mask in examples]


def _flipped(example: Example, rng: np.random.Generator) -> Example:
    axes = tuple(np.flatnonzero(rng.random(2) < 0.5).tolist())
    return np.flip(example[0], axes), np.flip(example[1], axes)
