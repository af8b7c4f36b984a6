"""A run in a few numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from trialtree.core.trial import TrialStatus
from trialtree.launcher.run.confidence import INTERVAL_CONFIDENCE, wilson_interval
from trialtree.launcher.run.decision_summary import DecisionSummary, decision_records
from trialtree.launcher.storage.ending import read_ending
from trialtree.launcher.storage.outcome import RECENT_TRIALS, Outcome
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_spec import describe_changes
from trialtree.launcher.storage.store import Record


@dataclass(frozen=True)
class Result:
    """A summary of a run, as `run`, `resume` and `evaluate` return it.

    Every trial counts. A success is the referee's where there is one, and a lost trial is never
    one. If nothing judged any trial, the successes and their rates are None.
    """

    task: str
    learner: str
    seed: int
    trials: int
    """How many trials the run has in all."""
    successes: int | None
    success_rate: float | None
    """The share of all trials that succeeded, from 0 to 1."""
    first_success: int | None
    """The number of the first trial that succeeded, counted from 1, or None."""
    recent_success_rate: float | None
    """The share of the last 20 trials that succeeded."""
    mean_reward: float | None
    """The mean over the completed trials, or None if there are none."""
    recent_mean_reward: float | None
    """The mean over those of the last 20 trials that were completed."""
    statuses: dict[str, int]
    """How many trials have each status."""
    simulated: bool
    """Whether every device was simulated."""
    notes: list[str]
    """Sentences on what was not judged, what changed from which trial on, and corrections."""
    seconds: float
    """The wall-clock time of this call alone."""
    run: Path
    """The absolute path of the run's folder."""
    decisions: dict[str, DecisionSummary] = field(default_factory=dict)
    """How each named learner and each learned step has done, by name."""
    success_interval: tuple[float, float] | None = None
    """Of an evaluation: Wilson's 95% interval for its success rate. Learning has no one rate."""
    stopped_by: str | None = None
    """The key of `stop_when` whose rule ended it, or None."""
    commonest_loss: tuple[int, str] | None = None
    """How many trials were unobserved or refused for the commonest cause, and its last message."""
    real_roles: Sequence[str] = ()
    """The roles of the real devices in a simulated world, such as its operator."""


def summarise(folder: RunFolder, seconds: float = 0.0, records: Sequence[Record] = ()) -> Result:
    """Sum up a run's rows. `seconds` is how long the caller ran it for.

    A caller that has read all the `records` can save reading them again.
    """
    succeeded: list[bool] = []
    rewards: list[float | None] = []
    statuses: Counter[str] = Counter()
    judged = False
    unjudged = 0
    deciding: list[Record] = []
    losses: list[str] = []
    for record in records or folder.store.records():
        if record.trial.decisions:
            deciding.append(record)
        succeeded.append(record.success)
        rewards.append(counted_reward(record))
        statuses[str(record.trial.status)] += 1
        if record.trial.status in (TrialStatus.UNOBSERVED, TrialStatus.REFUSED):
            losses.append(record.trial.message)
        judged |= record.judged
        if record.outcome is Outcome.UNJUDGED:
            unjudged += 1
    decided = decision_records(deciding)
    notes = []
    if unjudged and judged:
        notes.append(
            f"Nothing judged {unjudged} of the trials, so they are not among the successes."
        )
    elif unjudged:
        hint = folder.spec.success_hint or "A skill defines one by setting trial.success."
        notes.append(f"No success is defined, so go by the reward. {hint}")
    notes += describe_changes(folder.spec.changes)
    if corrected := sorted(folder.store.originals()):
        notes.append(f"Trials that the operator corrected: {', '.join(map(str, corrected))}.")
    if (ending := read_ending(folder.path)) and ending.rule:
        notes.insert(0, f"Ended by stop_when.{ending.rule}: {ending.reason}.")
    evaluated = judged and not folder.spec.learning
    return Result(
        task=folder.spec.task,
        learner=folder.spec.learner,
        seed=folder.spec.seed,
        trials=len(succeeded),
        successes=sum(succeeded) if judged else None,
        success_rate=_mean(succeeded) if judged else None,
        first_success=succeeded.index(True) + 1 if any(succeeded) else None,
        recent_success_rate=_mean(succeeded[-RECENT_TRIALS:]) if judged else None,
        mean_reward=_mean(rewards),
        recent_mean_reward=_mean(rewards[-RECENT_TRIALS:]),
        statuses=dict(statuses),
        simulated=folder.spec.simulated,
        real_roles=folder.spec.real_roles,
        notes=notes,
        seconds=seconds,
        run=folder.path.resolve(),
        decisions={name: DecisionSummary.of(own, RECENT_TRIALS) for name, own in decided.items()},
        success_interval=wilson_interval(sum(succeeded), len(succeeded)) if evaluated else None,
        stopped_by=ending.rule if ending else None,
        commonest_loss=_commonest(losses),
    )


def _commonest(messages: Sequence[str]) -> tuple[int, str] | None:
    """The count and the last of the largest group of messages that differ only in their numbers."""
    groups: dict[str, list[str]] = {}
    for message in filter(None, messages):
        groups.setdefault(re.sub(r"-?\d[\d.]*", "", message), []).append(message)
    largest = max(groups.values(), key=len, default=None)
    return (len(largest), largest[-1]) if largest else None


def counted_reward(record: Record) -> float | None:
    """A trial's reward, if it was completed. That of a lost or void trial means nothing."""
    return None if record.outcome is Outcome.LOST else record.trial.reward


def summary_lines(result: Result) -> list[str]:
    """The summary as the terminal shows it."""
    lost = [f"{count} {name}" for name, count in result.statuses.items() if name != "completed"]
    last, has_recent = f"the last {RECENT_TRIALS}", result.trials > RECENT_TRIALS
    rows = [("Trials", ", ".join([f"{result.trials} in {result.seconds:.1f} s", *lost]))]
    if result.commonest_loss:
        count, message = result.commonest_loss
        rows.append(("Lost trials", f"{count} like this: {message}"))
    if result.successes is None:
        rows.append(("Successes", "unknown"))
    else:
        rates = f"({result.success_rate:.0%})"
        if result.success_interval:
            rates = f"({result.success_rate:.0%}; {interval_text(result.success_interval)})"
        elif has_recent:
            rates += f"; {result.recent_success_rate:.0%} of {last}"
        first = f"trial {result.first_success}" if result.first_success else "none"
        rows += [("Successes", f"{result.successes} {rates}"), ("First success", first)]
    whole, recent = number(result.mean_reward), number(result.recent_mean_reward)
    rows.append(("Mean reward", f"{whole}; {recent} over {last}" if has_recent else whole))
    rows += [(f"{name} ", str(summary)) for name, summary in result.decisions.items()]
    rows += [("Note", note) for note in result.notes] + [("Run", str(result.run))]
    rig = "simulated" if result.simulated or result.real_roles else "real"
    title = f"{result.task} with {result.learner}, seed {result.seed}, on a {rig} rig"
    if result.real_roles:
        title += f" with a real {' and '.join(result.real_roles)}"
    return [title, *(f"  {name:<15}{text}" for name, text in rows)]


def interval_text(interval: tuple[float, float]) -> str:
    """Format a success rate's interval for people to read."""
    return f"{INTERVAL_CONFIDENCE:.0%} interval {interval[0]:.1%} to {interval[1]:.1%}"


def number(value: float | None) -> str:
    """Format a reward for people to read."""
    return "unknown" if value is None else f"{value:.4g}"


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
