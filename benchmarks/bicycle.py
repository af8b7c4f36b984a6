"""The bicycle's speed: python -m benchmarks.bicycle [PART]..."""

from benchmarks import bicycle_ddpg, bicycle_race
from benchmarks.common import main


def race() -> None:
    """seconds to 99% beside Stable-Baselines3"""
    bicycle_race.compare(range(5))


def ddpg() -> None:
    """steps a second at the paper's sizes, beside Stable-Baselines3"""
    bicycle_ddpg.compare()


if __name__ == "__main__":
    main(race, ddpg)
