"""The settings of `local-model`."""

from pydantic import NonNegativeFloat, PositiveFloat

from trialtree.core.config import Config


class LocalModelSettings(Config):
    """The settings of `local-model`. Lengths are multiples of each parameter's unit."""

    max_step: PositiveFloat = 1.0
    """The trust region's radius: the furthest that the policy moves after one trial."""
    max_probe: PositiveFloat = 0.5
    """Exploration: how far a trial is from the policy while that misses the targets."""
    min_probe: NonNegativeFloat = 0.03
    """How far it still is once the policy meets them."""
    noise: PositiveFloat = 0.06
    """The change of parameters whose effect is as large as a trial's noise."""
    curvature: PositiveFloat = 0.3
    """The linear model's error at a distance d is taken to be `curvature` × d²."""
    caution: PositiveFloat = 0.1
    """The weight of the penalty on steps along which the model's slopes are uncertain."""
    tether: PositiveFloat = 0.003
    """Regularisation towards the starting point, which picks the nearest of many good policies."""
    aim_width: NonNegativeFloat = 0.03
    """The change of parameters over which success may come and go. 0 keeps to the targets."""
    drift: PositiveFloat = 0.2
    """How much slopes may differ in a new world, as a fraction of their size."""
