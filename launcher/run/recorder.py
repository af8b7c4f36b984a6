"""Turning what the skills fill in into stored trials."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from trialtree.core.errors import TreeError
from trialtree.core.files import storing
from trialtree.core.frame import Frame, Image
from trialtree.core.trial import Trial, TrialStatus, Verdict
from trialtree.drivers.video_file import write_video
from trialtree.launcher.run.judged import Judged, keep_judged, teach_correction
from trialtree.launcher.storage.batch import Batch
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Clip, ClipKind, Record
from trialtree.sims.world import World

CLIP_SECONDS = 1.25
CLIP_FRAMES = 50
JPEG_QUALITY = 70
TRACE_SPACING = 1.25
"""The ratio between the numbers of one traced pass and the next."""
LAST_TRACES = 3
Pass = tuple[list[Record], dict[ClipKind, Clip]]


class StoreRecorder:
    """The `Recorder` that skills write to. It stores each pass in a run folder.

    It alone asks the world's referee, so that no skill or learner can.

    Args:
        folder: The run, open for writing.
        world: The simulator, if there is one.
        batch_seconds: A pass that ends this soon after the last write waits for the next, or
            for `flush`.
    """

    def __init__(self, folder: RunFolder, world: World | None, batch_seconds: float = 0) -> None:
        self.trials: list[Trial] = []
        self.records: list[Record] = []
        """What has been stored of this pass."""
        self._folder, self._store = folder, folder.store
        self._batch = Batch(self._write, batch_seconds)
        self._world = world
        self._frames: Sequence[Frame] = ()
        self._zero = 0.0
        self._started, self._began = time.time(), time.monotonic()
        self.interference = ""
        """How somebody changed the course of this pass, or empty."""
        self._trace: dict[str, list[ArrayLike]] | None = None
        best = self._store.clip("best")
        self._best = _rank(self._store.record(best.trial)) if best else None

    def begin(self, first: int, lanes: int) -> None:
        """Start a pass, with a trial in each lane, numbered from `first`."""
        self.trials = [Trial(first + lane) for lane in range(lanes)]
        self.records = []
        self._started, self._began = time.time(), time.monotonic()
        self._frames = ()
        self.interference = ""
        self._trace = (
            defaultdict(list) if _is_traced(first, lanes, self._folder.spec.trials) else None
        )

    @property
    def tracing(self) -> bool:
        """Whether this pass is one of the few whose steps are stored."""
        return self._trace is not None

    def trace(self, values: Mapping[str, ArrayLike]) -> None:
        """Add one step's values to the trace, if this pass has one."""
        if self._trace is not None:
            for name, value in values.items():
                self._trace[name].append(np.array(value))

    def offer_clip(self, frames: Sequence[Frame], zero: float) -> None:
        """Offer this trial's film for storing. Its action begins at `zero` on the rig's clock."""
        self._frames, self._zero = frames, zero

    def offer_judged(
        self, image: Image, lesson: Path, success: bool | None, number: int | None
    ) -> None:
        """Keep a picture that was judged on a real rig, for the operator's corrections."""
        if not self._folder.spec.simulated:
            judged = Judged(lesson=lesson.resolve(), success=success, number=number)
            keep_judged(self._folder.path, self.trials[0].number, image, judged)

    def commit(self) -> list[Trial]:
        """Store this pass, and return copies of its trials. A second call returns none."""
        if self.records:
            return []
        for trial in self.trials:
            if self.interference:
                trial.status, trial.message = TrialStatus.INTERFERED, self.interference
            trial.set_final_status()
        verdicts: Sequence[Verdict | None] = [None] * len(self.trials)
        if self._world:
            verdicts = self._world.referee()
        records = self._timed(verdicts)
        self._batch.add((records, self._clips(records[0])))
        self.records = records
        if self._trace:
            stacked = {name: np.array(rows) for name, rows in self._trace.items()}
            self.flush()
            self._store.add_trace(self.trials[0].number, stacked)
        if self._frames and not self._folder.spec.simulated:
            path = self._folder.clip(self.trials[0].number)
            with storing(path):
                path.parent.mkdir(exist_ok=True)
                write_video(path, self._frames, self._zero)
        return [trial.copy() for trial in self.trials]

    def flush(self) -> None:
        """Write the passes that wait in the batch."""
        self._batch.flush()

    def matches_store(self) -> bool:
        """Whether this pass, which a simulator has recomputed, equals its stored rows."""
        self.flush()  # It takes the place of rows that were interrupted.
        return all(map(self._store.holds, self.records))

    def require_unchanged(self) -> None:
        """Raise TreeError if a skill has written to a trial after it was stored."""
        stored = [record.trial for record in self.records]
        # By their text, since a lost trial may hold a NaN, which equals nothing.
        if stored and repr(stored) != repr(self.trials):
            raise TreeError("it wrote to a trial that was already stored. Put it before Update")

    def interfere(self, how: str) -> None:
        """Mark this pass as one whose course somebody has changed, and say how."""
        self.interference = self.interference or how

    def correct(self, trial: Trial) -> None:
        """Take the operator's correction of the one trial of this pass."""
        before = self.records[0].trial
        self.trials, self.records = [trial], [replace(self.records[0], trial=trial)]
        self._store.correct([trial])
        teach_correction(self._folder.path, before, trial)

    def lose(self, status: TrialStatus, message: str) -> None:
        """Mark the trials that are still under way as lost."""
        for trial in self.trials:
            if trial.status is None:
                trial.status, trial.message = status, message

    def interrupt(self, message: str) -> None:
        """Store a pass that was cut short. The world may be half way through a step: no verdict."""
        if not self.records:
            for trial in self.trials:
                trial.status, trial.message = TrialStatus.INTERRUPTED, message
            records = self._timed([None] * len(self.trials))
            self._batch.add((records, {}))
            self.records = records
        self.flush()

    def _write(self, passes: list[Pass]) -> None:
        records = [record for records, _ in passes for record in records]
        self._store.add(
            records, {kind: clip for _, clips in passes for kind, clip in clips.items()}
        )

    def _timed(self, verdicts: Sequence[Verdict | None]) -> list[Record]:
        seconds = time.monotonic() - self._began
        pairs = zip(self.trials, verdicts, strict=True)
        return [Record(trial.copy(), verdict, self._started, seconds) for trial, verdict in pairs]

    def _clips(self, record: Record) -> dict[ClipKind, Clip]:
        if not self._frames or record.trial.status is not TrialStatus.COMPLETED:
            return {}
        if self._best is not None and _rank(record) <= self._best:
            return {}
        kinds: list[ClipKind] = ["first", "best"] if self._best is None else ["best"]
        self._best = _rank(record)
        film = [f for f in self._frames if f.time < self._zero + CLIP_SECONDS] or self._frames
        film = film[:: math.ceil(len(film) / CLIP_FRAMES)]
        frames = [(frame.time - film[0].time, _jpeg(frame)) for frame in film]
        return dict.fromkeys(kinds, Clip(record.trial.number, frames))


def _is_traced(first: int, lanes: int, total: int) -> bool:
    """Return whether to trace this pass: ever fewer as the run goes on, and the last few."""
    done = (first - 1) // lanes
    spaced = done < 2 or int(math.log(done, TRACE_SPACING)) > int(math.log(done - 1, TRACE_SPACING))
    return spaced or first + LAST_TRACES * lanes > total


def _rank(record: Record) -> tuple[bool, float]:
    return record.success, record.trial.reward or 0.0


def _jpeg(frame: Frame) -> bytes:
    _, data = cv2.imencode(".jpg", frame.image(), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return data.tobytes()
