"""What the tree and the launcher cost: python -m benchmarks.overhead [CHECKOUT] [PART]...

CHECKOUT is the folder of another release, which is then timed beside this one.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import trialtree
from benchmarks.checkouts import CHECKOUTS, run_python, take_checkout_argument, time_command
from benchmarks.common import ROOT, main
from trialtree.launcher.run.live import LiveRun

ROUNDS = 3
COMMANDS = ("check tidy-up", "show tidy-up", "list learners")
PERIOD = 0.005
LEARNERS = {"sac": {}, "ddpg": {"learner.warm_up": 200}, "ppo": {"learner.rollout": 512}}
"""With settings by which each has been updated before the first trial ends."""
# These run in each checkout, so they use only what every release has. They print processor
# seconds, without the first pass and the last, which start and end the run.
TIMED_TRIALS = """
import sys, time, trialtree
times = []
note = lambda _: times.append(time.process_time())
trialtree.run(sys.argv[1], learner="random", tree="idle.xml", trials=500, on_progress=note)
print((times[-2] - times[1]) / (len(times) - 3))
"""
TIMED_STEPS = """
import time, gymnasium, numpy as np, trialtree
environment, times = gymnasium.make("Pendulum-v1"), []

def bare_episode(progress):
    times.append(time.process_time())
    environment.reset(seed=progress.done)
    ended = False
    while not ended:
        _, _, terminated, truncated, _ = environment.step(environment.action_space.sample())
        ended = terminated or truncated
    times.append(time.process_time())

settings = {"rig.world.id": "Pendulum-v1", "rig.lanes": 1}
options = {"learner": "random", "trials": 60, "settings": settings}
trialtree.run("gymnasium", on_progress=bare_episode, **options)
bare, ours = np.diff(times[2:-3]).reshape(-1, 2).mean(axis=0) / environment.spec.max_episode_steps
print(bare, ours)
"""


def step() -> None:
    """a step through the tree, of `random` on Pendulum, beside a bare Gymnasium loop"""
    for name, checkout in CHECKOUTS.items():
        bare, ours = (1e6 * float(word) for word in run_python(checkout, TIMED_STEPS).split())
        print(f"  {name}: {ours:.0f} µs, {ours / bare:.2f} times the bare loop's {bare:.0f} µs")


def trial() -> None:
    """a trial of the task that `new` writes, with a tree that does nothing"""
    Path("idle.xml").write_text('<root><BehaviorTree ID="A"><AlwaysSuccess/></BehaviorTree></root>')
    for number, (name, checkout) in enumerate(CHECKOUTS.items()):
        time_command(checkout, f"new puck{number}")
        seconds = min(
            float(run_python(checkout, TIMED_TRIALS, f"puck{number}")) for _ in range(ROUNDS)
        )
        print(f"  {name}: {1000 * seconds:.2f} ms")


def commands() -> None:
    """whole commands, from the interpreter's start to its exit"""
    for line in COMMANDS:
        times = {
            name: min(time_command(checkout, line) for _ in range(2))  # The first compiles.
            for name, checkout in CHECKOUTS.items()
        }
        ours, *others = times.values()
        shown = [f"{name} {seconds:.2f} s" for name, seconds in times.items()]
        print(f"  {line}:", ", ".join(shown + [f"{other / ours:.1f} times" for other in others]))


class _Probe:
    """A watcher that keeps the flywheel, which notes the time of each command."""

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        self.flywheel = run.context.rig.devices["environment"]
        yield


def period() -> None:
    """a 200 Hz loop on the wall clock that records and learns, with its page open in Chromium"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for learner, settings in LEARNERS.items():
            with trialtree.Viewer() as viewer:
                page.goto(viewer.url)
                trialtree.run(
                    ROOT / "tests/tasks/flywheel",
                    learner=learner,
                    trials=2,
                    settings=settings,
                    watchers=[viewer, probe := _Probe()],
                )
                page.goto("about:blank")
            periods = np.concatenate([np.diff(times)[1:] for times in probe.flywheel.commanded])
            median, high, worst = 1000 * np.quantile(abs(periods - PERIOD), (0.5, 0.99, 1))
            print(
                f"  {learner}: {len(periods)} periods were off by {median:.2f} ms at the median, "
                f"{high:.2f} ms at the 99th percentile and {worst:.2f} ms at most"
            )


if __name__ == "__main__":
    take_checkout_argument()
    main(step, trial, commands, period)
