"""Model-based policy search: learn how the measurements follow the parameters, and solve for them.

A reward is one number, but the measurements behind it say which way to go and how far. After each
trial, the learner

1. refits a locally weighted, robust linear model of the measurements to every trial so far;
2. moves the policy by a damped Gauss-Newton step to where the model meets its aim;
3. if it has met that aim and still failed, takes a new one, by the upper confidence bound of a
   model of success. The first aim is the objective's targets;
4. if it gets no nearer to the targets, or no aim here succeeds often, starts again somewhere else.

The next trial is the policy plus a probe along the directions in which the model is least sure.
"""

from itertools import islice

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.local_model.aim import (
    PRIOR_REACH,
    SuccessModel,
    random_moves,
    squared_distances,
)
from trialtree.learners.episodic.local_model.descent import damped_steps
from trialtree.learners.episodic.local_model.local_fit import (
    MAD_TO_DEVIATION,
    MIN_TRIALS,
    LocalFit,
    fit_robustly,
)
from trialtree.learners.episodic.local_model.settings import LocalModelSettings
from trialtree.learners.learner import Proposer, State, Takes
from trialtree.learners.problem import Problem

UNKNOWN = -1
"""Stored as the success of a trial that has none."""
CHECKPOINT_ARRAYS = (
    "policy",
    "anchor",
    "aim",
    "points",
    "measurements",
    "successes",
    "worlds",
    "lost",
    "lost_points",
    "lost_share",
    "starts",
    "best",
    "restarted_at",
)
MAX_HISTORY = 300
"""Only this many of the latest trials count for the model of success."""
NOISE_TRIALS = 30
"""The residuals' noise is estimated from so many of the latest trials."""
SETTLED = 2
"""The aim counts as met when a step changes the residuals by fewer bandwidths than this, once
there are enough trials to know the slopes."""
FORGIVEN = 4
"""A failure after so many successes in a row only moves the aim to where it is surest."""
OPTIMISM = 0.8
"""The standard deviations that are added to a success rate, to choose an aim."""
MAX_TESTED = 30
"""How many of the most promising aims are put to the task's `feasible`."""
LOST_RADIUS = 0.5
"""Units around a lost trial within which aims are discounted."""
PATIENCE = 8
"""A search has stalled if so many trials have not cut its lowest cost to MIN_PROGRESS of it."""
MIN_PROGRESS = 0.7
MAX_LOST_SHARE = 0.3
"""Or if they have all failed, and this share of trials is being lost."""
MIN_STAY, GOOD_RATE = 35, 0.85
"""It has also stalled after so many trials in one region, if no aim has this success rate. Each
later region gets as many trials as all before it."""
RESTART_POINTS = 5
"""It then tries so many random points, and goes on from the best."""


