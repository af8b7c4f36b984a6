"""The tidy-up's figures: python -m benchmarks.tidy_up [PART]..."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import trialtree
from benchmarks.common import EXAMPLES, main, over_seeds
from trialtree.launcher.export import rows
from trialtree.launcher.workbench.segmenter_cli import TRAINING_STEPS
from trialtree.launcher.workbench.segmenting import score, train_anew
from trialtree.trees.tidy_up import task

TASK, SEEDS = task.name, range(5)
MASKS = task.folder / "sim.toml"
OTHER_DESK = {"rig.calibration.desk": str(EXAMPLES / "other-desk.toml")}
WITHOUT = {"learner": {"elimination": False, "target_period": 200, "target_rate": 1}}
"""With nothing else to go by, values need a steadier target network."""
Row = dict[str, Any]


def _test(run: Path, desks: int, **options: Any) -> list[Row]:
    return list(rows(trialtree.evaluate(run, trials=desks, **options).run))[:desks]


def _tidied(table: list[Row]) -> float:
    """Also counting, as the referee cannot, motions that failed before the arm moved."""
    return float(
        np.mean([row["true_success"] and row["motions"] <= row["true_fewest"] + 2 for row in table])
    )


def _total(table: list[Row], column: str) -> int:
    return int(sum(row[column] for row in table))


def planner() -> None:
    """1,000 unseen desks on the training rig, one seed at a time"""
    for seed in SEEDS:
        result = trialtree.run(TASK, seed=seed)
        table = _test(result.run, 1000, rig=MASKS)
        spare = _total(table, "motions") / _total(table, "true_fewest") - 1
        print(
            f"  seed {seed}: {result.seconds:.0f} s, {_tidied(table):.1%}, "
            f"{spare:.1%} over the fewest motions"
        )
    table = list(rows(trialtree.run(TASK, learner="random", trials=2000).run))
    fewest = _total(table, "true_fewest") / len(table)
    print(f"  random: {_tidied(table):.1%}. The fewest motions average {fewest:.2f}")


def segmenter() -> None:
    """a new model, and the shipped one, on 300 unseen renders"""
    began = perf_counter()
    train_anew(new := Path("new.safetensors"), TRAINING_STEPS, None, 0, lambda _: None)
    print(f"  training took {perf_counter() - began:.0f} s; {new.stat().st_size / 1e6:.2f} MB")
    for name, model in (("new", new), ("shipped", None)):
        overlaps = score(model)
        worst = min(overlaps, key=overlaps.__getitem__)
        mean = np.mean(list(overlaps.values()))
        print(f"  {name}: mean IoU {mean:.3f}; the worst class is {worst}, {overlaps[worst]:.3f}")


def chain() -> None:
    """100 desks on the eval rig, with the shipped segmenter"""
    for name, settings in (("default desk", {}), ("second desk", OTHER_DESK)):
        result = trialtree.evaluate(trialtree.run(TASK, settings=settings).run, trials=100)
        table = list(rows(result.run))
        false_done = sum(row["success"] and not row["true_tidy"] for row in table)
        doubted = sum(row["true_success"] and not row["success"] for row in table)
        print(
            f"  {name}: {_tidied(table):.0%} at {result.seconds / 100:.2f} s each; "
            f"{false_done} falsely done, {doubted} falsely not; "
            f"{_total(table, 'failed_grasps')} failed grasps in {_total(table, 'motions')} "
            f"motions; {_total(table, 'true_collided')} collisions"
        )


def _damaged(settings: dict[str, Any], trials: int, seed: int) -> list[float]:
    run = trialtree.run(TASK, seed=seed, trials=trials, settings=settings).run
    crooked = {"rig.world.crooked_rate": 1}
    cases = [{}, *(crooked | {"rig.camera.damage": patches} for patches in (0, 2, 6))]
    return [_tidied(_test(run, 400, rig=MASKS, settings=case)) for case in cases]


def elimination() -> None:
    """2 seeds, 400 desks: as trained; then every lid crooked, with 0, 2 and 6 wrong patches"""
    for name, settings, trials in (
        ("with", {}, task.trials),
        ("without", WITHOUT, 2 * task.trials),
    ):
        rates = np.mean(over_seeds(partial(_damaged, settings, trials), range(2)), axis=0)
        print(f"  {name}, after {trials} desks: {', '.join(f'{rate:.1%}' for rate in rates)}")


def race() -> None:
    """seconds to 95% beside Tianshou's Rainbow, on one core each"""
    from benchmarks.tidy_up_race import compare

    compare(range(3))


if __name__ == "__main__":
    main(planner, segmenter, chain, elimination, race)
