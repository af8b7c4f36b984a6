"""Rainbow's network: shared convolutions, then a head for values and a head for elimination."""

from collections.abc import Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn

from trialtree.core.spaces import Masks
from trialtree.learners.graph import INT64, Symbol
from trialtree.learners.rl.heads import head
from trialtree.learners.rl.rainbow.convolutions import convolve_and_pool, convolve_classes
from trialtree.learners.rl.rainbow.patches import KERNEL, PADDING, STRIDE, Patches
from trialtree.learners.rl.torch_graph import constant, through


class MaskEncoder(nn.Module):
    """Two convolutions and a global max pooling, since it matters little where a thing lies."""

    one_hot: Tensor

    def __init__(self, masks: Masks, channels: tuple[int, int]) -> None:
        super().__init__()
        # The background has no channel, so that padding looks like it.
        self.register_buffer("one_hot", torch.eye(masks.classes)[:, 1:].clone(), persistent=False)
        self.layers = nn.Sequential(
            nn.Conv2d(masks.shape[0] * (masks.classes - 1), channels[0], KERNEL, STRIDE, PADDING),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels[0], channels[1], KERNEL, STRIDE, PADDING),
        )
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.kaiming_normal_(weight)

    def forward(self, patches: Patches) -> Tensor:
        """The features of a batch, (batch, channels[1]).

        They are those of `layers` over one-hot planes, but what repeats is computed only once.
        """
        first, _, second = cast(Iterable[Any], self.layers)
        hidden = (convolve_classes(patches, first.weight) + first.bias).relu_()
        return torch.relu(convolve_and_pool(patches, hidden, second.weight) + second.bias)

    def graph(self, masks: Symbol) -> Symbol:
        """`forward` as a graph."""
        classes = masks.then("Transpose", perm=[0, 2, 3, 1]).then("Cast", to=INT64)
        planes = Symbol("Gather", (constant(self.one_hot), classes)).then("Reshape", [0, 0, 0, -1])
        feature_maps = through(self.layers, planes.then("Transpose", perm=[0, 3, 1, 2]))
        return feature_maps.then("GlobalMaxPool").then("Flatten").then("Relu")


class ValueHead(nn.Module):
    """Each action's value, or the logits of its distribution over the atoms.

    Dueling, it adds a value of the state to advantages that average zero (Wang et al. 2016).
    """

    def __init__(
        self, inputs: int, hidden: int, actions: int, atoms: int, sigma: float, dueling: bool
    ) -> None:
        super().__init__()
        self._atoms = atoms
        self.advantage = head(inputs, hidden, actions * atoms, sigma)
        self.state = head(inputs, hidden, atoms, sigma) if dueling else None

    def forward(self, features: Tensor) -> Tensor:
        """From (batch, inputs) to (batch, actions, atoms)."""
        advantage: Tensor = self.advantage(features).unflatten(1, (-1, self._atoms))
        if self.state is None:
            return advantage
        state: Tensor = self.state(features)
        return state[:, None] + advantage - advantage.mean(dim=1, keepdim=True)

    def graph(self, features: Symbol) -> Symbol:
        """`forward` as a graph."""
        advantage = through(self.advantage, features).then("Reshape", [0, -1, self._atoms])
        if self.state is None:
            return advantage
        state = through(self.state, features).then("Unsqueeze", [1])
        return state + advantage - advantage.then("ReduceMean", axes=[1])


class RainbowNetwork(nn.Module):
    """The encoder with both heads. That of elimination gives logits."""

    def __init__(self, features: MaskEncoder, values: ValueHead, elimination: nn.Module) -> None:
        super().__init__()
        self.features, self.values, self.elimination = features, values, elimination
