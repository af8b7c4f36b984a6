"""The decisions of named learners, each of which is a trial of its own inside the pass's trial.

A decision is open from its Propose to its Update. Meanwhile it shares the pass's measurements.
"""

from dataclasses import replace

from trialtree.core.parameters import Value
from trialtree.core.trial import Decision, TrialStatus
from trialtree.learners.learner import teach
from trialtree.learners.team import members_of
from trialtree.skills.context import Context
from trialtree.skills.ledger import ATTEMPTS, OpenDecision


def open_decision(context: Context, name: str, parameters: dict[str, Value], location: str) -> None:
    """Add a learner's proposal to the trial under way. `location` is that of the node."""
    [trial] = context.recorder.trials
    if any(earlier.learner == name for earlier in trial.decisions):
        # What was measured of its last decision must never teach this one.
        for stale in (*members_of(context.learner)[name].problem.measurements, ATTEMPTS):
            if stale not in parameters:
                trial.measurements.pop(stale, None)
    decision = Decision(
        trial.number, None, None, None, parameters, trial.measurements, "", [], name
    )
    context.ledger.open[name] = OpenDecision(
        decision, len(trial.decisions), dict(trial.measurements), location
    )
    # This is what is stored of it if the run stops before it is closed.
    trial.decisions.append(replace(decision, status=TrialStatus.INTERRUPTED, measurements={}))


def close_decision(context: Context, name: str) -> None:
    """Fix the outcome of a learner's open decision, and teach it.

    It keeps the measurements that its problem names, and any others made while it was open.
    """
    [trial] = context.recorder.trials
    opened, learner = context.ledger.close(name), members_of(context.learner)[name]
    decision = opened.decision
    decision.measurements = {
        key: value
        for key, value in decision.measurements.items()
        if key in learner.problem.measurements or opened.measured_before.get(key) is not value
    }
    if how := context.recorder.interference:
        decision.status, decision.message = TrialStatus.INTERFERED, how
    decision.set_final_status()
    trial.decisions[opened.index] = decision.copy()
    if context.learning:
        teach(learner, decision)


def lose_decision(context: Context, name: str, status: TrialStatus, message: str) -> None:
    """Close a learner's open decision as one without an outcome."""
    decision = context.ledger.open[name].decision
    if decision.status in (None, TrialStatus.COMPLETED):
        decision.status, decision.message = status, message
    close_decision(context, name)
