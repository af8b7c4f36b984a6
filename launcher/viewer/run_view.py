"""Answering the page's queries about a run folder. No code of the run's task is loaded."""

import math
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.parameters import Value
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.config.step_nodes import step_name
from trialtree.launcher.run.listing import state_of
from trialtree.launcher.storage.outcome import curve_window
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.storage.run_folder import SPEC, TRIALS, RunFolder, read_versioned
from trialtree.launcher.storage.run_names import run_name
from trialtree.launcher.storage.run_spec import RunSpec
from trialtree.launcher.storage.store import Record, Store
from trialtree.launcher.viewer.misses import judgements
from trialtree.launcher.viewer.playback import LETTERS, FlatTree, Playback
from trialtree.launcher.viewer.why import Why, explain_row, faults_of
from trialtree.trees.engine.drawing import details
from trialtree.trees.engine.journal import FAILURE, HALTED, RUNNING
from trialtree.trees.engine.node import Node

Json = dict[str, Any]
FAILURE_MOVES = {"failure": True, "previous_failure": False}
"""Whether each looks later."""
MAX_LANES_SEARCHED = 256
"""For one that was still going when the run was cut short."""


class RunView:
    """A run folder, which may still be growing, as JSON for the page."""

    def __init__(self, run: Path) -> None:
        with RunFolder.read(run) as folder:
            folder.store.count()
        self.path, self.spec, self.tree = run, folder.spec, FlatTree(folder.spec.tree)
        self._loaded: tuple[object, tuple[Playback, Why]] | None = None
        self._ending: tuple[object, Json] = None, {}

    def overview(self) -> Json:
        """Return the run's name, task, learner and seed, and the nodes of its tree."""
        nodes = [
            node.model_dump(include={"tag", "path", "file", "line"})
            | {"label": _label(node), "wiring": details(node), "parent": parent}
            for node, parent in zip(self.tree.nodes, self.tree.parents, strict=True)
        ]
        about = self.spec.model_dump(include={"task", "learner", "seed", "trials", "simulated"})
        return about | {
            "name": run_name(self.path),
            "rig": self.spec.rig_kind,
            "evaluation": not self.spec.learning,
            "replay": shlex.join(["trialtree", "view", str(self.path)]),
            "nodes": nodes,
        }

    def curve(self, cursor: str = "") -> Json:
        """Return the outcomes and rewards of the trials from the index "after", and nodes' totals.

        Given the "cursor" of an earlier answer, it leaves out the trials that are as they were.
        """
        known, _, corrected = cursor.partition(".")
        with self._store() as store:
            settled, corrections = store.settled(), store.corrections()
            after = int(known) if corrected == str(corrections) else 0
            rows = store.outcomes(after)
        totals = None
        with suppress(InputError), Recording.read(self.path) as recording:
            totals = recording.totals()
        rewards = [r if r is not None and math.isfinite(r) else None for _, r in rows]
        marks = "".join(mark for mark, _ in rows)
        return {
            "after": after,
            "cursor": f"{settled}.{corrections}",
            "marks": marks,
            "rewards": rewards,
            "window": curve_window(after + len(marks)),
            "totals": None if totals is None else totals.tolist(),
        }

    def ending(self) -> Json:
        """Return the run's "state". If it was cut short, also say where, why and how to go on."""
        state, reason = state_of(self.path)
        if state not in ("failed", "stopped"):
            return {"state": state}
        with self._store() as store:
            last = store.record(count) if (count := store.count()) else None
        key = state, reason, count, last and last.started
        if self._ending[0] != key:
            self._ending = key, self._describe_ending(state, reason, count)
        return self._ending[1]

    def frame(
        self,
        trial: int,
        at: int = -1,
        move: str = "",
        node: int | None = None,
        *,
        tick: int | None = None,
        time: float | None = None,
    ) -> Json:
        """Return a trial's row, and the tree's state at one of its events.

        Args:
            trial: Its number, from 1.
            at: The index of the event to start from. −1 is the last.
            move: "next" or "previous" for a tick, "failure" or "previous_failure" for one that is
                not routine, "why" for a cause, or "" to stay. The last three add a "why".
            node: For "why", the selected node. Unless it has failed, the trial is explained.
            tick: Instead of `at`, the last event of this tick or before.
            time: Or the last event at or before so many seconds.

        Raises:
            InputError: There is no such trial, or no further failure.
        """
        with self._store() as store:
            if not 1 <= trial <= store.count():
                raise InputError(f"There is no trial {trial}.")
            record = store.record(trial)
            row = _row(record, store.originals().get(trial))
        loaded, why = self._load(record), None
        if not isinstance(loaded, str):
            playback, explainer = loaded
            at = playback.last if at < 0 else min(at, playback.last)
            if tick is not None or time is not None:
                at = playback.last_event_by("time" if tick is None else "tick", tick or time or 0)
            if move in ("next", "previous"):
                at = playback.tick_after(at) if move == "next" else playback.tick_before(at)
            elif move == "why":
                why = self._why(record, loaded, at, node)
            elif move in FAILURE_MOVES:
                why = explainer.nearest_failure(at, later=FAILURE_MOVES[move])
        elif move == "why":
            why = explain_row(record, self._current_spec())
        if move in FAILURE_MOVES and why is None:
            return self._nearest_failed_trial(trial, later=FAILURE_MOVES[move])
        if isinstance(loaded, str):
            return {"row": row, "missing": loaded, "why": why}
        at = why["at"] if why else at
        shared = {"first": playback.recorded.trial, "lanes": playback.recorded.lanes}
        found = {"why": why, "failed": explainer.failed_nodes(at)}
        frame = playback.frame(at)
        if at == playback.last and record.trial.status is TrialStatus.INTERRUPTED:
            frame["statuses"] = frame["statuses"].replace(LETTERS[RUNNING], LETTERS[HALTED])
        return {"row": row, **shared, **frame, **found}

    def reasons(self, trial: int, at: int) -> Json:
        """Return the "why" of each move from an event of a recorded trial that stays in the trial.

        They are under the names of the failure moves, and under each failed node's number.
        """
        with self._store() as store:
            record = store.record(trial)
        if isinstance(loaded := self._load(record), str):
            return {}
        playback, explainer = loaded
        failed = (n for n, s in enumerate(playback.statuses_at(at)) if s == LETTERS[FAILURE])
        moves = {m: explainer.nearest_failure(at, later) for m, later in FAILURE_MOVES.items()}
        return moves | {str(node): self._why(record, loaded, at, node) for node in failed}

    def _why(self, record: Record, loaded: tuple[Playback, Why], at: int, node: int | None) -> Json:
        playback, explainer = loaded
        failed = node is not None and playback.statuses_at(at)[node] == LETTERS[FAILURE]
        chosen = explainer.of_node(node, at) if node is not None and failed else None
        return explainer.of_trial(record, self._current_spec(), chosen)

    def _nearest_failed_trial(self, trial: int, later: bool) -> Json:
        with self._store() as store:
            if not (found := store.nearest_failure(trial, later)):
                raise InputError(f"No failure comes {'after' if later else 'before'} this one.")
        return self.frame(found, move="why")

    def _describe_ending(self, state: str, reason: str, count: int) -> Json:
        spec = self._current_spec()
        resume = ["trialtree", "resume", str(self.path)]
        for role in faults_of(spec) if state == "failed" else ():  # Or it would only fail again.
            resume += ["--set", f"rig.{role}.fault.rate=0"]
        ending: Json = {"state": state, "resume": shlex.join(resume), "cause": reason}
        ending["trial"] = None
        verb = "failed" if state == "failed" else "was stopped"
        ending["headline"] = f"The run {verb} after {count} trial{'s' * (count != 1)}."
        lanes = int(spec.settings.get("rig", {}).get("lanes", 1))
        for trial in range(count, max(count - min(lanes, MAX_LANES_SEARCHED), 0), -1):
            with self._store() as store:
                record = store.record(trial)
            interrupted = record.trial.status is TrialStatus.INTERRUPTED
            loaded = self._load(record)
            fatal = None if isinstance(loaded, str) else loaded[1].of_ending(interrupted)
            if fatal or (interrupted and trial == count):
                ending |= {"trial": trial, "headline": f"The run {verb} in trial {trial}."}
            if fatal:  # The reason's further lines say which devices may still be moving.
                notes = [n for n in reason.splitlines()[1:] if not n.startswith("it happened")]
                ending["cause"] = " ".join([fatal["headline"], *notes])
            if fatal or not interrupted:
                break
        return ending

    def _current_spec(self) -> RunSpec:
        """A resume may have changed it since the page was opened."""
        return read_versioned(RunSpec, self.path / SPEC)

    def _load(self, record: Record) -> tuple[Playback, Why] | str:
        """Return the playback of a trial and what explains it, or the reason why there is none."""
        key = record.trial.number, record.started  # A resume remakes a pass that was cut short.
        if (cached := self._loaded) and cached[0] == key:
            return cached[1]
        try:
            with Recording.read(self.path) as recording:
                recorded = recording.pass_of(record.trial.number)
        except InputError as error:
            return str(error)
        if recorded is None or not len(recorded.events):
            return "The recording has not kept this trial."
        loaded = Playback(self.tree, recorded), Why(self.tree, recorded)
        self._loaded = key, loaded
        return loaded

    @contextmanager
    def _store(self) -> Iterator[Store]:
        with closing(Store(self.path / TRIALS, "ro")) as store:
            yield store


def _row(record: Record, original: Trial | None) -> Json:
    trial = record.trial
    decisions = [
        {
            "title": title,
            "status": made.status,
            "success": made.success,
            "numbers": _numbers({"reward": made.reward, **made.parameters}),
            "measurements": _numbers(made.measurements),
            "message": made.message,
        }
        for title, made in trial.titled_decisions().items()
    ]
    return {
        "trial": trial.number,
        "status": trial.status,
        "success": record.success if record.judged else None,
        "numbers": _numbers({"reward": trial.reward, **trial.measurements}),
        "message": trial.message,
        "decisions": decisions,
        "judgements": judgements(record, original),
    }


def _label(node: Node) -> str:
    """A node without a name of its own says which learner or which run it is for."""
    subject = step_name(node) if node.tag == "Learned" else node.attributes.get("learner")
    return f"{node.label} {subject}" if subject and node.label == node.tag else node.label


def _numbers(values: Mapping[str, Value | None]) -> dict[str, str]:
    known = {name: value for name, value in values.items() if value is not None}
    return {name: v if isinstance(v, str) else f"{v:.5g}" for name, v in known.items()}
