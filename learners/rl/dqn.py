"""The first DQN (Mnih et al. 2013): Rainbow without any of its later parts, on pictures."""

from typing import Annotated, Any, Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from trialtree.core.config import Config, Share
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Choice, Pictures
from trialtree.learners.learner import Appraiser, State, Takes, Transitions
from trialtree.learners.networks import restore_training, seeded_torch, training_state
from trialtree.learners.problem import Problem
from trialtree.learners.rl.rainbow.network import head
from trialtree.learners.rl.rainbow.replay import Episode, Replay
from trialtree.learners.rl.rainbow.settings import Width

OPTIMISERS: dict[str, tuple[Any, float]] = {
    "sgd": (torch.optim.SGD, 0.1),
    "adam": (torch.optim.Adam, 0.001),
    "adagrad": (torch.optim.Adagrad, 0.01),
    "adadelta": (torch.optim.Adadelta, 1.0),
}


class DqnSettings(Config):
    """The network is that of 2013. The table balance's paper gives none of the other values."""

    optimiser: Literal["sgd", "adam", "adagrad", "adadelta"] = "adam"
    learning_rate: PositiveFloat | None = None
    """Without it: 0.1 for SGD, and torch's default for the others."""
    shrink: Annotated[int, Field(ge=1, le=6)] = 1
    """Pictures are made this many times smaller each way."""
    discount: Share = 0.9
    epsilon: Share = 0.1
    epsilon_steps: PositiveInt = 1000
    """Over which the chance of a random action falls from 1 to `epsilon`."""
    batch: Width = 32
    capacity: Annotated[int, Field(ge=64, le=100_000)] = 4000
    """In pictures, of which a step has two."""


class Dqn(Appraiser):
    """The 2013 DQN: two convolutions, uniform replay, and no target network."""

    TAKES = Takes.REWARD | Takes.CATEGORIES
    Settings = DqnSettings
    settings: DqnSettings

    def __init__(self, problem: Problem, settings: DqnSettings, rng: np.random.Generator):
        super().__init__(problem, settings, rng)
        if not (isinstance(problem.space, Choice) and isinstance(problem.observations, Pictures)):
            raise InputError("dqn needs a task that shows pictures and offers a choice")
        rows, columns, colours = problem.observations.shape
        self._size = columns // settings.shrink, rows // settings.shrink
        self.replay = Replay(settings.capacity, (*self._size[::-1], colours), 1)
        with seeded_torch(rng):
            self.network = nn.Sequential(
                nn.Conv2d(colours, 16, 8, stride=4), nn.ReLU(), nn.Conv2d(16, 32, 4, stride=2)
            )
            self.network.extend([nn.ReLU(), nn.Flatten()])
            found = self._values(self.replay.observations[:1]).shape[1]
            self.network.append(head(found, 256, len(problem.space.options)))
        kind, rate = OPTIMISERS[settings.optimiser]
        self._optimiser = kind(self.network.parameters(), settings.learning_rate or rate)

    @torch.no_grad()
    def appraise(self, observations: NDArray[Any]) -> tuple[Array, None]:
        return self._values(self._shrunk(observations)).numpy().astype(float), None

    def act(self, observations: NDArray[Any], explore: bool) -> Array:
        settings, count = self.settings, len(observations)
        epsilon = np.interp(
            self.replay.added / 2, (0, settings.epsilon_steps), (1, settings.epsilon)
        )
        values = self.appraise(observations)[0]
        best, self.thoughts = values.argmax(axis=1)[:, None], {"Q": values[0]}
        at_random = self.rng.random((count, 1)) < epsilon * explore
        return np.where(at_random, self.problem.space.sample(self.rng, count), best)

    def observe(self, transitions: Transitions) -> None:
        step = transitions
        for row in range(len(step.lanes)):
            seen = self._shrunk(np.array([step.observations[row], step.next_observations[row]]))
            taken = [int(step.actions[row, 0])], [float(step.rewards[row])]
            episode = Episode(list(seen), [np.zeros(1)] * 2, *taken, bool(step.terminated[row]))
            self.replay.add(episode, self.settings.discount, steps=1)
        self._optimiser.zero_grad()
        rows = self.rng.choice(np.flatnonzero(self.replay.ahead), self.settings.batch)
        torch.autograd.backward(self.loss(rows))
        self._optimiser.step()

    def loss(self, rows: NDArray[np.intp]) -> Tensor:
        replay, open_ended = self.replay, rows[self.replay.discounts[rows] > 0]
        wanted = replay.returns[rows]
        with torch.no_grad():
            later = self._values(replay.observations[replay.later(open_ended)]).amax(dim=1).numpy()
        wanted[replay.discounts[rows] > 0] += replay.discounts[open_ended] * later
        taken = self._values(replay.observations[rows])[range(len(rows)), replay.actions[rows]]
        return nn.functional.mse_loss(taken, torch.as_tensor(wanted))

    def state(self) -> State:
        replay = {f"replay.{name}": array for name, array in self.replay.state().items()}
        return training_state(self.network, self._optimiser) | replay

    def restore(self, state: State) -> None:
        restore_training(self.network, self._optimiser, state)
        self.replay.restore({name.removeprefix("replay."): array for name, array in state.items()})

    def _shrunk(self, pictures: NDArray[Any]) -> NDArray[Any]:
        return np.array([cv2.resize(p, self._size, interpolation=cv2.INTER_AREA) for p in pictures])

    def _values(self, pictures: NDArray[Any]) -> Tensor:
        return torch.as_tensor(
            self.network(torch.as_tensor(pictures).permute(0, 3, 1, 2) / 128 - 1)
        )
