"""Skills for a learner that makes one decision a trial."""

from functools import partial

import numpy as np

from trialtree.core.errors import TreeError
from trialtree.core.sights import Opinion
from trialtree.core.spaces import Array, Choice
from trialtree.core.trial import TrialStatus
from trialtree.learners.learner import Learner, Proposer
from trialtree.learners.objective import Objective
from trialtree.skills.skill import Skill, port


def require_sound(learner: Learner, decision: Array) -> None:
    """The choice of a learner whose numbers are NaN can look like any other."""
    if not all(np.isfinite(numbers).all() for numbers in (decision, *learner.opinion().values())):
        raise TreeError("the learner has diverged: its decision is not a number")


def opinion_of(learner: Learner, decision: Array) -> Opinion:
    if isinstance(space := learner.problem.space, Choice):
        return Opinion(space.options, learner.opinion(), int(decision[0]))
    return Opinion(space.names, {"Chosen": decision, **learner.opinion()})


class DrawContext(Skill):
    """Draw what is given in this trial, such as the goal's place, uniformly from its range."""

    OUTPUT_PORTS = {"context": port(np.ndarray, "a point in the task's context")}

    def run(self) -> None:
        [given] = self.context.learner.problem.context.sample(self.context.rng, 1)
        self.set_output("context", given)


class Propose(Skill):
    """Ask the learner for this trial's parameters."""

    LEARNER = Proposer
    INPUT_PORTS = {"context": port(np.ndarray, "from DrawContext, if any", default=np.empty(0))}
    OUTPUT_PORTS = {"parameters": port(np.ndarray, "a point in the task's space")}

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Proposer)
        problem, given = learner.problem, self.get_input("context")
        if len(given) != len(problem.context):
            raise TreeError(f"its context must have {len(problem.context)} numbers for this task")
        parameters = learner.propose(given, explore=self.context.learning)
        require_sound(learner, parameters)
        self.trial.parameters = problem.space.label(parameters) | problem.context.label(given)
        self.set_output("parameters", parameters.copy())
        self.show(partial(opinion_of, learner, parameters))


class Score(Skill):
    """Work out the trial's reward from its measurements."""

    INPUT_PORTS = {"objective": port(Objective, "a target for each measurement")}

    def run(self) -> None:
        self.trial.reward = self.get_input("objective").reward(self.trial.measurements)


class Reward(Skill):
    """Give the trial a reward that another skill has worked out."""

    INPUT_PORTS = {"value": port(float, "such as ReadFace's")}

    def run(self) -> None:
        self.trial.reward = self.get_input("value")


class Update(Skill):
    """Store the trial, and only then teach it to the learner."""

    LEARNER = Proposer

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Proposer)
        for trial in self.context.recorder.commit():
            if self.context.learning and trial.status is TrialStatus.COMPLETED:
                learner.update(trial)
