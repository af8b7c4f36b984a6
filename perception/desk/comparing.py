"""Comparing a desk's mask with the mask of its goal, the same desk when it is tidy."""

from typing import cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.desk.shapes import DeskClass

TOLERANCE = 0.025
"""How far a pixel may be from its goal, as a share of the picture's width: about 3 cm."""
MIN_STRAY_AREA = 0.001
"""The stray pixels that make an object misplaced, as a share of the picture: a third of the cream.
"""
MOVABLE = {
    "laptop": (DeskClass.LAPTOP_BASE,),
    "drawer": (DeskClass.DRAWER,),
    "box's lid": (DeskClass.BOX_LID,),
    "tumbler or its lid": (DeskClass.TUMBLER, DeskClass.TUMBLER_LID),
    "hand cream": (DeskClass.CREAM,),
}
"""What can be out of place, and the classes that show it. An open laptop shows its base."""
ITEM_OF_CLASS = np.array([0, 1, 1, 2, 2, 3, 3, 4, 4, 5], np.uint8)
"""Numbers the items, by `DeskClass`. The two parts of one, such as a box and its lid, share one."""


def stack_with_goal(masks: Image, goals: Image) -> Image:
    """Pair each mask with its goal, from which the items that the mask lacks are erased.

    So one picture of the whole tidy desk serves for a desk with any few of its items.

    Args:
        masks: Shape (lanes, rows, columns).
        goals: The same shape.

    Returns:
        Shape (lanes, 2, rows, columns).
    """
    erased = []
    for mask, goal in zip(masks, goals, strict=True):
        class_is_present = np.isin(ITEM_OF_CLASS, ITEM_OF_CLASS[mask])
        erased.append(np.where(class_is_present[goal], goal, 0))
    return np.stack([masks, np.array(erased)], axis=1)


def out_of_place(mask: Image, goal: Image) -> list[str]:
    """The names of the objects that a mask shows far from where the goal's mask shows them."""
    goal = cast(Image, cv2.resize(goal, mask.shape[::-1], interpolation=cv2.INTER_NEAREST))
    side = 2 * round(TOLERANCE * mask.shape[1]) + 1
    kernel = np.ones((side, side), np.uint8)
    misplaced = []
    for name, classes in MOVABLE.items():
        allowed = cv2.dilate(np.isin(goal, classes).view(np.uint8), kernel)
        stray = np.isin(mask, classes) & (allowed == 0)
        if stray.mean() > MIN_STRAY_AREA:
            misplaced.append(name)
    return misplaced
