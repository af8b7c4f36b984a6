"""Pausing, slowing, forcing and stopping a live run.

The page's commands only set flags. The tree's own thread acts on them, so nothing waits for a
browser unless somebody has asked for a pause. Only Stop on a real rig bypasses that thread.
"""

import time
from threading import Condition
from typing import Annotated, Any, Literal

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import Field

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.drivers.operator import AskingOperator, Debounce
from trialtree.launcher.run.live import LiveRun
from trialtree.launcher.storage.recorded_pass import RecordedPass
from trialtree.launcher.viewer.live_film import LiveFilm
from trialtree.launcher.viewer.playback import IDLE, LETTERS, FlatTree
from trialtree.launcher.viewer.sights import live_sights
from trialtree.launcher.viewer.why import Explanation, Why
from trialtree.skills.skill import Skill
from trialtree.trees.engine.journal import FAILURE, RUNNING

POLL_SECONDS = 0.02
STOPPED = "stopped from the viewer"
LIVE_LETTERS = {Status.INVALID: IDLE, Status.RUNNING: "r", Status.SUCCESS: "s", Status.FAILURE: "f"}


class DebugCommand(Config):
    """What the page asks the debugger to do. Each action reads only the fields that it needs."""

    do: Literal["pause", "go", "step", "stop", "speed", "break", "force", "answer"]
    node: Annotated[int, Field(ge=0)] = 0
    """The number of the node to break at or to force."""
    speed: Annotated[float, Field(ge=0.01, le=1000)] | None = None
    """A multiple of real time. None is as fast as possible."""
    when: Literal["before", "failure"] = "before"
    on: bool = True
    """Whether a breakpoint or a forced result is set or cleared."""
    result: Literal["SUCCESS", "FAILURE"] = "FAILURE"
    question: int = 0
    """The number of the operator's question that `key` answers."""
    key: str = ""


