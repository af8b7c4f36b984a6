"""SAM 2 (Ravi et al. 2024) on a small window of a frame: masks from a click, or from memory.

A window that moves with an object has a twentieth of the model's usual pixels. That is far quicker
than whole frames, and shows a small object larger.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from trialtree.core.errors import import_extra
from trialtree.core.frame import Frame, Image
from trialtree.core.spaces import Array
from trialtree.perception.pretrained import SAM2, load_model, normalise
from trialtree.perception.silhouette import Silhouette

SIDE = 224
"""The side of the input, in pixels. The encoder's attention windows tile it without padding."""
MIN_WINDOW = 64
"""The min side of a window, in the frame's pixels."""
MIN_AREA = 30
"""The min area of a mask, in the input's pixels."""
MIN_QUALITY = 0.3
"""The min intersection over union that the model must predict for a click's mask."""


@dataclass(frozen=True, eq=False)
class Window:
    """A square of a frame, which may reach beyond it."""

    centre: Array
    """Its middle, as a pixel (u, v)."""
    side: float
    """In pixels."""

    @property
    def _scale(self) -> float:
        return SIDE / max(self.side, MIN_WINDOW)

    def to_input(self, pixels: ArrayLike) -> Array:
        """Where pixels of the frame, (..., 2), lie in the model's input."""
        return np.asarray((np.asarray(pixels) - self.centre) * self._scale + (SIDE - 1) / 2)

    def tensor(self, image: Image) -> Any:
        """The model's input, shape (1, 3, SIDE, SIDE)."""
        side = round(SIDE / self._scale)
        # Cut at the frame's own scale, so that shrinking can average.
        shift = np.column_stack([np.eye(2), (side - 1) / 2 - self.centre])
        cut = cv2.warpAffine(image, shift, (side, side), borderValue=(128, 128, 128))
        method = cv2.INTER_AREA if side > SIDE else cv2.INTER_CUBIC
        resized = cast(Image, cv2.resize(cut, (SIDE, SIDE), interpolation=method))
        return _torch().from_numpy(normalise(resized[None]))

    def silhouette(self, logits: Any, time: float = 0) -> Silhouette | None:
        """The outline of the model's mask, without specks, in the frame's pixels.

        A clear object's mask may come in pieces, whose convex hull is then taken.
        """
        mask = cv2.resize(logits.numpy(), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) > 0
        pieces, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        areas = [cv2.contourArea(piece) for piece in pieces]
        if max(areas, default=0) < MIN_AREA:
            return None
        kept = [piece for piece, area in zip(pieces, areas, strict=True) if area > max(areas) / 5]
        outline = kept[0] if len(kept) == 1 else cv2.convexHull(np.vstack(kept))
        return Silhouette((outline[:, 0] - (SIDE - 1) / 2) / self._scale + self.centre, time)

    def cuts_off(self, silhouette: Silhouette) -> bool:
        """Whether an outline reaches the window's edge, so that the object may go on beyond."""
        return bool(np.abs(self.to_input(silhouette.outline) - SIDE / 2).max() > SIDE / 2 - 3)


class Memory:
    """SAM 2's memory of an object: one example, and the last few frames.

    Args:
        image: A BGR picture.
        example: The object in it.
        side: The side of a window around it, in pixels.
    """

    def __init__(self, image: Image, example: Silhouette, side: float) -> None:
        window, torch = Window(example.centre, side), _torch()
        mask = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillPoly(mask, [np.rint(window.to_input(example.outline)).astype(np.int32)], [1])
        self._session = import_extra("transformers", "vision").Sam2VideoInferenceSession(
            video_height=SIDE, video_width=SIDE, dtype=torch.float32
        )
        self._session.add_mask_inputs(
            self._session.obj_id_to_idx(1), 0, torch.from_numpy(mask)[None, None]
        )
        self._session.obj_with_new_inputs = [1]
        self._index = -1
        self._step(window.tensor(image))

    def segment(self, frame: Frame, window: Window) -> Silhouette | None:
        """The object in a window of the next frame, unless the model takes it to be hidden."""
        return window.silhouette(self._step(window.tensor(frame.image())), frame.time)

    def forget_last(self) -> None:
        """Let the next frame take the place of the last."""
        self._index -= 1
        self._session.cache.clear_all()

    def _step(self, pixels: Any) -> Any:
        self._index += 1
        with _torch().inference_mode():
            return _model()(self._session, self._index, pixels).pred_masks[0, 0]


def _torch() -> Any:
    return import_extra("torch", "vision")


@cache
def _model() -> Any:
    grids = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    return load_model(
        SAM2,
        "Sam2VideoModel",
        image_size=SIDE,
        memory_attention_rope_feat_sizes=grids[-1],
        prompt_encoder_config={"image_size": SIDE},
        vision_config={"backbone_feature_sizes": grids},
    )


def masks_at_centre(image: Image, window: Window) -> Iterator[tuple[float, Silhouette]]:
    """Yield the whole masks that the model offers for a click at a window's centre, with IoUs."""
    model, torch = _model(), _torch()
    with torch.inference_mode():
        *fine, coarse = model.get_image_embeddings(window.tensor(image))
        point, label = torch.full((1, 1, 1, 2), (SIDE - 1) / 2), torch.ones(1, 1, 1, dtype=int)
        sparse, dense = model.get_prompt_embeddings(input_points=point, input_labels=label)
        masks, qualities, *_ = model.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=model.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=fine,
        )
    for logits, quality in zip(masks[0, 0], qualities[0, 0].tolist(), strict=True):
        found = window.silhouette(logits)
        if found and quality > MIN_QUALITY and not window.cuts_off(found):
            yield quality, found
