"""How far a ball's path is from a goal."""

import numpy as np

from trialtree.core.spaces import Array


def miss_of(path: Array, goal: Array) -> float:
    """Return how many metres beyond the goal a path comes down through the goal's height.

    A short throw's miss is negative. A path that stays lower than the goal counts from its apex,
    and as shorter by the height that it lacks.

    Args:
        path: The ball's (x, z) over time, (n, 2), in metres.
        goal: The (x, z) of the middle of the rim.
    """
    x, z = (path[path[:, 1].argmax() :] - goal).T
    if z[0] <= 0:
        return float(x[0] + z[0])
    return float(np.interp(0, -z, x))
