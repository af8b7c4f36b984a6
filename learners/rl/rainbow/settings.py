"""Rainbow's settings. The defaults are ours."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from trialtree.core.config import Config, Share

Width = Annotated[int, Field(ge=1, le=4096)]


class RainbowSettings(Config):
    double: bool = True
    """The online network chooses the next action, and the target network values it."""
    prioritised: bool = True
    dueling: bool = True
    noisy: bool = True
    multi_step: bool = True
    distributional: bool = True
    elimination: bool = True
    """Learn which actions are unnecessary from labels, and subtract that from their values."""
    discount: Share = 0.9
    steps: PositiveInt = 2
    """Of a multi-step return."""
    atoms: Annotated[int, Field(ge=2, le=1001)] = 21
    most_return: PositiveFloat = 1.0
    """The atoms span from 0 to this."""
    sigma: PositiveFloat = 0.1
    """The noisy layers' first deviation."""
    epsilon: Share = 0.1
    """The chance of acting as if the values were random. Elimination still holds."""
    priority_exponent: Share = 0.5
    importance_exponent: Share = 0.4
    importance_updates: PositiveInt = 4000
    """Over which the importance exponent rises to 1."""
    elimination_weight: PositiveFloat = 10.0
    channels: tuple[Width, Width] = (32, 64)
    hidden: Width = 128
    learning_rate: PositiveFloat = 2e-3
    batch: Width = 32
    updates_per_step: Annotated[float, Field(gt=0, le=100)] = 0.25
    warm_up: NonNegativeInt = 256
    """Observations before the first update."""
    target_period: PositiveInt = 4
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    """How far the target network moves to the online one, once a period. 1 copies it."""
    capacity: Annotated[int, Field(ge=64, le=1_000_000)] = 50_000
