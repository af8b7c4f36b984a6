"""Scoring very many candidates with a small network, several times faster than calling it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from trialtree.core.spaces import Array

CHUNK = 1024
"""Candidates in each pass: so few that every layer's output stays in the processor's cache."""


@torch.inference_mode()
def screen(network: nn.Sequential, candidates: NDArray[np.float32], context: Array) -> Array:
    """Return the network's logit for each candidate, (candidates,).

    Args:
        network: In eval mode. Each Linear but the last is followed by BatchNorm1d and ReLU.
        candidates: The first inputs, (candidates, parameters).
        context: The remaining inputs, which all candidates share.
    """
    linears = [layer for layer in network if isinstance(layer, nn.Linear)]
    norms = [layer for layer in network if isinstance(layer, nn.BatchNorm1d)]
    folded = [*map(fuse_linear_bn_eval, linears, norms), linears[-1]]
    weights = [layer.weight.numpy().T for layer in folded]
    biases = [layer.bias.numpy() for layer in folded]
    # The context is the same for all, so it is a part of the first bias.
    weights[0], context_weights = np.split(weights[0], [candidates.shape[1]])
    biases[0] = biases[0] + context.astype(np.float32) @ context_weights
    # relu(x + b) = max(x, -b) + b, and that last b moves into the next bias: one pass, not two.
    for index in range(1, len(biases)):
        biases[index] = biases[index] + biases[index - 1] @ weights[index]
    matrices = [torch.tensor(np.ascontiguousarray(weight)) for weight in weights]
    floors = [torch.tensor(-bias) for bias in biases[:-1]]
    buffers = [torch.empty(CHUNK, len(floor)) for floor in floors]
    logits = torch.empty(len(candidates))
    input_chunks = torch.split(torch.from_numpy(candidates), CHUNK)
    for values, scores in zip(input_chunks, torch.split(logits, CHUNK), strict=True):
        for matrix, floor, buffer in zip(matrices, floors, buffers, strict=False):
            values = torch.mm(values, matrix, out=buffer[: len(values)]).clamp_min_(floor)
        torch.mv(values, matrices[-1][:, 0], out=scores)
    return np.asarray(logits.numpy() + biases[-1])
