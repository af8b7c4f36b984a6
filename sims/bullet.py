"""A private PyBullet server for each user, so that several runs can share a process."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any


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
    """PyBullet's functions, bound to one server without a window."""

    def __init__(self) -> None:
        self._client: int = pybullet.connect(pybullet.DIRECT)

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
