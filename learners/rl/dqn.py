"""The first DQN (Mnih et al. 2013): Rainbow without any of its later parts, on pictures."""

from typing import Annotated, Any, Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Pictures
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import Appraiser, State, Takes, Transitions
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem
from trialtree.learners.rl.common import Width, prefixed, unprefixed
from trialtree.learners.rl.heads import head
from trialtree.learners.rl.prioritised_replay import Episode, PrioritisedReplay
from trialtree.learners.rl.torch_graph import through

OPTIMISERS: dict[str, tuple[Any, float]] = {
    "sgd": (torch.optim.SGD, 0.1),
    "adam": (torch.optim.Adam, 0.001),
    "adagrad": (torch.optim.Adagrad, 0.01),
    "adadelta": (torch.optim.Adadelta, 1.0),
}
"""Each with its default learning rate."""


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


class Dqn(Appraiser, Exportable):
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
        shape = (self._rows, self._columns, colours)
        self.replay = PrioritisedReplay(settings.capacity, shape, actions=1)
        with seeded_torch(rng):
            self.network = nn.Sequential(
                nn.Conv2d(colours, 16, 8, stride=4),
                nn.ReLU(),
                nn.Conv2d(16, 32, 4, stride=2),
                nn.ReLU(),
                nn.Flatten(),
            )
            features = self._forward(np.zeros((1, *shape), np.uint8)).shape[1]
            self.network.append(head(features, 256, len(problem.space.options)))
        kind, default_rate = OPTIMISERS[settings.optimiser]
        self._optimiser = kind(self.network.parameters(), settings.learning_rate or default_rate)

    @torch.no_grad()
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, None]:
        return self._forward(self._shrink(observations)).numpy().astype(float), None

    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        settings, lanes = self.settings, len(observations)
        steps = self.replay.added / 2  # A step is stored as two pictures.
        schedule = (0, settings.epsilon_steps), (1, settings.epsilon)
        epsilon = np.interp(steps, *schedule) if explore else 0.0
        values, _ = self.appraise(observations)
        self.last_appraisal = {"Q": values}
        at_random = self.rng.random((lanes, 1)) < epsilon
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
        return through(self.network, planes / 128 - 1)

    def observe(self, transitions: Transitions) -> None:
        before = self._shrink(transitions.observations)
        after = self._shrink(transitions.next_observations)
        for row in range(len(transitions.lanes)):
            step = Episode(
                observations=[before[row], after[row]],
                labels=[np.zeros(1)] * 2,
                actions=[int(transitions.actions[row, 0])],
                rewards=[float(transitions.rewards[row])],
                terminated=bool(transitions.terminated[row]),
            )
            self.replay.add(step, self.settings.discount, n_steps=1)
        rows = self.rng.choice(np.flatnonzero(self.replay.n_steps), self.settings.batch)
        self._optimiser.zero_grad()
        torch.autograd.backward(self.loss(rows))
        self._optimiser.step()

    def loss(self, rows: NDArray[np.intp]) -> Tensor:
        """The mean squared TD error of these rows of the replay buffer."""
        replay = self.replay
        goes_on = replay.discounts[rows] > 0
        with torch.no_grad():
            next_values = self._forward(replay.next_observations(rows[goes_on])).amax(dim=1)
        targets = replay.returns[rows]
        targets[goes_on] += replay.discounts[rows[goes_on]] * next_values.numpy()
        values = self._forward(replay.observations[rows])[range(len(rows)), replay.actions[rows]]
        return nn.functional.mse_loss(values, torch.as_tensor(targets))

    def state(self) -> State:
        replay = prefixed("replay", self.replay.state())
        return training_state(self.network, self._optimiser) | replay

    def restore(self, state: State) -> None:
        restore_training(self.network, self._optimiser, state)
        self.replay.restore(unprefixed("replay", state))

    def _shrink(self, pictures: NDArray[Any]) -> NDArray[Any]:
        size = self._columns, self._rows
        return np.array([cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in pictures])

    def _forward(self, pictures: NDArray[Any]) -> Tensor:
        inputs = torch.as_tensor(pictures).permute(0, 3, 1, 2) / 128 - 1
        return torch.as_tensor(self.network(inputs))
