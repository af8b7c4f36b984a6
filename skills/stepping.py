"""Skills for a learner that makes many decisions a trial. Their arrays have a row for each lane."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.environment import StepResult
from trialtree.learners.learner import Actor, Transitions
from trialtree.skills.learning import opinion_of, require_sound
from trialtree.skills.skill import Failure, Skill, port


class Act(Skill):
    """Ask the learner for an action in every lane."""

    LEARNER = Actor
    INPUT_PORTS = {"observations": port(np.ndarray, "what each lane sees")}
    OUTPUT_PORTS = {"actions": port(np.ndarray, "what each lane should do")}

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Actor)
        _require_numbers(seen := self.get_input("observations"))
        actions = learner.act(seen, explore=self.context.learning)
        require_sound(learner, actions)
        self.set_output("actions", actions)
        self.show(partial(opinion_of, learner, actions[0]))


class Observe(Skill):
    """Add a step to the trials that are still going, teach it, and end those that it ended."""

    LEARNER = Actor
    INPUT_PORTS = {
        "observations": port(np.ndarray, "what each lane saw before the step"),
        "actions": port(np.ndarray, "what each lane did"),
        "result": port(StepResult, "what came of it"),
    }
    _trials: list[Trial] | None = None

    def run(self) -> None:
        learner, trials = self.context.learner, self.context.recorder.trials
        assert isinstance(learner, Actor)
        result: StepResult = self.get_input("result")
        _require_numbers(result.observations, result.rewards)
        if trials is not self._trials:
            self._trials, self._totals, self._taken = trials, np.zeros(len(trials)), 0
        lanes = self.lanes_going()
        self._totals += result.rewards
        self._taken += 1
        for lane in lanes[(result.terminated | result.truncated)[lanes]].tolist():
            trial = trials[lane]
            trial.status, trial.success = TrialStatus.COMPLETED, bool(result.successes[lane])
            trial.reward, trial.measurements["steps"] = float(self._totals[lane]), self._taken
        if self.context.learning:
            learner.observe(
                Transitions(
                    lanes,
                    self.get_input("observations")[lanes],
                    self.get_input("actions")[lanes],
                    result.rewards[lanes],
                    result.observations[lanes],
                    result.terminated[lanes],
                    result.truncated[lanes],
                )
            )


class TrialsHaveEnded(Skill):
    """Succeed if the trial in every lane has ended."""

    def run(self) -> None:
        if len(self.lanes_going()):
            raise Failure("a trial is still going")


def _require_numbers(*readings: NDArray[Any]) -> None:
    if not all(array.dtype.kind != "f" or np.isfinite(array).all() for array in readings):
        raise Failure("a sensor gave something that is not a number", TrialStatus.UNOBSERVED)
