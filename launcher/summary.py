"""A run in a few numbers."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from trialtree.launcher.run_folder import RunFolder

RECENT_TRIALS = 20


@dataclass(frozen=True)
class Result:
    """Successes are the referee's where there is one, and every trial counts."""

    task: str
    learner: str
    seed: int
    trials: int
    successes: int
    success_rate: float
    first_success: int | None
    recent_success_rate: float
    """Over the last 20 trials."""
    statuses: dict[str, int]
    simulated: bool
    seconds: float
    """Of this call alone."""
    run: Path


def summarise(folder: RunFolder, seconds: float = 0.0) -> Result:
    successes: list[bool] = []
    statuses: Counter[str] = Counter()
    for record in folder.store.records():
        successes.append(record.success)
        statuses[str(record.trial.status)] += 1
    return Result(
        task=folder.spec.task,
        learner=folder.spec.learner,
        seed=folder.spec.seed,
        trials=len(successes),
        successes=sum(successes),
        success_rate=_rate(successes),
        first_success=successes.index(True) + 1 if any(successes) else None,
        recent_success_rate=_rate(successes[-RECENT_TRIALS:]),
        statuses=dict(statuses),
        simulated=folder.spec.simulated,
        seconds=seconds,
        run=folder.path.resolve(),
    )


def _rate(successes: list[bool]) -> float:
    return sum(successes) / len(successes) if successes else 0.0
