"""The processor time of `sac` beside Stable-Baselines3's SAC: python -m benchmarks.sac [PART]..."""

from dataclasses import replace

from benchmarks.common import main
from benchmarks.sac_race import RACES, describe, run


def _compare(task: str, peer: str, peer_seeds: int, max_seconds: float) -> None:
    race = replace(RACES[task], max_seconds=max_seconds)
    for learner, seeds in (("sac", 3), (peer, peer_seeds)):
        results = [run(race, learner, seed) for seed in range(seeds)]
        print(f"  {task}, {learner}: {describe(results)}", flush=True)


def speed() -> None:
    """to the same return on Pendulum and FetchReach. A run marked > was ended without it"""
    _compare("pendulum", "sb3-sac", peer_seeds=3, max_seconds=35)
    _compare("fetch-reach", "sb3-sac-her", peer_seeds=1, max_seconds=15)


def reacher() -> None:
    """to the same return on Reacher"""
    _compare("reacher", "sb3-sac", peer_seeds=1, max_seconds=300)


if __name__ == "__main__":
    main(speed, reacher)
