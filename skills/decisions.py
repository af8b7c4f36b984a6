"""The gate between a learner and the skills, through which only allowed points pass."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trialtree.core.arrays import all_finite
from trialtree.core.errors import TreeError
from trialtree.core.parameters import Value
from trialtree.core.sights import Opinion
from trialtree.core.spaces import Array, Box, Choice
from trialtree.core.trial import TrialStatus
from trialtree.learners.learner import Learner, Proposer
from trialtree.learners.problem import Problem
from trialtree.skills.skill import Failure


def require_numbers(answer: object, shape: tuple[int, ...]) -> Array:
    """A copy of a learner's answer. Raises TreeError unless it is finite numbers of this shape."""
    try:
        numbers = np.array(answer)
    except ValueError:  # Its rows differ in length.
        numbers = np.array(None)
    if numbers.dtype.kind not in "fiu":
        raise TreeError(f"the learner must answer with an array of numbers, not {answer!r:.80}")
    if numbers.shape != shape:
        raise TreeError(f"the learner's answer must have the shape {shape}, not {numbers.shape}")
    if not all_finite(numbers):
        raise TreeError("the learner has diverged: its decision is not a number")
    return numbers


def bounded(learner: Learner, decision: object, *rows: int) -> Array:
    """A learner's decision, with each number clipped to its bounds, and rounded if it must be.

    Args:
        learner: Whose decision it is.
        decision: One point of the problem's space, or `rows` of them.
        rows: How many points were asked for, if they were asked for in rows.

    Raises:
        TreeError: If it has another shape, is not finite, or names no option of a choice.
    """
    space = learner.problem.space
    points = require_numbers(decision, (*rows, len(space)))
    # The choice of a learner whose values are NaN can look like any other.
    for values in learner.opinion().values():
        require_numbers(values, np.shape(values))
    if isinstance(space, Choice):
        if len(strange := points[~np.isin(points, np.arange(len(space.options)))]):
            last = len(space.options) - 1
            raise TreeError(f"the learner chose {strange[0]:g}, but the options are 0 to {last}")
        return points
    clipped = space.snap(points)
    return points if points.dtype != clipped.dtype and (clipped == points).all() else clipped


def proposal(learner: Proposer, context: Array, explore: bool) -> tuple[Array, list[str]]:
    """Ask for one decision. Check it with `require_feasible` before it is used.

    Returns:
        The point, and the names of the parameters that were clipped to their bounds.
    """
    problem, space = learner.problem, learner.problem.space
    asked = learner.propose(context.copy(), explore=explore)
    point = bounded(learner, asked)
    asked = np.where(space.discrete, point, asked)
    # Clipping keeps a policy within narrowed bounds. It must not turn a choice that the robot
    # cannot make into another that nobody chose.
    if (point != asked).any() and not problem.feasible(space.values(asked)):
        point = asked
    return point, np.array(space.names)[point != asked].tolist()


def require_feasible(problem: Problem, points: Array) -> None:
    """Fail, so that the trial is refused, unless these rows from `bounded` are all feasible."""
    if not problem.restricted:
        return
    for point in points:
        if not problem.allows(point.copy()):
            numbers = ", ".join(
                f"{name} {_shown(value)}" for name, value in problem.space.label(point).items()
            )
            raise Failure(f"the learner's choice is not feasible: {numbers}", TrialStatus.REFUSED)


def opinion_of(learner: Learner, decision: Array, name: str = "") -> Opinion:
    """What the viewer shows of one decision, under the learner's name if it has one."""
    title = name or Opinion.title
    if isinstance(space := learner.problem.space, Choice):
        return Opinion(space.options, learner.opinion(), int(decision[0]), title)
    columns = {"Chosen": decision, **learner.opinion()}
    for heading, numbers in columns.items() if space.kinds else ():
        if np.shape(numbers) == space.low.shape and space.contains(np.asarray(numbers)):
            columns[heading] = space.values(np.asarray(numbers))
    return Opinion(space.names, columns, title=title)


def opinion_of_proposal(learner: Proposer, point: Array, context: Array, name: str) -> Opinion:
    """The same for a proposal, with what the learner expects of it."""
    return replace(opinion_of(learner, point, name), expected=learner.expectation(point, context))


class StepDecision(NamedTuple):
    """What a learner made of one step. It stays true, however much later it is read."""

    space: Box
    estimates: Mapping[str, Array]
    """By heading, with a row for each of the lanes, or for the first alone."""
    actions: Array
    """Shape (lanes, D)."""
    lanes: NDArray[np.intp] | None
    """Those that it was asked about, or None for all."""

    @classmethod
    def of(cls, learner: Learner, actions: Array, lanes: NDArray[np.intp] | None) -> Self:
        """That of a learner who has just acted."""
        if estimates := getattr(learner, "last_appraisal", None) or learner.opinion():
            estimates = {heading: np.array(rows, ndmin=2) for heading, rows in estimates.items()}
        return cls(learner.problem.space, estimates, actions, lanes)

    def opinion(self) -> Opinion:
        """Return the viewer's table of it."""
        space, estimates, actions, lanes = self
        lanes = np.arange(len(actions)) if lanes is None else lanes
        if isinstance(space, Choice):
            return Opinion(space.options, estimates, actions[:, 0], lanes=lanes)
        return Opinion(space.names, {"Chosen": actions, **estimates}, lanes=lanes)


def _shown(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:g}"
