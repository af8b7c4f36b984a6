"""A desk beside its goal."""

from typing import cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.desk.shapes import DeskClass

NEAR = 0.025
"""As a share of the picture's width: about 3 cm on the desk."""
MIN_AREA = 0.001
"""As a share of the picture: a third of the hand cream."""
THINGS = {
    "laptop": (DeskClass.LAPTOP_BASE,),
    "drawer": (DeskClass.DRAWER,),
    "box's lid": (DeskClass.BOX_LID,),
    "tumbler or its lid": (DeskClass.TUMBLER, DeskClass.TUMBLER_LID),
    "hand cream": (DeskClass.CREAM,),
}
ITEM_OF_LABEL = np.array([0, 1, 1, 2, 2, 3, 3, 4, 4, 5], np.uint8)


def stack_with_goal(masks: Image, goals: Image) -> Image:
    """For each lane, its mask and its goal's. Items that the desk lacks are left out of the goal,
    so that one picture of the whole tidy desk serves for any few of them.
    """
    shown = [np.isin(ITEM_OF_LABEL, ITEM_OF_LABEL[mask]) for mask in masks]
    kept = [goal * there[goal] for goal, there in zip(goals, shown, strict=True)]
    return np.stack([masks, np.array(kept)], axis=1)


def out_of_place(mask: Image, goal: Image) -> list[str]:
    """The things of which much shows far from where the goal shows them."""
    goal = cast(Image, cv2.resize(goal, mask.shape[::-1], interpolation=cv2.INTER_NEAREST))
    reach = np.ones((2 * round(NEAR * mask.shape[1]) + 1,) * 2, np.uint8)
    stray = {
        thing: np.isin(mask, labels)
        & (cv2.dilate(np.isin(goal, labels).view(np.uint8), reach) == 0)
        for thing, labels in THINGS.items()
    }
    return [thing for thing, pixels in stray.items() if pixels.mean() > MIN_AREA]
