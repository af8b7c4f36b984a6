"""A private PyBullet server for each user, so that several runs can share a process."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array

STEP = 1 / 500
"""Seconds of one physics step."""


def _import_quietly() -> ModuleType:
    # PyBullet prints its build time from C, past sys.stderr.
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            return import_module("pybullet")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


pybullet = _import_quietly()


class Bullet:
    """A private PyBullet server with no window. Each function of `pybullet` is a method."""

    def __init__(self) -> None:
        self._client: int = pybullet.connect(pybullet.DIRECT)

    @classmethod
    def with_gravity(cls) -> "Bullet":
        """A server whose steps are STEP long, and do not depend on what it simulated before."""
        bullet = cls()
        bullet.setGravity(0, 0, -GRAVITY)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=STEP, numSolverIterations=20, deterministicOverlappingPairs=1
        )
        return bullet

    def __getattr__(self, name: str) -> Callable[..., Any]:
        bound = partial(getattr(pybullet, name), physicsClientId=self._client)
        setattr(self, name, bound)
        return bound

    def load(self, urdf: str) -> int:
        """Add a body from the text of a URDF file, with its own inertias and true cylinders."""
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
        with TemporaryDirectory() as folder:
            path = Path(folder, "body.urdf")
            path.write_text(urdf, encoding="utf-8")
            return int(self.loadURDF(str(path), flags=flags))


def between_steps(log: Array, time: float) -> Array:
    """Interpolate a log with a row each STEP at `time` seconds. After its end, its last row."""
    index = min(time / STEP, len(log) - 1)
    before = min(int(index), len(log) - 2)
    return np.asarray(log[before] + (index - before) * (log[before + 1] - log[before]))
