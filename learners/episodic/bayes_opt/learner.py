"""Bayesian optimisation: model what trials give, and optimise an acquisition function.

The model suits what the task gives: `composite` for the measurements of an objective, `reward` for
a reward alone, and for one bit `success` with a context and `classifier` without. `guard` keeps
trials where they are safe and seen.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.bayes_opt.categories import (
    is_due_an_option,
    is_untried,
    optional,
    with_a_neglected_option,
)
from trialtree.learners.episodic.bayes_opt.classifier import Classifier
from trialtree.learners.episodic.bayes_opt.composite import CompositeModel
from trialtree.learners.episodic.bayes_opt.encoding import Encoding
from trialtree.learners.episodic.bayes_opt.guard import Guard
from trialtree.learners.episodic.bayes_opt.hidden_miss import HiddenMiss
from trialtree.learners.episodic.bayes_opt.history import History, measurement_names
from trialtree.learners.episodic.bayes_opt.restarts import Restarts, best_branch, fresh_start
from trialtree.learners.episodic.bayes_opt.reward import RewardModel
from trialtree.learners.episodic.bayes_opt.search import Search
from trialtree.learners.episodic.bayes_opt.success import SuccessModel
from trialtree.learners.episodic.bayes_opt.surrogate import Cost, Surrogate
from trialtree.learners.forecast import Forecast, Forecaster
from trialtree.learners.learner import State, Takes
from trialtree.learners.problem import Problem

OPENING_TRIALS = 3
OPENING_SPREAD, SAFE_OPENING_SPREAD = 0.1, 0.005
BLIND_SPREAD = 0.35
SAFE_RADIUS = 0.1
"""These four are shares of a parameter's range. The safe ones hold under constraints."""
MAX_SAFE_WIDENING = 4
"""Under constraints, the search stops widening after this many lost trials."""
MAX_BITS = 400
"""How many of the latest trials the posterior over a hidden miss is held to."""
SETTLED_TRIALS, REFIT_PERIOD = 50, 5
"""After so many trials, the measurements' hyperparameters are fitted only once in a period."""


class BayesOptSettings(Config):
    """All else is learned from the trials, or follows from the problem."""

    restarts: bool = True
    """Whether a search that has stalled may start afresh elsewhere. Never under constraints."""


