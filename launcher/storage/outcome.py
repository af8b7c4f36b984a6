"""How a trial counts. The summary, the reports, the viewer and the stopping rules all go by it."""

from enum import StrEnum

from trialtree.core.trial import TrialStatus

RECENT_TRIALS = 20
"""How many of the last trials a recent rate or mean is over."""
MIN_WINDOW = 3
MIN_FITS, MAX_FITS = 4, 40
"""How often a curve's window fits into its run."""


class Outcome(StrEnum):
    """What a trial counts as. A success rate is the successes' share of all trials."""

    SUCCESS = "s"
    FAILURE = "f"
    UNJUDGED = "u"
    """It was completed, and nothing said whether it succeeded."""
    LOST = "l"
    """It was not completed. Whatever a referee saw, it is no success: a real rig would not know."""


def outcome_of(status: str | None, success: bool | None, true_success: bool | None) -> Outcome:
    """Return what a trial counts as, by the referee's `true_success` or else its own `success`."""
    if status != TrialStatus.COMPLETED:
        return Outcome.LOST
    if (label := success if true_success is None else true_success) is None:
        return Outcome.UNJUDGED
    return Outcome.SUCCESS if label else Outcome.FAILURE


def curve_window(trials: int) -> int:
    """Return how many trials each point of a run's curve of success is over.

    It is `RECENT_TRIALS`, but fewer where that would hide a short run's learning, and more where
    it would leave a long run's curve ragged.
    """
    window = max(MIN_WINDOW, min(RECENT_TRIALS, trials // MIN_FITS), trials // MAX_FITS)
    return max(1, min(window, trials))
