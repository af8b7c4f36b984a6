"""Made-up tasks on which a learner is played without a tree, a rig or a world."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TrialtreeError
from trialtree.core.parameters import Categorical, Integer, Value
from trialtree.core.spaces import Array, Box, Choice, Masks, Pictures
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Actor, Learner, Proposer, Takes, Transitions, teach
from trialtree.learners.objective import Limit, Objective, Target
from trialtree.learners.problem import Problem

SUCCESS_SHARE = 0.15
"""The share of random points that succeed in a bowl."""
SAFE_REACH = 0.8
"""A bowl's constraints hold up to this share of the distance from its start to its optimum."""
VIOLATION_REGRET = 4.0
STEPS = 4
"""In the longest episode of a toy for actors."""


class ContractError(TrialtreeError):
    """A learner broke a clause of its contract."""


class Played(NamedTuple):
    """What a learner did in one trial of every lane."""

    decisions: list[Array]
    """Each of its answers."""
    regret: float
    """How far they were from the best ones. It is 0 for those, and otherwise positive."""


class Toy(ABC):
    """Made-up outcomes for any problem. A subclass writes `play`."""

    MAX_TRIALS: int
    """The number of trials in each lane within which a learner should have learned it."""

    def __init__(self, name: str, problem: Problem, lanes: int = 1) -> None:
        self.name, self.problem, self.lanes = name, problem, lanes

    @abstractmethod
    def play(
        self, learner: Learner, number: int, rng: np.random.Generator, explore: bool, lost: bool
    ) -> Played:
        """Play a trial that the learner has begun, calling it as a tree does.

        Args:
            learner: It is taught only with `explore`.
            number: The trial's.
            rng: For the toy's own draws.
            explore: False for an evaluation.
            lost: Whether the trial ends with no outcome.

        Raises:
            ContractError: The learner's answer is not one that a skill could be given.
        """


class Bowl(Toy):
    """For a proposer: the reward falls with the squared distance from an optimum.

    The optimum moves with the context, and lies a little beyond any constraint.
    """

    MAX_TRIALS = 400

    def __init__(self, name: str, problem: Problem, optimum: Array | None = None) -> None:
        super().__init__(name, problem)
        rng = np.random.default_rng(0)
        self._optimum = problem.random_point(rng) if optimum is None else optimum
        points, middle = problem.space.sample(rng, 200), problem.context.middle
        regrets = [np.square(self._offset(point, middle)).sum() for point in points]
        self._success_regret = np.quantile(regrets, SUCCESS_SHARE)

    def play(
        self, learner: Learner, number: int, rng: np.random.Generator, explore: bool, lost: bool
    ) -> Played:
        assert isinstance(learner, Proposer)
        [context] = self.problem.context.sample(rng, 1)
        point = _numbers(learner.propose(context.copy(), explore), (len(self.problem.space),))
        if not self.problem.allows(point):
            raise ContractError(f"it proposed {point.tolist()}, which the problem does not allow")
        trial, regret = self.trial_at(point, context, number, learner.TAKES)
        if lost:
            trial = Trial(number, TrialStatus.UNOBSERVED, parameters=trial.parameters)
        if explore:
            teach(learner, trial)
        return Played([point], regret)

    def trial_at(
        self, point: Array, context: Array, number: int, takes: Takes
    ) -> tuple[Trial, float]:
        """A completed trial at this point for a learner that `takes` this, and its regret."""
        problem, offset = self.problem, self._offset(point, context)
        regret = float(offset @ offset)
        values = problem.space.label(point) | problem.context.label(context)
        measured = self._measure(point, offset, values)
        success = bool(regret <= self._success_regret)
        reward = problem.objective.reward(measured, values) if problem.objective else -regret
        if not takes & (Takes.REWARD | Takes.MEASUREMENTS):
            reward = float(success)
        if any(limit.excess(measured[name]) > 0 for name, limit in problem.constraints.items()):
            regret += VIOLATION_REGRET
        return Trial(number, TrialStatus.COMPLETED, reward, success, values, measured), regret

    def _offset(self, point: Array, context: Array) -> Array:
        """From the optimum, in normalised coordinates. A wrong category counts as 1."""
        space = self.problem.space
        offset = space.normalise(point) - space.normalise(self._optimum)
        if len(context):
            offset[:2] -= 0.7 * self.problem.context.normalise(context)[0]
        return np.where(space.categorical, point != self._optimum, offset)

    def _measure(
        self, point: Array, offset: Array, values: Mapping[str, Value]
    ) -> dict[str, float]:
        problem = self.problem
        terms = problem.objective.terms if problem.objective else {}
        start, here, best = map(problem.space.normalise, (problem.origin, point, self._optimum))
        beyond = np.linalg.norm(here - start) - SAFE_REACH * np.linalg.norm(best - start)
        measured = {}
        for index, name in enumerate(dict.fromkeys([*problem.measurements, *terms])):
            value, term = offset[index % len(offset)], terms.get(name)
            if name in problem.constraints:
                value = _reading(problem.constraints[name], float(beyond))
            elif isinstance(term, Target):
                value += term.wanted(values)
            elif term:
                value = np.sign(term.slope) * (offset @ offset)
            measured[name] = float(value)
        return measured


