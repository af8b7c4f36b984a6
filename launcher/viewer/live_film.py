"""The film of the trial under way, which the tree's thread makes only while a page asks for it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from trialtree.launcher.run.live import LiveRun
from trialtree.launcher.run.real_time import MIN_SLACK
from trialtree.launcher.viewer.film import film_for_page
from trialtree.trees.engine.notes import Note

WATCHED_SECONDS = 3.0
"""For how long after a page has asked it is taken to be watching."""
MAX_LAG = 0.15
"""In seconds on the wall clock, of a film that is being watched in slowed time."""


@dataclass(frozen=True)
class _Take:
    number: int
    trial: int
    lane: int
    film: Note
    made: float
    """On the wall clock."""
    jump: float
    """How many of its last seconds the rig's clock had just passed over at once."""


class LiveFilm:
    """Films a live run. A simulator's clock jumps to its next alarm, and is slowed by sleeping
    after that, so a motion is filmed as a whole and then played during the sleep.

    Args:
        run: Its rig's polls call this, before any that were added earlier.
        speed: Returns the multiple of real time to which the run is slowed, or None.
    """

    def __init__(self, run: LiveRun, speed: Callable[[], float | None]) -> None:
        self._run, self._speed, self._journal = run, speed, run.tree.journal
        self._now = run.context.rig.clock.now
        self._take: _Take | None = None
        self._asked_at, self._wanted, self._polled_at = -WATCHED_SECONDS, False, 0.0
        run.context.rig.on_poll.insert(0, self._on_poll)

    def answer(self, known: int) -> Note | None:
        """Return the latest film for the page, with the "time" in it that is being played now.

        Its bodies and signals are left out if its "take" is the one that is `known`.
        """
        self._asked_at, self._wanted = time.monotonic(), True
        if (take := self._take) is None:
            return None
        end, speed = take.film["end"], self._speed()
        ahead = max(take.jump - (time.monotonic() - take.made) * speed, 0) if speed else 0
        about = {"take": take.number, "trial": take.trial, "time": max(end - ahead, 0)}
        if take.number == known:
            return about
        return film_for_page(take.film, take.lane, end, {}) | about

    def _on_poll(self) -> None:
        now, before = self._now(), self._polled_at
        self._polled_at = now
        if not (self._wanted or self._speed()) or self._run.context.rig.clock.slack < MIN_SLACK:
            return
        wall, take, speed = time.monotonic(), self._take, self._speed()
        jump = now - before if now >= before else now
        long_sleep = speed and jump > MAX_LAG * speed and wall < self._asked_at + WATCHED_SECONDS
        if not ((self._wanted or long_sleep) and (trials := self._run.recorder.trials)):
            return
        self._wanted, lane = False, self._journal.lane
        trial, end = trials[lane].number, now - self._journal.began
        if take and (take.trial, take.film["end"]) == (trial, end):
            return
        if speed:  # Somebody is following each step, of which a loop notes few.
            self._journal.catch_up()
        if self._journal.filmer and (film := self._journal.filmer.film()):
            self._take = _Take(take.number + 1 if take else 1, trial, lane, film, wall, jump)
