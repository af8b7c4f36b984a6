"""Measuring an object's colours and where it stands, by background subtraction."""

from dataclasses import dataclass

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.blobs import CHANGE_THRESHOLD, NotSeenError
from trialtree.perception.colour import Colour, to_hsv
from trialtree.perception.masks import connected_components

MIN_AREA_PX = 40
BODY_ROWS = (0.3, 0.9)
"""The part in which the body's hue is measured, as fractions of the height from the top."""
CAP_ROWS = (0.0, 0.08)
"""The part in which the top's hue is measured."""


@dataclass(frozen=True)
class Standing:
    """How an object that stands on the table appears."""

    base_px: tuple[float, float]
    """The pixel (u, v) at the middle of its base."""
    body_hue_deg: float
    top_hue_deg: float


def find_standing(empty: Image, with_object: Image) -> Standing:
    """Measure the largest coloured object that is in only the second image.

    Grey shadows do not count.

    Args:
        empty: A BGR image of the scene.
        with_object: The same scene, with the object standing in it.

    Raises:
        NotSeenError: Nothing brightly coloured has appeared.
    """
    hsv = to_hsv(with_object)
    default = Colour(hue_deg=0)
    thresholds = 255 * np.array([default.min_saturation, default.min_value])
    changed = cv2.absdiff(empty, with_object).max(axis=2) > CHANGE_THRESHOLD
    coloured = (hsv[..., 1:] >= thresholds).all(axis=2)
    mask = changed & coloured
    # Where two colours meet they may mix to grey, which must not part the cap from the body.
    joined = cv2.dilate(mask.astype(np.uint8), np.ones((5, 5), np.uint8))
    labels, areas = connected_components(np.asarray(joined) > 0, counted=mask)
    if areas.max() < MIN_AREA_PX:
        raise NotSeenError("nothing brightly coloured came into view. Wrap it in coloured tape")
    rows, columns = np.nonzero(mask & (labels == areas.argmax()))
    down = (rows - rows.min()) / max(np.ptp(rows), 1)

    def hue(span: tuple[float, float]) -> float:
        chosen = (span[0] <= down) & (down <= span[1])
        directions = np.exp(2j * np.pi / 256 * hsv[rows[chosen], columns[chosen], 0])
        return round(float(np.angle(directions.mean(), deg=True) % 360), 1)  # The circular mean.

    base = round(float(columns[down > 0.5].mean()), 1), float(rows.max())
    return Standing(base, hue(BODY_ROWS), hue(CAP_ROWS))
