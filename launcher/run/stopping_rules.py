"""The rules that end a run before it has all its trials."""

import logging
import math
from collections import deque
from collections.abc import Iterable
from statistics import fmean
from time import monotonic

from trialtree.core.trial import TrialStatus
from trialtree.launcher.run.confidence import RateTest
from trialtree.launcher.run.summary import counted_reward
from trialtree.launcher.storage.ending import Ending
from trialtree.launcher.storage.outcome import RECENT_TRIALS
from trialtree.launcher.storage.store import Record
from trialtree.trees.stop_when import StopWhen

LOST = (TrialStatus.UNOBSERVED, TrialStatus.REFUSED, TrialStatus.INTERRUPTED)
log = logging.getLogger("trialtree")


class StoppingRules:
    """Follows a run's trials, and says when a rule of `stop_when` is met.

    Args:
        settings: The rules.
        lanes: The trials in a pass.
        learning: If not, only time and lost trials count, since stopping by the results would bias
            an evaluation's rate.
    """

    def __init__(self, settings: StopWhen, lanes: int, learning: bool) -> None:
        if not learning:
            settings = StopWhen(hours=settings.hours, lost_trials=settings.lost_trials)
        self._settings, self._lanes = settings, lanes
        self._began = self._progressed_at = monotonic()
        self._warned = False
        self.replay(())

    def replay(self, records: Iterable[Record]) -> None:
        """Start from a run's stored trials. A count that once ended the run starts anew there."""
        settings = self._settings
        rate = settings.success_rate
        self._test = RateTest(rate, settings.confidence) if rate else None
        self._recent: deque[Record] = deque(maxlen=max(RECENT_TRIALS, self._lanes))
        self._best_rate = self._best_reward = -math.inf
        self._trials = self._lost = self._stalled = 0
        self._steps = 0.0
        for record in records if settings != StopWhen() else ():
            self.add([record])
            if self._trials % self._lanes == 0:
                if 0 < settings.lost_trials <= self._lost:
                    self._lost = 0
                if 0 < settings.trials_without_progress <= self._stalled:
                    self._stalled = 0

    def add(self, records: Iterable[Record]) -> None:
        """Take in the next trials."""
        for record in records:
            self._trials += 1
            self._stalled += 1
            self._lost += record.trial.status in LOST
            self._steps += record.trial.measurements.get("steps", 0)
            self._recent.append(record)
            if self._settings.steps:
                self._warn_if_uncounted(record)
            if self._test:
                self._test.add(record.success)
                self._warn_if_unjudged(record)
            if self._trials % self._lanes == 0 and self._sets_record():
                self._stalled, self._progressed_at = 0, monotonic()

    def met(self) -> Ending | None:
        """Return the ending by the first rule that is met, or None."""
        settings = self._settings
        if self._test and self._test.shown:
            shown = f"{settings.success_rate * 100:g}%, with {settings.confidence * 100:g}%"
            return _by("success_rate", f"the success rate is above {shown} confidence")
        if 0 < settings.steps <= self._steps:
            return _by("steps", f"it has taken its {settings.steps:,} steps")
        if 0 < settings.lost_trials <= self._lost:
            return _by("lost_trials", f"{self._lost} trials were lost")
        if 0 < settings.trials_without_progress <= self._stalled:
            return _by("trials_without_progress", f"{self._stalled} trials made no progress")
        return self.out_of_time()

    def out_of_time(self) -> Ending | None:
        """Return the ending by a rule of time that is met, or None."""
        settings, now = self._settings, monotonic()
        if 0 < settings.hours <= (now - self._began) / 3600:
            return _by("hours", f"its time limit of {settings.hours:g} h was reached")
        if 0 < (hours := settings.hours_without_progress) <= (now - self._progressed_at) / 3600:
            return _by("hours_without_progress", f"{hours:g} h passed with no progress")
        return None

    def _sets_record(self) -> bool:
        if not (self._settings.trials_without_progress or self._settings.hours_without_progress):
            return False
        if len(self._recent) != self._recent.maxlen:  # A lucky start must set no record.
            return self._recent[-1].trial.status is TrialStatus.COMPLETED
        rate = fmean(record.success for record in self._recent)
        rewards = [reward for reward in map(counted_reward, self._recent) if reward is not None]
        # Nor may the mean of a few, among many lost trials.
        reward = fmean(rewards) if 2 * len(rewards) >= len(self._recent) else -math.inf
        better = (rate > self._best_rate and bool(rewards)) or reward > self._best_reward
        self._best_rate = max(rate, self._best_rate)
        self._best_reward = max(reward, self._best_reward)
        return better

    def _warn_if_uncounted(self, record: Record) -> None:
        if record.trial.status is TrialStatus.COMPLETED and not (self._steps or self._warned):
            self._warned = True
            log.warning("Trial %d had no steps for stop_when.steps to count.", record.trial.number)

    def _warn_if_unjudged(self, record: Record) -> None:
        if record.trial.status is TrialStatus.COMPLETED and not (record.judged or self._warned):
            self._warned = True
            log.warning(
                "Nothing judged trial %d, and stop_when.success_rate counts such as failures.",
                record.trial.number,
            )


def _by(rule: str, reason: str) -> Ending:
    return Ending(state="finished", rule=rule, reason=reason)
