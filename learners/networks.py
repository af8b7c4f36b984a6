"""Seeding and checkpoints for the learners that use torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from trialtree.core.errors import InputError
from trialtree.learners.learner import State


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Within the block, seed torch's global generator, which dropout and initial weights use."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def training_state(network: nn.Module, optimiser: torch.optim.Optimizer) -> State:
    """Copies of a network's weights and its optimiser's moments, for a checkpoint."""
    tensors = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in moments.items()}
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def restore_training(network: nn.Module, optimiser: torch.optim.Optimizer, state: State) -> None:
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
