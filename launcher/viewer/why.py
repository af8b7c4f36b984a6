"""Answering "Why did this fail?", of a trial or of a node, as JSON for the page.

An explanation has a "headline" and further "lines". One that is about a node has that "node", and
the index "at" of its event.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from trialtree.core.seeding import stream
from trialtree.core.trial import TrialStatus
from trialtree.launcher.storage.recorded_pass import RecordedPass
from trialtree.launcher.storage.run_spec import RunSpec
from trialtree.launcher.storage.store import Record
from trialtree.launcher.viewer.failures import Failures, Origin
from trialtree.launcher.viewer.misses import listed, misses
from trialtree.launcher.viewer.playback import FlatTree
from trialtree.sims.faults import FaultSettings
from trialtree.trees.engine.journal import FAILURE

Explanation = dict[str, Any]
MAX_OTHERS = 3


class Why:
    """Explains the failures in one pass of a tree."""

    def __init__(self, tree: FlatTree, recorded: RecordedPass) -> None:
        self._tree, self._recorded = tree, recorded
        self._failures = Failures(tree, recorded)
        self._last = len(recorded.events) - 1

    def failed_nodes(self, at: int) -> list[int]:
        """Return the nodes that have failed by an event, other than routinely."""
        return self._failures.failed_nodes(at)

    def of_node(self, node: int, at: int) -> Explanation | None:
        """Explain a node's latest failure by an event."""
        cause = self._failures.latest_cause(node, at)
        return self._explain(cause) if cause else None

    def of_ending(self, interrupted: bool) -> Explanation | None:
        """Explain what ended the run in this pass. A failed root did if it was `interrupted`."""
        cause = self._fatal()
        return self._explain(cause) if cause and (interrupted or cause.note.get("fatal")) else None

    def nearest_failure(self, at: int, later: bool) -> Explanation | None:
        """Explain the next failure after or before an event that is not routine, if any."""
        real = self._failures.real
        found = [e for e in real if e.at > at] if later else [e for e in real if e.at < at][::-1]
        return self._explain(self._failures.root(found[0])) if found else None

    def of_trial(self, record: Record, spec: RunSpec, chosen: Explanation | None) -> Explanation:
        """Explain how the pass's trial ended, unless another failure in it is `chosen`."""
        whole = self._outcome(record, spec)
        return chosen if chosen and chosen["headline"] != whole["headline"] else whole

    def _fatal(self) -> Origin | None:
        failures = self._failures
        fatal = (each for each in reversed(failures.origins) if each.note.get("fatal"))
        if origin := next(fatal, None):
            return failures.root(origin)
        return failures.latest_cause(0, self._last)

    def _outcome(self, record: Record, spec: RunSpec) -> Explanation:
        stored = explain_row(record, spec)
        if (cause := self._cause(record)) is None:
            found = stored | self._judged_at(record, stored["lines"])
        else:
            found = self._explain(cause)
            if record.trial.message and record.trial.status is TrialStatus.COMPLETED:
                found["lines"].append(f"The trial ended: {record.trial.message}.")
            found["lines"] += misses(record, spec.criteria_at(record.trial.number))
            found["lines"] += _injected(spec, record.trial.number)
        told = {found["headline"]}
        others = [self._explain(self._failures.root(each)) for each in self._failures.real]
        for other in reversed(others):
            if other["headline"] not in told and len(told) <= MAX_OTHERS:
                told.add(other["headline"])
                when = "Earlier" if other["at"] < found["at"] else "Later"
                found["lines"].append(f"{when}, {other['headline']}")
        return found

    def _cause(self, record: Record) -> Origin | None:
        trial, failures, events = record.trial, self._failures, self._recorded.events
        if trial.status in (TrialStatus.VOID, TrialStatus.INTERFERED):
            return None
        if cause := self._fatal():
            return cause
        if trial.status is TrialStatus.INTERRUPTED and events["status"][-1] == FAILURE:
            return failures.cause(self._last)  # An older recording does not mark an error.
        if trial.status is TrialStatus.INTERRUPTED:
            return None
        if record.success:  # Whatever failed was recovered from.
            return None
        return failures.quoted_in(trial.message) or next(reversed(failures.unrecovered()), None)

    def _judged_at(self, record: Record, lines: list[str]) -> Explanation:
        """Where no leaf failed: the event in which the trial was judged, and what was seen then."""
        verdict = self._recorded.verdict
        at = self._last if verdict is None or record.trial.status != "completed" else verdict
        node = int(self._recorded.events["node"][at])
        sights = self._recorded.notes.get(at, {}).get("sights", ()) if at == verdict else ()
        name = self._tree.nodes[node].label
        seen = [f"What {name} saw: {each['caption']}." for each in sights if each.get("caption")]
        return {"at": at, "node": node, "lines": seen + lines}

    def _explain(self, origin: Origin) -> Explanation:
        note, node = origin.note, self._tree.nodes[origin.node]
        name = " > ".join([node.label, *(path.rpartition("/")[2] for path in origin.steps)])
        cause = origin.message or ("its child succeeded" if node.children else "no word was kept")
        if note.get("stopped"):
            headline = f"{name} was cut short: {origin.message or 'interrupted'}"
        else:
            headline = f"{name} failed: {cause}"
        lines = [f"It is {origin.steps[-1]} in the learned step."] if origin.steps else []
        if device := note.get("device"):
            lines.append(f"The device at fault is the {device}.")
        elif note.get("uses") and not note.get("stopped"):
            lines.append(f"Its devices reported no fault: the {', the '.join(note['uses'])}.")
        if origin.routine:
            lines.append("That is routine: it is a check, by which the tree picks a branch.")
        elif not origin.steps:
            times = sum(each.node == origin.node for each in self._failures.origins)
            lines += [f"It failed {times} times in this trial."] if times > 1 else []
        headline = headline if headline.endswith((".", "?")) else f"{headline}."
        return {"at": origin.at, "node": origin.node, "headline": headline, "lines": lines}


