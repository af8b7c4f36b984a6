"""Robots learn by trial and error, and a behaviour tree runs every trial."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trialtree.launcher.api import check, evaluate, resume, run

__all__ = ["check", "evaluate", "resume", "run"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `trialtree --help` does not wait for numpy.
    if name in __all__:
        return getattr(import_module("trialtree.launcher.api"), name)
    raise AttributeError(f"module 'trialtree' has no attribute {name!r}")
