"""A private PyBullet server for each user, so that several runs can share a process."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

STDOUT, STDERR = 1, 2


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Discard what is written to a file descriptor. PyBullet prints from C, past `sys.stdout`."""
    original = os.dup(descriptor)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(original, descriptor)
            os.close(original)


with silenced(STDERR):  # It prints its build time.
    pybullet = import_module("pybullet")


class BulletClient:
    """A private PyBullet server with no window. Each function of `pybullet` is a method.

    It starts when it is first used, since that takes over 10 ms.
    """

    @cached_property
    def _client(self) -> int:
        return int(pybullet.connect(pybullet.DIRECT))

    def disconnect(self) -> None:
        """End the server, if it has started."""
        if "_client" in vars(self):
            pybullet.disconnect(physicsClientId=self._client)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        bound = partial(getattr(pybullet, name), physicsClientId=self._client)
        setattr(self, name, bound)
        return bound
