"""The DQN's network and its update, which need torch."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from trialtree.core.spaces import Array
from trialtree.learners.graph import Symbol
from trialtree.learners.learner import State
from trialtree.learners.loss_curve import LossCurves
from trialtree.learners.networks import Adam, restore_training, seeded_torch, training_state
from trialtree.learners.rl.common import prefixed, unprefixed
from trialtree.learners.rl.heads import head
from trialtree.learners.rl.prioritised_replay import PrioritisedReplay
from trialtree.learners.rl.torch_graph import through

if TYPE_CHECKING:
    from trialtree.learners.rl.dqn import DqnSettings

HIDDEN = 256
OPTIMISERS: dict[str, tuple[Any, float]] = {
    "sgd": (torch.optim.SGD, 0.1),
    "adam": (Adam, 0.001),
    "adagrad": (torch.optim.Adagrad, 0.01),
    "adadelta": (torch.optim.Adadelta, 1.0),
}
"""Each with its default learning rate."""


class DqnNetwork:
    """The Q-network of 2013, with a second output layer that predicts a trainer's feedback.

    Args:
        shape: A picture's rows, columns and colours.
        actions: How many there are.
        settings: The learner's.
        seed: For the initial weights.
    """

    def __init__(
        self, shape: tuple[int, ...], actions: int, settings: "DqnSettings", seed: int
    ) -> None:
        with seeded_torch(np.random.default_rng(seed)):
            self._layers = nn.Sequential(
                nn.Conv2d(shape[2], 16, 8, stride=4),
                nn.ReLU(),
                nn.Conv2d(16, 32, 4, stride=2),
                nn.ReLU(),
                nn.Flatten(),
            )
            features = self._layers(_inputs(np.zeros((1, *shape), np.uint8))).shape[1]
            self._layers.append(last := head(features, HIDDEN, actions))
            self._feedback = nn.Linear(HIDDEN, actions)
        for parameter in self._feedback.parameters():
            nn.init.zeros_(parameter)
        self._trunk, self._values = (
            nn.Sequential(*list(self._layers)[:-1], *list(last)[:-1]),
            last[-1],
        )
        kind, default_rate = OPTIMISERS[settings.optimiser]
        rate = settings.learning_rate or default_rate
        self._optimiser = kind(self._layers.parameters(), rate)
        self._feedback_optimiser = kind(self._feedback.parameters(), rate)
        self._losses = LossCurves()

    @torch.no_grad()
    def values(self, pictures: NDArray[Any], feedback_weight: float = 0) -> Array:
        """Each action's Q-value, plus its predicted feedback times `feedback_weight`."""
        hidden = self._trunk(_inputs(pictures))
        values = self._values(hidden) + feedback_weight * self._feedback(hidden)
        return np.asarray(values.numpy(), float)

    @torch.no_grad()
    def graph(self, inputs: Symbol, feedback_weight: float) -> Symbol:
        """The graph of `values`, from planes that are scaled to ±1."""
        merged = deepcopy(self._values)
        for own, other in zip(merged.parameters(), self._feedback.parameters(), strict=True):
            own.add_(other, alpha=feedback_weight)
        return through(nn.Sequential(self._trunk, merged), inputs)

    def update(self, replay: PrioritisedReplay, rows: NDArray[np.intp], feedback: Array) -> None:
        """Take a gradient step on these rows, whose `feedback` is 0 where there was none."""
        targets = replay.returns[rows]
        if (goes_on := replay.discounts[rows] > 0).any():
            next_values = self.values(replay.next_observations(rows[goes_on])).max(axis=1)
            targets[goes_on] += replay.discounts[rows[goes_on]] * next_values
        hidden = self._trunk(_inputs(replay.observations[rows]))
        taken = torch.as_tensor(replay.actions[rows, None])
        loss = mse_loss(self._values(hidden).gather(1, taken)[:, 0], torch.as_tensor(targets))
        self._losses.add("Squared TD error", loss.item())
        optimisers = [self._optimiser]
        if feedback.any():
            given = torch.as_tensor(feedback, dtype=torch.float32)
            errors = (self._feedback(hidden).gather(1, taken)[:, 0] - given)[given != 0].square()
            self._losses.add("Squared error of the predicted feedback", errors.mean().item())
            loss = loss + errors.sum() / len(rows)
            optimisers.append(self._feedback_optimiser)
        torch.autograd.backward(loss)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()

    def state(self) -> State:
        """Its weights, its optimisers' moments and its loss curves."""
        feedback = prefixed("coaching", training_state(self._feedback, self._feedback_optimiser))
        return training_state(self._layers, self._optimiser) | feedback | self._losses.state()

    def restore(self, state: State) -> None:
        """Load what `state` gave. The first release's checkpoints have no second output layer."""
        restore_training(self._layers, self._optimiser, state)
        if feedback := unprefixed("coaching", state):
            restore_training(self._feedback, self._feedback_optimiser, feedback)
        self._losses.restore(state)


def _inputs(pictures: NDArray[Any]) -> Tensor:
    return torch.as_tensor(pictures).float().div(128).sub_(1).permute(0, 3, 1, 2)