class Debugger:
    """Controls a live run on behalf of the page. It is the tree's `Interceptor`."""

    def __init__(self, run: LiveRun, paused: bool = False) -> None:
        self._run, self._rig = run, run.context.rig
        self.clock = self._rig.clock
        self._behaviours = list(run.tree.nodes)
        self._numbers = {behaviour: number for number, behaviour in enumerate(self._behaviours)}
        self._tree = FlatTree(run.tree.nodes[self._behaviours[0]])
        self._changed = Condition()
        self._pause_reason = "It waits for you to start it." if paused else ""
        self._paused_at: int | None = None
        self._breakpoints: set[tuple[int, str]] = set()
        self._forced: dict[int, str] = {}
        self._speed: float | None = None
        self._stopping = False
        self._presses = Debounce()
        self._last_rig_time = 0.0
        self._due = 0.0
        self._operators = [d for d in self._rig.devices.values() if isinstance(d, AskingOperator)]
        for operator in self._operators:
            operator.on_page = True
        run.tree.journal.enabled = True
        run.tree.journal.detailed = paused
        run.tree.intercept(self if paused else None)
        self._rig.on_poll.append(self._throttle)
        self.film = LiveFilm(run, lambda: self._speed)

    def execute(self, command: DebugCommand) -> None:
        """Take a command, from any thread.

        Raises:
            InputError: It is not allowed on this rig, or not at this moment.
        """
        if command.node >= len(self._behaviours):
            raise InputError(f"The tree has no node {command.node}.")
        if command.do in ("force", "speed") and not self._run.simulated:
            raise InputError("A real rig cannot be forced or slowed.")
        with self._changed:
            self._apply(command)
            self._run.tree.journal.detailed = bool(self._pause_reason)
            wanted = self._pause_reason or self._breakpoints or self._forced or self._stopping
            self._run.tree.intercept(self if wanted else None)
            self._changed.notify_all()

    def state(self, selected: int | None = None) -> dict[str, Any]:
        """Return the run's state as JSON for the page, with the ports of the `selected` node.

        It may be called from any thread. While the tree runs, it may be a moment out of date.
        """
        journal, paused_at = self._run.tree.journal, self._paused_at
        with self._changed:
            marks = {"breaks": sorted(self._breakpoints), "forced": dict(self._forced)}
        details = {
            number: {"ports": journal.ports(number), "message": behaviour.feedback_message}
            for number, behaviour in enumerate(self._behaviours)
            if number == paused_at
            or (number == selected and behaviour.status is not Status.INVALID)
        }
        questions = [each.offered for each in self._operators]
        return marks | {
            "trial": next((trial.number + journal.lane for trial in self._run.recorder.trials), 0),
            "tick": journal.tick,
            "statuses": self._statuses(paused_at),
            "details": details,
            "sights": live_sights(journal),
            "failed": self._failed_nodes(),
            "node": paused_at,
            "why": self._pause_reason,
            "stopping": self._stopping,
            "ready": self._may_continue(),
            "speed": self._speed,
            "questions": [
                {"id": q.number, "text": q.text, "choices": dict(q.choices)} for q in questions if q
            ],
        }

    def why(self, selected: int | None) -> Explanation:
        """Explain the `selected` node's failure, or else the latest in the trial under way.

        Raises:
            InputError: Nothing has failed in it.
        """
        why, last = self._explainer()
        is_red = selected is not None and self._behaviours[selected].status is Status.FAILURE
        found = why.of_node(selected, last) if selected is not None and is_red else None
        if found := found or why.nearest_failure(last + 1, later=False):
            return found
        raise InputError("Nothing has failed in this trial.")

    def before(self, behaviour: Behaviour) -> Status | None:
        """Pause here if that is due, and return the node's forced result if it has one."""
        number = self._numbers[behaviour]
        if behaviour.status is not Status.RUNNING:
            if marked := (number, "before") in self._breakpoints:
                self._pause_reason = f"A breakpoint, before {behaviour.name}."
            starts = behaviour.parent is None and not self._run.simulated
            if self._pause_reason and (marked or starts or not behaviour.children):
                self._pause(behaviour, starting=True)
        if self._stopping:
            raise KeyboardInterrupt(STOPPED)
        if (result := self._forced.pop(number, None)) is None:
            return None
        self._run.recorder.interfere(f"{behaviour.name} was forced to {result.lower()}")
        self._run.context.learning = False
        return Status(result)

    def failed(self, behaviour: Behaviour) -> None:
        """Pause if this node has a breakpoint on failure."""
        if (self._numbers[behaviour], "failure") in self._breakpoints:
            self._pause_reason = f"A breakpoint: {behaviour.name} failed."
            self._pause(behaviour, starting=False)

    def _explainer(self) -> tuple[Why, int]:
        """Return what explains the pass so far, and the index of its last event."""
        recorded = RecordedPass.of(self._run.tree.journal, 0, self._rig.lanes)
        return Why(self._tree, recorded), len(recorded.events) - 1

    def _failed_nodes(self) -> list[int]:
        notes = list(self._run.tree.journal.notes.values())
        if all(note.get("routine", True) for note in notes):  # Most passes need no copy.
            return []
        why, last = self._explainer()
        return why.failed_nodes(last)

    def _apply(self, command: DebugCommand) -> None:
        match command.do:
            case "pause":
                self._presses.press()
                self._pause_reason = "Paused."
            case "go" | "step":
                allowed = self._may_continue()
                self._presses.press()
                if not allowed:
                    raise InputError("That came too soon after the last press to move a robot.")
                self._pause_reason = "" if command.do == "go" else "Paused."
                self._paused_at = None
            case "break" if command.on:
                self._breakpoints.add((command.node, command.when))
            case "break":
                self._breakpoints.discard((command.node, command.when))
            case "force" if command.on:
                self._forced[command.node] = command.result
            case "force":
                self._forced.pop(command.node, None)
            case "answer":
                if not any(each.answer(command.question, command.key) for each in self._operators):
                    raise InputError("That question is no longer being asked.")
            case "speed":
                self._speed = command.speed
            case "stop":
                self._stopping = True
                self._rig.supervisor.emergency_stop(KeyboardInterrupt(STOPPED))

    def _may_continue(self) -> bool:
        """Continue and Step set a real rig moving, so a double click must not give them."""
        return self._run.simulated or self._presses.quiet

    def _pause(self, behaviour: Behaviour, starting: bool) -> None:
        if not (self._run.simulated or (starting and self._is_safe(behaviour))):
            return  # The request stands, and is met at the next safe place.
        self._run.tree.journal.catch_up()
        with self._changed:
            self._paused_at = self._numbers[behaviour] if self._pause_reason else None
        context, at_work = self._run.context, self._run.context.leaf
        context.leaf = behaviour  # A stop or a fault during the pause is recorded here.
        while self._paused_at is not None:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._paused_at is None or self._stopping, POLL_SECONDS
                )
            self._rig.poll()  # A device that fails meanwhile still stops the others.
        context.leaf = at_work

    def _is_safe(self, behaviour: Behaviour) -> bool:
        """Between trials, or at rest and about to move: so nothing is in flight or being timed."""
        if behaviour.parent is None:
            return True
        devices = self._rig.devices
        moves_next = isinstance(behaviour, Skill) and any(
            behaviour.commands(own, devices[role].__class__)
            for own, role in behaviour.roles.items()
        )
        waiting = any(s.status is Status.RUNNING for s in self._behaviours if isinstance(s, Skill))
        busy = waiting or self._rig.clock.is_timing or any(d.busy for d in devices.values())
        return moves_next and not busy

    def _throttle(self) -> None:
        """Sleep so that the rig's clock runs at the chosen multiple of real time."""
        now = self._rig.clock.now()
        # The rig's clock starts again with each trial.
        passed = now - self._last_rig_time if now >= self._last_rig_time else now
        self._last_rig_time = now
        if (speed := self._speed) and passed:
            self._due = max(self._due, time.monotonic() - POLL_SECONDS) + passed / speed
            with self._changed:
                woken = self._changed.wait_for(
                    lambda: self._stopping or self._speed != speed or self._pause_reason,
                    self._due - time.monotonic(),
                )
            if woken:
                self._due = 0.0
        if self._stopping:
            raise KeyboardInterrupt(STOPPED)

    def _statuses(self, paused_at: int | None) -> str:
        letters = [LIVE_LETTERS[behaviour.status] for behaviour in self._behaviours]
        if paused_at is not None:  # In the middle of a tick, the parents do not know yet.
            behaviour = self._behaviours[paused_at]
            if (
                letters[paused_at] != LETTERS[FAILURE]
                or (paused_at, "failure") not in self._breakpoints
            ):
                letters[paused_at] = IDLE
            while parent := behaviour.parent:
                letters[self._numbers[parent]] = LETTERS[RUNNING]
                behaviour = parent
        return "".join(letters)
