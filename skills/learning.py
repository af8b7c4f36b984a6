"""Skills for learners that propose a trial's parameters, and learn from its outcome."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Learner, Proposer, Takes, teach
from trialtree.learners.objective import Objective
from trialtree.learners.random import Random
from trialtree.learners.team import Team, members_of
from trialtree.skills.context import Context
from trialtree.skills.decisions import opinion_of_proposal, proposal, require_feasible
from trialtree.skills.ledger import Fact, Stage
from trialtree.skills.skill import Failure, Skill, port
from trialtree.skills.subtasks import close_decision, lose_decision, open_decision

LEARNER_PORT = {"learner": port(str, "which one, in a task that names its learners", default="")}


class LearnerSkill(Skill):
    """Base of the skills that work for one learner, which the port `learner` may name."""

    INPUT_PORTS = LEARNER_PORT

    @property
    def subtask(self) -> str:
        """The name of its learner, or else of the latest open decision's, or else ""."""
        named = self.step.learners if self.step else ()
        return named[0] if named else next(reversed(self.context.ledger.open), "")

    @property
    def learner(self) -> Learner:
        """The learner that it works for."""
        return members_of(self.context.learner).get(self.subtask, self.context.learner)

    @property
    def trial(self) -> Trial:
        """Its learner's open decision, or in a task with one unnamed learner, the trial."""
        opened = self.context.ledger.open.get(self.subtask)
        return opened.decision if opened else super().trial


class DrawContext(LearnerSkill):
    """Draw what is given in this trial, such as the goal's place, uniformly from its range."""

    STAGE = Stage.DRAW
    OUTPUT_PORTS = {"context": port(np.ndarray, "a point in the task's context")}

    def run(self) -> None:
        box = self.learner.problem.context
        point = box.sample(self.context.rng, 1)[0]
        if self.context.given:
            point = box.point(box.label(point) | self.context.given)
        self.set_output("context", box.values(point))


class Propose(LearnerSkill):
    """Ask the learner for this trial's parameters, clipped to their bounds and feasible."""

    LEARNER = Proposer
    STAGE = Stage.PROPOSE
    INPUT_PORTS = {
        "context": port(np.ndarray, "from DrawContext, if any", default=np.empty(0)),
        **LEARNER_PORT,
    }
    OUTPUT_PORTS = {"parameters": port(np.ndarray, "their values, in the order of the space")}
    outcome_keys: Sequence[str] = ()
    """The keys that it clears, so that the outcome of its last decision cannot score the next."""

    def given_context(self) -> NDArray[Any]:
        """The values of the context, in the order of the problem's."""
        return self.get_input("context")  # type: ignore[no-any-return]

    def run(self) -> None:
        context, name, learner = self.context, self.subtask, self.learner
        assert isinstance(learner, Proposer)
        problem, given = learner.problem, self.given_context()
        if len(given) != len(problem.context):
            raise TreeError(f"its context must have {len(problem.context)} numbers for this task")
        labelled = dict(zip(problem.context.names, given, strict=True)) | context.given
        given = problem.context.point(labelled)
        if name in context.ledger.open:
            lose_decision(context, name, TrialStatus.UNOBSERVED, _cause(context))
        for key in self.outcome_keys:
            self._keys.pop(key, None)
        if name and isinstance(context.learner, Team):
            context.learner.begin_decision(name)
        parameters, clipped = proposal(learner, given, explore=context.learning)
        values = problem.space.label(parameters) | problem.context.label(given)
        if name:
            open_decision(context, name, values, self.location)
        else:
            self.trial.parameters, context.ledger.proposed_at = values, self.location
        try:
            require_feasible(problem, parameters[None])
        except Failure as refusal:
            if name:
                lose_decision(context, name, TrialStatus.REFUSED, str(refusal))
            raise
        self.trial.message = (
            f"the proposal was clipped to the bounds of {', '.join(clipped)}" if clipped else ""
        )
        self.set_output("parameters", problem.space.values(parameters))
        self.show(partial(opinion_of_proposal, learner, parameters, given, name))


