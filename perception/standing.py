"""Learning an object's colours, and where it stands, from pictures with and without it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.stats import circmean

from trialtree.core.frame import Image
from trialtree.perception.blobs import CHANGED_PIXEL, NotSeenError
from trialtree.perception.colour import Colour, to_hsv

MIN_PIXELS = 40
BODY_ROWS = (0.3, 0.9)
CAP_ROWS = (0.0, 0.08)
"""Shares of its height, from the top."""


@dataclass(frozen=True)
class Standing:
    base_px: tuple[float, float]
    body_hue_deg: float
    top_hue_deg: float


def find_standing(empty: Image, with_object: Image) -> Standing:
    """The largest coloured thing that is in only the second picture. Grey shadows do not count."""
    hsv, least = to_hsv(with_object), Colour(hue_deg=0)
    changed = cv2.absdiff(empty, with_object).max(axis=2) > CHANGED_PIXEL
    coloured = (hsv[..., 1:] >= 255 * np.array([least.min_saturation, least.min_value])).all(axis=2)
    mask = changed & coloured
    # Where two colours meet they may mix to grey, which must not part the cap from the body.
    joined = cv2.dilate(mask.astype(np.uint8), np.ones((5, 5), np.uint8))
    count, labels = cv2.connectedComponents(joined)
    areas = np.bincount(labels[mask], minlength=count)
    if areas.max() < MIN_PIXELS:
        raise NotSeenError("nothing brightly coloured came into view. Wrap it in coloured tape")
    rows, columns = np.nonzero(mask & (labels == areas.argmax()))
    down = (rows - rows.min()) / max(np.ptp(rows), 1)

    def hue(span: tuple[float, float]) -> float:
        chosen = (span[0] <= down) & (down <= span[1])
        return round(float(circmean(hsv[rows[chosen], columns[chosen], 0] * (360 / 256), 360)), 1)

    base = round(float(columns[down > 0.5].mean()), 1), float(rows.max())
    return Standing(base, hue(BODY_ROWS), hue(CAP_ROWS))
