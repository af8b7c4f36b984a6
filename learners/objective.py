"""A reward made of targets for named measurements."""

from collections.abc import Mapping

from pydantic import NonNegativeFloat

from trialtree.core.config import Config


class Target(Config):
    value: float
    weight: NonNegativeFloat


class Objective(Config):
    """A subclass has a Target for each measurement, under that measurement's name."""

    @property
    def targets(self) -> dict[str, Target]:
        return dict(self)

    def reward(self, measurements: Mapping[str, float]) -> float:
        """Minus the weighted sum of squared misses."""
        return -sum(
            target.weight * (measurements[name] - target.value) ** 2
            for name, target in self.targets.items()
        )
