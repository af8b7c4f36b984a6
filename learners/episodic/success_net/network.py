"""The paper's network and its training. Only this part of the learner needs torch."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from trialtree.core.spaces import Array
from trialtree.learners.episodic.success_net.screening import screen
from trialtree.learners.learner import State
from trialtree.learners.networks import Adam, restore_training, seeded_torch, training_state

if TYPE_CHECKING:
    from trialtree.learners.episodic.success_net.learner import SuccessNetSettings


class SuccessNetwork:
    """A classifier of success from so many normalised inputs, whose first weights follow `seed`."""

    def __init__(self, inputs: int, settings: "SuccessNetSettings", seed: int) -> None:
        self._settings = settings
        widths = (inputs, *settings.hidden)
        layers: list[nn.Module] = []
        with seeded_torch(np.random.default_rng(seed)):
            for before, after in pairwise(widths):
                layers += [nn.Linear(before, after), nn.BatchNorm1d(after)]
                layers += [nn.ReLU(), nn.Dropout(settings.dropout)]
            self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], 1)).eval()
            """Gives a logit. The sigmoid is in the loss and in `probabilities`."""
        self._optimiser = Adam(self.layers.parameters(), settings.learning_rate)

    def train(self, inputs: Array, successes: Array, rng: np.random.Generator) -> float:
        """Take the settings' steps on minibatches of these trials, and return the last loss."""
        self.layers.train()
        with seeded_torch(rng):
            for _ in range(self._settings.steps):
                # With replacement, so that batch norm has a batch even after a single trial.
                rows = rng.integers(len(successes), size=self._settings.batch)
                logits = self.layers(_tensor(inputs[rows]))[:, 0]
                targets = _tensor(successes[rows])
                self._optimiser.zero_grad()
                loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
                torch.autograd.backward(loss)
                self._optimiser.step()
        self.layers.eval()
        return loss.item()

    def probabilities(self, inputs: Array) -> Array:
        """Return the probability of success for each row of inputs."""
        with torch.inference_mode():
            return np.asarray(torch.sigmoid(self.layers(_tensor(inputs)))[:, 0].numpy(), float)

    def screen(self, candidates: NDArray[np.float32], context: Array) -> Array:
        """Return the logit of each of very many candidates in one context, all normalised."""
        return screen(self.layers, candidates, context)

    def state(self) -> State:
        """Return the weights and the optimiser's moments."""
        return training_state(self.layers, self._optimiser)

    def restore(self, state: State) -> None:
        """Load what `state` returned."""
        restore_training(self.layers, self._optimiser, state)


def _tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32)
