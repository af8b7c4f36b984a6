"""A fully connected network with its gradient written out, and Adam.

All its weights lie in one array, so a step of Adam or of a target network is a few operations.
"""

from itertools import pairwise

import numpy as np

from trialtree.learners.learner import State
from trialtree.learners.rl.controller import Floats

BETAS, EPSILON = (0.9, 0.999), 1e-8
FLOOR = 1e-15
"""Added to gradients, so that a dead unit's moments never decay into slow, denormal numbers."""


class Network:
    """ReLU between its layers, and nothing after the last."""

    def __init__(self, sizes: tuple[int, ...], rng: np.random.Generator, last: float = 3e-3):
        """The last layer starts within ±`last`, and the others within ±1/√inputs."""
        shapes = list(pairwise(sizes))
        ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in shapes])
        self.weights, self.gradient = np.zeros((2, ends[-1]), np.float32)
        # A layer's last row is its bias.
        self.layers, self._gradients = (
            [
                part.reshape(-1, shape[1])
                for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)
            ]
            for flat in (self.weights, self.gradient)
        )
        for layer in self.layers:
            bound = last if layer is self.layers[-1] else (len(layer) - 1) ** -0.5
            layer[:] = rng.uniform(-bound, bound, layer.shape)
        self._inputs: list[Floats] = []

    def __call__(self, x: Floats) -> Floats:
        self._inputs = []
        for layer in self.layers:
            if self._inputs:
                np.maximum(x, 0, out=x)
            self._inputs.append(x)
            x = x @ layer[:-1]
            x += layer[-1]
        return x

    def backward(self, slope: Floats, into_gradient: bool = True) -> Floats:
        """From a loss's slope by the last call's outputs, its slope by the inputs."""
        for index in reversed(range(len(self.layers))):
            x, layer, gradient = self._inputs[index], self.layers[index], self._gradients[index]
            if into_gradient:
                np.matmul(x.T, slope, out=gradient[:-1])
                slope.sum(axis=0, out=gradient[-1])
            slope = slope @ layer[:-1].T
            if index:
                slope *= x > 0
        return slope

    def follow(self, leader: "Network", rate: float) -> None:
        """As a target network. Its gradient is free to work in."""
        np.subtract(leader.weights, self.weights, out=self.gradient)
        self.gradient *= rate
        self.weights += self.gradient


class Adam:
    def __init__(self, weights: Floats, rate: float) -> None:
        self._weights, self._rate = weights, rate
        # Sums and not averages, which saves two passes over them. `step` makes up for it.
        self._first, self._second, self._work = np.zeros((3, len(weights)), np.float32)
        self._steps = np.array(0)

    def step(self, gradient: Floats) -> None:
        first, second, work = self._first, self._second, self._work
        self._steps += 1
        mean, variance = ((1 - beta) / (1 - beta ** int(self._steps)) for beta in BETAS)
        np.add(gradient, FLOOR, out=work)
        first *= BETAS[0]
        first += work
        work *= work
        second *= BETAS[1]
        second += work
        np.sqrt(second, out=work)
        work += EPSILON / variance**0.5
        np.divide(first, work, out=work)
        work *= self._rate * mean / variance**0.5
        self._weights -= work

    def arrays(self) -> State:
        moments = {"first": self._first, "second": self._second}
        return {"weights": self._weights, "steps": self._steps, **moments}
