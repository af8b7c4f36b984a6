"""A live tree in the terminal, for a lab PC that is reached over SSH."""

from collections.abc import Iterator
from contextlib import contextmanager

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from rich.console import Console, ConsoleOptions
from rich.text import Text

from trialtree.launcher.run.live import LiveRun

SYMBOLS_AND_STYLES = {
    Status.INVALID: ("·", "dim"),
    Status.RUNNING: ("▶", "bold yellow"),
    Status.SUCCESS: ("✓", "green"),
    Status.FAILURE: ("✗", "red"),
}
SPARE_ROWS = 6
"""For the progress bar and the operator's questions."""


class TerminalTree:
    """A `Watcher` that Rich can draw: the running tree, with a line for each node."""

    def __init__(self) -> None:
        self._root: Behaviour | None = None

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        """Draw this run's tree during the block."""
        self._root = next(iter(run.tree.nodes))
        try:
            yield
        finally:
            self._root = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        """Where the whole tree does not fit: what is running, and the rows around it."""
        if (root := self._root) is None:
            return
        room = max(console.height - SPARE_ROWS, 3)
        if len(rows := list(_rows(root, 0, fold=False))) > room:
            rows = list(_rows(root, 0, fold=True))
        busy = [n for n, (behaviour, _) in enumerate(rows) if behaviour.status is Status.RUNNING]
        first = max(min(max(busy, default=0) - room // 2, len(rows) - room), 0)
        for behaviour, depth in rows[first : first + room]:
            symbol, style = SYMBOLS_AND_STYLES[behaviour.status]
            message = (
                f": {behaviour.feedback_message}" if behaviour.status is Status.FAILURE else ""
            )
            line = f"{'  ' * depth}{symbol} {behaviour.name}{message.rstrip(': ')}"
            printable = "".join(filter(str.isprintable, line))
            yield Text(printable, style, no_wrap=True, overflow="ellipsis")


def _rows(behaviour: Behaviour, depth: int, fold: bool) -> Iterator[tuple[Behaviour, int]]:
    yield behaviour, depth
    if not fold or not depth or behaviour.status is Status.RUNNING:
        for child in behaviour.children:
            yield from _rows(child, depth + 1, fold)
