"""The segmenter's training loop."""

from collections.abc import Callable, Collection

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from trialtree.core.frame import Image
from trialtree.perception.desk.muon import Muon
from trialtree.perception.desk.segmenter import IGNORED, Example, Segmenter

CROP = 96
"""The side of a training crop, in pixels."""
CROP_SEARCH_STRIDE = 4
"""Only every so many pixels are considered as a crop's centre."""
CROPS_PER_BATCH = 16
PICTURES_PER_BATCH = 4
WHOLE_PICTURE_SHARE = 0.15
"""The last share of the steps sees whole pictures. Until then, crops waste no time on bare desk."""
WARM_UP_SHARE = 0.02
"""The share of the steps over which the learning rate rises from zero."""
DECAY_SHARE = 0.7
"""The share of the steps over which it falls back to zero."""
ADAM_RATE_FACTOR = 0.3
"""Scales the learning rate for the biases and batch norms, which Adam trains."""
EDGE_ODDS, OBJECT_ODDS, BACKGROUND_ODDS = np.array([128, 48, 16], np.uint8)
"""How many in 256 of such pixels count in the loss."""
SMALL_CLASS_WEIGHT = 2.0
"""In the loss, where the small objects would otherwise count for little."""
Window = tuple[slice, slice]
"""The rows and columns of a crop."""
Draw = Callable[[Callable[[Image], Window]], Example]
"""Samples an example, cropped to the window that the given function chooses from its mask."""


def train(
    segmenter: Segmenter,
    draw: Draw,
    small: Collection[str],
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    on_step: Callable[[int], None] = lambda _: None,
) -> None:
    """Train a segmenter in place, by cross-entropy.

    Args:
        segmenter: The model, new or trained already.
        draw: The source of examples.
        small: The names of the classes that count for more.
        steps: How many gradient steps to take.
        learning_rate: Muon's peak rate.
        rng: For the crops, the flips and the pixels that count.
        on_step: Called after each step, with the number taken so far.
    """
    network = segmenter.network.train()
    device = segmenter.device
    by_class = [SMALL_CLASS_WEIGHT if name in small else 1.0 for name in segmenter.classes]
    weights = torch.tensor(by_class, device=device)
    # Where a processor has no bfloat16 of its own, emulating it is slower than float32.
    use_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    muon = Muon(
        (p for p in network.parameters() if p.ndim > 1),
        torch.bfloat16 if use_bfloat16 else torch.float32,
    )
    adam = torch.optim.Adam([p for p in network.parameters() if p.ndim == 1], fused=True)
    for step in range(steps):
        progress = (step + 0.5) / steps
        rate = learning_rate * min(progress / WARM_UP_SHARE, 1, (1 - progress) / DECAY_SHARE)
        adam.param_groups[0]["lr"] = rate * ADAM_RATE_FACTOR
        pictures, masks = _sample_batch(draw, rng, cropped=progress < 1 - WHOLE_PICTURE_SHARE)
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
            logits: Tensor = network(segmenter.inputs(pictures))
        pixels = torch.tensor(_sample_pixels(masks, rng), device=device)
        logits = logits.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, pixels).float()
        truth = torch.tensor(masks, device=device).flatten()[pixels].long()
        network.zero_grad()
        torch.autograd.backward(functional.cross_entropy(logits, truth, weights))
        muon.step(rate)
        adam.step()
        on_step(step + 1)
    network.eval()


def _sample_batch(draw: Draw, rng: np.random.Generator, *, cropped: bool) -> tuple[Image, Image]:
    """Stacked pictures and their stacked masks, each flipped at random."""
    if cropped:
        examples = [draw(lambda mask: _random_crop(mask, rng)) for _ in range(CROPS_PER_BATCH)]
    else:
        examples = [draw(lambda _: np.s_[:, :]) for _ in range(PICTURES_PER_BATCH)]
    height = min(len(mask) for _, mask in examples)
    pictures, masks = [], []
    for picture, mask in examples:
        axes = tuple(np.flatnonzero(rng.random(2) < 0.5).tolist())
        pictures.append(np.flip(picture[:height], axes))
        masks.append(np.flip(mask[:height], axes))
    return np.array(pictures), np.array(masks)


def _sample_pixels(masks: Image, rng: np.random.Generator) -> NDArray[np.intp]:
    """The flat indices of the pixels that count. A loss on all would be slower than the network."""
    stacked = masks.reshape(-1, masks.shape[2])
    edges = cv2.morphologyEx(stacked, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    odds = np.where(edges > 0, EDGE_ODDS, np.where(stacked > 0, OBJECT_ODDS, BACKGROUND_ODDS))
    odds[stacked == IGNORED] = 0
    return np.flatnonzero(rng.integers(256, size=stacked.shape, dtype=np.uint8) < odds)


def _random_crop(mask: Image, rng: np.random.Generator) -> Window:
    """A window around a pixel of one class, which is drawn evenly from those in the mask."""
    coarse = mask[::CROP_SEARCH_STRIDE, ::CROP_SEARCH_STRIDE]
    label = rng.choice(np.unique(coarse))
    pixel = rng.choice(np.argwhere(coarse == label)) * CROP_SEARCH_STRIDE
    corner = pixel - rng.integers(CROP // 4, 3 * CROP // 4, 2)
    top, left = np.clip(corner, 0, np.subtract(mask.shape, CROP))
    return np.s_[top : top + CROP, left : left + CROP]
