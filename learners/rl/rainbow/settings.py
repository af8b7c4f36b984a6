"""The settings of Rainbow."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from trialtree.core.config import Config, Fraction
from trialtree.learners.rl.common import Width


class RainbowSettings(Config):
    """A switch for each of Rainbow's parts, then its hyperparameters. The defaults are ours."""

    double: bool = True
    """The online network chooses the next action, and the target network values it."""
    prioritised: bool = True
    dueling: bool = True
    noisy: bool = True
    multi_step: bool = True
    distributional: bool = True
    elimination: bool = True
    """Learn which actions are unnecessary from labels, and subtract that from their values."""
    independent: bool = False
    """Train Q as if there were no elimination, and combine the two only in an evaluation.

    The elimination head then reads the shared convolutions, and does not train them.
    """
    discount: Fraction = 0.9
    steps: PositiveInt = 2
    """The n of an n-step return."""
    atoms: Annotated[int, Field(ge=2, le=1001)] = 21
    most_return: PositiveFloat = 1.0
    """V_max: the atoms span from 0 to this."""
    sigma: PositiveFloat = 0.1
    """The noisy layers' initial standard deviation, times the root of their inputs."""
    epsilon: Fraction = 0.1
    """The probability of acting as if the values were random. Elimination may still hold."""
    priority_exponent: Fraction = 0.5
    """The alpha of prioritised replay."""
    importance_exponent: Fraction = 0.4
    """Its β at first."""
    importance_updates: PositiveInt = 4000
    """The number of updates over which β rises to 1."""
    elimination_weight: PositiveFloat = 10.0
    """The elimination loss's weight beside the value loss."""
    channels: tuple[Width, Width] = (32, 64)
    """The numbers of filters in the two convolutions."""
    hidden: Width = 128
    """The width of each head's hidden layer."""
    learning_rate: PositiveFloat = 2e-3
    batch: Width = 32
    updates_per_step: Annotated[float, Field(gt=0, le=100)] = 0.25
    eager_steps: NonNegativeInt = 2048
    """The steps after which updates come half as often, where elimination guides the learning.

    By then new observations teach more than old ones seen again. Q alone needs every update.
    """
    warm_up: NonNegativeInt = 256
    """Observations before the first update."""
    target_period: PositiveInt = 4
    """Updates between moves of the target network."""
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    """How far the target network moves to the online one, once a period. 1 copies it."""
    capacity: Annotated[int, Field(ge=64, le=1_000_000)] = 50_000
    """The size of the replay buffer, in observations."""
