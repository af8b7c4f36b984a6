"""Skills for a learner that makes one decision a trial."""

import numpy as np

from trialtree.core.trial import TrialStatus
from trialtree.learners.learner import Proposer
from trialtree.learners.objective import Objective
from trialtree.skills.skill import Skill, port


class Propose(Skill):
    """Ask the learner for this trial's parameters."""

    LEARNER = Proposer
    OUTPUT_PORTS = {"parameters": port(np.ndarray, "a point in the task's space")}

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Proposer)
        parameters = learner.propose(explore=self.context.learning)
        self.trial.parameters = learner.problem.space.label(parameters)
        self.set_output("parameters", parameters.copy())


class Score(Skill):
    """Work out the trial's reward from its measurements."""

    INPUT_PORTS = {"objective": port(Objective, "a target for each measurement")}

    def run(self) -> None:
        self.trial.reward = self.get_input("objective").reward(self.trial.measurements)


class Update(Skill):
    """Store the trial, and only then teach it to the learner."""

    LEARNER = Proposer

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Proposer)
        for trial in self.context.recorder.commit():
            if self.context.learning and trial.status is TrialStatus.COMPLETED:
                learner.update(trial)
