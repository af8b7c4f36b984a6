"""A replay buffer of n-step transitions, with hindsight relabelling (Andrychowicz et al. 2017)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trialtree.core.spaces import Array, Box
from trialtree.core.step_spaces import GoalObservations
from trialtree.learners.learner import State
from trialtree.learners.rl.common import Batch
from trialtree.learners.rl.ring_buffer import RingBuffer


class LaneStep(NamedTuple):
    """One step of one lane."""

    observation: Array
    action: Array
    reward: float
    next_observation: Array
    terminated: bool


class ReplayBuffer:
    """The latest transitions. Rewards are discounted when drawn, as the discount may change.

    Args:
        observations: Their space. If it holds goals, finished episodes are also relabelled.
        actions: How many numbers an action has.
        capacity: In transitions.
        n_steps: The maximum number of steps that a transition spans.
        hindsight_goals: How many relabelled copies of each step are stored.
    """

    def __init__(
        self, observations: Box, actions: int, *, capacity: int, n_steps: int, hindsight_goals: int
    ) -> None:
        self._n_steps, self._hindsight_goals = n_steps, hindsight_goals
        self._goals = observations if isinstance(observations, GoalObservations) else None
        # A row is: observation, action, n rewards, next observation, steps, whether it goes on.
        widths = len(observations), actions, n_steps, len(observations), 1, 1
        self._ring = RingBuffer(capacity, widths)
        self._episodes: defaultdict[int, list[LaneStep]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._ring)

    def forget_unfinished(self) -> None:
        """So that no transition spans two episodes when one was lost."""
        self._episodes.clear()

    def add(self, lane: int, step: LaneStep, ended: bool, rng: np.random.Generator) -> None:
        """Store each transition that this step completes."""
        episode, n = self._episodes[lane], self._n_steps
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
        """Draw uniformly. A transition's reward is the discounted sum of its steps' rewards."""
        before, actions, rewards, after, steps, goes_on = self._ring.sample(count, rng)
        returns = rewards @ discount ** np.arange(rewards.shape[1], dtype=np.float32)
        return Batch(before, actions, returns[:, None], after, goes_on * discount**steps)

    def state(self) -> State:
        """The filled rows. It is taken between trials, when no episode is unfinished."""
        return {"rows": self._ring.filled(), "added": np.array(self._ring.added)}

    def restore(self, state: State) -> None:
        """Take back what `state` gave. Raises InputError if its sizes do not fit."""
        self._ring.restore(state["rows"], int(state["added"]))

    def _relabel(
        self, episode: list[LaneStep], goals: GoalObservations, rng: np.random.Generator
    ) -> None:
        """The "future" strategy. One step each, since the later ones were aimed elsewhere."""
        for now, step in enumerate(episode):
            for later in rng.integers(now, len(episode), self._hindsight_goals):
                goal = episode[later].next_observation[goals.achieved]
                before, after = step.observation.copy(), step.next_observation.copy()
                before[goals.desired] = after[goals.desired] = goal
                reward = goals.reward(after[goals.achieved], goal)
                self._store([LaneStep(before, step.action, reward, after, step.terminated)])

    def _store(self, steps: Sequence[LaneStep]) -> None:
        first, last = steps[0], steps[-1]
        rewards = [step.reward for step in steps] + [0.0] * (self._n_steps - len(steps))
        ending = len(steps), not last.terminated
        row = np.concatenate(
            [first.observation, first.action, rewards, last.next_observation, ending]
        )
        self._ring.add(row[None])