class BayesOpt(Forecaster):
    """Bayesian optimisation from measurements, a reward or one bit. It needs no tuning."""

    Settings = BayesOptSettings
    TAKES = Takes.ANYTHING
    settings: BayesOptSettings
    _fitted_guard: Guard | None

    def __init__(
        self, problem: Problem, settings: BayesOptSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        self._encoding = Encoding(problem)
        # The particles are stored, so their inputs must not depend on the next run's start.
        self._bit_encoding = Encoding(replace(problem, start=None, scale=None))
        self._has_context = bool(problem.context.free.any())
        self._history = History.empty(problem)
        self._hidden_miss = HiddenMiss.prior(len(self._encoding.relevance), rng)
        self._restarts = Restarts()
        self._last_fit: dict[int, CompositeModel] = {}
        """The latest model whose hyperparameters were fitted, by its number of trials."""
        self._forget_models()

    def needs(self) -> tuple[str, ...]:
        return measurement_names(self.problem)

    def propose(self, context: Array, explore: bool) -> Array:
        if not explore:
            return self._best_guess(context)
        opening = self._opening_trial(context)
        return self._next_trial(context) if opening is None else opening

    def update(self, trial: Trial) -> None:
        self._record(trial, lost=False)
        completed = self._history.completed
        if self._learns_from_bits(completed):
            if self._has_context:
                # A child of the generator is the same whether or not a proposal has drawn from it.
                self._update_hidden_miss(completed, *self.rng.spawn(1))
        elif self.settings.restarts and not self.problem.constraints:
            self._restarts = self._restarts.after(self.problem, self._history)

    def update_lost(self, trial: Trial) -> None:
        self._record(trial, lost=True)

    def forecast(self, points: Array, context: Array) -> dict[str, Forecast]:
        if not len(self._history.completed):
            return {}
        limited = self._guard().forecast(points, context)
        return limited | self._best_model().forecast(points, context)

    def state(self) -> State:
        own = {"restarts": np.array(self._restarts), "bounds": self._bounds}
        return self._history.state(self.problem) | vars(self._hidden_miss) | own

    def restore(self, state: State) -> None:
        self._history = History.restored(self.problem, state)
        if np.array_equal(state.get("bounds", []), self._bounds):
            self._hidden_miss = HiddenMiss(**{n: state[n] for n in vars(self._hidden_miss)})
        else:
            self._relearn_hidden_miss()
        self._restarts = Restarts(*state["restarts"].tolist())
        self._last_fit = {}
        self._forget_models()

    def transfer(self, state: State) -> None:
        self.restore(state)
        self._history = self._history.aged()
        self._hidden_miss = self._hidden_miss.transferred(self.rng)
        self._restarts = Restarts()

    @property
    def _bounds(self) -> Array:
        """Of the parameters and the context. They fix what the particles' inputs mean."""
        space, context = self.problem.space, self.problem.context
        return np.concatenate([space.low, space.high, context.low, context.high])

    def _update_hidden_miss(self, completed: History, rng: np.random.Generator) -> None:
        """Condition the particles on the last of these trials."""
        rows = np.arange(len(completed))[-MAX_BITS:]
        sites, successes = self._bit_encoding.sites(completed, rows), completed.successes[rows] == 1
        self._hidden_miss = self._hidden_miss.updated(sites, successes, rng)

    def _relearn_hidden_miss(self) -> None:
        """Start from the prior and replay the trials, when the stored particles do not fit."""
        rng, completed = np.random.default_rng(0), self._history.completed[-MAX_BITS:]
        self._hidden_miss = HiddenMiss.prior(len(self._bit_encoding.relevance), rng)
        if self._has_context and self._learns_from_bits(completed):
            for count in range(1, len(completed) + 1):
                self._update_hidden_miss(completed[:count], rng)

    def _record(self, trial: Trial, lost: bool) -> None:
        self._history = self._history.extended(self.problem, trial, self._restarts.branch, lost)
        self._forget_models()

    def _opening_trial(self, context: Array) -> Array | None:
        """A trial that needs no model: a start, a probe near one, or a try at a first success."""
        history, starts = self._history, self.problem.starts
        branch = history[(history.branches == self._restarts.branch) & ~history.lost]
        if self._restarts.branch and not len(branch):
            return fresh_start(self.problem, history, self.rng)
        if len(history) < len(starts):
            return self.problem.near(starts[len(history)], self.rng)
        if not branch.current.any():
            if self.problem.constraints:  # Only the start is known to be safe in this world.
                lost = min(history.lost_streak, MAX_SAFE_WIDENING)
                return self.problem.widen(self.problem.origin, lost, self.rng)
            return self.problem.widen(self._best_guess(context), history.lost_streak, self.rng)
        if branch.was_misled and not (history.lost_streak or self.problem.constraints):
            return self.problem.near(self.problem.origin, self.rng)
        if len(branch) < OPENING_TRIALS:
            spread = SAFE_OPENING_SPREAD if self.problem.constraints else OPENING_SPREAD
            return self._perturbed(branch.points[0], spread * 0.5**history.lost_streak, context)
        blind = self._learns_from_bits(branch) and not np.nansum(branch.successes)
        if blind and not self.problem.constraints:
            # Failures alone would send the model to the corners, which are seldom any good.
            near = self._perturbed(self.problem.origin, BLIND_SPREAD * self.rng.random(), context)
            return self.problem.random_point(self.rng) if len(history) % 3 == 0 else near
        return None

    def _perturbed(self, point: Array, spread: float, context: Array) -> Array:
        """The point with as much of some noise on its numbers as is allowed and no riskier."""
        space = self.problem.space
        shares = np.repeat([1, 0.5, 0.2, 0], 4)[:, None] * ~space.categorical
        noise = spread * self._encoding.spans * shares * self.rng.normal(size=shares.shape)
        points = space.snap(point + noise)
        risks = self._guard().risk(points, context)
        found = next(filter(self.problem.allows, points[risks <= risks[-1]]), None)
        return self.problem.near(point, self.rng) if found is None else found

    def _best_guess(self, context: Array) -> Array:
        rng = np.random.default_rng(0)  # So that asking for it changes nothing.
        if not len(self._history.completed):
            return self.problem.near(self.problem.origin, rng)
        model = self._best_model()
        search = self._search(model.expected_cost(context), context, explore=False)
        return search.minimise(search.ranked(model.anchors)[0], self._radius(model), rng)

    def _next_trial(self, context: Array) -> Array:
        """Minimise the acquisition around the anchor that the model expects most of."""
        model, rng = self._model(self._restarts.branch), self.rng
        greedy = self._search(model.expected_cost(context), context)
        search = self._search(model.acquisition(context), context)
        radius = self._radius(model)
        anchors = greedy.ranked(model.anchors)
        if is_due_an_option(self.problem, self._history, rng):
            moved = with_a_neglected_option(self.problem, self._history, anchors, rng)
            point = greedy.ranked(moved)[0]
            if is_untried(self.problem, self._history, point):
                # Nothing can vouch for an option's first trial, so nothing else changes in it.
                safe = self._guard().expects_safety(point, context)
            else:
                point = replace(search, held=optional(self.problem)).minimise(point, radius, rng)
                safe = not search.risk(point[None])
            if safe and self.problem.allows(point):
                return np.asarray(point)
        anchor = anchors[0]
        point = search.minimise(anchor, radius, rng)
        if lost := self._history.lost_streak:  # Fall back towards a trial that was seen.
            space = self.problem.space
            shares = np.where(space.categorical, 0, 0.5**lost)  # No option lies between two others.
            point = space.snap(anchor + (point - anchor) * shares)
        return self._perturbed(point, model.jitter, context)

    def _search(self, cost: Cost, context: Array, explore: bool = True) -> Search:
        risk = partial(self._guard().risk, context=context, explore=explore)
        return Search(self.problem, self._encoding.spans, cost, risk)

    def _radius(self, model: Surrogate) -> float:
        return min(model.radius, SAFE_RADIUS) if self.problem.constraints else model.radius

    def _learns_from_bits(self, completed: History) -> bool:
        return self.problem.objective is None and completed.has_only_bits

    def _best_model(self) -> Surrogate:
        completed = self._history.completed
        return self._model(best_branch(completed) if completed.branches.any() else 0)

    def _model(self, branch: int) -> Surrogate:
        if branch not in self._models:
            completed = self._history.completed
            if self.problem.objective:
                model: Surrogate = self._composite_model(completed, branch)
            elif self._learns_from_bits(completed) and self._has_context:
                model = SuccessModel(self._bit_encoding, completed, self._hidden_miss)
            elif self._learns_from_bits(completed):
                model = Classifier(self._bit_encoding, completed)
            else:
                rewarded = completed[np.isfinite(completed.rewards)]
                followed = branch if branch in rewarded.branches else best_branch(rewarded)
                model = RewardModel(self._encoding, rewarded, followed)
            self._models[branch] = model
        return self._models[branch]

    def _composite_model(self, completed: History, branch: int) -> CompositeModel:
        model = partial(CompositeModel, self.problem, self._encoding)
        if len(completed) < SETTLED_TRIALS or not completed.current.all():
            return model(completed, branch)
        # It follows from the trials alone, so a restored learner makes the same one.
        count = len(completed) - len(completed) % REFIT_PERIOD
        if count not in self._last_fit:
            self._last_fit = {count: model(completed[:count], completed.branches[0])}
        return model(completed, branch, self._last_fit[count])

    def _guard(self) -> Guard:
        if self._fitted_guard is None:
            self._fitted_guard = Guard(self.problem, self._encoding, self._history)
        return self._fitted_guard

    def _forget_models(self) -> None:
        self._models: dict[int, Surrogate] = {}
        self._fitted_guard = None
