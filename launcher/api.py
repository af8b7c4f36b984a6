"""Running tasks from Python. These return results and raise errors, and handle no signals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialtree.launcher.config.plan import File, evaluation_plan, new_plan, revised_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.run.lifecycle import continue_run, start_run
from trialtree.launcher.run.live import Watcher
from trialtree.launcher.run.runner import OnProgress
from trialtree.launcher.run.summary import Result
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.reader import TreeSource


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
    return start_run(plan, out, on_progress, watchers)


def resume(
    run: File,
    *,
    trials: int | None = None,
    rig: File | None = None,
    settings: Mapping[str, Any] | None = None,
    task: TaskSource | None = None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
) -> Result:
    """Go on with a run, on its rig as its rig file now describes it.

    The run records whatever differs from its next trial on: settings, code or libraries.

    Args:
        run: Its folder.
        trials: How many in all. Without it, the number that it was started with.
        rig: A rig file to take the place of its own.
        settings: Keys with dots, as --set takes, for the rig or the learner.
        task: Its task, if that has moved or was made in Python.
        on_progress: Called after each pass of the tree.
        watchers: Such as a Viewer.

    Raises:
        InputError: A change would make its rows or its learner meaningless.
    """
    with RunFolder.write(Path(run)) as folder:
        plan = revised_plan(folder, task, rig, settings)
        plan = replace(plan, trials=plan.trials if trials is None else trials)
        return continue_run(folder, plan, on_progress, watchers)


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
        plan = evaluation_plan(parent, task, rig, settings)
    plan = replace(
        plan,
        seed=plan.seed if seed is None else seed,
        trials=plan.trials if trials is None else trials,
    )
    return start_run(plan, out, on_progress, watchers)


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
