"""The settings of the rules that end a run before it has all its trials."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from trialtree.core.config import Config


class StopWhen(Config):
    """The table `stop_when`. The first rule to be met ends the run, and 0 turns a rule off."""

    success_rate: Annotated[float, Field(ge=0, lt=1)] = 0
    """The probability of success is shown to be above this."""
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """With which `success_rate` must be shown, over the whole run."""
    hours: NonNegativeFloat = 0
    """Of wall-clock time, since the command began."""
    steps: NonNegativeInt = 0
    """Of all completed trials together, in a task of steps. It is a budget that runs can share."""
    lost_trials: NonNegativeInt = 0
    """Trials that were unobserved, refused or interrupted."""
    trials_without_progress: NonNegativeInt = 0
    """Since the recent success rate or mean reward last set a record."""
    hours_without_progress: NonNegativeFloat = 0
    """The same, in wall-clock time."""
