"""The bicycle's figures: python -m benchmarks.bicycle [PART]..."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import trialtree
from benchmarks.common import EXAMPLES, main, over_seeds
from trialtree.launcher.export import rows

TASK, SEEDS, RIDES = "bicycle", range(5), 1000
PAPER_LANES, PAPER_STEPS, PAPER_SEEDS = 8, 400_000, range(1)
AWAY = {"rig.bicycle.max_shift": 0.02, "rig.world.facing": "away", "rig.world.speed": 2.5}
AWAY |= {"riding.most_steps": 500}
COMPARED = {
    "DDPG, ±20 cm": ("ddpg", {}),
    "NAF, ±20 cm": ("naf", {}),
    "PPO, ±20 cm": ("ppo", {}),
    "DDPG, ±2 cm": ("ddpg", {"rig.bicycle.max_shift": 0.02}),
    "DDPG, no shift": ("ddpg", {"rig.bicycle.max_shift": 0}),
    "DDPG, ±2 cm, facing away": ("ddpg", AWAY),
    "the same with pedals": ("ddpg", AWAY | {"rig.bicycle.max_pedal": 100}),
}


def _test(run: Path, settings: dict[str, Any] | None = None) -> dict[str, float]:
    settings = {"rig.lanes": RIDES, "riding.most_steps": 800} | (settings or {})
    table = list(rows(trialtree.evaluate(run, trials=RIDES, settings=settings).run))
    names = ("true_success", "true_fell")
    return {name: float(np.mean([row[name] for row in table])) for name in names}


def _learn(tests: dict[str, dict[str, Any]], **options: Any) -> None:
    results = [trialtree.run(TASK, seed=seed, **options) for seed in SEEDS]
    seconds = [result.seconds for result in results]
    print(f"  trained for {min(seconds):.1f} to {max(seconds):.1f} s")
    for name, settings in tests.items():
        rates = [_test(result.run, settings)["true_success"] for result in results]
        print(f"  {name}: {', '.join(f'{rate:.1%}' for rate in rates)}")


def default() -> None:
    """the default through the tree, 5 seeds, 1,000 rides each"""
    routes = {
        f"{count} random waypoints": {"rig.world.random_waypoints": count} for count in (1, 5)
    }
    _learn({"the standard ride": {}, **routes})


def pedals() -> None:
    """examples/bicycle-pedals.toml"""
    _learn({"facing away": {}}, config=EXAMPLES / "bicycle-pedals.toml", trials=12_800)


def rough() -> None:
    """examples/bicycle-rough.toml"""
    calm = {"rig.world.gusts": 0, "rig.world.sensor_noise": 0, "rig.world.rider_change": 0}
    alone = {key: {k: 0 for k in calm if k != key} for key in calm}
    _learn({"all three": {}, **alone}, config=EXAMPLES / "bicycle-rough.toml")


def race() -> None:
    """seconds to 99% beside Stable-Baselines3"""
    from benchmarks.bicycle_race import compare

    compare(SEEDS)


def ddpg() -> None:
    """steps a second at the paper's sizes, beside Stable-Baselines3"""
    from benchmarks.bicycle_ddpg import compare

    compare()


def _paper_run(cases: list[tuple[str, int]], index: int) -> dict[str, float]:
    name, seed = cases[index]
    learner, settings = COMPARED[name]
    options = {
        "learner": learner,
        "preset": "paper",
        "settings": settings | {"rig.lanes": PAPER_LANES},
    }
    result = trialtree.run(TASK, seed=seed, trials=PAPER_LANES, **options)
    while (left := PAPER_STEPS - sum(row["steps"] for row in rows(result.run))) > 0:
        result = trialtree.resume(result.run, trials=result.trials + max(left // 500, PAPER_LANES))
    return _test(result.run)


def paper() -> None:
    """the paper's three comparisons: its reward, 400,000 steps in 8 lanes"""
    cases = [(name, seed) for name in COMPARED for seed in PAPER_SEEDS]
    for (name, seed), found in zip(
        cases, over_seeds(partial(_paper_run, cases), range(len(cases))), strict=True
    ):
        print(
            f"  {name}, seed {seed}: {found['true_success']:.0%} arrive, "
            f"{found['true_fell']:.0%} fall"
        )


if __name__ == "__main__":
    main(default, pedals, rough, race, ddpg, paper)
