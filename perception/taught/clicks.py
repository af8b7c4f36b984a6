"""Masks from clicks, by SAM 2.1."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.perception import pretrained
from trialtree.perception.masks import Mask, connected_components
from trialtree.perception.taught.features import resized

MAX_CLICKS = 30
SAM_SIDE = 1024
"""SAM 2.1 reads a picture stretched to a square of this many pixels."""
MIN_PART_SHARE = 0.05
"""A part of a mask that is smaller than this share of the largest needs a click of its own."""


class Click(NamedTuple):
    """A pixel that is on a thing, or with `inside=False` one that is not."""

    x: float
    """Pixels from the left."""
    y: float
    """Pixels from the top."""
    inside: bool = True


def checked_clicks(clicks: Iterable[Sequence[float]], picture: Image) -> list[Click]:
    """A user's clicks on one object in a picture. Raises InputError if they will not do."""
    rows, columns, _ = picture.shape
    try:
        points = [Click(float(x), float(y), *map(bool, rest)) for x, y, *rest in clicks]
    except (TypeError, ValueError):
        raise InputError("clicks should be a list, like [(120, 80), (150, 95, False)]") from None
    if not any(click.inside for click in points):
        raise InputError("click on the object first")
    if len(points) > MAX_CLICKS:
        raise InputError(f"over the limit of {MAX_CLICKS} clicks on one object")
    for x, y, _ in points:
        if not (0 <= x < columns and 0 <= y < rows):
            raise InputError(f"the click at {x:g}, {y:g} is outside the {columns}×{rows} picture")
    return points


class SamMasks:
    """Turns clicks on one BGR picture into masks. Making it takes seconds, and a click a moment."""

    def __init__(self, picture: Image) -> None:
        import torch

        self._model = pretrained.shared_model(pretrained.SAM2, "Sam2Model")
        self._rows, self._columns, _ = picture.shape
        self._logits: dict[tuple[Click, ...], Any] = {}
        pixels = pretrained.normalise(resized(picture, SAM_SIDE, SAM_SIDE)[None])
        with torch.inference_mode():
            self._embeddings = self._model.get_image_embeddings(torch.from_numpy(pixels))

    def __call__(self, clicks: Sequence[Click]) -> Mask:
        logits = self._decode(tuple(clicks)).numpy()
        mask = resized(logits, self._columns, self._rows) > 0
        # SAM leaves specks far from the object, too small for a user to see and correct.
        labels, areas = connected_components(mask)
        kept = areas > MIN_PART_SHARE * areas.max()
        kept[[labels[int(y), int(x)] for x, y, inside in clicks if inside]] = True
        return cast(Mask, mask & kept[labels])

    def _decode(self, clicks: tuple[Click, ...]) -> Any:
        """The mask's logits. Each click corrects the mask so far, as SAM was trained."""
        import torch

        if clicks not in self._logits:
            scale = SAM_SIDE / self._columns, SAM_SIDE / self._rows
            points = [(x * scale[0], y * scale[1]) for x, y, _ in clicks]
            first = len(clicks) == 1
            with torch.inference_mode():
                output = self._model(
                    image_embeddings=self._embeddings,
                    input_points=torch.tensor([[points]], dtype=torch.float32),
                    input_labels=torch.tensor([[[int(click.inside) for click in clicks]]]),
                    input_masks=None if first else self._decode(clicks[:-1])[None, None],
                    # One click may mean a part or the whole, so SAM offers three and rates them.
                    multimask_output=first,
                )
            self._logits[clicks] = output.pred_masks[0, 0, output.iou_scores[0, 0].argmax()]
        return self._logits[clicks]
