"""Running tasks from Python. These return results and raise errors, and handle no signals."""

import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.launcher.live import Watcher
from trialtree.launcher.plan import File, Plan, follow_up_plan, new_plan, stored_plan
from trialtree.launcher.run_folder import SPEC, RunFolder, RunSpec
from trialtree.launcher.runner import OnProgress, catch_up, run_trials
from trialtree.launcher.setup import Setup
from trialtree.launcher.summary import Result, summarise
from trialtree.launcher.task_folders import TaskSource
from trialtree.trees.node import Node
from trialtree.trees.reader import TreeSource

LIBRARIES = ("trialtree", "py_trees", "numpy", "scipy", "pybullet", "torch")


def run(
    task: TaskSource,
    *,
    learner: str | None = None,
    preset: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
    tree: TreeSource | None = None,
    from_run: File | None = None,
    out: File | None = None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Learn a task in a new run folder. `settings` takes keys with dots, as --set does."""
    plan = new_plan(task, learner, rig, config, settings, tree, preset, from_run)
    plan = replace(plan, seed=seed, trials=plan.trials if trials is None else trials)
    return start(plan, out, on_progress, watchers)


def resume(
    run: File,
    *,
    trials: int | None = None,
    task: TaskSource | None = None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Go on with a run, to `trials` in all or to the number that it was started with."""
    began = time.perf_counter()
    with RunFolder.write(Path(run)) as folder:
        plan = stored_plan(folder, task)
        if trials is not None:
            plan = replace(plan, trials=trials)
        with plan.set_up() as setup:
            if (total := _whole_passes(plan, setup)) < folder.store.count():
                raise InputError(f"{run}: it has {folder.store.count()} trials, over {total}")
            learner = setup.learner
            done = folder.restore(learner) if folder.spec.simulated else catch_up(learner, folder)
            changes = {"trials": total, "task_reference": plan.reference}
            folder.save_spec(folder.spec.model_copy(update=changes))
            run_trials(setup, folder, done, on_progress, watchers)
        return summarise(folder, time.perf_counter() - began)


def evaluate(
    run: File,
    *,
    trials: int | None = None,
    seed: int | None = None,
    rig: File | None = None,
    settings: Mapping[str, Any] | None = None,
    task: TaskSource | None = None,
    out: File | None = None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Run the whole tree with what a run has learned, without learning, as a run of its own."""
    with RunFolder.read(Path(run)) as parent:
        stored, source = stored_plan(parent, task), str(parent.path / SPEC)
    plan = follow_up_plan(stored.task, parent.spec, source, rig=rig, settings=settings)
    plan = replace(
        plan,
        reference=stored.reference,
        seed=plan.seed if seed is None else seed,
        trials=plan.trials if trials is None else trials,
        parent=run,
    )
    return start(plan, out, on_progress, watchers)


def check(
    task: TaskSource,
    *,
    learner: str | None = None,
    preset: str | None = None,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
    tree: TreeSource | None = None,
) -> Node:
    """Raise InputError for whatever `run` would refuse, touching no device. Returns the tree."""
    with new_plan(task, learner, rig, config, settings, tree, preset).set_up() as setup:
        return setup.tree


def start(
    plan: Plan,
    out: File | None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    began = time.perf_counter()
    with plan.set_up() as setup:
        spec, learner = _spec(plan, setup), setup.learner
        if plan.parent is not None:
            with RunFolder.read(Path(plan.parent)) as parent:
                catch_up(learner, parent)
            if plan.learning:
                learner.transfer(learner.state())
        with RunFolder.create(None if out is None else Path(out), spec, learner.state()) as folder:
            run_trials(setup, folder, 0, on_progress, watchers)
            return summarise(folder, time.perf_counter() - began)


def describe(plan: Plan) -> RunSpec:
    """What `start` would store, once it has been checked."""
    with plan.set_up() as setup:
        return _spec(plan, setup)


def _whole_passes(plan: Plan, setup: Setup) -> int:
    return plan.trials + -plan.trials % setup.built.rig.lanes


def _spec(plan: Plan, setup: Setup) -> RunSpec:
    for role, interface in plan.task.training_roles.items() if plan.learning else ():
        if not isinstance(setup.built.rig.devices.get(role), interface):
            raise InputError(
                f"learning {plan.task.name} needs a {interface.__name__} in the role {role!r}. "
                "Learn on the default rig, then use this one in `trialtree eval --rig`"
            )
    return RunSpec(
        task=plan.task.name,
        task_reference=plan.reference,
        learner=plan.learner,
        seed=plan.seed,
        trials=_whole_passes(plan, setup),
        learning=plan.learning,
        simulated=setup.built.simulated,
        parent=None if plan.parent is None else str(Path(plan.parent).resolve()),
        versions=_versions(),
        settings=setup.resolved,
        tree=plan.tree,
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
