"""The tidy-up's speed, and its segmenter: python -m benchmarks.tidy_up [PART]..."""

from pathlib import Path
from time import perf_counter

from benchmarks.common import main
from trialtree.sims.desk.segmenter_commands import TRAINING_STEPS
from trialtree.sims.desk.segmenter_training import mean_iou, score, train_from_scratch


def segmenter() -> None:
    """a new model, and the shipped one, on 300 unseen renders"""
    began = perf_counter()
    train_from_scratch(new := Path("new.safetensors"), TRAINING_STEPS, None, 0, lambda _: None)
    print(f"  training took {perf_counter() - began:.0f} s; {new.stat().st_size / 1e6:.2f} MB")
    for name, model in (("new", new), ("shipped", None)):
        overlaps = score(model)
        worst = min(overlaps, key=overlaps.__getitem__)
        mean = mean_iou(overlaps)
        print(f"  {name}: mean IoU {mean:.3f}; the worst class is {worst}, {overlaps[worst]:.3f}")


def steps() -> None:
    """the same steps and updates of Rainbow without elimination and Tianshou's, on one core"""
    from benchmarks.tidy_up_race import compare_steps

    compare_steps(rounds=6)


def race() -> None:
    """seconds to 95% beside Tianshou's Rainbow, on one core each"""
    from benchmarks.tidy_up_race import compare

    compare(range(3))


if __name__ == "__main__":
    main(segmenter, steps, race)
