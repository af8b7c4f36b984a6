"""Skills for a learner that makes one decision a trial."""

from functools import partial

import numpy as np

from trialtree.core.errors import TreeError
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Proposer, Takes, teach
from trialtree.learners.objective import Objective
from trialtree.learners.random import Random
from trialtree.skills.context import Context
from trialtree.skills.decisions import bounded, opinion_of, require_feasible
from trialtree.skills.ledger import Fact, Stage
from trialtree.skills.skill import Skill, port


class DrawContext(Skill):
    """Draw what is given in this trial, such as the goal's place, uniformly from its range."""

    STAGE = Stage.DRAW
    OUTPUT_PORTS = {"context": port(np.ndarray, "a point in the task's context")}

    def run(self) -> None:
        box = self.context.learner.problem.context
        self.set_output("context", box.values(box.sample(self.context.rng, 1)[0]))


class Propose(Skill):
    """Ask the learner for this trial's parameters, clipped to their bounds and feasible."""

    LEARNER = Proposer
    STAGE = Stage.PROPOSE
    INPUT_PORTS = {"context": port(np.ndarray, "from DrawContext, if any", default=np.empty(0))}
    OUTPUT_PORTS = {"parameters": port(np.ndarray, "their values, in the order of the space")}

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Proposer)
        problem, given = learner.problem, self.get_input("context")
        if len(given) != len(problem.context):
            raise TreeError(f"its context must have {len(problem.context)} numbers for this task")
        space = problem.space
        given = problem.context.point(dict(zip(problem.context.names, given, strict=True)))
        asked = learner.propose(given.copy(), explore=self.context.learning)
        parameters = bounded(learner, asked)
        asked = np.where(space.discrete, parameters, asked)
        # Clipping keeps a policy within narrowed bounds. It must not turn a choice that the robot
        # cannot make into another that nobody chose.
        if (parameters != asked).any() and not problem.feasible(space.values(asked)):
            parameters = asked
        self.trial.parameters = problem.space.label(parameters) | problem.context.label(given)
        self.context.ledger.proposed_at = self.location
        require_feasible(problem, parameters[None])
        clipped = ", ".join(np.array(problem.space.names)[parameters != asked])
        self.trial.message = (
            f"the proposal was clipped to the bounds of {clipped}" if clipped else ""
        )
        self.set_output("parameters", space.values(parameters))
        self.show(partial(opinion_of, learner, parameters))


class Score(Skill):
    """Work out the trial's reward from its measurements."""

    STAGE = Stage.SCORE
    INPUT_PORTS = {"objective": port(Objective, "a term for each measurement")}

    def run(self) -> None:
        trial = self.trial
        trial.reward = self.get_input("objective").reward(trial.measurements, trial.parameters)


class Reward(Skill):
    """Give the trial a reward that another skill has worked out."""

    STAGE = Stage.SCORE
    INPUT_PORTS = {"value": port(float, "such as ReadFace's")}

    def run(self) -> None:
        self.trial.reward = self.get_input("value")


class Update(Skill):
    """Store the trial, and only then teach it to the learner."""

    LEARNER = Proposer
    STAGE = Stage.UPDATE

    def run(self) -> None:
        context = self.context
        _lose_if_untried(context, self.trial)
        if context.learning and _would_complete(self.trial):
            self._require_teachable()
        _store_and_teach(context)

    def _require_teachable(self) -> None:
        """Before it is stored, since a stored trial is taught again whenever the run is resumed."""
        learner, trial = self.context.learner, self.trial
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
    if not ledger.proposed_at or Fact.STORED in ledger.facts:
        context.recorder.commit()
        return
    [trial] = context.recorder.trials
    _lose_if_untried(context, trial)
    if context.learning and _would_complete(trial) and type(context.learner) is not Random:
        raise TreeError(
            f"{ledger.proposed_at}: the trial has a reward, but the tree ended without Update. "
            "End each branch with Update, or with GiveUp"
        )
    _store_and_teach(context)


def _would_complete(trial: Trial) -> bool:
    return trial.status in (None, TrialStatus.COMPLETED) and trial.reward is not None


def _lose_if_untried(context: Context, trial: Trial) -> None:
    if context.ledger.skipped and _would_complete(trial):
        cause = context.last_failure or "the tree passed it by"
        trial.status = TrialStatus.UNOBSERVED
        trial.message = f"the proposal was never tried: {cause}"


def _store_and_teach(context: Context) -> None:
    for trial in context.recorder.commit():
        if context.learning:
            teach(context.learner, trial)
