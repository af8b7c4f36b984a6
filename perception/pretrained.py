"""Loading pretrained models, from the model hub or a user's folder. They need the extra `vision`.

Each model is pinned to one revision, and only its safetensors weights are read, never a pickle.
"""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from trialtree.core.errors import InputError, import_extra

FOLDER_VARIABLE = "TRIALTREE_MODELS"
"""The environment variable that names a folder of models. One that is there is not downloaded."""
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a model on the Hugging Face hub."""

    repository: str
    revision: str
    """The commit's hash."""

    @property
    def name(self) -> str:
        """The repository's name without its owner, which is also its name in a folder of models."""
        return self.repository.split("/")[1]


DINOV2 = Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
"""General visual features: 384 numbers for each patch of 14 pixels. Apache-2.0, 88 MB."""
SAM2 = Checkpoint("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
"""Masks from clicks, in pictures and through videos. Apache-2.0, 156 MB."""


def users_copy(name: str) -> Path | None:
    """The subfolder `name` of the user's folder of models, if there is one.

    Raises:
        InputError: `FOLDER_VARIABLE` names no folder.
    """
    if not (folder := os.environ.get(FOLDER_VARIABLE)):
        return None
    if not Path(folder).is_dir():
        raise InputError(f"{FOLDER_VARIABLE}: {folder}: no such folder")
    return copy if (copy := Path(folder, name).absolute()).is_dir() else None


def load_model(checkpoint: Checkpoint, architecture: str, **config: Any) -> Any:
    """Load a model for inference, downloading it the first time.

    Args:
        checkpoint: Which model.
        architecture: The name of its class in `transformers`, such as "Dinov2Model".
        config: Values that replace those of its configuration.

    Raises:
        InputError: The extra is not installed, or the model cannot be had.
    """
    transformers = import_extra("transformers", "vision")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = users_copy(checkpoint.name)
    try:
        model, loading = getattr(transformers, architecture).from_pretrained(
            folder or checkpoint.repository,
            revision=checkpoint.revision,
            use_safetensors=True,
            output_loading_info=True,
            **config,
        )
        # transformers fills in missing weights at random, which would give wrong answers quietly.
        if loading["missing_keys"]:
            raise ValueError("it holds another model")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"the model {checkpoint.repository} could not be loaded from "
            f"{folder or 'the model hub'}. With a network, run `hf download "
            f"{checkpoint.repository} --revision {checkpoint.revision} --include '*.json' "
            f"--include '*.safetensors' --local-dir FOLDER/{checkpoint.name}`, and set "
            f"{FOLDER_VARIABLE}=FOLDER"
        ) from error
    return model.eval().requires_grad_(False)


@cache
def shared_model(checkpoint: Checkpoint, architecture: str) -> Any:
    """`load_model`, but once in a process. Its users must not change it."""
    return load_model(checkpoint, architecture)


def normalise(images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Turn BGR images, (..., rows, columns, 3), into a model input, (..., 3, rows, columns)."""
    rgb = (images[..., ::-1].astype(np.float32) / 255 - IMAGENET_MEAN) / IMAGENET_STD
    return np.ascontiguousarray(np.moveaxis(rgb, -1, -3))
