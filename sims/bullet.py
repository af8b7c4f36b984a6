"""PyBullet as the worlds use it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from trialtree.core.bullet import BulletClient
from trialtree.core.bullet import pybullet as pybullet
from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array

STEP = 1 / 500
"""Seconds of one physics step."""
URDF_FLAGS = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
OPENCV_TO_OPENGL = np.diag([1, -1, -1, 1])
"""From a camera frame that looks along z to PyBullet's, which looks along −z, or back."""


class Bullet(BulletClient):
    """A private PyBullet server for a world. Each function of `pybullet` is a method."""

    @classmethod
    def with_gravity(cls) -> "Bullet":
        """A server whose steps are STEP long, and do not depend on what it simulated before."""
        bullet = cls()
        bullet.setGravity(0, 0, -GRAVITY)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=STEP, numSolverIterations=20, deterministicOverlappingPairs=1
        )
        return bullet

    def load(self, urdf: str) -> int:
        """Add a body from the text of a URDF file, with its own inertias and true cylinders."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "body.urdf")
            path.write_text(urdf, encoding="utf-8")
            return int(self.loadURDF(str(path), flags=URDF_FLAGS))


def between_steps(log: Array, time: float) -> Array:
    """Interpolate a log with a row each STEP at `time` seconds. After its end, its last row."""
    index = min(time / STEP, len(log) - 1)
    before = min(int(index), len(log) - 2)
    return np.asarray(log[before] + (index - before) * (log[before + 1] - log[before]))
