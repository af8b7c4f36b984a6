"""The general learner beside other libraries: python -m benchmarks.general [TASK:LEARNER]...

Either half of an argument may be a pattern, as in `pong*:*`. Each finished run is kept in
results/general, and is not run again until its file is deleted.
"""

import json
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from statistics import median
from time import process_time

from threadpoolctl import threadpool_limits

from benchmarks.common import ROOT
from benchmarks.general import ours, peers
from benchmarks.general.ball import Ball
from benchmarks.general.course import Course
from benchmarks.general.tasks import TASKS, OutsideTask

FIXED = ("pong-fixed", "reacher", "hop")
MOVING = ("pong", "slide", "swim")
REWARDED = (*FIXED, "lander")


@dataclass(frozen=True)
class Entry:
    learner: Callable[[Course], None]
    tasks: tuple[str, ...]
    budget: int
    seeds: int = 10


ENTRIES = {
    "bayes-opt": Entry(ours.bayes_opt, (*FIXED, *MOVING), 150),
    "bayes-opt-simulator": Entry(
        partial(ours.bayes_opt, prior="simulator"), (*FIXED, *MOVING), 150
    ),
    "bayes-opt-useless": Entry(partial(ours.bayes_opt, prior="useless"), (*FIXED, *MOVING), 150),
    "bayes-opt-reward": Entry(partial(ours.bayes_opt, measured=False), REWARDED, 700),
    "bayes-opt-bit": Entry(partial(ours.bayes_opt, measured=False), ("ball",), 400),
    "dfo-ls": Entry(peers.dfo_ls, FIXED, 150),
    "dfo-ls-noisy": Entry(partial(peers.dfo_ls, noisy=True), FIXED, 150),
    "cma-es": Entry(peers.cma_es, REWARDED, 700),
    "optuna-tpe": Entry(peers.optuna_tpe, REWARDED, 300, seeds=5),
    "botorch": Entry(peers.botorch_composite, (*FIXED, *MOVING), 60, seeds=3),
}


@cache
def task_named(name: str) -> OutsideTask:
    return (TASKS | {"ball": Ball})[name]()


def result(folder: Path, task: str, learner: str, seed: int) -> dict[str, float | None]:
    """The trials that a run needed, or None, and its processor seconds."""
    path, entry = folder / f"{task}.{learner}.{seed}.json", ENTRIES[learner]
    if not path.exists():
        began = process_time()
        trials = Course(task_named(task), seed, entry.budget).run(entry.learner)
        path.write_text(json.dumps({"trials": trials, "seconds": process_time() - began}))
    return json.loads(path.read_text())


def report(folder: Path, task: str, learner: str, seeds: range) -> None:
    results = [result(folder, task, learner, seed) for seed in seeds]
    counts = [each["trials"] for each in results]
    middle = median(count or float("inf") for count in counts)
    shown = f"{middle:g}" if middle < float("inf") else f">{ENTRIES[learner].budget}"
    passed = f"({sum(map(bool, counts))}/{len(counts)})"
    seconds = sum(each["seconds"] for each in results)
    print(f"{task:11}{learner:22}{shown:>6} {passed:8}{seconds:5.0f} s  {counts}", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="TASK:LEARNER")
    parser.add_argument("--first-seed", type=int, default=0, help="1000 and up are for tuning")
    parser.add_argument("--seeds", type=int, help="how many, instead of each learner's own number")
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "general")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for pattern in options.patterns:
        for learner, entry in ENTRIES.items():
            seeds = range(options.first_seed, options.first_seed + (options.seeds or entry.seeds))
            for task in entry.tasks:
                if fnmatch(f"{task}:{learner}", pattern):
                    report(options.out, task, learner, seeds)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
