"""The table of all trials, which is nearly all of the learner's state."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.learner import Flags, State
from trialtree.learners.problem import Problem

Rows = NDArray[np.intp]
UNKNOWN = np.finfo(float).min
"""Stands for NaN in a checkpoint, where a NaN would be the sign of a diverged learner."""
MAX_READING = 1e100
"""A wilder reading or reward is cut down to this size, or its square would overflow."""


@dataclass(frozen=True, eq=False)
class History:
    """A row for each trial, oldest first. What a trial did not give is NaN."""

    points: Array
    contexts: Array
    measurements: Array
    """A column for each of `measurement_names`."""
    rewards: Array
    successes: Array
    lost: Flags
    current: Flags
    """Whether the trial was in today's world, or in one from before a transfer."""
    branches: NDArray[np.int64]
    """Which restart of the search it belongs to."""

    @classmethod
    def empty(cls, problem: Problem) -> "History":
        """A table with this problem's columns, and no trials."""
        widths = (len(problem.space), len(problem.context), len(measurement_names(problem)))
        points, contexts, measurements = (np.empty((0, width)) for width in widths)
        numbers, flags = np.empty(0), np.empty(0, bool)
        branches = np.empty(0, np.int64)
        return cls(points, contexts, measurements, numbers, numbers, flags, flags, branches)

    @classmethod
    def restored(cls, problem: Problem, state: State) -> "History":
        """From `state`, without the trials that lack a measurement of today's objective."""
        state = {
            n: np.where(a > UNKNOWN, a, np.nan) if a.dtype == float else a for n, a in state.items()
        }
        unknown = np.full(len(state["points"]), np.nan)
        columns = {n: state.get(f"measured.{n}", unknown) for n in measurement_names(problem)}
        measurements = np.reshape([*columns.values()], (len(columns), len(unknown))).T
        others = {f.name: state[f.name] for f in fields(cls) if f.name != "measurements"}
        history = cls(measurements=measurements, **others)
        needed = len(problem.objective.terms) if problem.objective else 0
        return history[history.lost | np.isfinite(measurements[:, :needed]).all(axis=1)]

    def state(self, problem: Problem) -> State:
        """Measurements go by name, since the next run may have other terms or limits."""
        columns = zip(measurement_names(problem), self.measurements.T, strict=True)
        others = {name: array for name, array in vars(self).items() if name != "measurements"}
        arrays = others | {f"measured.{name}": column for name, column in columns}
        return {name: np.nan_to_num(array, nan=UNKNOWN) for name, array in arrays.items()}

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Rows | Flags | slice) -> "History":
        return History(**{name: column[rows] for name, column in vars(self).items()})

    def extended(self, problem: Problem, trial: Trial, branch: int, lost: bool) -> "History":
        """With one more trial of today's world."""
        reward = trial.reward
        if problem.objective and not lost:
            reward = problem.objective.reward(trial.measurements, trial.parameters)
        measured = [trial.measurements.get(name, np.nan) for name in measurement_names(problem)]
        row = {
            "points": problem.space.point(trial.parameters),
            "contexts": problem.context.point(trial.parameters),
            "measurements": np.clip(measured, -MAX_READING, MAX_READING),
            "rewards": np.nan if reward is None else np.clip(reward, -MAX_READING, MAX_READING),
            "successes": np.nan if trial.success is None else trial.success,
            "lost": lost,
            "current": True,
            "branches": branch,
        }
        return History(**{n: np.concatenate([old, [row[n]]]) for n, old in vars(self).items()})

    def aged(self) -> "History":
        """With every trial put down to an older world."""
        return replace(
            self, current=np.zeros_like(self.current), branches=np.zeros_like(self.branches)
        )

    @property
    def completed(self) -> "History":
        """The trials that were not lost."""
        return self[~self.lost]

    @property
    def has_only_bits(self) -> bool:
        """Whether the rewards, if there are any, say no more than success does."""
        rewarded = self[np.isfinite(self.rewards)]
        kinds = (np.unique(rewarded.rewards[rewarded.successes == bit]) for bit in (0, 1))
        return bool(np.isfinite(rewarded.successes).all()) and all(len(k) <= 1 for k in kinds)

    @property
    def was_misled(self) -> bool:
        """Whether today's one trial so far did worse than the older world's first ones."""
        older, today = self.rewards[~self.current][:3], self.rewards[self.current]
        return len(today) == 1 and len(older) > 0 and bool(today[0] < np.median(older))

    @property
    def lost_streak(self) -> int:
        """How many of today's latest trials were lost in a row."""
        return int(np.cumprod((self.lost & self.current)[::-1]).sum())


def measurement_names(problem: Problem) -> tuple[str, ...]:
    """Those that the objective reads, and then those that only a constraint does."""
    terms = problem.objective.terms if problem.objective else {}
    return tuple({**terms, **problem.constraints})
