"""A multilayer perceptron with its backpropagation written out, and the Adam optimiser.

All the weights lie in one array, so a step of Adam or of a target network is a few passes over it.
They are OpenCV's where it has one pass for what takes NumPy two or three.
"""

from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from trialtree.learners.graph import Symbol
from trialtree.learners.learner import State
from trialtree.learners.rl.common import Floats

BETAS, EPSILON = (0.9, 0.999), 1e-8
MOMENT_FLOOR, FLOOR_PERIOD = 1e-20, 128
"""So much is added to both moments so often, or a dead unit's would decay into slow denormals."""
LAYER_NORM_EPSILON = 1e-5
OUTPUT_BOUND = 3e-3
"""The last layer's weights start within ± this, and the others' within ±1/√inputs."""


class Mlp:
    """A fully connected network, with ReLU between its layers and nothing after the last.

    Args:
        sizes: The number of inputs, then each layer's number of outputs.
        rng: For the initial weights.

    Attributes:
        weights: All weights and biases, as one flat array.
        gradient: Where `backward` leaves the loss's gradient with respect to `weights`.
        layers: Views of `weights`, each (inputs + 1, outputs). The last row is the bias.
    """

    def __init__(self, sizes: tuple[int, ...], rng: np.random.Generator) -> None:
        self._sizes = sizes
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        count = sum(rows * columns for rows, columns in shapes)
        self.weights, self.gradient = np.zeros((2, count), np.float32)
        self.layers = _views(self.weights, shapes)
        self._layer_gradients = _views(self.gradient, shapes)
        for layer in self.layers:
            bound = OUTPUT_BOUND if layer is self.layers[-1] else (len(layer) - 1) ** -0.5
            layer[:] = rng.uniform(-bound, bound, layer.shape)
        self._layer_inputs: list[Floats] = []

    def __call__(self, x: Floats) -> Floats:
        """The forward pass, from (batch, inputs) to (batch, outputs)."""
        self._layer_inputs = []
        for layer in self.layers:
            if self._layer_inputs:
                x = self._activation(len(self._layer_inputs), x)
            self._layer_inputs.append(x)
            x = x.dot(layer[:-1])
            x += layer[-1]
        return x

    def graph(self, x: Symbol) -> Symbol:
        """The forward pass as a graph."""
        for layer in self.layers:
            x = x @ layer[:-1] + layer[-1]
            if layer is not self.layers[-1]:
                x = self._activation_graph(x, layer.shape[1])
        return x

    def backward(self, output_gradient: Floats) -> None:
        """Backpropagate through the last forward pass, into `gradient`.

        Args:
            output_gradient: The loss's gradient with respect to the outputs, (batch, outputs).
        """
        delta = output_gradient
        for index in reversed(range(len(self.layers))):
            gradient = self._layer_gradients[index]
            np.matmul(self._layer_inputs[index].T, delta, out=gradient[:-1])
            delta.sum(axis=0, out=gradient[-1])
            if index > 0:
                delta = self._through(index, delta)

    def input_gradient(self, output_gradient: Floats) -> Floats:
        """As `backward`, but returns the gradient for the inputs, and leaves `gradient` alone."""
        delta = output_gradient
        for index in reversed(range(len(self.layers))):
            delta = self._through(index, delta)
        return delta

    def copy(self) -> Self:
        """A network of the same sizes and weights."""
        twin = type(self)(self._sizes, np.random.default_rng(0))
        twin.load(self)
        return twin

    def load(self, other: "Mlp") -> None:
        """Take the weights of a network of the same sizes."""
        self.weights[:] = other.weights

    def soft_update(self, online: "Mlp", rate: float) -> None:
        """Move this target network the share `rate` of the way to `online`."""
        cv2.accumulateWeighted(online.weights, self.weights, rate)

    def _activation(self, index: int, x: Floats) -> Floats:
        """What comes before a layer other than the first. It may overwrite `x`."""
        cv2.threshold(x, 0, 0, cv2.THRESH_TOZERO, x)  # ReLU.
        return x

    def _activation_graph(self, x: Symbol, width: int) -> Symbol:
        return x.then("Relu")

    def _through(self, index: int, delta: Floats) -> Floats:
        """Carry a gradient back through a layer, and through the ReLU before it."""
        delta = np.asarray(delta.dot(self.layers[index][:-1].T))
        if index > 0:
            delta *= self._layer_inputs[index] > 0
        return delta


class LayerNormMlp(Mlp):
    """With layer normalisation (Ba et al. 2016) before each ReLU. It has no gain or bias."""

    def __init__(self, sizes: tuple[int, ...], rng: np.random.Generator) -> None:
        super().__init__(sizes, rng)
        self._averagers = [np.full((width, 1), 1 / width, np.float32) for width in sizes]
        """A product with one takes each row's mean, far more quickly than `mean`."""
        self._normalised: dict[int, tuple[Floats, Floats]] = {}
        """Before each layer: the standard scores, and one over each row's deviation."""

    def _activation(self, index: int, x: Floats) -> Floats:
        averager = self._averagers[index]
        x -= x.dot(averager)
        outputs = x * x
        scales = 1 / np.sqrt(outputs.dot(averager) + LAYER_NORM_EPSILON)
        x *= scales
        self._normalised[index] = x, scales
        cv2.threshold(x, 0, 0, cv2.THRESH_TOZERO, outputs)
        return outputs

    def _activation_graph(self, x: Symbol, width: int) -> Symbol:
        return x.then("LayerNormalization", np.ones(width)).then("Relu")

    def _through(self, index: int, delta: Floats) -> Floats:
        delta = super()._through(index, delta)
        if index > 0:
            (scores, scales), averager = self._normalised[index], self._averagers[index]
            delta -= scores * (delta * scores).dot(averager)
            delta -= delta.dot(averager)
            delta *= scales
        return delta


class Adam:
    """The Adam optimiser (Kingma and Ba 2015), which changes a flat array of weights in place."""

    def __init__(self, weights: Floats, learning_rate: float) -> None:
        self._weights, self.learning_rate = weights, learning_rate
        # The moments are sums and not averages, which saves two passes. `step` makes up for it.
        self._first, self._second, self._work = np.zeros((3, len(weights)), np.float32)
        self._steps = np.array(0)

    def step(self, gradient: Floats) -> None:
        """Take one step down a gradient of the weights' shape."""
        first, second, work = self._first, self._second, self._work
        gradient = gradient.astype(np.float32, copy=False)
        self._steps += 1
        first_scale, second_scale = ((1 - beta) / (1 - beta ** int(self._steps)) for beta in BETAS)
        if self._steps % FLOOR_PERIOD == 0:
            first += MOMENT_FLOOR
            second += MOMENT_FLOOR
        cv2.scaleAdd(first, BETAS[0], gradient, first)
        second *= BETAS[1]
        cv2.accumulateSquare(gradient, second)
        cv2.sqrt(second, work)
        work += EPSILON / second_scale**0.5
        np.divide(first, work, out=work)
        step_size = self.learning_rate * first_scale / second_scale**0.5
        cv2.scaleAdd(work, -step_size, self._weights, self._weights)

    def arrays(self) -> State:
        """The weights, the step count and the moments, not copied."""
        moments = {"first": self._first, "second": self._second}
        return {"weights": self._weights, "steps": self._steps, **moments}


def _views(flat: Floats, shapes: list[tuple[int, int]]) -> list[Floats]:
    parts = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
