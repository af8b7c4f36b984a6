"""Correcting trials, at the rig or later: confirming, voiding and relabelling."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from trialtree.core.errors import InputError, unknown
from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.rig import Rig
from trialtree.launcher.config.plan import File, stored_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.run.changes import require_same_spaces
from trialtree.launcher.run.judged import teach_correction
from trialtree.launcher.run.teaching import catch_up, why_not_retrainable
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.trees.task import Task

T = TypeVar("T", bound=Trial)
CHOICES = {ENTER: "right", "s": "a success", "f": "a failure", "v": "void"}
DECISION_CHOICES = {key: meaning for key, meaning in CHOICES.items() if key != "v"}
OUTCOME_NAMES = {True: "a success", False: "a failure", None: "not judged"}


@dataclass(frozen=True)
class Correction:
    """What voiding or relabelling did."""

    trials: list[Trial]
    """The corrected trials, as they now stand."""
    retaught: bool
    """Whether the learner was taught all the trials again, as corrected."""
    notes: list[str]
    """Sentences on what became of the learner, and on anything that the correction left alone."""

    def __str__(self) -> str:
        lines = [f"Trial {trial.number} is now {_outcome(trial)}." for trial in self.trials]
        return "\n".join([*lines, *self.notes])


def review(rig: Rig, operator: Operator, trial: Trial, task: Task) -> Trial | None:
    """Ask the operator about a trial. Return it corrected, or None if it is right.

    If its outcome was wrong, they are asked about each decision of a named learner too.
    """
    question = f"Trial {trial.number} was {_outcome(trial)}. Stand clear, then answer."
    key = rig.finish(operator.choose(question, CHOICES))
    if key == "v":
        return _voided(trial)
    success = key == "s"
    if key == ENTER or success == trial.success:
        return None
    if len(titles := _taught_titles(trial, task)) > 1:
        for title in titles:
            decision = trial.titled_decisions()[title]
            question = f"In it, the decision of {title} was {_outcome(decision)}."
            key = rig.finish(operator.choose(question, DECISION_CHOICES))
            if key != ENTER and (key == "s") != decision.success:
                trial = _with_relabelled(trial, title, task, key == "s", None)
    return _relabelled_whole(trial, task, success, None)


def void(
    run: File, trials: int | Iterable[int], *, reason: str = "", task: TaskSource | None = None
) -> Correction:
    """Strike out recorded trials, and teach the learner again without them. Nothing moves.

    Args:
        run: A run folder that is not running.
        trials: Their numbers, counted from 1.
        reason: For their rows' messages.
        task: The run's task, if it has moved or was made in Python.

    Returns:
        The trials as they now stand, and what became of the learner.

    Raises:
        InputError: A trial does not exist, or the run is in use. Nothing has changed.
    """
    return _correct(run, trials, task, lambda trial, _: _voided(trial, reason))


def relabel(
    run: File,
    trials: int | Iterable[int],
    *,
    success: bool | None = None,
    reward: float | None = None,
    learner: str | None = None,
    reason: str = "",
    task: TaskSource | None = None,
) -> Correction:
    """Correct the outcome of recorded trials, and teach the learner again. Nothing moves.

    A trial that was voided counts again.

    Args:
        run: A run folder that is not running.
        trials: Their numbers, counted from 1.
        success: Whether they succeeded. Without it, that stays as it is.
        reward: Their reward. Without it, it changes only in a task whose reward is the success.
        learner: In a task that names its learners, whose decision to correct: "grasp", or
            "grasp.2" for its second in the trial. Without it, the trial as a whole is corrected.
        reason: For their rows' messages.
        task: The run's task, if it has moved or was made in Python.

    Returns:
        The trials as they now stand, and what became of the learner.

    Raises:
        InputError: A trial does not exist, or the run is in use. Nothing has changed.
    """
    if success is None and reward is None:
        raise InputError("say what is right: a success, a failure or a reward")
    if reward is not None and not math.isfinite(reward):
        raise InputError(f"reward: should be a number, not {reward}")

    def correction(trial: Trial, task: Task) -> Trial:
        if learner is None:
            return _relabelled_whole(trial, task, success, reward, reason)
        if learner not in (titles := _taught_titles(trial, task)):
            raise InputError(f"{run}: trial {trial.number}: {unknown('decision', learner, titles)}")
        return _with_relabelled(trial, learner, task, success, reward, reason)

    return _correct(run, trials, task, correction)


def _correct(
    run: File,
    numbers: int | Iterable[int],
    task: TaskSource | None,
    correction: Callable[[Trial, Task], Trial],
) -> Correction:
    numbers = list(dict.fromkeys(numbers)) if isinstance(numbers, Iterable) else [numbers]
    with (
        RunFolder.write(Path(run)) as folder,
        stored_plan(folder, task).set_up() as setup,
    ):
        store, learner = folder.store, setup.learner
        before_voiding = {t.number: t for t in store.superseded() if t.status != TrialStatus.VOID}
        require_same_spaces(folder, learner)
        folder.load_checkpoint()  # A damaged one is refused before any row changes.
        originals, corrected, notes = [], [], []
        for number in map(int, numbers):
            if not 1 <= number <= store.count():
                raise InputError(f"{run}: there is no trial {number}; it has {store.count()}")
            record = store.record(number)
            trial = record.trial
            if trial.status is TrialStatus.VOID:
                trial = before_voiding.get(number, trial)
            originals.append(trial)
            trial = correction(trial, setup.task)
            corrected.append(trial)
            if trial.status is TrialStatus.VOID and record.trial.status is not TrialStatus.VOID:
                continue
            if titles := _taught_titles(trial, setup.task):
                if trial.decisions == record.trial.decisions:
                    notes.append(
                        f"No decision in trial {number} has changed. To correct what a learner is "
                        f"taught, name one with --learner: {', '.join(titles)}."
                    )
            elif trial.status is not TrialStatus.COMPLETED:
                notes.append(f"Trial {number} is still {trial.status}, so it teaches nothing.")
            if record.verdict and record.verdict.success not in (None, trial.success):
                notes.append(f"The summary still counts the referee's word on trial {number}.")
        folder.upgrade()
        store.correct(corrected)
        for before, after in zip(originals, corrected, strict=True):
            teach_correction(folder.path, before, after)
        if why_not := why_not_retrainable(learner, folder):
            notes.append(f"The learner is unchanged and cannot be taught again: {why_not}.")
        else:
            folder.save_checkpoint(catch_up(learner, folder, from_scratch=True), learner.state())
            notes.append("The learner was taught all the trials again, as corrected.")
    return Correction(corrected, why_not is None, notes)


def _outcome(trial: Trial) -> str:
    outcome = (
        OUTCOME_NAMES[trial.success] if trial.status is TrialStatus.COMPLETED else str(trial.status)
    )
    return f"{outcome} ({trial.message})" if trial.message else outcome


def _voided(trial: Trial, reason: str = "") -> Trial:
    return replace(trial, status=TrialStatus.VOID, message=_by_operator("voided", reason))


def _taught_titles(trial: Trial, task: Task) -> list[str]:
    """The titles of the decisions that the task's learners made, and not its learned steps."""
    return [t for t, made in trial.titled_decisions().items() if made.learner in task.subtasks]


