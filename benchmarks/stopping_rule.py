"""How often stop_when.success_rate ends a run wrongly, and how soon rightly, on drawn outcomes."""

import numpy as np

from benchmarks.common import main
from trialtree.launcher.run.confidence import RateTest

RATE, CONFIDENCE, TRIALS = 0.9, 0.95, 2000


def stops(chances: np.ndarray, runs: int) -> list[int]:
    """The trial at which the rule is met, in those runs in which it is."""
    found = []
    for outcomes in np.random.default_rng(0).random((runs, TRIALS)) < chances:
        test = RateTest(RATE, CONFIDENCE)
        for trial, success in enumerate(outcomes.tolist(), 1):
            test.add(success)
            if test.shown:
                found.append(trial)
                break
    return found


def climbing_to(top: float) -> np.ndarray:
    return np.interp(np.arange(TRIALS), [0, 100], [0, top])


def false_stops() -> None:
    """Learners that never pass 90%, in 1,000 runs of 2,000 trials, looked at after each."""
    for name, chances in {
        "always 90%": np.full(TRIALS, RATE),
        "from 0 to 90% in 100 trials": climbing_to(RATE),
        "from 0 to 85% in 100 trials": climbing_to(0.85),
    }.items():
        print(f"  {name}: {len(stops(chances, 1000)) / 1000:.1%} stop")


def right_stops() -> None:
    """Learners that climb from 0 to over 90% in 100 trials, in 200 runs."""
    for top in (0.95, 0.98, 1.0):
        found = stops(climbing_to(top), 200)
        print(f"  to {top:.0%}: {len(found) / 200:.0%} stop, at a median of {np.median(found):.0f}")


if __name__ == "__main__":
    main(false_stops, right_stops)
