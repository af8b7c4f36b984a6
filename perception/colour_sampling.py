"""Measuring an object's colour, from one picture without it and one with it."""

from typing import cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.colour import Colour, to_hsv
from trialtree.perception.masks import connected_components

MIN_CHANGE = 30
"""Grey levels by which a pixel must change, in some channel."""
MIN_SATURATION, MIN_VALUE, MIN_PIXELS = 0.3, 0.15, 20
SHADOW_HUE = 12
"""A shadow turns a pixel's hue by less than this, out of 256, and leaves its saturation."""


def colour_of_newcomer(before: Image, after: Image) -> Colour:
    """Return a colour that picks out what has appeared in a BGR picture.

    Raises:
        NotSeenError: Nothing colourful has appeared, or something else has the same colour.
    """
    blurred = (cast(Image, cv2.blur(image, (3, 3))) for image in (before, after))
    old, new = (to_hsv(image).astype(int) for image in blurred)
    shadow = (np.abs((new[..., 0] - old[..., 0] + 128) % 256 - 128) < SHADOW_HUE) & (
        np.abs(new[..., 1] - old[..., 1]) < MIN_CHANGE
    )
    colourful = (new[..., 1] > 255 * MIN_SATURATION) & (new[..., 2] > 255 * MIN_VALUE)
    changed = (cv2.absdiff(before, after).max(axis=2) > MIN_CHANGE) & colourful & ~shadow
    labels, areas = connected_components(changed)
    if areas.max() < MIN_PIXELS:
        raise NotSeenError("nothing colourful came into the picture. Grey, white or black won't do")
    hues, saturations, values = new[labels == areas.argmax()].T / 256
    turns = np.exp(2j * np.pi * hues)
    middle = turns.mean() * np.exp(1j * np.median(np.angle(turns / turns.mean())))
    spread = np.percentile(np.abs(np.angle(turns / middle, deg=True)), 80)
    colour = Colour(
        hue_deg=round(np.angle(middle, deg=True) % 360),
        tolerance_deg=round(np.clip(2 * spread, 12, 30)),
        min_saturation=round(max(0.6 * np.median(saturations), MIN_SATURATION), 2),
        min_value=round(max(0.4 * np.median(values), MIN_VALUE), 2),
    )
    _, others = connected_components(colour.mask(to_hsv(before)) > 0)
    if others.max() > areas.max() / 4:
        raise NotSeenError(
            "something else in view has its colour. Hide that, or use another colour"
        )
    return colour
