"""Starting a learner from trials that it did not make: those of a CSV file, or of any run."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from trialtree.core.errors import InputError
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.config.setup import Setup, reward_sources
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.trial_table import read_trials
from trialtree.learners.learner import Proposer, Takes, teach
from trialtree.learners.problem import Problem

log = logging.getLogger("trialtree")


def learn_from_trials(setup: Setup, source: Path) -> None:
    """Teach a new learner the trials of a CSV file or a run folder, as those of an older world.

    Raises:
        InputError: The learner cannot learn from trials, or these lack what it needs.
    """
    learner, problem = setup.learner, setup.learner.problem
    if not isinstance(learner, Proposer):
        raise InputError(
            f"{source}: this learner learns from each step, and rows do not keep the steps. It can "
            "start only from a run of the same learner on the same task"
        )
    trials = read_trials(source, problem) if source.is_file() else _trials_of_run(source, problem)
    inside = [trial for trial in trials if _is_inside(trial, problem)]
    if outside := len(trials) - len(inside):
        log.warning("%s: left out %d trials that are outside the task's bounds.", source, outside)
    scored = [_scored(trial, setup, source) for trial in inside]
    completed = sum(trial.status is TrialStatus.COMPLETED for trial in scored)
    if not completed:
        raise InputError(f"{source}: has no completed trial within the task's bounds")
    for trial in scored:
        teach(learner, trial)
    learner.transfer(learner.state())
    log.warning("%s: starting from %d completed trials of %d.", source, completed, len(trials))


def _trials_of_run(path: Path, problem: Problem) -> list[Trial]:
    with RunFolder.read(path) as folder:
        trials = [record.trial for record in folder.store.records() if record.trial.parameters]
    names, fixed = (*problem.space.names, *problem.context.names), problem.space.fixed
    for trial in trials:
        if {*trial.parameters, *fixed} != {*names}:
            raise InputError(
                f"{path}: the task's parameters changed since this run, from "
                f"({', '.join(trial.parameters)}) to ({', '.join(names)}), so what it learned does "
                "not fit. Put them back as they were, or export its rows, mend their columns and "
                "start from that file"
            )
    return [replace(trial, parameters=fixed | trial.parameters) for trial in trials]


def _is_inside(trial: Trial, problem: Problem) -> bool:
    try:
        boxes = (problem.space, problem.context)
        return all(box.contains(box.point(trial.parameters)) for box in boxes)
    except InputError:  # A run's value of a category that is gone, say.
        return False


def _scored(trial: Trial, setup: Setup, source: Path) -> Trial:
    """Return a trial with the reward that it would get today, or unobserved if a value is blank."""
    if trial.status is not TrialStatus.COMPLETED:
        return trial
    learner, objective = setup.learner, setup.learner.problem.objective
    sources = reward_sources(setup.task, learner.problem, setup.tree)
    terms = objective.terms if objective and Takes.MEASUREMENTS in sources else {}
    reward, success = trial.reward, trial.success
    if objective and terms and terms.keys() <= trial.measurements.keys():
        reward = objective.reward(trial.measurements, trial.parameters)
    elif reward is None and success is not None and Takes.SUCCESS in sources:
        reward = float(success)
    elif success is None and reward in (0, 1) and Takes.SUCCESS in sources:
        success = bool(reward)

    lacking = [name for name in learner.needs() if name not in trial.measurements]
    if reward is None and not lacking:
        lacking = [name for name in terms if name not in trial.measurements]
        lacking = lacking or ["success" if Takes.SUCCESS in sources else "reward"]
    if lacking:
        raise InputError(f"{source}: its trial {trial.number} needs {', '.join(lacking)}")
    measurements = {name: m for name, m in trial.measurements.items() if math.isfinite(m)}
    if reward is None or not math.isfinite(reward) or {*learner.needs()} - measurements.keys():
        return replace(trial, status=TrialStatus.UNOBSERVED)
    return replace(trial, reward=reward, success=success, measurements=measurements)
