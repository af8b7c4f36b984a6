"""Opening either kind of face reader by the name that a user gives."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors import SafetensorError, safe_open

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.faces.model import ADAPTED_FORMAT, FaceModel, FaceReading

PRETRAINED = "pretrained"
"""The name of the reader for strangers."""


class FaceReader(Protocol):
    """A `FaceModel` or a `PretrainedReader`."""

    @property
    def has_seen_photographs(self) -> bool:
        """Whether it was trained on real faces."""

    def read(self, face: Image) -> FaceReading:
        """Read a crop from the detector, which is `Face.pixels`."""


def open_reader(name: str) -> FaceReader:
    """The reader for strangers if `name` is "pretrained", or else the model in that file.

    Raises:
        InputError: The file is missing or damaged, or the pretrained network cannot be had.
    """
    head = None
    if name != PRETRAINED and (head := _adapted_head(Path(name))) is None:
        return FaceModel.load(Path(name))
    from trialtree.perception.faces import pretrained_reader  # It imports torch, which is slow.

    if head is not None and not (
        head.shape == pretrained_reader.HEAD_SHAPE and np.isfinite(head).all()
    ):
        raise InputError(f"{name}: not a model that `trialtree calibrate face` wrote")
    return pretrained_reader.PretrainedReader.load(head)


def _adapted_head(path: Path) -> Array | None:
    """None for any other file, about which `FaceModel.load` has more to say."""
    with suppress(SafetensorError, OSError), safe_open(path, "np") as file:
        if (file.metadata() or {}).get("format") == ADAPTED_FORMAT:
            return np.asarray(file.get_tensor("head"), dtype=float)
    return None
