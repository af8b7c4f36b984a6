"""Trialtree's learners on a course."""

from collections.abc import Callable

import numpy as np

from benchmarks.general.course import Course
from benchmarks.general.tasks import OutsideTask, stretch
from trialtree.core.spaces import Array, Box
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt, BayesOptSettings
from trialtree.learners.objective import Objective, Target
from trialtree.learners.problem import Problem

SIMULATED_TRIALS = 40


def problem_of(task: OutsideTask, measured: bool) -> Problem:
    space = Box.between(**{f"x{index}": (0, 1) for index in range(len(task.bounds))})
    context = Box.between(**{f"goal{index}": b for index, b in enumerate(task.context_bounds)})
    if not measured:
        return Problem(space, task.feasible, context=context)
    wanted = zip(context.names or task.fixed_targets, task.tolerances, strict=True)
    terms = {f"m{i}": Target(value=v, weight=size**-2) for i, (v, size) in enumerate(wanted)}
    return Problem(
        space, context=context, measurements=tuple(terms), objective=Objective.of(**terms)
    )


def teach(learner: BayesOpt, course: Course, shuffle: Callable[[Array], Array] = np.array) -> None:
    """One trial. `shuffle` turns the learner's point into the one that is tried."""
    problem, context = learner.problem, stretch(course.context, course.task.context_bounds)
    point = learner.propose(context, explore=True)
    outcome = course.trial(shuffle(point))
    parameters = problem.space.label(point) | problem.context.label(context)
    measurements = dict(zip(problem.measurements, outcome.measurements, strict=False))
    status, reward, success = TrialStatus.COMPLETED, outcome.reward, outcome.success
    learner.update(Trial(course.trials, status, reward, success, parameters, measurements))


def bayes_opt(course: Course, measured: bool = True, prior: str | None = None) -> None:
    """With its defaults.

    Args:
        measured: Whether it sees the measurements, or only the reward.
        prior: Where it learns first: in a "simulator" whose constants are 10 to 20% wrong, or in
            a "useless" one whose parameters are in another order and run the other way.
    """
    task, rng = course.task, np.random.default_rng([course.seed, 3])
    learner = BayesOpt(problem_of(task, measured), BayesOptSettings(), rng)
    if prior:
        before = Course(type(task)(errors=rng), course.seed + 10**6, SIMULATED_TRIALS)
        shuffle = (lambda point: 1 - np.roll(point, 1)) if prior == "useless" else np.array
        for _ in range(SIMULATED_TRIALS):
            teach(learner, before, shuffle)
        learner.transfer(learner.state())

    def guess(context: Array) -> Array:
        return learner.propose(stretch(context, task.context_bounds), explore=False)

    while True:
        teach(learner, course)
        course.offer(lambda contexts: map(guess, contexts))
