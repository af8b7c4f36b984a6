"""Holding, slowing, forcing and stopping a live run.

The page's requests only set commands. The tree's own thread acts on them, so nothing waits for a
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
from trialtree.launcher.viewer.playback import IDLE, LETTERS, sights_for_page
from trialtree.skills.skill import Skill
from trialtree.trees.engine.journal import FAILURE, RUNNING

POLL_SECONDS = 0.02
STOPPED = "stopped from the viewer"
LIVE_LETTERS = {Status.INVALID: IDLE, Status.RUNNING: "r", Status.SUCCESS: "s", Status.FAILURE: "f"}


class DebugCommand(Config):
    do: Literal["pause", "go", "step", "stop", "speed", "break", "force", "answer"]
    node: Annotated[int, Field(ge=0)] = 0
    speed: Annotated[float, Field(ge=0.01, le=1000)] | None = None
    """Times real time. None is as fast as it can."""
    when: Literal["before", "failure"] = "before"
    on: bool = True
    result: Literal["SUCCESS", "FAILURE"] = "FAILURE"
    question: int = 0
    key: str = ""


class Debugger:
    def __init__(self, run: LiveRun, paused: bool = False) -> None:
        self._run, self._rig = run, run.context.rig
        self._behaviours = list(run.tree.nodes)
        self._numbers = {behaviour: number for number, behaviour in enumerate(self._behaviours)}
        self._changed = Condition()
        self._why_hold = "It waits for you to start it." * paused
        self._held_at: int | None = None
        self._breaks: set[tuple[int, str]] = set()
        self._forced: dict[int, str] = {}
        self._speed: float | None = None
        self._stopping = False
        self._presses = Debounce()
        self._seen, self._due = 0.0, 0.0
        self._operators = [d for d in self._rig.devices.values() if isinstance(d, AskingOperator)]
        for operator in self._operators:
            operator.on_page = True
        run.tree.journal.enabled, run.tree.journal.detailed = True, paused
        run.tree.intercept(self if paused else None)
        self._rig.on_poll.append(self._keep_pace)

    def execute(self, command: DebugCommand) -> None:
        """From any thread."""
        if command.node >= len(self._behaviours):
            raise InputError(f"The tree has no node {command.node}.")
        if command.do in ("force", "speed") and not self._run.simulated:
            raise InputError("A real rig cannot be forced or slowed.")
        with self._changed:
            if command.do in ("pause", "go", "step"):
                too_soon = command.do != "pause" and not self._may_go_on()
                self._presses.press()
                if too_soon:
                    raise InputError("That came too soon after the last press to move a robot.")
                self._why_hold = "" if command.do == "go" else "Paused."
                self._held_at = self._held_at if command.do == "pause" else None
            elif command.do == "break":
                (self._breaks.add if command.on else self._breaks.discard)(
                    (command.node, command.when)
                )
            elif command.do == "force" and command.on:
                self._forced[command.node] = command.result
            elif command.do == "force":
                self._forced.pop(command.node, None)
            elif command.do == "answer":
                if not any(each.answer(command.question, command.key) for each in self._operators):
                    raise InputError("That question is no longer being asked.")
            elif command.do == "speed":
                self._speed = command.speed
            else:
                self._stopping = True
                self._rig.supervisor.emergency_stop(KeyboardInterrupt(STOPPED))
            self._run.tree.journal.detailed = bool(self._why_hold)
            wanted = self._why_hold or self._breaks or self._forced or self._stopping
            self._run.tree.intercept(self if wanted else None)
            self._changed.notify_all()

    def state(self, selected: int | None = None) -> dict[str, Any]:
        """From any thread. While the tree runs, it may be a moment out of date."""
        journal, held_at = self._run.tree.journal, self._held_at
        with self._changed:
            commands = {"breaks": sorted(self._breaks), "forced": dict(self._forced)}
        details = {
            number: {"ports": journal.ports(number), "message": behaviour.feedback_message}
            for number, behaviour in enumerate(self._behaviours)
            if number == held_at or (number == selected and behaviour.status is not Status.INVALID)
        }
        history = [s for note in list(journal.notes.values()) for s in note.get("sights", ())]
        shown = {sight["title"] for sight in history}
        history += [sight for title, sight in journal.sights.items() if title not in shown]
        order = {title: place for place, title in enumerate(journal.sights)}
        history.sort(key=lambda sight: order.get(sight["title"], len(order)))
        questions = [each.offered for each in self._operators]
        return commands | {
            "trial": next((trial.number for trial in self._run.recorder.trials), 0),
            "tick": journal.tick,
            "statuses": self._statuses(held_at),
            "details": details,
            "sights": sights_for_page(history, 0, lambda sight: sight.get("jpeg", b"")),
            "node": held_at,
            "why": self._why_hold,
            "stopping": self._stopping,
            "ready": self._may_go_on(),
            "speed": self._speed,
            "questions": [
                {"id": q.number, "text": q.text, "choices": dict(q.choices)} for q in questions if q
            ],
        }

    def before(self, behaviour: Behaviour) -> Status | None:
        number = self._numbers[behaviour]
        if behaviour.status is not Status.RUNNING:
            if marked := (number, "before") in self._breaks:
                self._why_hold = f"A breakpoint, before {behaviour.name}."
            starts = behaviour.parent is None and not self._run.simulated
            if self._why_hold and (marked or starts or not behaviour.children):
                self._hold(behaviour, starting=True)
        if self._stopping:
            raise KeyboardInterrupt(STOPPED)
        if (result := self._forced.pop(number, None)) is None:
            return None
        self._run.recorder.interfere(f"{behaviour.name} was forced to {result.lower()}")
        self._run.context.learning = False
        return Status(result)

    def failed(self, behaviour: Behaviour) -> None:
        if (self._numbers[behaviour], "failure") in self._breaks:
            self._why_hold = f"A breakpoint: {behaviour.name} failed."
            self._hold(behaviour, starting=False)

    def _may_go_on(self) -> bool:
        """Continue and Step set a real rig moving, so a double click must not give them."""
        return self._run.simulated or self._presses.quiet

    def _hold(self, behaviour: Behaviour, starting: bool) -> None:
        if not (self._run.simulated or (starting and self._is_safe(behaviour))):
            return  # The command stands, and is met at the next safe place.
        with self._changed:
            self._held_at = self._numbers[behaviour] if self._why_hold else None
        while self._held_at is not None:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._held_at is None or self._stopping, POLL_SECONDS
                )
            self._rig.poll()  # A device that fails meanwhile still stops the others.

    def _is_safe(self, behaviour: Behaviour) -> bool:
        """Between trials, or at rest and about to move: so nothing is in flight or being timed."""
        if behaviour.parent is None:
            return True
        devices = self._rig.devices
        moves_next = isinstance(behaviour, Skill) and any(
            behaviour.commands(role, devices[role].__class__) for role in behaviour.ROLES
        )
        waiting = any(s.status is Status.RUNNING for s in self._behaviours if isinstance(s, Skill))
        busy = waiting or self._rig.clock.is_timing or any(d.busy for d in devices.values())
        return moves_next and not busy

    def _keep_pace(self) -> None:
        now = self._rig.clock.now()
        passed, self._seen = now - (self._seen if now >= self._seen else 0), now
        if (speed := self._speed) and passed:
            self._due = max(self._due, time.monotonic() - POLL_SECONDS) + passed / speed
            with self._changed:
                hurried = self._changed.wait_for(
                    lambda: self._stopping or self._speed != speed or self._why_hold,
                    self._due - time.monotonic(),
                )
            self._due *= not hurried
        if self._stopping:
            raise KeyboardInterrupt(STOPPED)

    def _statuses(self, held_at: int | None) -> str:
        letters = [LIVE_LETTERS[behaviour.status] for behaviour in self._behaviours]
        if held_at is not None:  # In the middle of a tick, the parents do not know yet.
            behaviour = self._behaviours[held_at]
            if letters[held_at] != LETTERS[FAILURE] or (held_at, "failure") not in self._breaks:
                letters[held_at] = IDLE
            while parent := behaviour.parent:
                letters[self._numbers[behaviour := parent]] = LETTERS[RUNNING]
        return "".join(letters)
