"""Semantic segmentation of a colour picture of a desk."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from trialtree.core.errors import InputError
from trialtree.core.files import write_atomically
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.desk.deeplab import DeepLab
from trialtree.perception.desk.desk_file import BACKGROUND, FORMAT_1, Desk

SHIPPED = Path(__file__).with_name("segmenter.safetensors")
FORMAT_1_CLASSES = (BACKGROUND, *FORMAT_1["classes"])
"""The classes of a model file that does not name its own, as the shipped one does not."""
MIN_BLOB_AREA = 30
"""In pixels. A smaller connected component of the foreground is erased as noise."""
LOG_INTENSITY = np.log((np.arange(256, dtype=np.float32) + 16) / 128)
BGR_TO_OPPONENT = np.array([[1, 1, 1], [0, -2, 2], [2, -1, -1]], np.float32) / 2
GRADIENT_WEIGHTS = np.array([[4, 0, 0], [0, 16, 16]], np.float32)
"""Sums squared gradients into one channel for brightness and one for colour."""
INPUT_CHANNELS = 7
MIN_WEIGHT_SIMILARITY = 0.2
"""The cosine similarity of a fine-tuned model to its parent. Unrelated models have about 0."""
IGNORED = 255
"""The value of a true mask's pixels that do not count, as LabelMe writes its __ignore__."""
Example = tuple[Image, Image]
"""A BGR picture, shape (rows, columns, 3), and its true mask, shape (rows, columns)."""


class Segmenter:
    """A network that gives each pixel a class. A new one is untrained: see `load`.

    Args:
        classes: The names of its classes, as `Desk.classes` has them.

    Attributes:
        has_seen_photographs: Whether it was fine-tuned on real pictures, as a real rig requires.
    """

    def __init__(self, classes: Sequence[str] = FORMAT_1_CLASSES) -> None:
        self.classes = tuple(classes)
        self.has_seen_photographs = False
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = DeepLab(INPUT_CHANNELS, len(self.classes)).eval()
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls, path: Path | str | None = None) -> Self:
        """Read a model file, by default the one that Trialtree ships.

        Raises:
            InputError: If the file is missing, or is not a segmenter's.
        """
        file = Path(path or SHIPPED)
        if not file.is_file():
            raise InputError(f"{file}: no such file")
        try:
            tensors = safetensors.torch.load_file(file)
            with safe_open(file, "np") as opened:
                metadata = opened.metadata() or {}
            segmenter = cls(metadata.get("classes", "").split() or FORMAT_1_CLASSES)
            segmenter.network.load_state_dict(tensors)
        except (SafetensorError, RuntimeError, OSError):
            raise InputError(f"{file}: not a model that `trialtree segmenter` wrote") from None
        trained_on = metadata.get("trained_on")
        segmenter.has_seen_photographs = (
            trained_on == "photographs" if trained_on else _is_fine_tuned(tensors)
        )
        return segmenter

    def save(self, path: Path) -> None:
        """Write a model file, with the weights in half precision."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        metadata = {
            "trained_on": "photographs" if self.has_seen_photographs else "renders",
            "classes": " ".join(self.classes),
        }
        write_atomically(path, safetensors.torch.save(tensors, metadata))

    def labels_of(self, desk: Desk) -> Image:
        """Its own label for each of a desk's classes.

        Raises:
            InputError: If it does not know one of them.
        """
        if missing := [name for name in desk.classes if name not in self.classes]:
            raise InputError(
                f"the segmenter's model does not know the desk's {', '.join(missing)}. Give each "
                "part a colour in the desk file, or set rig.calibration.segmenter to a folder from "
                "`trialtree label FOLDER` or to a model from `trialtree segmenter train --desk`"
            )
        return np.array([self.classes.index(name) for name in desk.classes], np.uint8)

    def inputs(self, pictures: Image) -> Tensor:
        """The network's input for BGR pictures of shape (batch, rows, columns, 3)."""
        features = np.array(
            [_colour_and_edge_features(np.ascontiguousarray(picture)) for picture in pictures]
        )
        return torch.as_tensor(features, device=self.device).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def mask(self, picture: Image) -> Image:
        """The class of each pixel of a BGR picture, shape (rows, columns)."""
        logits = self.network(self.inputs(picture[None]))[0]
        mask = logits.permute(1, 2, 0).argmax(dim=2).byte().cpu().numpy()
        _, components, stats, _ = cv2.connectedComponentsWithStats(mask)
        is_large = stats[:, cv2.CC_STAT_AREA] >= MIN_BLOB_AREA
        return np.where(is_large[components], mask, 0)

    def class_ious(self, examples: Iterable[Example]) -> Array:
        """Each class's intersection over union across all examples. NaN if no true mask has it."""
        size = len(self.classes)
        confusion = np.zeros((size, size))
        for picture, truth in examples:
            pairs = (truth.astype(int) * size + self.mask(picture))[truth != IGNORED]
            confusion += np.bincount(pairs, minlength=size**2).reshape(size, size)
        union = confusion.sum(axis=0) + confusion.sum(axis=1) - confusion.diagonal()
        return np.asarray(confusion.diagonal() / np.where(confusion.any(axis=1), union, np.nan))


class NarrowedSegmenter:
    """A model whose masks have one desk's classes. All else that it knows is background."""

    def __init__(self, model: Segmenter, desk: Desk) -> None:
        self.has_seen_photographs = model.has_seen_photographs
        self._model = model
        self._desk_labels = np.zeros(len(model.classes), np.uint8)
        self._desk_labels[model.labels_of(desk)] = np.arange(len(desk.classes))

    def mask(self, picture: Image) -> Image:
        """The index in `Desk.classes` of each pixel of a BGR picture, shape (rows, columns)."""
        return self._desk_labels[self._model.mask(picture)]


def _is_fine_tuned(tensors: dict[str, Tensor]) -> bool:
    """Whether these are the shipped weights, trained further. A file of format 1 does not say."""
    shipped = safetensors.torch.load_file(SHIPPED)
    batches = next(name for name in shipped if name.endswith("num_batches_tracked"))
    kernels = [name for name, tensor in shipped.items() if tensor.ndim > 1]
    own, parent = (
        torch.cat([model[name].flatten() for name in kernels]).float()
        for model in (tensors, shipped)
    )
    related = torch.cosine_similarity(own, parent, dim=0) > MIN_WEIGHT_SIMILARITY
    return bool(related and tensors[batches] > shipped[batches])


def _colour_and_edge_features(picture: Image) -> Any:
    """Seven channels: three opponent colours, and their gradients' strength along x and y.

    An object may have any colour, so it is known by its edges. Log intensities make those the same
    in shadow as in light.
    """
    colours = cv2.transform(cv2.LUT(picture, LOG_INTENSITY), BGR_TO_OPPONENT)
    gradients = [cv2.Sobel(colours, -1, dx, dy, ksize=1) for dx, dy in ((1, 0), (0, 1))]
    edges = [cv2.transform(gradient * gradient, GRADIENT_WEIGHTS) for gradient in gradients]
    return cv2.merge([colours, cv2.sqrt(cv2.sqrt(cv2.merge(edges)))])
