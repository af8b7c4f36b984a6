"""The torch layers of our Q-networks, as graphs for ONNX."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor, nn

from trialtree.learners.graph import Symbol
from trialtree.learners.rl.heads import NoisyLinear


def through(module: nn.Module, x: Symbol) -> Symbol:
    """The graph of `module(x)` in evaluation mode."""
    match module:
        case nn.Sequential():
            for layer in module:
                x = through(layer, x)
            return x
        case NoisyLinear():
            return through(module.mean, x)
        case nn.Linear():
            return x @ constant(module.weight).T + constant(module.bias)
        case nn.Conv2d(bias=Tensor() as bias):
            weights = constant(module.weight), constant(bias)
            return x.then("Conv", *weights, strides=module.stride, pads=module.padding * 2)
        case nn.ReLU():
            return x.then("Relu")
        case nn.Flatten():
            return x.then("Flatten")
    raise TypeError(f"{module} has no graph")


def constant(tensor: Tensor) -> NDArray[Any]:
    """A tensor's values."""
    return tensor.detach().cpu().numpy()