def _relabelled_whole(
    trial: Trial, task: Task, success: bool | None, reward: float | None, reason: str = ""
) -> Trial:
    """Where a trial has just one decision, its outcome is that decision's too."""
    decided = trial
    if len(titles := _taught_titles(trial, task)) == len(trial.decisions) == 1:
        decided = _with_relabelled(trial, titles[0], task, success, reward, reason)
    was = replace(trial, reward=decided.reward, decisions=decided.decisions)
    return _relabelled(was, success, reward, task.reward_is_success, reason)


def _with_relabelled(
    trial: Trial,
    title: str,
    task: Task,
    success: bool | None,
    reward: float | None,
    reason: str = "",
) -> Trial:
    """Correct one decision. The trial's success and reward follow, if they came from those."""
    old = trial.titled_decisions()[title]
    new = _relabelled(old, success, reward, task.subtasks[old.learner].reward_is_success, reason)
    before = Trial(trial.number, decisions=trial.decisions)
    after = Trial(trial.number, decisions=[new if d is old else d for d in trial.decisions])
    before.sum_up_decisions()
    after.sum_up_decisions()
    return replace(
        trial,
        success=after.success if trial.success == before.success else trial.success,
        reward=after.reward if trial.reward == before.reward else trial.reward,
        message=f"{title} was {new.message}",
        decisions=after.decisions,
    )


def _relabelled(
    trial: T,
    success: bool | None,
    reward: float | None,
    reward_is_success: bool,
    reason: str = "",
) -> T:
    if reward is None and success is not None and reward_is_success:
        reward = success if trial.status is TrialStatus.COMPLETED else None
    return replace(
        trial,
        success=trial.success if success is None else bool(success),
        reward=trial.reward if reward is None else float(reward),
        message=f"{_by_operator('relabelled', reason)}; it was {_outcome(trial)}",
    )


def _by_operator(what: str, reason: str) -> str:
    return f"{what} by the operator: {reason}" if reason else f"{what} by the operator"
