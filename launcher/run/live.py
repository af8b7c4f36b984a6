"""The interface between a run that is under way and those who watch it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from trialtree.launcher.run.recorder import StoreRecorder
from trialtree.skills.context import Context
from trialtree.trees.engine.tree import Tree


@dataclass(frozen=True)
class LiveRun:
    """The parts of a running run that a `Watcher` may look at."""

    folder: Path
    simulated: bool
    tree: Tree
    context: Context
    recorder: StoreRecorder


class Watcher(Protocol):
    """An observer of a live run, such as the viewer."""

    def watching(self, run: LiveRun) -> AbstractContextManager[object]:
        """Return a context that begins before devices connect, and ends after all have stopped."""
