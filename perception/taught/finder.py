"""Finding taught objects in a new picture, from coarse to fine.

A classifier of patches points to the likeliest places. Each is enlarged and classified again, which
gives a fine mask, and is then compared with the examples, since the object may be absent.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product
from typing import cast

import cv2
import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.frame import Image
from trialtree.perception.masks import Mask, connected_components
from trialtree.perception.taught.appearance import Appearance, View
from trialtree.perception.taught.close_ups import MARGIN, SIDE, Window, refined_logits
from trialtree.perception.taught.features import (
    PATCH,
    Features,
    colour_features,
    dinov2,
    in_patches,
    require_bgr,
    resized,
    shrunk,
    unit,
)

MIN_PATCHES, MAX_PATCHES = 1000, 1600
"""A picture is cut into so many patches that PATCHES_ON_OBJECT lie on the smallest object."""
PATCHES_ON_OBJECT = 3
COLOUR_WEIGHT = 0.25
"""Colour's share of a similarity. DINOv2 alone hardly tells a red cube from a blue one."""
MAX_CANDIDATES = 3
MIN_PEAK_SHARE = 0.7
"""A place whose best patch has less than this share of the needed score gets no close-up."""
MAX_SIDE = 1280
"""Larger pictures are shrunk first."""

Example = tuple[Image, Mapping[str, Sequence[Mask]]]
"""A BGR picture, and by name the masks of the objects that are marked in it."""


class TaughtFinder:
    """Finds the objects that were marked in a few pictures. It learns when it is first asked.

    Args:
        examples: The pictures and their masks. A picture teaches nothing about an object that is
            not marked in it, so an object need not be marked wherever it shows.

    Attributes:
        names: The objects that it knows.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        self._examples = [_shrunk_example(*example) for example in examples]
        self.names = sorted({name for _, masks in self._examples for name in masks})
        if not self.names:
            raise InputError("no object has been marked and named")
        self._objects: dict[str, Appearance] = {}
        self._last: tuple[Image, Features] | None = None
        smallest = min(
            np.median([mask.mean() for _, masks in self._examples for mask in masks.get(name, ())])
            for name in self.names
        )
        # Enlarging a small picture adds time and no detail.
        native = max(picture[..., 0].size for picture, _ in self._examples) / PATCH**2
        min_patches = min(MIN_PATCHES, native)
        self._patch_count = np.clip(PATCHES_ON_OBJECT / smallest, min_patches, MAX_PATCHES)

    def find(self, image: Image, name: str) -> Image | None:
        """Return a mask that is 255 on an object in a BGR image, or None if it is absent.

        Of several alike, one is found. Further objects in the same image take little time.

        Raises:
            InputError: No object of that name was taught.
        """
        require_bgr(image)
        found = self._search(shrunk(image, MAX_SIDE), name)
        if found is None:
            return None
        rows, columns, _ = image.shape
        return _union([resized(_union([found]), columns, rows) > 127])

    def learn(self) -> None:
        """Load the model and learn every object now, so that the first `find` is quick."""
        for name in self.names:
            self._object(name)

    def _search(self, image: Image, name: str) -> Mask | None:
        known = self._object(name)
        if self._last is None or not np.array_equal(self._last[0], image):
            self._last = image.copy(), self._whole(image)
        far = known.far.scores(self._last[1])
        for peak, region in islice(
            _regions(far, MIN_PEAK_SHARE * known.min_score, image), MAX_CANDIDATES
        ):
            mask, near_peak, view = self._inspect(image, region, known, far / peak)
            # From afar a small object looks larger than it is, so it needs a closer look.
            if mask.any() and Window.around(mask).side < 0.6 * Window.around(region).side:
                mask, near_peak, view = self._inspect(image, mask, known, far / peak)
            if mask.any() and known.accepts(view, score=(2 * peak + near_peak) / 3):
                return mask
        return None

    def _inspect(
        self, image: Image, region: Mask, known: Appearance, far: Features
    ) -> tuple[Mask, float, View]:
        """The object's mask in a close-up of a region, its peak score, and the close-up."""
        window = Window.around(region)
        close_up = window.cut(image)
        features = self._features(close_up)
        scores = known.near.scores(features)
        rows, columns = region.shape
        # The two opinions are weighted by how many patches each has across the window.
        prior = np.average(
            [
                resized(scores / max(scores.max(), known.min_score / 2), SIDE, SIDE),
                window.cut(resized(far, columns, rows)),
            ],
            axis=0,
            weights=[len(scores), window.side * len(far) / rows],
        )
        logits = window.paste(refined_logits(prior, close_up), rows, columns)
        mask = _parts_within(logits > 0, region)
        return mask, float(scores.max()), View.of(features, window.cut(_union([mask])))

    def _features(self, picture: Image) -> Features:
        shapes = np.sqrt(1 - COLOUR_WEIGHT) * unit(dinov2(picture[None])[0])
        colours = np.sqrt(COLOUR_WEIGHT) * colour_features(picture[None])[0]
        return np.concatenate([shapes, colours], axis=-1, dtype=np.float32)

    def _whole(self, picture: Image) -> Features:
        return self._features(in_patches(picture, self._patch_count))

    @cached_property
    def _views(self) -> dict[str, list[tuple[View, list[View]]]]:
        """For each object and each picture in which it is marked: the whole, and its close-ups."""
        views: dict[str, list[tuple[View, list[View]]]] = {name: [] for name in self.names}
        for picture, marked in self._examples:
            whole = self._whole(picture)
            for name, masks in marked.items():
                union = _union(masks)
                windows = [Window.around(*pair) for pair in product(masks, (MARGIN, 1.5 * MARGIN))]
                close_ups = [View.of(self._features(w.cut(picture)), w.cut(union)) for w in windows]
                views[name].append((View.of(whole, union), close_ups))
        return views

    def _object(self, name: str) -> Appearance:
        if name not in self.names:
            raise InputError(unknown("taught object", name, self.names))
        if name not in self._objects:
            wholes, close_ups = map(list, zip(*self._views[name], strict=True))
            others = [self._views[other] for other in self.names if other != name]
            rivals = [view for pictures in others for _, views in pictures for view in views]
            self._objects[name] = Appearance(wholes, close_ups, rivals)
        return self._objects[name]


def _shrunk_example(picture: Image, marked: Mapping[str, Sequence[Mask]]) -> Example:
    masks = {name: [shrunk(_union([m]), MAX_SIDE) > 0 for m in marked[name]] for name in marked}
    return shrunk(picture, MAX_SIDE), masks


def _union(masks: Sequence[Mask]) -> Image:
    return cast(Image, 255 * np.any(masks, axis=0).astype(np.uint8))


def _regions(scores: Features, min_peak: float, picture: Image) -> Iterator[tuple[float, Mask]]:
    """The peaks of a map of patches, highest first, each with its region of the picture."""
    rows, columns, _ = picture.shape
    scores = scores.copy()
    while (peak := float(scores.max())) > min_peak:
        _, labels = cv2.connectedComponents((scores > 0.4 * peak).astype(np.uint8))
        region = (labels == labels.flat[scores.argmax()]).astype(np.float32)
        if (enlarged := resized(region, columns, rows) > 0.4).any():
            yield peak, enlarged
        scores[cv2.dilate(region, np.ones((3, 3))) > 0] = 0


def _parts_within(mask: Mask, region: Mask) -> Mask:
    """The connected part of a mask that overlaps a region most, and any that overlap half as much.

    Something in front of an object may cut it in two.
    """
    labels, overlaps = connected_components(mask, counted=region & mask)
    return cast(Mask, (overlaps > overlaps.max() / 2)[labels])
