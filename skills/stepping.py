"""The act / observe loop, for a learner that makes many decisions in a trial.

Arrays have a row for each lane. A task whose loop needs other ports extends `Act` and `Observe`,
and calls `choose` and `teach` from its own `run`.
"""

from operator import itemgetter
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.environment import StepResult
from trialtree.learners.learner import Actor, Flags, Transitions
from trialtree.skills.decisions import StepDecision, bounded, require_feasible
from trialtree.skills.ledger import Stage
from trialtree.skills.skill import Failure, Skill, port, require_finite


class Act(Skill):
    """Ask the learner for an action in every lane, clipped to its bounds and feasible."""

    LEARNER = Actor
    STAGE = Stage.ACT
    INPUT_PORTS = {"observations": port(np.ndarray, "what each lane sees")}
    OUTPUT_PORTS = {"actions": port(np.ndarray, "what each lane should do")}
    last_step: StepDecision | None = None

    def run(self) -> None:
        self.set_output("actions", self.choose(self.get_input("observations")))

    def choose(self, observations: NDArray[Any], lanes: NDArray[np.intp] | None = None) -> Array:
        """Ask the learner for actions, check them, and show them in the viewer.

        Args:
            observations: A row for each of the rig's lanes.
            lanes: The lanes to ask about, in order. By default, all of them.

        Returns:
            An action for each of the rig's lanes, which is zeros in those not asked about.

        Raises:
            Failure: If an observation is not finite, or an action is not feasible.
            TreeError: If every trial has ended, or the learner's answer is no action.
        """
        learner = cast(Actor, self.context.learner)
        require_finite(observations)
        if self.context.trials_have_ended():
            raise TreeError("the trial has ended, so another step would be in no row")
        self.context.ledger.seen = observations
        asked = observations if lanes is None else observations[lanes]
        chosen = bounded(learner, learner.act(asked, explore=self.context.learning), len(asked))
        require_feasible(learner.problem, chosen)
        self.last_step = StepDecision.of(learner, chosen, lanes)
        self.show(self.last_step.opinion)
        if lanes is None:
            return chosen
        actions = np.zeros((len(observations), chosen.shape[1]), chosen.dtype)
        actions[lanes] = chosen
        return actions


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
        result: StepResult = self.get_input("result")
        observations = self.get_input("observations")
        require_finite(result.observations, result.rewards)
        self._require_acted_on(observations)
        lanes = self.lanes_going()
        self._record(lanes, result)
        self.teach(lanes, observations, self.get_input("actions"), result)

    def teach(
        self,
        lanes: NDArray[np.intp],
        observations: NDArray[Any],
        actions: Array,
        result: StepResult,
        labels: Flags | None = None,
        next_labels: Flags | None = None,
    ) -> None:
        """Give the learner one step's transitions, unless this is an evaluation.

        Args:
            lanes: Those that took the step, in order. The other arguments have rows for all lanes.
            observations: What the actions were chosen from.
            actions: What was done.
            result: What came of it.
            labels: Which actions were unnecessary before the step, where a teacher says so.
            next_labels: The same, after the step.
        """
        if not self.context.learning:
            return
        columns = (
            *(observations, actions, result.rewards, result.observations),
            *(result.terminated, result.truncated, labels, next_labels, result.feedback),
        )
        rows_of = np.ndarray.copy if len(lanes) == len(result.rewards) else itemgetter(lanes)
        rows: list[Any] = [None if each is None else rows_of(each) for each in columns]
        transitions = Transitions(lanes, *rows)
        cast(Actor, self.context.learner).observe(transitions)

    def _require_acted_on(self, observations: NDArray[Any]) -> None:
        """Refuse a step whose action reached no device, or was chosen from other observations."""
        ledger = self.context.ledger
        if ledger.skipped:
            cause = self.context.last_failure or "the tree passed it by"
            raise Failure(f"the action was never taken: {cause}", TrialStatus.UNOBSERVED)
        if ledger.seen is None or ledger.seen is observations:
            return
        if not np.array_equal(ledger.seen, observations):
            raise TreeError("its observations are not those that the action was chosen from")

    def _record(self, lanes: NDArray[np.intp], result: StepResult) -> None:
        """Add the rewards to the returns, and complete the trials that the step ended."""
        ledger = self.context.ledger
        ledger.returns = returns = ledger.returns + np.asarray(result.rewards, float)
        ledger.steps += 1
        if not (any(result.terminated.tolist()) or any(result.truncated.tolist())):
            return
        ended = result.terminated | result.truncated
        if ending := lanes[ended[lanes]].tolist():
            self.context.on_lanes_ended(ending)
        for lane in ending:
            trial = self.context.recorder.trials[lane]
            trial.status = TrialStatus.COMPLETED
            trial.success = None if result.successes is None else bool(result.successes[lane])
            trial.reward = float(returns[lane])
            trial.measurements["steps"] = ledger.steps


class TrialsHaveEnded(Skill):
    """Succeed if the trial in every lane has ended."""

    def run(self) -> None:
        if not self.context.trials_have_ended():
            raise Failure("a trial is still going")
