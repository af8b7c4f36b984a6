"""Rainbow with action elimination: it acts by the arg-max of Q − E, and learns both by replay.

E is an action's probability of being unnecessary, which a teacher's labels train. With
`independent`, E has no say in how Q is learned.
"""

import math
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Masks
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import Appraiser, State, Takes, Transitions
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import prefixed, unprefixed
from trialtree.learners.rl.prioritised_replay import Episode, PrioritisedReplay
from trialtree.learners.rl.rainbow.settings import RainbowSettings

if TYPE_CHECKING:
    from trialtree.learners.rl.rainbow.trainer import Trainer

MAX_RANDOM_VALUE = 0.5
"""An ε-greedy step draws its values up to this: too little to outweigh an elimination."""

LaneSteps = list[tuple[Transitions, int]]
"""One lane's steps so far, each as the step of all lanes and this lane's row in it."""


class Rainbow(Appraiser, Exportable):
    """Rainbow DQN on masks, with a head that eliminates unnecessary actions."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = RainbowSettings
    settings: RainbowSettings

    def __init__(self, problem: Problem, settings: RainbowSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Masks)):
            raise InputError("rainbow needs a task that shows masks and offers a choice of actions")
        self._options = problem.space.options
        self._masks = problem.observations
        self._seed = int(rng.integers(2**63))
        self.replay = PrioritisedReplay(settings.capacity, self._masks.shape, len(self._options))
        self.losses = LossCurves()
        self._unfinished: dict[int, LaneSteps] = defaultdict(list)
        self._steps = self._updates = 0

    @cached_property
    def trainer(self) -> "Trainer":
        """The networks. They are made when first needed, since torch is slow to import."""
        from trialtree.learners.rl.rainbow.trainer import Trainer

        rng = np.random.default_rng(self._seed)
        return Trainer(self._masks, len(self._options), self.settings, self.replay, rng)

    @property
    def trained(self) -> bool:
        return self.trainer.trained

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._unfinished.clear()

    def appraise(self, observations: NDArray[Any]) -> tuple[Array, Array | None]:
        """Q and E by the target network, which averages recent online ones and so is steadier."""
        values, eliminated = self.trainer.appraise(observations)
        return values, eliminated if self.settings.elimination else None

    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        values, eliminated = self.trainer.appraise(observations, self.rng if explore else None)
        self.last_appraisal = {"Q": values, "Elimination": eliminated}
        if explore and self.settings.independent:
            eliminated = np.zeros_like(eliminated)
        epsilon = self.settings.epsilon if explore else 0.0
        at_random = self.rng.random((len(values), 1)) < epsilon
        values = np.where(at_random, self.rng.uniform(0, MAX_RANDOM_VALUE, values.shape), values)
        return np.asarray((values - eliminated).argmax(axis=1)[:, None], dtype=float)

    def graph(self, observations: Symbol) -> Symbol:
        return self.trainer.graph(observations)

    def observe(self, transitions: Transitions) -> None:
        settings = self.settings
        if settings.elimination and transitions.labels is None:
            raise InputError("elimination needs labels, which this task does not give")
        n_steps = settings.steps if settings.multi_step else 1
        for row, lane in enumerate(transitions.lanes.tolist()):
            self._unfinished[lane].append((transitions, row))
            if transitions.terminated[row] or transitions.truncated[row]:
                self.replay.add(_episode(self._unfinished.pop(lane)), settings.discount, n_steps)
        if len(self.replay) >= max(settings.warm_up, 1):
            before = self._updates_due()
            self._steps += len(transitions.lanes)
            for _ in range(self._updates_due() - before):
                self._update()

    def state(self) -> State:
        return {
            **self.trainer.state(),
            **self.losses.state(),
            **prefixed("replay", self.replay.state()),
            "counts": np.array([self._steps, self._updates]),
            "actions": np.frombuffer("\n".join(self._options).encode(), np.uint8).copy(),
        }

    def restore(self, state: State) -> None:
        # Format 1 does not name them. Two lists of actions can give networks of the same size.
        if "actions" in state:
            learned = tuple(state["actions"].tobytes().decode().split("\n"))
            if learned != self._options:
                raise InputError(
                    f"the run chose among other actions ({', '.join(learned)}), so train a new one "
                    f"for these: {', '.join(self._options)}"
                )
        self.trainer.restore(state)
        self.losses.restore(state)
        self.replay.restore(unprefixed("replay", state))
        self._steps, self._updates = state["counts"].tolist()

    def transfer(self, state: State) -> None:
        """Keep the networks, and empty the replay buffer of the other world's steps."""
        self.restore(state)
        self.replay.added = self._steps = self._updates = 0
        self.losses = LossCurves()

    def _updates_due(self) -> int:
        """How many updates all the steps so far call for."""
        settings = self.settings
        guided = settings.elimination and not settings.independent
        late_steps = max(self._steps - settings.eager_steps, 0) if guided else 0
        return math.ceil((self._steps - late_steps / 2) * settings.updates_per_step)

    def _update(self) -> None:
        settings = self.settings
        alpha = settings.priority_exponent if settings.prioritised else 0.0
        schedule = (0, settings.importance_updates), (settings.importance_exponent, 1)
        beta = float(np.interp(self._updates, *schedule))
        rows, weights = self.replay.sample(settings.batch, alpha, beta, self.rng)
        errors, losses = self.trainer.descend(rows, weights, self.rng)
        self.replay.update_priorities(rows, errors)
        for name, loss in losses.items():
            self.losses.add(name, loss)
        self._updates += 1
        if self._updates % settings.target_period == 0:
            self.trainer.move_target()


def _episode(steps: LaneSteps) -> Episode:
    last, last_row = steps[-1]
    if last.next_labels is None:
        labels = [np.zeros(1)] * (len(steps) + 1)
    else:
        labels = [step.labels[row] for step, row in steps if step.labels is not None]
        labels.append(last.next_labels[last_row])
    observations = [step.observations[row] for step, row in steps]
    return Episode(
        observations=[*observations, last.next_observations[last_row]],
        labels=labels,
        actions=[int(step.actions[row, 0]) for step, row in steps],
        rewards=[float(step.rewards[row]) for step, row in steps],
        terminated=bool(last.terminated[last_row]),
    )
