"""One learner's run on one task, and the measure of it: trials until its best guess passes."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from benchmarks.general.tasks import Outcome, OutsideTask
from trialtree.core.spaces import Array

TESTS, MAX_FAILURES = 50, 10
Guess = Callable[[Array], Iterable[Array]]
"""From rows of contexts, a learner's best point for each."""


class FinishedError(Exception):
    """Ends a learner's loop."""


class Course:
    """Hands out trials, and tests the best guess after every second one, or after 10% more.

    Contexts and noise come from the seed, so every learner meets the same. Tests teach nothing.
    """

    def __init__(self, task: OutsideTask, seed: int, budget: int) -> None:
        self.task, self.seed, self.budget = task, seed, budget
        self.size = len(task.bounds)
        self.trials = 0
        self.passed = False
        self._rng = np.random.default_rng([seed, 1])
        self._next_test = 2
        self.context = self._rng.random(len(task.context_bounds))
        """That of the next trial."""

    def trial(self, point: Array) -> Outcome:
        outcome = self.task.trial(np.clip(point, 0, 1), self.context, self._rng)
        self.trials += 1
        self.context = self._rng.random(len(self.context))
        return outcome

    def offer(self, guess: Guess) -> None:
        """To be called after each trial. Raises FinishedError on a pass, or out of trials."""
        if self.trials >= min(self._next_test, self.budget):
            self._next_test = self.trials + max(2, self.trials // 10)
            self.passed = self._passes(guess)
        if self.passed or self.trials >= self.budget:
            raise FinishedError

    def run(self, learner: Callable[["Course"], None]) -> int | None:
        """The trials that the learner needs, or None if the budget is not enough."""
        with suppress(FinishedError):
            learner(self)
        return self.trials if self.passed else None

    def _passes(self, guess: Guess) -> bool:
        rng = np.random.default_rng([self.seed, 2, self.trials])
        contexts = rng.random((TESTS, len(self.context)))
        points = guess(contexts) if contexts.size else [*guess(contexts[:1])] * TESTS
        failures = 0
        for point, context in zip(points, contexts, strict=True):
            failures += not self.task.trial(np.clip(point, 0, 1), context, rng).success
            if failures > MAX_FAILURES:
                return False
        return True
