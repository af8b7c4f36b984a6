"""Comparing a desk's mask with the mask of its goal, the same desk when it is tidy."""

from typing import cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.things import Drawer, HingedLid, Loose, Thing

TOLERANCE = 0.025
"""How far a pixel may be from its goal, as a share of the picture's width: about 3 cm."""
MIN_STRAY_AREA = 0.001
"""The stray pixels that make a thing misplaced, as a share of the picture: about 10 cm²."""


def stack_with_goal(desk: Desk, masks: Image, goals: Image) -> Image:
    """Pair each mask with its goal, from which the things that the mask lacks are erased.

    So one picture of the whole tidy desk serves for a desk with any few of its things.

    Args:
        desk: The desk file.
        masks: Shape (lanes, rows, columns).
        goals: The same shape.

    Returns:
        Shape (lanes, 2, rows, columns).
    """
    names = list(desk.things)
    thing_of_class = np.array([len(names)] + [names.index(t.name) for t in desk.owners.values()])
    erased = []
    for mask, goal in zip(masks, goals, strict=True):
        thing_is_present = np.bincount(thing_of_class[mask].ravel(), minlength=len(names) + 1) > 0
        erased.append(np.where(thing_is_present[thing_of_class][goal], goal, 0))
    return np.stack([masks, np.array(erased)], axis=1)


def out_of_place(desk: Desk, mask: Image, goal: Image) -> list[str]:
    """The names of what a mask shows far from where the goal's mask shows it."""
    goal = cast(Image, cv2.resize(goal, mask.shape[::-1], interpolation=cv2.INTER_NEAREST))
    side = 2 * round(TOLERANCE * mask.shape[1]) + 1
    kernel = np.ones((side, side), np.uint8)
    misplaced = []
    for name, parts in map(_telltale_parts, desk.things.values()):
        labels = [desk.labels[part] for part in parts]
        allowed = cv2.dilate(np.isin(goal, labels).view(np.uint8), kernel)
        stray = np.isin(mask, labels) & (allowed == 0)
        if stray.mean() > MIN_STRAY_AREA:
            misplaced.append(spoken(name))
    return misplaced


def _telltale_parts(thing: Thing) -> tuple[str, list[str]]:
    """What to call a thing that is untidy, and the parts that then show where they should not."""
    if isinstance(thing, HingedLid):
        return thing.name, [thing.body]
    if isinstance(thing, Drawer):
        return thing.moving_part, [thing.moving_part]
    if not isinstance(thing, Loose):
        return f"{thing.name}'s lid", [thing.lid] if thing.lid else []
    if thing.lid:
        return f"{thing.name} or its lid", [thing.body, thing.lid]
    return thing.name, [thing.body]
