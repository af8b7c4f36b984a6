"""The tidy-up's nine unit motions, which its skills and its world both name."""

from enum import IntEnum


class UnitMotion(IntEnum):
    """One whole manipulation, such as closing the laptop. Its number is the learner's action."""

    CLOSE_LAPTOP = 0
    OPEN_DRAWER = 1
    CLOSE_DRAWER = 2
    LID_ON_BOX = 3
    LID_ON_TUMBLER = 4
    PLACE_TUMBLER = 5
    PLACE_CREAM = 6
    CREAM_IN_DRAWER = 7
    CREAM_IN_BOX = 8


MOTION_NAMES = tuple(motion.name.lower().replace("_", " ") for motion in UnitMotion)
