"""What an arm's checks let through, and what they cost: python -m benchmarks.arms [PART]..."""

from collections.abc import Callable
from time import process_time

import numpy as np

from benchmarks.common import main
from tests.drivers.robots.judge import trial_by_random_requests
from trialtree.drivers.robots.description import BUILT_IN
from trialtree.drivers.robots.model import load_model, tool_down
from trialtree.drivers.robots.planning import plan_joint_move, plan_line

REPEATS = 50


def requests() -> None:
    """10,000 random requests on each model, judged by PyBullet (and the first 300 refused)"""
    for name in BUILT_IN:
        counts = trial_by_random_requests(name, 10_000, seed=1, judge_refused=300)
        for verdict in ("accepted", "refused"):
            faults = {fault or "no fault": n for (v, fault), n in counts.items() if v == verdict}
            print(f"  {name}: {sum(faults.values())} {verdict}: {faults}", flush=True)


def _milliseconds(work: Callable[..., object], *arguments: object) -> str:
    seconds = []
    for _ in range(REPEATS):
        began = process_time()
        work(*arguments)
        seconds.append(process_time() - began)
    return f"{1000 * np.median(seconds):.1f}"


def cost() -> None:
    """processor ms: IK 10 cm from its seed, planning that line, and two collision checks"""
    for name in BUILT_IN:
        model, end = load_model(name, base="behind"), tool_down((0.05, 0.04, 0.012))
        start = model.inverse(tool_down((-0.04, 0, 0.012)))
        check = model.collisions.check
        print(
            f"  {name}: IK {_milliseconds(model.inverse, end, start)},",
            f"line {_milliseconds(plan_line, model, start, end)},",
            f"its check {_milliseconds(check, plan_line(model, start, end))},",
            f"from home {_milliseconds(check, plan_joint_move(model, model.home, start))}",
        )


if __name__ == "__main__":
    main(requests, cost)
