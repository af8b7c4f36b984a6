"""Colour pictures in, masks out."""

from collections.abc import Iterable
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
from trialtree.perception.desk.shapes import DeskClass

SHIPPED = Path(__file__).with_name("segmenter.safetensors")
MIN_PATCH = 30
"""Pixels. Anything smaller that lies by itself is a speck, not a thing."""
LOGARITHMS = np.log((np.arange(256, dtype=np.float32) + 16) / 128)
OPPONENTS = np.array([[1, 1, 1], [0, -2, 2], [2, -1, -1]], np.float32) / 2
EDGE_SUMS = np.array([[4, 0, 0], [0, 16, 16]], np.float32)
PLANES = 7
MIN_KINSHIP = 0.2
"""The cosine between a fine-tuned model's weights and its parent's. Unrelated ones have about 0."""
IGNORED = 255
"""In a labelled mask, as LabelMe writes its __ignore__."""
Example = tuple[Image, Image]
"""A picture and its mask."""


class Segmenter:
    def __init__(self) -> None:
        self.has_seen_photographs = False
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = DeepLab(PLANES, len(DeskClass)).eval()
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls, path: Path | str | None = None) -> Self:
        file, segmenter = Path(path or SHIPPED), cls()
        if not file.is_file():
            raise InputError(f"{file}: no such file")
        try:
            segmenter.network.load_state_dict(tensors := safetensors.torch.load_file(file))
            with safe_open(file, "np") as opened:
                trained_on = (opened.metadata() or {}).get("trained_on")
        except (SafetensorError, RuntimeError, OSError):
            raise InputError(f"{file}: not a model that `trialtree segmenter` wrote") from None
        segmenter.has_seen_photographs = (
            trained_on == "photographs" if trained_on else _is_fine_tuned(tensors)
        )
        return segmenter

    def save(self, path: Path) -> None:
        """In half precision, which halves the file."""
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        metadata = {"trained_on": "photographs" if self.has_seen_photographs else "renders"}
        write_atomically(path, safetensors.torch.save(tensors, metadata))

    def inputs(self, pictures: Image) -> Tensor:
        planes = np.array([_with_edges(np.ascontiguousarray(picture)) for picture in pictures])
        return torch.as_tensor(planes, device=self.device).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def mask(self, picture: Image) -> Image:
        scores = self.network(self.inputs(picture[None]))[0]
        mask = scores.permute(1, 2, 0).argmax(dim=2).byte().cpu().numpy()
        _, patches, stats, _ = cv2.connectedComponentsWithStats(mask)
        return np.asarray(mask * (stats[:, cv2.CC_STAT_AREA] >= MIN_PATCH)[patches])

    def class_ious(self, examples: Iterable[Example]) -> Array:
        """Each class's intersection over union across all examples. NaN if no true mask has it."""
        size = len(DeskClass)
        confusion = np.zeros((size, size))
        for picture, truth in examples:
            pairs = (truth.astype(int) * size + self.mask(picture))[truth != IGNORED]
            confusion += np.bincount(pairs, minlength=size**2).reshape(size, size)
        union = confusion.sum(axis=0) + confusion.sum(axis=1) - confusion.diagonal()
        return np.asarray(confusion.diagonal() / np.where(confusion.any(axis=1), union, np.nan))


def _is_fine_tuned(tensors: dict[str, Tensor]) -> bool:
    """For a file of format 1, which does not say: whether it is the shipped model, trained on."""
    shipped = safetensors.torch.load_file(SHIPPED)
    batches = next(name for name in shipped if name.endswith("num_batches_tracked"))
    kernels = [name for name, tensor in shipped.items() if tensor.ndim > 1]
    own, parent = (
        torch.cat([model[name].flatten() for name in kernels]).float()
        for model in (tensors, shipped)
    )
    related = torch.cosine_similarity(own, parent, dim=0) > MIN_KINSHIP
    return bool(related and tensors[batches] > shipped[batches])


def _with_edges(picture: Image) -> Any:
    """Brightness and two opposed colours, and how fast each changes across and down.

    A thing may have any colour, so it is known by its edges. Logarithms make those the same in
    shadow as in light.
    """
    colours = cv2.transform(cv2.LUT(picture, LOGARITHMS), OPPONENTS)
    slopes = [cv2.Sobel(colours, -1, *way, ksize=1) for way in ((1, 0), (0, 1))]
    edges = [cv2.transform(slope * slope, EDGE_SUMS) for slope in slopes]
    return cv2.merge([colours, cv2.sqrt(cv2.sqrt(cv2.merge(edges)))])
