"""Parameters and contexts as the inputs of a model."""

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array, Box
from trialtree.learners.episodic.bayes_opt.history import History, Rows
from trialtree.learners.episodic.bayes_opt.kernel import Sites
from trialtree.learners.problem import Problem

TARGET_RELEVANCE = 0.03
"""A context that only says where to aim seldom changes what a trial measures."""
CATEGORY_GAP = 0.3
"""How far apart two categories are taken to be, in each of their two columns."""
UNITS_IN_RANGE = 10
MAX_TRIALS = 120
MAX_INPUTS = 400


class Encoding:
    """Gives each number a range of about 1, and each category a column. Fixed values are left out.

    Attributes:
        spans: (parameters,), the change in each parameter that counts as 1.
        categorical: (d,), which inputs mark a category of a parameter.
        numeric: (d,), which are a parameter's number.
        relevance: (d,), how much each input is expected to change a measurement.

    Raises:
        InputError: If there would be more than `MAX_INPUTS` inputs.
    """

    def __init__(self, problem: Problem) -> None:
        space, context = problem.space, problem.context
        self.spans = UNITS_IN_RANGE * problem.unit
        self._origins = np.concatenate([problem.origin, context.middle])
        self._spans = np.concatenate([self.spans, context.high - context.low])
        columns = [*_columns(space, 0), *_columns(context, len(space))]
        if len(columns) > MAX_INPUTS:
            raise InputError(
                f"bayes-opt takes at most {MAX_INPUTS} numbers and options of categories, those of "
                f"the context included, and this task has {len(columns)}. Fix some parameters"
            )
        self._sources, self._options = np.array(columns or [(0, 0)]).T
        self._spans[self._spans == 0] = 1
        self.categorical = (self._options >= 0) & (self._sources < len(space))
        self.numeric = (self._options < 0) & (self._sources < len(space))
        targets = problem.objective.targets.values() if problem.objective else ()
        aims = [name in {target.value for target in targets} for name in context.names]
        self.relevance = np.where([False] * len(space) + aims, TARGET_RELEVANCE, 1)[self._sources]

    def __call__(self, points: Array, contexts: Array) -> Array:
        """(m, d) inputs, from (m, parameters) points and one context or m of them."""
        values = np.empty((len(points), len(self._origins)))
        values[:, : points.shape[1]], values[:, points.shape[1] :] = points, contexts
        numbers = ((values - self._origins) / self._spans)[:, self._sources]
        one_hot = CATEGORY_GAP * (values[:, self._sources] == self._options)
        return np.asarray(np.where(self._options < 0, numbers, one_hot))

    def sites(self, history: History, rows: Rows, remoteness: Array | None = None) -> Sites:
        """Where and when some of the history's trials were made."""
        return Sites(
            self(history.points[rows], history.contexts[rows]),
            ages=(len(history) - rows).astype(float),
            current=history.current[rows],
            remoteness=np.zeros(len(rows)) if remoteness is None else remoteness,
        )

    def representative_rows(self, history: History, count: int = MAX_TRIALS) -> Rows:
        """At most `count` trials, in order, which keeps the cost of a fit from growing.

        A third are the latest. The rest are added one at a time where the chosen are sparsest.
        """
        if len(history) <= count:
            return np.arange(len(history))
        inputs = self(history.points, history.contexts) * self.relevance
        norms = np.sum(inputs**2, axis=1)
        gaps, rows = np.full(len(history), np.inf), []
        for index in range(count):
            row = len(history) - 1 - index if index < count // 3 else int(gaps.argmax())
            gaps = np.minimum(gaps, norms + norms[row] - 2 * inputs @ inputs[row])
            gaps[row] = -np.inf
            rows.append(row)
        return np.sort(rows)


def _columns(box: Box, first: int) -> list[tuple[int, int]]:
    """For each input, the index of its value, and the option that it marks or else −1."""
    return [
        (first + index, option)
        for index in np.flatnonzero(box.free).tolist()
        for option in (range(int(box.high[index]) + 1) if box.categorical[index] else [-1])
    ]
