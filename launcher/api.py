"""Running tasks from Python. These return results and raise errors, and handle no signals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialtree.launcher.config.plan import File, evaluation_plan, new_plan, revised_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.run.lifecycle import continue_run, start_run
from trialtree.launcher.run.live import Watcher
from trialtree.launcher.run.notices import Notify, notifying
from trialtree.launcher.run.runner import OnProgress
from trialtree.launcher.run.summary import Result
from trialtree.launcher.storage.run_folder import RunFolder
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
    notify: Notify = None,
) -> Result:
    """Learn a task, in a new run folder. However it ends, every device is stopped.

    Args:
        task: A registered name, the folder of a task.py, or a `Task`.
        learner: The name of a learner. By default, the preset's, or else the task's first.
        preset: The name of one of the task's presets, such as "paper".
        trials: How many trials to make. It is rounded up to a multiple of the rig's lanes.
        seed: The source of all randomness. In simulation, one seed gives one result.
        rig: A rig file, in place of the task's simulated one.
        config: A TOML file of settings.
        settings: Settings by dotted key, as `--set` takes them: {"rig.gripper.delay": 0.03}.
        tree: A tree file, or a tree from `node`, in place of the task's.
        from_run: A run whose learner or trials to start from, or a CSV file of trials.
        out: The run's folder, which must be new or empty. By default, one under runs/.
        on_progress: Called with a `Progress` before the first trial, and after each pass of the
            tree.
        watchers: Observers of the live run, such as a `Viewer`.
        notify: Is told when the run ends, or when an unattended one needs a person: a command, as
            `--notify` takes, or a function of a `Notice`, which may be called in another thread.

    Returns:
        A summary of the run, whose `run` is the folder.

    Raises:
        InputError: Something that was given is wrong. No device has been touched.
        TreeError: The tree failed, or the learner diverged.
        DeviceError: A device failed.
        StorageError: The run could not be written.
    """
    plan = new_plan(task, learner, rig, config, settings, tree, preset, from_run)
    plan = replace(plan, seed=seed, trials=plan.trials if trials is None else trials)
    with notifying(notify) as on_notice:
        return start_run(plan, out, on_progress, watchers, on_notice)


def resume(
    run: File,
    *,
    trials: int | None = None,
    rig: File | None = None,
    settings: Mapping[str, Any] | None = None,
    task: TaskSource | None = None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
    notify: Notify = None,
) -> Result:
    """Continue a run, on its rig as its rig file now describes it.

    The run records whatever differs from its next trial on: settings, files, code or libraries.

    Args:
        run: Its folder.
        trials: The length to reach. By default, the length that it was started with.
        rig: A rig file to take the place of its own.
        settings: Keys with dots, as --set takes, for the rig or the learner.
        task: Its task, if that has moved or was made in Python.
        on_progress: As for `run`.
        watchers: As for `run`.
        notify: As for `run`.

    Returns:
        A summary of the whole run, with its earlier trials.

    Raises:
        InputError: A change would make its rows or its learner meaningless.
    """
    with notifying(notify) as on_notice, RunFolder.write(Path(run)) as folder:
        plan = revised_plan(folder, task, rig, settings)
        plan = replace(plan, trials=plan.trials if trials is None else trials)
        return continue_run(folder, plan, on_progress, watchers, on_notice)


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
    notify: Notify = None,
) -> Result:
    """Try what a run has learned, without exploring or learning, in a new run folder.

    Args:
        run: The folder of the run to evaluate. It is not changed.
        trials: How many trials to make. By default, the task's `eval_trials`.
        seed: By default, the run's. The noise differs from that of learning in any case.
        rig: A rig file, in place of the run's.
        settings: Settings by dotted key, on top of the run's.
        task: Its task, if that has moved or was made in Python.
        out: The evaluation's folder. By default, one under runs/.
        on_progress: As for `run`.
        watchers: As for `run`.
        notify: As for `run`.

    Returns:
        A summary of the evaluation. Errors are as for `run`.
    """
    with RunFolder.read(Path(run)) as parent:
        plan = evaluation_plan(parent, task, rig, settings)
    plan = replace(
        plan,
        seed=plan.seed if seed is None else seed,
        trials=plan.trials if trials is None else trials,
    )
    with notifying(notify) as on_notice:
        return start_run(plan, out, on_progress, watchers, on_notice)
