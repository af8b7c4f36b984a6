"""A replay buffer of n-step transitions, with hindsight relabelling (Andrychowicz et al. 2017)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box
from trialtree.core.step_spaces import GoalObservations
from trialtree.learners.learner import State
from trialtree.learners.rl.sac.settings import SacSettings

Floats = NDArray[np.float32]


class Step(NamedTuple):
    """One step of one lane."""

    observation: Array
    action: Array
    reward: float
    next_observation: Array
    terminated: bool


class Batch(NamedTuple):
    """Transitions of up to n steps, with a row for each."""

    observations: Floats
    actions: Floats
    returns: Floats
    """The discounted sum of the steps' rewards."""
    next_observations: Floats
    discounts: Floats
    """Of the next observation's value: the discount to the power n, or 0 where the episode terminated."""


class ReplayBuffer:
    """The latest transitions. Rewards are discounted when drawn, as the discount may change."""

    def __init__(self, observations: Box, actions: int, settings: SacSettings) -> None:
        self._settings = settings
        self._goals = observations if isinstance(observations, GoalObservations) else None
        # A row is: observation, action, n rewards, next observation, steps, whether it goes on.
        ends = np.cumsum([len(observations), actions, settings.n_step, len(observations), 1, 1])
        self._splits = ends[:-1].tolist()
        self._rows, self._added = np.zeros((settings.capacity, ends[-1]), np.float32), 0
        self._episodes: defaultdict[int, list[Step]] = defaultdict(list)

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def forget_unfinished(self) -> None:
        """So that no transition spans two episodes when one was lost."""
        self._episodes.clear()

    def add(self, lane: int, step: Step, ended: bool, rng: np.random.Generator) -> None:
        """Store each transition that this step completes."""
        episode, n = self._episodes[lane], self._settings.n_step
        episode.append(step)
        if len(episode) >= n:
            self._store(episode[-n:])
        if ended:
            for length in range(1, min(n - 1, len(episode)) + 1):
                self._store(episode[-length:])
            if self._goals is not None:
                self._relabel(episode, self._goals, rng)
            del self._episodes[lane]

    def sample(self, count: int, discount: float, rng: np.random.Generator) -> Batch:
        """Draw uniformly, with replacement."""
        rows = self._rows[rng.integers(len(self), size=count)]
        before, actions, rewards, after, steps, goes_on = np.split(rows, self._splits, axis=1)
        returns = rewards @ discount ** np.arange(rewards.shape[1], dtype=np.float32)
        return Batch(before, actions, returns, after, (goes_on * discount**steps)[:, 0])

    def state(self) -> State:
        return {
            "replay.rows": self._rows[: len(self)].copy(),
            "replay.added": np.array(self._added),
        }

    def restore(self, state: State) -> None:
        self._added = int(state["replay.added"])
        if state["replay.rows"].shape != self._rows[: len(self)].shape:
            raise InputError("the run's replay has another capacity or n_step than these settings")
        self._rows[: len(self)] = state["replay.rows"]

    def _relabel(
        self, episode: list[Step], goals: GoalObservations, rng: np.random.Generator
    ) -> None:
        """The "future" strategy. One step each, since the later ones were aimed elsewhere."""
        for now, step in enumerate(episode):
            for later in rng.integers(now, len(episode), self._settings.hindsight_goals):
                goal = episode[later].next_observation[goals.achieved]
                before, after = step.observation.copy(), step.next_observation.copy()
                before[goals.desired] = after[goals.desired] = goal
                reward = goals.reward(after[goals.achieved], goal)
                self._store([Step(before, step.action, reward, after, step.terminated)])

    def _store(self, steps: Sequence[Step]) -> None:
        first, last = steps[0], steps[-1]
        rewards = [step.reward for step in steps] + [0.0] * (self._settings.n_step - len(steps))
        ending = len(steps), not last.terminated
        self._rows[self._added % len(self._rows)] = np.concatenate(
            [first.observation, first.action, rewards, last.next_observation, ending]
        )
        self._added += 1
