"""Starting a learner from trials that it did not make: those of a CSV file, or of any run."""

import logging
import math
from dataclasses import replace
from itertools import chain, count, takewhile
from pathlib import Path

from trialtree.core.errors import InputError
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.config.learners import reward_sources
from trialtree.launcher.config.setup import Setup
from trialtree.launcher.run.decision_summary import decision_records
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.trial_table import has_columns, read_trials
from trialtree.learners.learner import Learner, Proposer, Takes, teach
from trialtree.learners.problem import Problem
from trialtree.learners.team import members_of

log = logging.getLogger("trialtree")


def learn_from_trials(setup: Setup, source: Path) -> None:
    """Teach new learners the trials of a CSV file or a run folder, as those of an older world.

    Of several learners, one that has no trials there starts afresh.

    Raises:
        InputError: The learner cannot learn from trials, or these lack what it needs.
    """
    if not isinstance(setup.learner, Proposer):
        raise InputError(
            f"{source}: this learner learns from each step, and rows do not keep the steps. It can "
            "start only from a run of the same learner on the same task"
        )
    members = members_of(setup.learner)
    if not members:
        raise InputError(f"{source}: {setup.task.name} has no learner to teach")
    read = _trials_of_table if source.is_file() else _trials_of_run
    found = {name: read(source, name, learner.problem) for name, learner in members.items()}
    taught = [_teach_trials(setup, name, trials, source) for name, trials in found.items()]
    if not any(taught):
        whose = "" if "" in members else f", for any of {', '.join(members)}"
        raise InputError(f"{source}: has no completed trial within the task's bounds{whose}")


def _teach_trials(setup: Setup, name: str, trials: list[Trial], source: Path) -> bool:
    """Teach one learner, and return whether there was anything to teach."""
    learner = members_of(setup.learner)[name]
    where = f"{source}: {name}" if name else str(source)
    inside = [trial for trial in trials if _is_inside(trial, learner.problem)]
    if outside := len(trials) - len(inside):
        log.warning("%s: left out %d trials that are outside the task's bounds.", where, outside)
    sources = reward_sources(setup.task, name, learner.problem, setup.tree)
    scored = [_scored(trial, learner, sources, where) for trial in inside]
    completed = sum(trial.status is TrialStatus.COMPLETED for trial in scored)
    if completed:
        for trial in scored:
            teach(learner, trial)
        learner.transfer(learner.state())
        log.warning("%s: starting from %d completed trials of %d.", where, completed, len(trials))
    elif name:
        log.warning("%s: it has no completed trial there, so it starts afresh.", where)
    return bool(completed)


def _trials_of_table(path: Path, name: str, problem: Problem) -> list[Trial]:
    """A named learner's columns are as an export has them, or else are not prefixed."""
    if not name:
        return read_trials(path, problem)
    prefixes = chain([f"{name}."], (f"{name}.{number}." for number in count(2)))
    present = list(takewhile(lambda prefix: has_columns(path, problem, prefix), prefixes))
    if not present and has_columns(path, problem, ""):
        present = [""]
    trials = [trial for prefix in present for trial in read_trials(path, problem, prefix)]
    return sorted(trials, key=lambda trial: trial.number)


def _trials_of_run(path: Path, name: str, problem: Problem) -> list[Trial]:
    """Those of the learner of this name, or else of any that had just these parameters."""
    with RunFolder.read(path) as folder:
        records = list(folder.store.records())
    by_learner = {
        learner: [record.trial for record in own if record.trial.parameters]
        for learner, own in ({"": records} | decision_records(records)).items()
    }
    names, fixed = (*problem.space.names, *problem.context.names), problem.space.fixed

    def fits(trial: Trial) -> bool:
        return {*trial.parameters, *fixed} == {*names}

    trials = by_learner.get(name)
    if not trials:
        alike = {n: own for n, own in by_learner.items() if own and fits(own[0])}
        if len(alike) > 1:
            raise InputError(f"{path}: {' and '.join(alike)} both have the parameters {names}")
        trials = next(iter(alike.values()), [])
    if misfit := next((trial for trial in trials if not fits(trial)), None):
        raise InputError(
            f"{path}: the task's parameters changed since this run, from "
            f"({', '.join(misfit.parameters)}) to ({', '.join(names)}), so what it learned does "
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


def _scored(trial: Trial, learner: Learner, sources: Takes, source: str) -> Trial:
    """Return a trial with the reward that it would get today, or unobserved if a value is blank."""
    if trial.status is not TrialStatus.COMPLETED:
        return trial
    objective = learner.problem.objective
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