def explain_row(record: Record, spec: RunSpec) -> Explanation:
    """Explain how a trial ended from its stored row alone."""
    trial = record.trial
    lines = misses(record, spec.criteria_at(trial.number))
    if trial.status is not TrialStatus.COMPLETED:
        headline = f"The trial was {trial.status}: {trial.message or 'no reason was kept'}."
    elif record.success:
        headline, lines = "The trial succeeded.", []
    elif trial.message and trial.success is False and not trial.decisions and not trial.parameters:
        headline = f"The trial ended: {trial.message}."  # A loop's own word on why it gave up.
    elif lines:
        headline = lines.pop(0)
        lines += [f"The trial ended: {trial.message}."] if trial.message else []
    else:
        measured = listed({"reward": trial.reward, **trial.measurements})
        headline = f"The trial ended: {trial.message}." if trial.message else f"It had {measured}."
    return {"headline": headline, "lines": [*lines, *_injected(spec, trial.number)]}


def faults_of(spec: RunSpec) -> dict[str, FaultSettings]:
    """Return the faults that a run's settings inject, by role."""
    tables = spec.settings.get("rig", {}).items()
    faulty = {role: t["fault"] for role, t in tables if isinstance(t, Mapping) and "fault" in t}
    return {role: FaultSettings(**fault) for role, fault in faulty.items() if fault.get("kind")}


def _injected(spec: RunSpec, trial: int) -> Iterator[str]:
    """A fault that only spoils readings may fail no leaf, or one that comes much later."""
    changed = spec.before(trial, "setting")
    key = spec.stream_key(trial)
    for role, fault in faults_of(spec).items():
        known = not any(name.startswith(f"rig.{role}.fault") for name in changed)
        if known and fault.is_due(trial, stream(spec.seed, key, f"fault:{role}")):
            during = f" during {fault.during}" if fault.during else ""
            yield f"A fault was injected: {fault.kind} of the {role}{during}."
