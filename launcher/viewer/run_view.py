"""Answering the page's queries about a run folder. No code of the run's task is loaded."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.parameters import Value
from trialtree.launcher.config.step_nodes import step_name
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.storage.run_folder import TRIALS, RunFolder
from trialtree.launcher.storage.store import Store
from trialtree.launcher.viewer.playback import FlatTree, Playback
from trialtree.trees.engine.drawing import details
from trialtree.trees.engine.node import Node

Json = dict[str, Any]


class RunView:
    """A run folder, which may still be growing, as JSON for the page."""

    def __init__(self, run: Path) -> None:
        with RunFolder.read(run) as folder:
            folder.store.count()
        self.path, self.spec, self.tree = run, folder.spec, FlatTree(folder.spec.tree)
        self._playback: Playback | None = None

    def overview(self) -> Json:
        """Return the run's name, task, learner and seed, and the nodes of its tree."""
        nodes = [
            node.model_dump(include={"tag", "path", "file", "line"})
            | {"label": _label(node), "wiring": details(node), "parent": parent}
            for node, parent in zip(self.tree.nodes, self.tree.parents, strict=True)
        ]
        about = self.spec.model_dump(include={"task", "learner", "seed", "trials", "simulated"})
        return about | {"name": self.path.resolve().name, "nodes": nodes}

    def curve(self, after: int) -> Json:
        """Return the outcomes and rewards of the trials after `after`, and the nodes' totals."""
        with self._store() as store:
            rows = store.outcomes(after)
        totals = None
        with suppress(InputError), Recording.read(self.path) as recording:
            totals = recording.totals()
        rewards = [r if r is not None and math.isfinite(r) else None for _, r in rows]
        marks = "".join(mark for mark, _ in rows)
        return {
            "marks": marks,
            "rewards": rewards,
            "totals": None if totals is None else totals.tolist(),
        }

    def frame(self, trial: int, at: int, move: str, node: int | None) -> Json:
        """Return a trial's row, and the tree's state at one of its events.

        Args:
            trial: Its number, from 1.
            at: The index of the event to start from. −1 is the last.
            move: "next" or "previous" for a tick, "failure" for the next failure, "why" for the
                cause of this one, or "" to stay.
            node: For "why", the selected node.

        Raises:
            InputError: There is no such trial, or no later failure.
        """
        with self._store() as store:
            if not 1 <= trial <= store.count():
                raise InputError(f"There is no trial {trial}.")
            playback, why_not = self._load(trial)
            last = playback.last if playback else 0
            at = last if at < 0 else min(at, last)
            found = playback.failure_after(at) if playback and move == "failure" else None
            if move == "failure" and found is None:
                if (trial := store.failure_after(trial)) == 0:
                    raise InputError("No failure comes after this one.")
                playback, why_not = self._load(trial)
                move, node = "why", None
            record = store.record(trial)
        success = record.success if record.judged else None
        row: Json = {"trial": trial, "status": record.trial.status, "success": success}
        row["numbers"] = _numbers({"reward": record.trial.reward, **record.trial.measurements})
        row["message"] = record.trial.message
        row["decisions"] = [
            {
                "title": title,
                "status": made.status,
                "success": made.success,
                "numbers": _numbers({"reward": made.reward, **made.parameters}),
                "message": made.message,
            }
            for title, made in record.trial.titled_decisions().items()
        ]
        if playback is None:
            return {"row": row, "missing": why_not}
        at = min(at, playback.last)
        if move == "why":
            at = playback.cause(at, node)
        elif move in ("next", "previous"):
            at = playback.tick_after(at) if move == "next" else playback.tick_before(at)
        shared = {"first": playback.recorded.trial, "lanes": playback.recorded.lanes}
        frame = playback.frame(at if found is None else found)
        return {"row": row, **shared, **frame}

    def _load(self, trial: int) -> tuple[Playback | None, str]:
        """Return the playback of the pass that holds a trial, or None and the reason."""
        cached = self._playback
        if cached and trial == cached.recorded.trial + cached.recorded.lane:
            return cached, ""
        try:
            with Recording.read(self.path) as recording:
                recorded = recording.pass_of(trial)
        except InputError as error:
            return None, str(error)
        if recorded is None or not len(recorded.events):
            return None, "The recording has not kept this trial."
        self._playback = playback = Playback(self.tree, recorded)
        return playback, ""

    @contextmanager
    def _store(self) -> Iterator[Store]:
        with closing(Store(self.path / TRIALS, "ro")) as store:
            yield store


def _label(node: Node) -> str:
    """A node without a name of its own says which learner or which run it is for."""
    subject = step_name(node) if node.tag == "Learned" else node.attributes.get("learner")
    return f"{node.label} {subject}" if subject and node.label == node.tag else node.label


def _numbers(values: Mapping[str, Value | None]) -> dict[str, str]:
    known = {name: value for name, value in values.items() if value is not None}
    return {name: v if isinstance(v, str) else f"{v:.5g}" for name, v in known.items()}
