"""Whether a learner makes use of all that a task gives it."""

from collections.abc import Iterator
from itertools import compress

from trialtree.learners.learner import Takes
from trialtree.learners.problem import Problem


def mismatches(takes: Takes, problem: Problem, reward_is: Takes) -> Iterator[str]:
    """Each way in which a learner does not suit a problem, as words to follow its name.

    Args:
        takes: The learner's `TAKES`.
        problem: The task's problem.
        reward_is: What says as much as the reward does: `REWARD` itself, with `SUCCESS` if the
            reward is just that bit, and `MEASUREMENTS` if the objective works it out from them.
    """
    context = problem.context
    ranges = zip(context.names, context.low, context.high, strict=True)
    varying = [name for name, low, high in ranges if low < high]
    if varying and Takes.CONTEXT not in takes:
        yield f"ignores this task's context: it would choose the same for any {', '.join(varying)}"
    space = problem.space
    for kind, flag, which in (
        ("integers", Takes.INTEGERS, space.integer),
        ("categories", Takes.CATEGORIES, space.categorical),
    ):
        if which.any() and flag not in takes:
            yield f"cannot take {kind}: {', '.join(compress(space.names, which))}"
    if problem.constraints and Takes.CONSTRAINTS not in takes:
        yield f"would not keep to the limits on {', '.join(problem.constraints)}"
    if takes & reward_is:
        return
    if Takes.MEASUREMENTS in takes:
        yield (
            "ignores this task's reward: it needs one that `Score` works out from an objective's "
            "targets for measurements"
        )
    elif Takes.SUCCESS in takes:
        yield (
            "ignores this task's reward: it learns from success alone, so it needs a task whose "
            "reward is its success (`reward_is_success=True`)"
        )
    else:
        yield "ignores this task's reward"
