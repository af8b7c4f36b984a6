"""The settings of soft actor-critic."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from trialtree.core.config import Fraction
from trialtree.learners.rl.common import Layers, Width
from trialtree.learners.rl.validation import ValidationSettings


class SacSettings(ValidationSettings):
    """One set of defaults serves every task."""

    hidden: Layers = (64, 64)
    """The widths of the hidden layers, in the actor and in each critic."""
    learning_rate: PositiveFloat = 3e-3
    discount: Fraction | None = None
    """Without it, 1 − 5/T within 0.95 to 0.99, where T is the time limit in steps."""
    target_rate: Fraction = 0.05
    """τ, the share of the way that the target critics move in an update."""
    initial_temperature: PositiveFloat = 0.05
    """The weight of entropy at first, for rewards of root mean square 1. It is then learned."""
    batch: Width = 128
    updates: Annotated[float, Field(gt=0, le=100)] = 1.0
    """For each step of each lane. Less is quicker, and takes more trials."""
    critic_steps: Annotated[int, Field(ge=1, le=100)] = 2
    """The critics' gradient steps in an update. The actor takes one."""
    n_steps: Annotated[int, Field(ge=1, le=100)] | None = None
    """The n of n-step returns. Without it, 1 for continuous actions and 3 for discrete ones."""
    hindsight_goals: Annotated[int, Field(ge=0, le=100)] = 4
    """Where observations hold a goal, each step is also stored with this many achieved later."""
    warm_up: NonNegativeInt = 100
    """Steps of random actions before the first update."""
    capacity: Annotated[int, Field(ge=1, le=20_000_000)] = 300_000
    """Of the replay buffer, in transitions."""
    exploring_trials: PositiveInt = 7
    """Trials in each lane between validations."""
    validation_trials: NonNegativeInt = 3
    """Trials that judge a frozen policy. With 0, the latest policy is always used."""
