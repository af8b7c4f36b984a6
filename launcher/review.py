"""The operator's say on a real trial: confirm it, void it or relabel it."""

from dataclasses import replace

from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.rig import Rig

CHOICES = {ENTER: "right", "s": "a success", "f": "a failure", "v": "void"}
WORDS = {True: "a success", False: "a failure", None: "not judged"}


def review(rig: Rig, operator: Operator, trial: Trial, reward_is_success: bool) -> Trial | None:
    """The corrected trial, or None if the operator leaves it as it is."""
    completed = trial.status is TrialStatus.COMPLETED
    outcome = WORDS[trial.success] if completed else str(trial.status)
    outcome += f" ({trial.message})" if trial.message else ""
    question = f"Trial {trial.number} was {outcome}. Stand clear, then answer."
    key = rig.finish(operator.choose(question, CHOICES))
    if key == "v":
        return replace(trial, status=TrialStatus.VOID, message="voided by the operator")
    if key == ENTER or (success := key == "s") == trial.success:
        return None
    reward = float(success) if reward_is_success and completed else trial.reward
    message = f"relabelled by the operator; it was {outcome}"
    return replace(trial, success=success, reward=reward, message=message)
