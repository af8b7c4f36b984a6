"""Skills for a learner that makes many decisions a trial. Their arrays have a row for each lane."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.trial import TrialStatus
from trialtree.drivers.environment import StepResult
from trialtree.learners.learner import Actor, Transitions
from trialtree.skills.decisions import bounded, opinion_of, require_feasible
from trialtree.skills.ledger import Stage
from trialtree.skills.skill import Failure, Skill, port


class Act(Skill):
    """Ask the learner for an action in every lane, clipped to its bounds and feasible."""

    LEARNER = Actor
    STAGE = Stage.ACT
    INPUT_PORTS = {"observations": port(np.ndarray, "what each lane sees")}
    OUTPUT_PORTS = {"actions": port(np.ndarray, "what each lane should do")}

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Actor)
        _require_numbers(seen := self.get_input("observations"))
        if all(trial.status is not None for trial in self.context.recorder.trials):
            raise TreeError("the trial has ended, so another step would be in no row")
        self.context.ledger.seen = seen
        actions = bounded(learner, learner.act(seen, explore=self.context.learning), len(seen))
        require_feasible(learner.problem, actions)
        self.set_output("actions", actions)
        self.show(partial(opinion_of, learner, actions[0]))


class Observe(Skill):
    """Add a step to the trials that are still going, teach it, and end those that it ended."""

    LEARNER = Actor
    STAGE = Stage.OBSERVE
    INPUT_PORTS = {
        "observations": port(np.ndarray, "what each lane saw before the step"),
        "actions": port(np.ndarray, "what each lane did"),
        "result": port(StepResult, "what came of it"),
    }

    def run(self) -> None:
        learner, trials = self.context.learner, self.context.recorder.trials
        assert isinstance(learner, Actor)
        result: StepResult = self.get_input("result")
        _require_numbers(result.observations, result.rewards)
        ledger, seen = self.context.ledger, self.get_input("observations")
        if ledger.skipped:
            cause = self.context.last_failure or "the tree passed it by"
            raise Failure(f"the action was never taken: {cause}", TrialStatus.UNOBSERVED)
        if not (ledger.seen is None or ledger.seen is seen or np.array_equal(ledger.seen, seen)):
            raise TreeError("its observations are not those that the action was chosen from")
        lanes = self.lanes_going()
        ledger.returns = returns = ledger.returns + result.rewards.astype(float)
        ledger.steps += 1
        for lane in lanes[(result.terminated | result.truncated)[lanes]].tolist():
            trial = trials[lane]
            trial.status = TrialStatus.COMPLETED
            trial.success = None if result.successes is None else bool(result.successes[lane])
            trial.reward, trial.measurements["steps"] = float(returns[lane]), ledger.steps
        if self.context.learning:
            learner.observe(
                Transitions(
                    lanes,
                    seen[lanes],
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
