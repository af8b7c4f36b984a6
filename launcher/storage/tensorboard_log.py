"""Each trial's numbers as TensorBoard's scalars."""

import time
from collections.abc import Sequence
from pathlib import Path

from trialtree.core.errors import import_extra
from trialtree.launcher.storage.store import Record

EXTRA = "tensorboard"


class TensorBoardLog:
    """An event file in a run folder that already has `done` trials."""

    def __init__(self, folder: Path, done: int) -> None:
        writers = import_extra("tensorboard.summary.writer.event_file_writer", EXTRA)
        self._events = import_extra("tensorboard.compat.proto.event_pb2", EXTRA)
        self._writer = writers.EventFileWriter(str(folder / "tensorboard"))
        # This makes TensorBoard drop the later trials of a run that was cut short.
        restart = self._events.SessionLog(status=self._events.SessionLog.START)
        self._writer.add_event(self._events.Event(step=done + 1, session_log=restart))

    def add(self, records: Sequence[Record]) -> None:
        """Log each trial's success, reward and measurements, at the step of its number."""
        for record in records:
            event = self._events.Event(step=record.trial.number, wall_time=time.time())
            numbers = {f"measured/{name}": v for name, v in record.trial.measurements.items()}
            for tag, value in {
                "success": record.success if record.judged else None,
                "reward": record.trial.reward,
                **numbers,
            }.items():
                if value is not None:
                    event.summary.value.add(tag=tag, simple_value=float(value))
            self._writer.add_event(event)

    def close(self) -> None:
        """Flush and close the file."""
        self._writer.close()
