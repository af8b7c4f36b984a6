"""Pretrained features of a picture's patches, on which everything that is taught rests."""

from functools import cache
from typing import TypeVar, cast

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.perception import pretrained

T = TypeVar("T", bound=np.uint8 | np.float32)
PATCH = 14
"""The side of a patch, in pixels."""
LOG_BGR_TO_OPPONENT = np.array([[0.25, 0.25, 0.25], [0, -2, 2], [2, -1, -1]])
"""Brightness, red against green, and blue against yellow, each scaled by how much it matters."""
COLOUR_SIZE = 32
Features = NDArray[np.float32]


def dinov2(pictures: Image) -> Features:
    """Describe patches by DINOv2-small. Those that are alike have a high cosine similarity.

    Args:
        pictures: BGR, shape (batch, rows, columns, 3), with sides of whole patches.

    Returns:
        Shape (batch, rows / PATCH, columns / PATCH, 384).
    """
    import torch

    model = pretrained.shared_model(pretrained.DINOV2, "Dinov2Model")
    count, rows, columns, _ = pictures.shape
    with torch.inference_mode():
        tokens = model(torch.from_numpy(pretrained.normalise(pictures))).last_hidden_state
    return cast(Features, tokens[:, 1:].reshape(count, rows // PATCH, columns // PATCH, -1).numpy())


def require_bgr(picture: Image) -> None:
    """Raise InputError unless it is an array that holds a colour picture."""
    is_bytes = isinstance(picture, np.ndarray) and picture.dtype == np.uint8
    if not is_bytes or picture.shape[2:] != (3,) or not picture.size:
        raise InputError("a picture should be uint8 in BGR order, of shape (rows, columns, 3)")


def unit(vectors: Features) -> Features:
    """Scale vectors along the last axis to a length of 1. Zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return cast(Features, vectors / np.maximum(lengths, 1e-9))


def resized(picture: NDArray[T], columns: int, rows: int) -> NDArray[T]:
    """Resize a picture or a map of floats, without aliasing."""
    method = cv2.INTER_AREA if columns < picture.shape[1] else cv2.INTER_LINEAR
    return cast(NDArray[T], cv2.resize(picture, (columns, rows), interpolation=method))


def shrunk(picture: Image, max_side: int) -> Image:
    """The picture itself, or a smaller copy if a side is longer than `max_side` pixels."""
    scale = max_side / max(picture.shape[:2])
    rows, columns = (max(round(side * scale), 1) for side in picture.shape[:2])
    return resized(picture, columns, rows) if scale < 1 else picture


def in_patches(picture: Image, count: float) -> Image:
    """Resize a picture to about so many whole patches, keeping its proportions."""
    rows, columns, _ = picture.shape
    scale = np.sqrt(count / (rows * columns))
    return resized(picture, *(PATCH * max(round(side * scale), 1) for side in (columns, rows)))


def colour_features(pictures: Image) -> Features:
    """A unit vector for the colours of each patch, laid out as `dinov2`'s are.

    They are Fourier features of log colours, so the dot product of two is a smooth kernel. Shade
    changes it little, and hue much.
    """
    count, rows, columns, _ = pictures.shape
    samples = np.log(pictures[:, 1::2, 1::2].astype(np.float32) + 16)
    phases = samples @ _colour_frequencies()
    waves = np.concatenate([np.cos(phases), np.sin(phases)], axis=-1)
    by_patch = waves.reshape(count, rows // PATCH, PATCH // 2, columns // PATCH, PATCH // 2, -1)
    return unit(by_patch.mean(axis=(2, 4)))


@cache
def _colour_frequencies() -> Features:
    """Evenly spread draws from a normal distribution, which make the kernel a Gaussian."""
    uniform = scipy.stats.qmc.Halton(3, scramble=False).random(COLOUR_SIZE // 2 + 1)[1:]
    draws = scipy.stats.norm.ppf(uniform)
    return np.asarray(LOG_BGR_TO_OPPONENT.T @ draws.T, np.float32)
