"""How far a ball's path is from a goal."""

import numpy as np

from trialtree.core.spaces import Array


def miss_of(path: Array, goal: Array) -> float:
    """How far beyond the goal a path of (x, z) comes down through its height. Short is negative.

    A path that stays lower counts from its top, and as shorter by the height that it lacks.
    """
    x, z = (path[path[:, 1].argmax() :] - goal).T
    if z[0] <= 0:
        return float(x[0] + z[0])
    return float(np.interp(0, -z, x))
