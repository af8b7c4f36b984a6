"""The first DQN (Mnih et al. 2013): Rainbow without any of its later parts, on pictures.

A trainer's feedback is kept out of the Q-values. As in DQN-TAMER (Arakawa et al. 2018), a second
output predicts it, and is added to them when an action is chosen.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Pictures
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import State, Takes, Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Width, prefixed, unprefixed
from trialtree.learners.rl.prioritised_replay import Episode, PrioritisedReplay
from trialtree.learners.rl.trust import Coached, TrainerModel

if TYPE_CHECKING:
    from trialtree.learners.rl.dqn_network import DqnNetwork

MIN_SIDE = 20
"""The min rows and columns of a shrunk picture that the two convolutions fit into."""


class DqnSettings(Config):
    """The network is that of 2013. The table balance's paper gives none of the other values."""

    optimiser: Literal["sgd", "adam", "adagrad", "adadelta"] = "adam"
    learning_rate: PositiveFloat | None = None
    """Without it: 0.1 for SGD, and torch's default for the others."""
    shrink: Annotated[int, Field(ge=1, le=6)] = 1
    """Pictures are made this many times smaller each way."""
    discount: Fraction = 0.9
    epsilon: Fraction = 0.1
    epsilon_steps: PositiveInt = 1000
    """The steps over which the probability of a random action falls from 1 to `epsilon`."""
    batch: Width = 32
    capacity: Annotated[int, Field(ge=64, le=100_000)] = 4000
    """The size of the replay buffer in pictures, of which a step has two."""


class Dqn(Coached, Exportable):
    """The 2013 DQN: two convolutions, uniform replay, and no target network."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = DqnSettings
    settings: DqnSettings

    def __init__(self, problem: Problem, settings: DqnSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Pictures)):
            raise InputError("dqn needs a task that shows pictures and offers a choice")
        rows, columns, colours = problem.observations.shape
        self._rows, self._columns = rows // settings.shrink, columns // settings.shrink
        if min(self._rows, self._columns) < MIN_SIDE:
            raise InputError(f"learner.shrink: dqn needs pictures of {MIN_SIDE} pixels each way")
        self._shape = self._rows, self._columns, colours
        self._options = len(problem.space.options)
        self._seed = int(rng.integers(2**63))
        self.replay = PrioritisedReplay(settings.capacity, self._shape, actions=1)
        self._feedback: Array = np.zeros(settings.capacity)
        """The trainer's feedback on each row of the replay buffer, or 0."""
        self._trainer = TrainerModel()
        self._at_random = np.zeros(0, bool)
        """Whether each lane's last action was a random one."""

    @cached_property
    def network(self) -> "DqnNetwork":
        """Its network, which is built when it is first needed, since torch is slow to import."""
        from trialtree.learners.rl.dqn_network import DqnNetwork

        return DqnNetwork(self._shape, self._options, self.settings, self._seed)

    @property
    def trust(self) -> float:
        return self._trainer.trust

    @property
    def _feedback_weight(self) -> float:
        """It fades with the share of the stored steps that had feedback."""
        steps = max(int(np.count_nonzero(self.replay.n_steps)), 1)
        return self.trust * int(np.count_nonzero(self._feedback)) / steps

    def appraise(self, observations: NDArray[Any]) -> tuple[Array, None]:
        return self.network.values(self._shrink(observations), self._feedback_weight), None

    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        settings, lanes = self.settings, len(observations)
        steps = self.replay.added / 2  # A step is stored as two pictures.
        schedule = (0, settings.epsilon_steps), (1, settings.epsilon)
        epsilon = np.interp(steps, *schedule) if explore else 0.0
        values, _ = self.appraise(observations)
        self.last_appraisal = {"Q": values}
        at_random = self.rng.random((lanes, 1)) < epsilon
        self._at_random = at_random[:, 0]
        greedy = values.argmax(axis=1)[:, None]
        return np.where(at_random, self.problem.space.sample(self.rng, lanes), greedy)

    def graph(self, observations: Symbol) -> Symbol:
        assert isinstance(self.problem.observations, Pictures)
        rows, columns, _ = self.problem.observations.shape
        planes = observations.then("Transpose", perm=[0, 3, 1, 2])
        if self.settings.shrink > 1:
            # Shrinking by area is linear along each axis, so the identity gives its matrix.
            for size, shrunk in ((columns, self._columns), (rows, self._rows)):
                matrix = cv2.resize(np.eye(size), (shrunk, size), interpolation=cv2.INTER_AREA)
                planes = (planes @ matrix).then("Transpose", perm=[0, 1, 3, 2])
            # OpenCV rounds a tie up when it halves a picture, and otherwise to even.
            halved = (rows, columns) == (2 * self._rows, 2 * self._columns)
            planes = (planes + 0.5).then("Floor") if halved else planes.then("Round")
        return self.network.graph(planes / 128 - 1, self._feedback_weight)

    def observe(self, transitions: Transitions) -> None:
        before = self._shrink(transitions.observations)
        after = self._shrink(transitions.next_observations)
        rewards, feedback = transitions.split_rewards()
        for row in range(len(transitions.lanes)):
            step = Episode(
                observations=[before[row], after[row]],
                labels=[np.zeros(1)] * 2,
                actions=[int(transitions.actions[row, 0])],
                rewards=[float(rewards[row])],
                terminated=bool(transitions.terminated[row]),
            )
            self._feedback.put(self.replay.added + np.arange(2), (feedback[row], 0), mode="wrap")
            self.replay.add(step, self.settings.discount, n_steps=1)
        if feedback.any():
            self._judge_trainer(rewards, feedback, self._at_random[transitions.lanes])
        rows = self.rng.choice(np.flatnonzero(self.replay.n_steps), self.settings.batch)
        self.network.update(self.replay, rows, self._feedback[rows])

    def state(self) -> State:
        own = {"feedback": self._feedback[: len(self.replay)].copy()}
        own["trainer"] = self._trainer.log_likelihood
        return self.network.state() | prefixed("replay", self.replay.state()) | own

    def restore(self, state: State) -> None:
        self.network.restore(state)
        self.replay.restore(unprefixed("replay", state))
        if "trainer" in state:  # The first release's checkpoints lack these.
            self._feedback[: len(self.replay)] = state["feedback"]
            self._trainer.log_likelihood = state["trainer"]

    def _judge_trainer(self, rewards: Array, feedback: Array, at_random: np.ndarray) -> None:
        """Check feedback against the other reward, or else against the odds of a random action."""
        known = (feedback != 0) & ((rewards != 0) | at_random)
        right = np.where(rewards != 0, rewards > 0, 1 / self._options)
        self._trainer.update(feedback[known] > 0, right[known])

    def _shrink(self, pictures: NDArray[Any]) -> NDArray[Any]:
        size = self._columns, self._rows
        return np.array([cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in pictures])
