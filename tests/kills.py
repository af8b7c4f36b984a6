"""Killing runs at random moments. The benchmark does this far more often than the tests."""

import time
from pathlib import Path

import trialtree
from tests.processes import PROCESSES
from trialtree.launcher.storage.run_folder import RunFolder

SHORT_RUNS = {
    "bottle-flip": {"trials": 60},
    "ball-throw": {"trials": 70},
    "tidy-up": {"trials": 144},
    "bicycle": {"trials": 1536},
    "table-balance": {"trials": 40},
    "putt": {"trials": 8},
    "pick-place": {"trials": 6},
    "bicycle-whipple": {
        "task": "bicycle",
        "preset": "whipple",
        "trials": 128,
        "settings": {"rig.lanes": 16, "learner.population": 16, "riding.most_steps": 100},
    },
}
"""The arguments of `trialtree.run`. Unless they name the task, their key does."""


def go_on(options, out, told, limit):
    def tell(progress):
        told.value = progress.done
        if progress.done >= limit:  # On a busy machine, it could otherwise outrun its killer.
            time.sleep(600)

    if Path(out, "run.json").exists():
        trialtree.resume(out, on_progress=tell)
    else:
        trialtree.run(out=out, on_progress=tell, **options)


def contents(run):
    with RunFolder.read(Path(run)) as folder:
        state = {name: array.tobytes() for name, array in folder.load_checkpoint()[1].items()}
    return list(trialtree.rows(run)), state


def kill_and_resume(task, seed, kills, rng):
    """How many kills landed, how many recorded trials they lost, and if it ends the same."""
    options = {"task": task, "seed": seed} | SHORT_RUNS[task]
    whole = trialtree.run(**options)
    out, landed, lost, most = Path(f"killed-{task}-{seed}").resolve(), 0, 0, 0
    for share in sorted(rng.uniform(0, 0.9, kills)):
        told = PROCESSES.Value("q", -1, lock=False)
        arguments = (options, out, told, (share + 0.1) * whole.trials)
        (process := PROCESSES.Process(target=go_on, args=arguments)).start()
        while told.value < int(share * whole.trials) and process.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.05 * whole.seconds))
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        landed, most = landed + (process.exitcode == -9), max(most, told.value)
        lost += max(most - len(list(trialtree.rows(out))), 0)
    trialtree.resume(out)
    return landed, lost, contents(out) == contents(whole.run)
