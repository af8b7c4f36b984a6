"""The bicycle's speed: python -m benchmarks.bicycle [PART]..."""

from benchmarks import bicycle_ddpg, bicycle_race
from benchmarks.common import main, time_default_runs


def speed() -> None:
    """the default, through the tree"""
    time_default_runs("bicycle")


def race() -> None:
    """seconds to 99% beside Stable-Baselines3"""
    bicycle_race.compare(range(5))


def ddpg() -> None:
    """steps a second at the paper's sizes, beside Stable-Baselines3"""
    bicycle_ddpg.compare()


if __name__ == "__main__":
    main(speed, race, ddpg)
