"""The decisions of a run's named learners and learned steps, each learner's by themselves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from trialtree.core.trial import TrialStatus
from trialtree.launcher.storage.store import Record


@dataclass(frozen=True)
class DecisionSummary:
    """How one named learner or learned step has done, by the robot's own judgement."""

    decisions: int
    successes: int | None
    """None if none was judged."""
    recent_success_rate: float | None
    """The share of its last 20 decisions that succeeded."""
    mean_reward: float | None
    """The mean over those that were completed."""

    @classmethod
    def of(cls, records: Sequence[Record], recent: int) -> "DecisionSummary":
        """Sum up one learner's `decision_records`, of which the last `recent` count as recent."""
        succeeded = [record.success for record in records]
        judged = any(record.judged for record in records)
        trials = (record.trial for record in records)
        rewards = [t.reward or 0.0 for t in trials if t.status is TrialStatus.COMPLETED]
        return cls(
            decisions=len(records),
            successes=sum(succeeded) if judged else None,
            recent_success_rate=fmean(succeeded[-recent:]) if judged else None,
            mean_reward=fmean(rewards) if rewards else None,
        )

    def __str__(self) -> str:
        parts = [f"{self.decisions} decisions"]
        if self.successes is not None:
            share = self.successes / self.decisions
            parts.append(
                f"{self.successes} succeeded ({share:.0%}; lately {self.recent_success_rate:.0%})"
            )
        if self.mean_reward is not None:
            parts.append(f"mean reward {self.mean_reward:.4g}")
        return ", ".join(parts)


def decision_records(records: Iterable[Record]) -> dict[str, list[Record]]:
    """Each learner's decisions by its name, as records of their own. A void trial's are void."""
    by_learner: dict[str, list[Record]] = {}
    for record in records:
        for decision in record.trial.decisions:
            if record.trial.status is TrialStatus.VOID:
                decision = replace(decision, status=TrialStatus.VOID)
            by_learner.setdefault(decision.learner, []).append(Record(decision, None))
    return by_learner