class LocalModel(Proposer):
    """Fits a local model of the measurements to every past trial, and steps to their targets."""

    TAKES = Takes.MEASUREMENTS | Takes.SUCCESS
    Settings = LocalModelSettings
    settings: LocalModelSettings

    def __init__(
        self, problem: Problem, settings: LocalModelSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        if problem.objective is None:
            raise InputError("local-model needs a task whose reward has targets for measurements")
        self._targets = problem.objective.targets
        if problem.context.free.any() and any(
            isinstance(target.value, str) for target in self._targets.values()
        ):
            raise InputError("local-model cannot follow a target that is a value of the context")
        others = [name for name in problem.objective.terms if name not in self._targets]
        if others:
            raise InputError(
                f"local-model can only meet targets, not make {', '.join(others)} small or large"
            )
        self._free = problem.space.free
        self._policy = self._feasible(problem.origin)
        self._anchor = self._policy
        """The point that the policy is regularised towards."""
        self._aim = np.zeros(len(self._targets))
        """The residuals that it steers for. Zero is the objective's targets."""
        self._points = np.empty((0, len(problem.space)))
        self._measurements = np.empty((0, len(self._targets)))
        self._successes = np.empty(0)
        """1 or 0 for each trial, or UNKNOWN."""
        self._worlds = np.empty(0, dtype=np.int64)
        """For each trial: 0 in this world, −1 in the one before, and so on."""
        self._lost = np.zeros(1, dtype=np.int64)
        """Trials lost since the last completed one."""
        self._starts = problem.starts[1:]
        """Those that are still to be tried after the first."""
        self._lost_points = self._points
        self._lost_share = np.zeros(1)
        """A moving average over about PATIENCE trials."""
        self._restarted_at = np.zeros(1, dtype=np.int64)
        """How many trials were completed before it last started again, or 0."""
        self._best = self._policy
        """Its best guess, which it keeps while the policy tries other aims."""
        self._forecast: tuple[Array, LocalFit] | None = None
        """The last proposal's offset from the policy, and the fit that it came from."""

    def needs(self) -> tuple[str, ...]:
        return tuple(self._targets)

    def propose(self, context: Array, explore: bool) -> Array:
        self._forecast = None
        if not explore:
            return self._best
        if not self.problem.allows(self._policy):  # A run may be resumed within narrower limits.
            self._policy = self._best = self._feasible(self._policy)
        lost = self._lost.item()
        if len(self._starts) and (lost or len(self._worlds)):
            return self._feasible(self._starts[0])
        if 0 not in self._worlds:
            # Nothing is known of this world: try the policy, and look further if that is lost.
            return self.problem.widen(self._policy, lost, self.rng)
        # After lost trials, fall back towards the last one that was seen.
        centre = self._points[-1] + (self._policy - self._points[-1]) * 0.5**lost
        fit = self._fit()
        point = self._feasible(self._moved(centre, self._probe(fit)))
        self._forecast = self._offsets(point), fit
        return point

    def opinion(self) -> dict[str, Array]:
        return {"Best so far": self._best}

    def expectation(self, point: Array, context: Array) -> dict[str, tuple[float, float, float]]:
        if self._forecast is None:
            return {}
        offset, fit = self._forecast
        expected = fit.value + offset @ fit.slopes
        # One trial has no leave-one-out error, and a few have no typical one.
        margins = 1.96 * _noise(fit) if len(fit.errors) >= MIN_TRIALS else expected * np.nan
        bands = np.transpose([expected, expected - margins, expected + margins])
        return {
            name: tuple((band / np.sqrt(target.weight) + target.wanted(fixed)).tolist())
            for fixed in [self.problem.context.fixed]
            for (name, target), band in zip(self._targets.items(), bands, strict=True)
            if target.weight
        }

    def update(self, trial: Trial) -> None:
        measured = [trial.measurements[name] for name in self._targets]
        point = self.problem.space.point(trial.parameters)
        self._advance_starts()
        self._points = np.vstack([self._points, point])
        self._measurements = np.vstack([self._measurements, measured])
        success = UNKNOWN if trial.success is None else trial.success
        self._successes = np.append(self._successes, success)
        self._worlds = np.append(self._worlds, 0)
        if self._should_restart_at(point):
            self._policy = self._anchor = point
        self._lost = np.zeros_like(self._lost)
        self._lost_share = self._lost_share * (1 - 1 / PATIENCE)
        fit = self._fit()
        step = self._gauss_newton_step(fit)
        change = self._offsets(step) @ fit.slopes
        self._policy = step
        bandwidth = self.settings.aim_width * float(np.linalg.norm(fit.slopes))
        if not bandwidth or trial.success is None or (trial.success and self._on_first_aim):
            self._best = step
            return
        model = SuccessModel(*self._judged(), fit.slopes, bandwidth, _noise(fit))
        self._best, best_rate = self._best_guess(model)
        if trial.success or len(self._starts):
            return
        unlucky = self._successes[-1 - FORGIVEN : -1].all()
        settled = np.linalg.norm(change) < SETTLED * bandwidth
        if not unlucky and self._has_stalled(model, best_rate):
            self._start_again()
        elif settled and len(self._costs()) > len(fit.slopes):
            here = self._site(step, fit.value + change)
            moves = random_moves(fit.slopes, bandwidth, self.rng)
            self._choose_aim(model, here, moves, -OPTIMISM if unlucky else OPTIMISM)

    def update_lost(self, trial: Trial) -> None:
        self._advance_starts()
        self._lost = self._lost + 1
        self._lost_share = self._lost_share + (1 - self._lost_share) / PATIENCE
        point = self.problem.space.point(trial.parameters)
        self._lost_points = np.vstack([self._lost_points, point])[-MAX_HISTORY:]
        if self._aim.any() and self._lost > 1:  # The new aim is out of sight.
            self._policy = self._anchor = self._points[-1]
            self._aim = self._residuals()[-1]

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in CHECKPOINT_ARRAYS}

    def restore(self, state: State) -> None:
        not_in_format_1 = {
            "starts": state["points"][:0],
            "lost_points": state["points"][:0],
            "lost_share": np.zeros(1),
            "best": state["policy"],
            "restarted_at": np.zeros(1, dtype=np.int64),
        }
        for name in CHECKPOINT_ARRAYS:
            setattr(self, f"_{name}", (not_in_format_1 | state)[name])

    def transfer(self, state: State) -> None:
        self.restore(state)
        self._policy = self._anchor = self._best = self._feasible(self._best)
        self._aim = np.zeros_like(self._aim)
        self._worlds = self._worlds - 1
        self._starts = self._lost_points = self._starts[:0]
        self._lost = np.zeros_like(self._lost)
        self._lost_share = np.zeros_like(self._lost_share)
        self._restarted_at = np.zeros_like(self._restarted_at)

    @property
    def _on_first_aim(self) -> bool:
        """Whether it still steers for the targets from its start, so the policy is its best."""
        return not (self._aim.any() or self._restarted_at)

    def _site(self, points: Array, residuals: Array) -> Array:
        """Return the sites of a `SuccessModel` for these points and their residuals."""
        return np.concatenate([(points / self.problem.unit)[..., self._free], residuals], axis=-1)

    def _point_and_residuals(self, site: Array) -> tuple[Array, Array]:
        """The inverse of `_site`."""
        units, residuals = np.split(site, [-len(self._targets)])
        return self._moved(np.where(self._free, 0, self._policy), units), residuals

    def _judged(self) -> tuple[Array, Array]:
        """Return the sites and the successes of this world's latest trials that have one."""
        rows = np.flatnonzero((self._worlds == 0) & (self._successes != UNKNOWN))[-MAX_HISTORY:]
        return self._site(self._points[rows], self._residuals()[rows]), self._successes[rows]

    def _best_guess(self, model: SuccessModel) -> tuple[Array, float]:
        """Return the point that it would stake a trial on, and its success rate if it has one."""
        if self._on_first_aim:
            rates, _ = model.predict(self._site(self._policy, self._aim)[None])
            return self._policy, rates.item()
        if self._judged()[1].any():
            for site, rate in islice(zip(*model.surest(), strict=True), MAX_TESTED):
                if self.problem.allows(point := self._point_and_residuals(site)[0]):
                    return point, rate
        rows = self._worlds == 0
        nearest = self._points[rows][np.linalg.norm(self._residuals()[rows], axis=1).argmin()]
        return self._feasible(nearest), 0

    def _choose_aim(self, model: SuccessModel, here: Array, moves: Array, optimism: float) -> None:
        """Go to the most promising site around the policy or around a past success."""
        tried, successes = self._judged()
        moves = moves[np.linalg.norm(moves[:, : -len(self._aim)], axis=1) < self.settings.max_step]
        successful = tried[successes == 1]
        around = self.rng.choice(np.vstack([successful, here]), len(moves))
        around[::2] = here
        sites = np.vstack([here, around + moves])
        mean, deviation = model.predict(sites)
        lost = (self._lost_points / self.problem.unit)[:, self._free]
        apart = squared_distances(sites[:, : lost.shape[1]], lost) / LOST_RADIUS**2
        scores = (mean + optimism * deviation) * np.prod(1 - np.exp(-apart / 2) / 2, axis=1)
        # Further out lie only misread measurements, and policies that are still on their way.
        plausible = np.flatnonzero(model.distances(sites) < 1.5 * PRIOR_REACH)
        for index in plausible[np.argsort(-scores[plausible])][:MAX_TESTED]:
            point, residuals = self._point_and_residuals(sites[index])
            if self.problem.allows(point):
                self._policy = self._anchor = point
                self._aim = residuals
                return

    def _costs(self) -> Array:
        """Return the squared misses of this world's trials since it last started again."""
        rows = (self._worlds == 0) & (np.arange(len(self._worlds)) >= self._restarted_at)
        return np.asarray(np.sum(self._residuals()[rows] ** 2, axis=1))

    def _has_stalled(self, model: SuccessModel, best_rate: float) -> bool:
        """Return whether this region has stayed mediocre, or the way to the targets is blocked."""
        costs = self._costs()
        if len(costs) > max(MIN_STAY, np.sum(self._worlds == 0) - len(costs)):
            return best_rate < GOOD_RATE
        sites, successes = self._judged()
        if len(costs) <= PATIENCE or successes[-PATIENCE:].any():
            return False
        near = model.distances(sites[-len(costs) :]).min() < PRIOR_REACH  # Other aims come first.
        blocked = not near and costs.min() > MIN_PROGRESS * costs[:-PATIENCE].min()
        return bool(blocked or self._lost_share > MAX_LOST_SHARE)

    def _start_again(self) -> None:
        points = [self.problem.random_point(self.rng) for _ in range(RESTART_POINTS)]
        self._starts = np.array(points)
        self._restarted_at = np.array([len(self._worlds)])
        self._aim = np.zeros_like(self._aim)

    def _advance_starts(self) -> None:
        if self._lost or len(self._worlds):  # Or this is the first trial.
            self._starts = self._starts[1:]

    def _should_restart_at(self, point: Array) -> bool:
        """Return whether the latest trial is the best of this world, and no probe of the policy.

        So it goes on from the best start, the best earlier trial, or the first that was not lost.
        """
        costs = self._costs()
        reach = self.settings.max_step + self.settings.max_probe
        far = np.linalg.norm(self._offsets(point)) > reach
        if len(costs) == 1:
            return bool(self._lost or far)
        return bool(far and costs[-1] == costs.min())

    def _feasible(self, point: Array) -> Array:
        return self.problem.near(point, self.rng)

    def _offsets(self, points: Array) -> Array:
        """Return the offsets from the policy to these points, in units, along free parameters."""
        return np.asarray(((points - self._policy) / self.problem.unit)[..., self._free])

    def _moved(self, point: Array, offsets: Array) -> Array:
        """Return the point plus each of these offsets, which are as `_offsets` gives them."""
        steps = offsets @ np.diag(self.problem.unit)[self._free]
        return self.problem.space.snap(point + steps)

    def _residuals(self) -> Array:
        """Return the weighted misses, (trials, targets). A row's squares sum to −reward."""
        targets = self._targets.values()
        values = [target.wanted(self.problem.context.fixed) for target in targets]
        weights = [target.weight for target in targets]
        return np.asarray((self._measurements - values) * np.sqrt(weights))

    def _fit(self) -> LocalFit:
        """Fit the model around the policy. Far trials get a larger variance, so less weight."""
        offsets = self._offsets(self._points)
        linearisation_errors = self.settings.curvature * np.sum(offsets**2, axis=1)
        variances = self.settings.noise**2 + linearisation_errors**2
        return fit_robustly(
            offsets, self._residuals(), variances, self._worlds, self.settings.drift
        )

    def _gauss_newton_step(self, fit: LocalFit) -> Array:
        """Return the feasible point in the trust region with the least expected squared miss."""
        scale = np.sum(fit.slopes**2)  # It makes the weights independent of the reward's units.
        if not scale:
            return self._policy
        identity = np.eye(len(fit.slopes))
        regularisation = scale * self.settings.tether
        uncertainty_weight = scale * self.settings.caution
        normal_matrix = fit.slopes @ fit.slopes.T + regularisation * identity
        hessian = normal_matrix + uncertainty_weight * fit.covariance
        # Regularised only in the null space of the slopes, where it changes no measurement.
        from_anchor = -self._offsets(self._anchor)
        in_null_space = regularisation * np.linalg.solve(normal_matrix, from_anchor)
        gradient = fit.slopes @ (fit.value - self._aim) + regularisation * in_null_space
        bounds = self._offsets(self.problem.space.low), self._offsets(self.problem.space.high)
        steps = damped_steps(hessian, gradient, self.settings.max_step, bounds, self.rng)
        candidates = self._moved(self._policy, steps)
        return next(filter(self.problem.allows, candidates), self._policy)

    def _probe(self, fit: LocalFit) -> Array:
        """Draw an offset along uncertain slopes, about as long as the way that is left to go."""
        direction = fit.covariance @ self.rng.normal(size=len(fit.covariance))
        size = np.linalg.norm(fit.slopes)
        distance = np.linalg.norm(fit.value - self._aim) / size if size else np.inf
        length = max(min(distance, self.settings.max_probe), self.settings.min_probe)
        return length * direction / np.linalg.norm(direction)


def _noise(fit: LocalFit) -> Array:
    """Estimate each residual's standard deviation over repeats, from the latest trials' errors."""
    return np.asarray(MAD_TO_DEVIATION * np.median(np.abs(fit.errors[-NOISE_TRIALS:]), axis=0))
