"""The bottle flip's speed and robustness: python -m benchmarks.bottle_flip [PART]..."""

from dataclasses import replace

import numpy as np

import trialtree
from benchmarks.bottle_search import best_throw
from benchmarks.common import main
from trialtree.launcher.config.plan import new_plan
from trialtree.skills.skill import Steps
from trialtree.skills.tasks.bottle_flip import WatchFlip
from trialtree.trees import bottle_flip

MISREAD_SHARE = 0.05
FILLS, ROLLING_FRICTIONS = (0.15, 0.8), (0, 0.02)
"""The ranges over which the family's bottles are drawn."""
QUIET = {"recording_mb": 0}


class MisreadFlip(WatchFlip):
    """Watch the flip, and now and then count one turn too many or too few."""

    def run(self) -> Steps:
        yield from super().run()
        rng = self.context.rng
        if rng.random() < MISREAD_SHARE:
            self.trial.measurements["landing_angle"] += float(rng.choice([-360, 360]))


MISREAD_TASK = replace(bottle_flip.task, provides={"WatchFlip": MisreadFlip})


def last_20_standing(task: trialtree.Task, seed: int) -> float:
    """The share of a default run's last 20 throws that stood, by the referee."""
    rows = list(trialtree.rows(trialtree.run(task, seed=seed).run))
    return sum(bool(row["true_success"]) for row in rows[-20:]) / 20


def bottle(seed: int) -> dict[str, float]:
    """The settings of one bottle of the family. The defaults were tuned on those from 1000."""
    fill, friction = np.random.default_rng(seed).uniform(*np.transpose([FILLS, ROLLING_FRICTIONS]))
    return {
        "rig.world.bottle.fill": round(float(fill), 3),
        "rig.world.bottle.rolling_friction": round(float(friction), 4),
    }


def misread() -> None:
    """the last 20 of 60 throws on seeds 0 to 9, with and without landing angles misread by 360°"""
    for name, task in {"5% misread": MISREAD_TASK, "clean": bottle_flip.task}.items():
        shares = [last_20_standing(task, seed) for seed in range(10)]
        each = " ".join(f"{share:.0%}" for share in shares)
        print(f"  {name}: {each}; mean {sum(shares) / len(shares):.1%}", flush=True)


def family() -> None:
    """20 bottles: the default's best guess after 150 throws, beside a long search's best throw"""
    rates = []
    for seed in range(20):
        run = trialtree.run("bottle-flip", settings=bottle(seed) | QUIET, seed=seed, trials=150)
        ours = trialtree.evaluate(run.run, trials=100).success_rate
        _, best = best_throw(bottle(seed))
        rates.append((ours, best))
        fill, friction = bottle(seed).values()
        print(
            f"  fill {fill:.2f}, rolling friction {friction:.4f}: first stands at "
            f"{run.first_success}, then {ours:.0%}; the search's {best:.1%}",
            flush=True,
        )
    ours, best = np.transpose(rates)
    near = np.sum(np.round(best - ours, 6) <= 0.1)
    print(f"  mean {ours.mean():.1%} beside {best.mean():.1%}; within 10 points on {near} of 20")


def starts() -> None:
    """20 random safe starts: the first success in 100 throws, and then the best guess's rate"""
    with new_plan("bottle-flip").set_up(with_tree=False) as setup:
        problem = setup.learner.problem
        throws = [problem.random_point(np.random.default_rng(seed)) for seed in range(20)]
    for seed, throw in enumerate(throws):
        settings = {"starts": [throw.tolist()]} | QUIET
        run = trialtree.run("bottle-flip", settings=settings, seed=seed, trials=100)
        rate = trialtree.evaluate(run.run, trials=20).success_rate
        print(f"  {throw.round().tolist()}: {run.first_success}, {rate:.0%}", flush=True)


if __name__ == "__main__":
    main(misread, family, starts)
