"""What a run keeps beside its trials: the viewer's recording, and TensorBoard's scalars."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from trialtree.core.trial import Trial
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.storage.store import Record
from trialtree.launcher.storage.tensorboard_log import TensorBoardLog
from trialtree.trees.engine.journal import Journal
from trialtree.trees.task import TaskSettings


class Logs(ExitStack):
    """The recording and the TensorBoard log of a run that has `done` trials, as a context."""

    def __init__(
        self,
        folder: Path,
        settings: TaskSettings,
        journal: Journal,
        done: int,
        batch_seconds: float,
    ) -> None:
        super().__init__()
        self._journal, self._recorded_notes = journal, journal.notes
        self._recording: Recording | None = None
        self._board: TensorBoardLog | None = None
        with suppress(sqlite3.Error, ValueError, TypeError):  # A damaged recording stops no run.
            if settings.recording_mb:
                recording = Recording(folder, "rwc", settings.recording_mb, batch_seconds)
                self._recording = self.enter_context(closing(recording))
                totals = recording.totals(before=done + 1)
                if totals is not None and totals.shape == journal.totals.shape:
                    journal.totals = totals.copy()
        journal.enabled = self._recording is not None
        if settings.tensorboard:
            self._board = self.enter_context(closing(TensorBoardLog(folder, done)))

    def record_pass(self, trials: Sequence[Trial]) -> None:
        """Add the pass that made these trials to the recording, if the tree has begun one."""
        if self._recording and self._journal.notes is not self._recorded_notes:
            self._recorded_notes = self._journal.notes  # Each pass has its own.
            self._journal.end()
            self._recording.add(trials[0].number, len(trials), self._journal)

    def flush(self) -> None:
        """Write the passes that wait in the recording's batch."""
        if self._recording:
            self._recording.flush()

    def record_scalars(self, records: Sequence[Record]) -> None:
        """Add stored trials to the TensorBoard log, if there is one."""
        if self._board:
            self._board.add(records)
