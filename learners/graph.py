"""Writing a policy as a graph of ONNX operators. Nothing here needs the library `onnx`."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike

from trialtree.core.spaces import Box
from trialtree.learners.learner import Actor

OPSET = 17
"""The version of ONNX's operators."""
FLOAT, INT64 = 1, 7
"""ONNX's codes of these types, for `Cast`."""
Operand = Union["Symbol", ArrayLike]


@dataclass(frozen=True, eq=False)
class Symbol:
    """A tensor in a graph: its input, or the result of an operator. Its first axis is the batch.

    `+`, `-`, `*`, `/` and `@` work as on arrays, with the symbol on the left.
    """

    operator: str = ""
    """Empty for the graph's input."""
    inputs: tuple[Operand, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def then(self, operator: str, *others: Operand, **attributes: Any) -> "Symbol":
        """Apply an ONNX operator of `OPSET`, with this as its first input.

        Args:
            operator: Its name, such as "Tanh".
            others: Its further inputs. Constants become float32, or int64 if they are integers.
            attributes: Its attributes, such as `axis=1`.
        """
        return Symbol(operator, (self, *others), attributes)

    def __add__(self, other: Operand) -> "Symbol":
        return self.then("Add", _real(other))

    def __sub__(self, other: Operand) -> "Symbol":
        return self.then("Sub", _real(other))

    def __mul__(self, other: Operand) -> "Symbol":
        return self.then("Mul", _real(other))

    def __truediv__(self, other: Operand) -> "Symbol":
        return self.then("Div", _real(other))

    def __matmul__(self, other: Operand) -> "Symbol":
        return self.then("MatMul", _real(other))

    def clip(self, low: ArrayLike, high: ArrayLike) -> "Symbol":
        """Each number held between its bounds."""
        return self.then("Max", _real(low)).then("Min", _real(high))

    def columns(self, start: int, end: int) -> "Symbol":
        """As `array[:, start:end]`."""
        return self.then("Slice", [start], [end], [1])

    def normalised(self, box: Box) -> "Symbol":
        """As `box.normalise`."""
        return (self - box.middle) / np.where(box.free, (box.high - box.low) / 2, 1)

    def denormalised(self, box: Box) -> "Symbol":
        """As `box.denormalise`."""
        return self * ((box.high - box.low) / 2) + box.middle


class Exportable(Actor):
    """An actor whose policy can be exported to ONNX. Write `graph`."""

    @abstractmethod
    def graph(self, observations: Symbol) -> Symbol:
        """Build what `act` works out when it does not explore.

        Args:
            observations: In float32, as the task gives them, with a row for each lane.

        Returns:
            Actions of shape (lanes, D), which the export then holds to their bounds. For a choice,
            scores of shape (lanes, options), of which it takes the highest.
        """


def _real(operand: Operand) -> Operand:
    return operand if isinstance(operand, Symbol) else np.asarray(operand, np.float32)