class Score(LearnerSkill):
    """Work out the trial's reward from its measurements."""

    STAGE = Stage.SCORE
    INPUT_PORTS = {"objective": port(Objective, "a term for each measurement"), **LEARNER_PORT}

    def objective(self) -> Objective:
        """The objective to score by."""
        return self.get_input("objective")  # type: ignore[no-any-return]

    def run(self) -> None:
        trial = self.trial
        trial.reward = self.objective().reward(trial.measurements, trial.parameters)


class Reward(LearnerSkill):
    """Give the trial a reward that another skill has worked out."""

    STAGE = Stage.SCORE
    INPUT_PORTS = {"value": port(float, "such as ReadFace's"), **LEARNER_PORT}

    def run(self) -> None:
        self.trial.reward = self.get_input("value")


class Update(LearnerSkill):
    """Store the trial and teach it to the learner. For a named learner, teach its decision."""

    LEARNER = Proposer
    STAGE = Stage.UPDATE

    def run(self) -> None:
        context, name = self.context, self.subtask
        _lose_if_untried(context, self.trial, name)
        if context.learning and _would_complete(self.trial):
            self._require_teachable()
        if name:
            close_decision(context, name)
        else:
            _store_and_teach(context)

    def _require_teachable(self) -> None:
        """Before it is stored, since a stored trial is taught again whenever the run is resumed."""
        learner, trial = self.learner, self.trial
        lacking = [name for name in learner.problem.space.names if name not in trial.parameters]
        lacking += [name for name in learner.needs() if name not in trial.measurements]
        if trial.success is None and not learner.TAKES & (Takes.REWARD | Takes.MEASUREMENTS):
            lacking.append("success")
        if lacking:
            raise TreeError(f"the learner needs {', '.join(lacking)}, which no skill has recorded")


def end_pass(context: Context) -> None:
    """Store the trials that no Update has stored, once the tree has ended.

    Raises:
        TreeError: If a proposal would be stored as completed without having been taught.
    """
    ledger = context.ledger
    if isinstance(context.learner, Team):
        _close_decisions(context)
    elif not ledger.proposed_at and (first := context.recorder.trials[0]).reward is None:
        first.sum_up_decisions()  # The tree may have nothing but learned steps.
    if not ledger.proposed_at or Fact.STORED in ledger.facts:
        context.recorder.commit()
        return
    [trial] = context.recorder.trials
    _require_taught(context, trial, "", ledger.proposed_at)
    _store_and_teach(context)


def _close_decisions(context: Context) -> None:
    """Close the decisions that are still open, and sum them all up in the trial."""
    [trial] = context.recorder.trials
    for name, opened in list(context.ledger.open.items()):
        if trial.status not in (None, TrialStatus.COMPLETED):
            lose_decision(context, name, trial.status, trial.message)
            continue
        if not context.recorder.interference:
            _require_taught(context, opened.decision, name, opened.location)
        close_decision(context, name)
    trial.sum_up_decisions()


def _require_taught(context: Context, trial: Trial, name: str, location: str) -> None:
    _lose_if_untried(context, trial, name)
    learner = members_of(context.learner)[name]
    if context.learning and _would_complete(trial) and type(learner) is not Random:
        raise TreeError(
            f"{location}: the trial has a reward, but the tree ended without Update. "
            "End each branch with Update, or with GiveUp"
        )


def _would_complete(trial: Trial) -> bool:
    return trial.status in (None, TrialStatus.COMPLETED) and trial.reward is not None


def _cause(context: Context) -> str:
    return context.last_failure or "the tree passed it by"


def _lose_if_untried(context: Context, trial: Trial, name: str) -> None:
    if context.ledger.skipped_by(name) and _would_complete(trial):
        trial.status = TrialStatus.UNOBSERVED
        trial.message = f"the proposal was never tried: {_cause(context)}"


def _store_and_teach(context: Context) -> None:
    for trial in context.recorder.commit():
        if context.learning:
            teach(context.learner, trial)