class Cues(Toy):
    """For an actor: each step shows a new random cue, and the right action follows from it.

    Odd lanes end their episodes a step early, and even ones are cut short by a time limit.
    """

    MAX_TRIALS = 1000

    def play(
        self, learner: Learner, number: int, rng: np.random.Generator, explore: bool, lost: bool
    ) -> Played:
        assert isinstance(learner, Actor)
        lanes, decisions, regrets = np.arange(self.lanes), [], []
        odd, (seen, right) = lanes % 2 == 1, self._show(rng)
        for step in range(1, STEPS // 2 if lost else STEPS + 1):
            shape = (self.lanes, len(self.problem.space))
            decisions.append(answer := _numbers(learner.act(seen, explore), shape))
            actions, regret = self._judge(answer, right)
            regrets.append(regret.mean())
            after, next_right = self._show(rng)
            going = lanes[~odd] if step == STEPS else lanes
            terminated, truncated = odd & (step == STEPS - 1), ~odd & (step == STEPS)
            rows = [seen, actions, (1 - regret) / STEPS, after, terminated, truncated]
            if isinstance(space := self.problem.space, Choice):
                rows += [np.arange(len(space.options)) != cue for cue in (right, next_right)]
            if explore:
                learner.observe(Transitions(going, *(row[going] for row in rows)))
            seen, right = after, next_right
        return Played(decisions, float(np.mean(regrets)))

    def _judge(self, answer: Array, right: Array) -> tuple[Array, Array]:
        """The actions as a skill would get them, and each lane's regret."""
        if isinstance(space := self.problem.space, Choice):
            if not np.isin(answer, range(len(space.options))).all():
                raise ContractError(f"it chose {answer.ravel().tolist()}, not all of them options")
            return answer, (answer != right).ravel().astype(float)
        actions = space.snap(answer)
        return actions, np.square(space.normalise(actions) - right).mean(axis=1)

    def _show(self, rng: np.random.Generator) -> tuple[NDArray[Any], Array]:
        """An observation for each lane, and its right action: an option, or a normalised point."""
        space, shown = self.problem.space, self.problem.observations
        assert shown is not None
        if isinstance(shown, Box):
            cues = rng.uniform(-1, 1, (self.lanes, len(shown)))
            seen = np.where(np.isfinite(shown.high - shown.low), shown.denormalise(cues), cues)
        else:
            cues = rng.uniform(-1, 1, (self.lanes, 1))
        if isinstance(space, Choice):
            bands = len(space.options)
            right = np.floor((cues[:, :1] + 1) / 2 * bands)
        else:
            bands = 8
            right = 0.8 * np.tanh(2 * cues[:, np.arange(len(space)) % cues.shape[1]]) * space.free
        if isinstance(shown, Box):
            return seen, right
        return _banded(shown, ((cues[:, 0] + 1) / 2 * bands).astype(int), bands), right


def toys_for(kind: type[Learner]) -> Iterator[Toy]:
    """A plain toy for this kind of learner, and one for each thing that it says it takes."""
    declared = kind.TAKES if _declares(kind) else Takes(0)
    if issubclass(kind, Proposer):
        yield from _bowls(declared)
    if issubclass(kind, Actor):
        plane = Box.between(x=(-2, 2), y=(0, 1))
        actions = Box.between(push=(-3, 3), turn=(0, 1))
        yield Cues("continuous actions", Problem(actions, observations=plane), lanes=32)
        if Takes.CATEGORIES in declared:
            choice = Choice.of("key", ("a", "b", "c"))
            shown: dict[str, Box | Masks | Pictures] = {
                "numbers": plane,
                "masks": Masks((1, 12, 12), 4),
                "pictures": Pictures((36, 36, 3)),
            }
            for name, seen in shown.items():
                yield Cues(f"a choice from {name}", Problem(choice, observations=seen), lanes=4)


def _declares(kind: type[Learner]) -> bool:
    """Whether it sets TAKES, which by default claims nothing and only has no task refused."""
    return any("TAKES" in vars(base) for base in kind.__mro__ if base is not Learner)


def _bowls(declared: Takes) -> Iterator[Bowl]:
    def problem(**third: Integer | Categorical) -> Problem:
        space = Box.between(speed=(0, 10), angle=(-1, 1), **third)
        misses = {f"{name}_miss": Target(value=1) for name in space.names}
        return Problem(
            space,
            feasible=lambda values: values[1] < 0.8,
            start=space.label(np.array([3, 0.4, 0][: len(space)])),
            measurements=tuple(misses),
            objective=Objective.of(**misses),
        )

    plain, optimum = problem(), np.array([7.5, -0.4])
    yield Bowl("a bowl", plain, optimum)
    if Takes.CONTEXT in declared:
        moving = replace(plain, context=Box.between(goal=(1, 2)))
        yield Bowl("a bowl with a context", moving, plain.space.middle)
    if Takes.INTEGERS in declared:
        yield Bowl("a bowl with an integer", problem(count=Integer(0, 6)), np.r_[optimum, 5])
    if Takes.CATEGORIES in declared:
        mode = Categorical(["a", "b", "c"])
        yield Bowl("a bowl with a category", problem(mode=mode), np.r_[optimum, 1])
    if Takes.CONSTRAINTS in declared:
        names = (*plain.measurements, "force")
        limited = replace(plain, measurements=names, constraints={"force": Limit(max=5)})
        yield Bowl("a bowl with a constraint", limited, optimum)


def _reading(limit: Limit, beyond: float) -> float:
    """A measurement that breaks its limit exactly if `beyond` is positive."""
    if limit.max is None:
        assert limit.min is not None
        return limit.min - beyond
    width = 2.0 if limit.min is None else limit.max - limit.min
    return limit.max + float(np.tanh(beyond)) * width / 2


def _banded(shown: Masks | Pictures, bands: NDArray[np.int_], count: int) -> NDArray[np.uint8]:
    """For each lane, a picture or masks in which one of `count` horizontal bands stands out."""
    height = shown.shape[1] if isinstance(shown, Masks) else shown.shape[0]
    lit = np.arange(height) * count // height == bands[:, None]
    if isinstance(shown, Masks):
        values = np.minimum(1 + bands[:, None], shown.classes - 1) * lit
        values = values[:, None, :, None]
    else:
        values = 60 + 140 * lit[:, :, None, None]
    return np.broadcast_to(values, (len(bands), *shown.shape)).astype(np.uint8)


def _numbers(answer: object, shape: tuple[int, ...]) -> Array:
    numbers = np.array(answer, dtype=float)
    if numbers.shape != shape:
        raise ContractError(f"its answer has the shape {numbers.shape}, not {shape}")
    if not np.isfinite(numbers).all():
        raise ContractError("its answer is not a number")
    return numbers
