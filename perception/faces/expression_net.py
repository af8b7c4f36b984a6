"""The pretrained expression network of face-api.js, run in torch.

Its weights are under the MIT licence. Their author says that they were trained on public data sets
and on pictures scraped from the web, but not on which.
"""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from trialtree.core.errors import InputError
from trialtree.core.files import read_bytes, write_atomically
from trialtree.core.spaces import Array
from trialtree.perception.pretrained import FOLDER_VARIABLE, users_copy

NAME = "face-api.js"
"""Its name in a folder of models."""
SOURCE = (
    "https://raw.githubusercontent.com/justadudewhohacks/face-api.js/"
    "a86f011d72124e5fb93e59d5c4ab98f699dd5c9c/weights/"
)
FILES = ("face_expression_model-weights_manifest.json", "face_expression_model-shard1")
SHA256 = "e2092950185e9c9a8838192babc07062cd7cdaa7712174c027d2933dd051396a"
"""The digest of the manifest's entries and the weights."""
DOWNLOAD_TIMEOUT = 30  # s
EXPRESSIONS = ("neutral", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
"""The network's classes, in order."""
SIDE = 112
"""The side of its input, in pixels."""
FEATURES = 256
MEAN_RGB = (122.782, 117.001, 104.298)


@dataclass(frozen=True, eq=False)
class ExpressionNet:
    """Four dense blocks of depthwise separable convolutions, and a linear head."""

    tensors: dict[str, torch.Tensor]
    """By their names and in their layout in TensorFlow.js."""

    @classmethod
    def load(cls) -> "ExpressionNet":
        """Read it from the user's folder of models, or else from its author's repository, once.

        Raises:
            InputError: It cannot be had, or the files are not the pinned ones.
        """
        if folder := users_copy(NAME):
            return cls(_decode([read_bytes(folder / file) for file in FILES], folder))
        cache = Path(torch.hub.get_dir(), NAME)
        if all((cache / file).is_file() for file in FILES):
            return cls(_decode([read_bytes(cache / file) for file in FILES], cache))
        contents = [_download(file) for file in FILES]
        net = cls(_decode(contents, SOURCE))
        cache.mkdir(parents=True, exist_ok=True)
        for file, content in zip(FILES, contents, strict=True):
            write_atomically(cache / file, content)
        return net

    @property
    def head(self) -> Array:
        """From features to the logits of EXPRESSIONS, with the bias last: (FEATURES + 1, 7)."""
        return np.vstack([self.tensors["fc/weights"], self.tensors["fc/bias"]]).astype(float)

    def features(self, faces: NDArray[np.uint8]) -> Array:
        """The features, (n, FEATURES), of grey faces of shape (n, SIDE, SIDE)."""
        x = (torch.from_numpy(faces)[:, None] - torch.tensor(MEAN_RGB)[:, None, None]) / 255
        for block in range(4):
            # TensorFlow's "same" padding is one-sided at a stride of 2.
            padded = functional.pad(x, (0, 1, 0, 1))
            total = self._convolve(padded, f"dense{block}/conv0", stride=2, padding=0).relu()
            for layer in (1, 2, 3):
                total = total + self._convolve(total.relu(), f"dense{block}/conv{layer}")
            x = total.relu()
        return x.mean(dim=(2, 3)).double().numpy()

    def _convolve(
        self, x: torch.Tensor, layer: str, stride: int = 1, padding: int = 1
    ) -> torch.Tensor:
        bias = self.tensors[f"{layer}/bias"]
        if (dense := self.tensors.get(f"{layer}/filters")) is not None:
            return functional.conv2d(x, dense.permute(3, 2, 0, 1), bias, stride, padding)
        depthwise = self.tensors[f"{layer}/depthwise_filter"].permute(2, 3, 0, 1)
        x = functional.conv2d(x, depthwise, None, stride, padding, groups=len(depthwise))
        return functional.conv2d(
            x, self.tensors[f"{layer}/pointwise_filter"].permute(3, 2, 0, 1), bias
        )


def _download(file: str) -> bytes:
    try:
        with urlopen(SOURCE + file, timeout=DOWNLOAD_TIMEOUT) as response:
            return bytes(response.read())
    except OSError as error:
        raise InputError(
            f"the pretrained face reader could not be downloaded ({error}). With a network, save "
            f"{' and '.join(FILES)} from {SOURCE} in FOLDER/{NAME}, and set "
            f"{FOLDER_VARIABLE}=FOLDER"
        ) from None


def _decode(contents: list[bytes], origin: Path | str) -> dict[str, torch.Tensor]:
    """Read TensorFlow.js's format: tensors end to end, as float32 or quantised to bytes."""
    manifest, data = contents
    try:
        entries = json.loads(manifest)[0]["weights"]
    except (ValueError, LookupError, TypeError):
        entries = None
    if hashlib.sha256(json.dumps(entries).encode() + data).hexdigest() != SHA256:
        raise InputError(f"{origin}: these are not the face reader's files, from {SOURCE}")
    tensors, offset = {}, 0
    for entry in entries:
        quantised = entry.get("quantization")
        values = np.frombuffer(
            data, "u1" if quantised else "<f4", math.prod(entry["shape"]), offset
        )
        offset += values.nbytes
        if quantised:
            values = values * quantised["scale"] + quantised["min"]
        tensors[entry["name"]] = torch.tensor(values, dtype=torch.float32).reshape(entry["shape"])
    return tensors
