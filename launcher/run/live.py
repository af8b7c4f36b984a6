"""A run that is under way, as those who watch it get it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from trialtree.launcher.run.recorder import StoreRecorder
from trialtree.skills.context import Context
from trialtree.trees.engine.tree import Tree


@dataclass(frozen=True)
class LiveRun:
    folder: Path
    simulated: bool
    tree: Tree
    context: Context
    recorder: StoreRecorder


class Watcher(Protocol):
    def watching(self, run: LiveRun) -> AbstractContextManager[object]:
        """Entered before any device is connected, and left after all have stopped."""
