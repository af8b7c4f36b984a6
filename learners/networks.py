"""Seeding, checkpoints and Adam, for the learners that use torch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from trialtree.core.errors import InputError
from trialtree.learners.learner import State


class Adam:
    """`torch.optim.Adam`, whose class would import torch's compiler and add 1.5 s to a run."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, epsilon: float = 1e-8):
        self._parameters = list(parameters)
        self._learning_rate, self._epsilon = learning_rate, epsilon
        self.state: dict[int, dict[str, Tensor]] = {}
        """The step count and the moments of each parameter that has had a gradient, by index."""

    def zero_grad(self) -> None:
        """Drop the gradients."""
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Move each parameter that has a gradient."""
        gradients = {i: p.grad for i, p in enumerate(self._parameters) if p.grad is not None}
        for index, gradient in gradients.items():
            if index not in self.state:
                moments = {name: torch.zeros_like(gradient) for name in ("exp_avg", "exp_avg_sq")}
                self.state[index] = {"step": torch.zeros(()), **moments}
        adam(
            params=[self._parameters[index] for index in gradients],
            grads=list(gradients.values()),
            exp_avgs=[self.state[index]["exp_avg"] for index in gradients],
            exp_avg_sqs=[self.state[index]["exp_avg_sq"] for index in gradients],
            max_exp_avg_sqs=[],
            state_steps=[self.state[index]["step"] for index in gradients],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._learning_rate,
            weight_decay=0,
            eps=self._epsilon,
            maximize=False,
        )

    def state_dict(self) -> dict[str, Any]:
        """As torch's optimisers give it."""
        return {"state": self.state}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        self.state = state_dict["state"]


Optimiser = Adam | torch.optim.Optimizer


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Within the block, seed torch's global generator, which dropout and initial weights use."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def training_state(network: nn.Module, optimiser: Optimiser) -> State:
    """Copies of a network's weights and its optimiser's moments, for a checkpoint."""
    tensors = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in moments.items()}
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def restore_training(network: nn.Module, optimiser: Optimiser, state: State) -> None:
    """Load what `training_state` returned.

    Raises:
        InputError: The stored network has other layers or sizes.
    """
    stored = {name: array.shape for name, array in state.items() if name.startswith("network.")}
    if stored != {f"network.{name}": tensor.shape for name, tensor in network.state_dict().items()}:
        raise InputError("the run's network has other sizes than these settings give")
    network.load_state_dict({n: torch.tensor(state[f"network.{n}"]) for n in network.state_dict()})
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key in state:
        if key.startswith("optimiser."):
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = torch.tensor(state[key])
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
