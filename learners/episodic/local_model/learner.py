"""Model-based policy search: learn how the measurements follow the parameters, and solve for them.

A reward is one number, but the measurements behind it say which way to go and how far. After each
trial, the learner

1. refits a locally weighted, robust linear model of the measurements to every trial so far;
2. shifts its aim from the objective's targets to where trials have succeeded;
3. moves the policy by a damped Gauss-Newton step to where the model meets that aim.

The next trial is the policy plus a probe along the directions in which the model is least sure.
"""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial
from trialtree.learners.episodic.local_model.aim import best_aim
from trialtree.learners.episodic.local_model.descent import damped_steps
from trialtree.learners.episodic.local_model.local_fit import LocalFit, fit_robustly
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
)


class LocalModelSettings(Config):
    """The settings of `local-model`. Lengths are multiples of each parameter's unit."""

    max_step: PositiveFloat = 1.0
    """The trust region's radius: the furthest that the policy moves after one trial."""
    max_probe: PositiveFloat = 0.5
    """Exploration: how far a trial is from the policy while that misses the targets."""
    min_probe: NonNegativeFloat = 0.05
    """How far it still is once the policy meets them."""
    noise: PositiveFloat = 0.1
    """The change of parameters whose effect is as large as a trial's noise."""
    curvature: PositiveFloat = 0.2
    """The linear model's error at a distance d is taken to be `curvature` × d²."""
    caution: PositiveFloat = 0.1
    """The weight of the penalty on steps along which the model's slopes are uncertain."""
    tether: PositiveFloat = 0.003
    """Regularisation towards the starting point, which picks the nearest of many good policies."""
    aim_width: NonNegativeFloat = 0.03
    """The bandwidth with which successes shift the aim from the targets. 0 keeps it there."""
    drift: PositiveFloat = 0.2
    """How much slopes may differ in a new world, as a fraction of their size."""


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

    def needs(self) -> tuple[str, ...]:
        return tuple(self._targets)

    def propose(self, context: Array, explore: bool) -> Array:
        if not explore:
            return self._policy
        if not self.problem.allows(self._policy):  # A run may be resumed within narrower limits.
            self._policy = self.problem.near(self._policy, self.rng)
        lost = self._lost.item()
        if len(self._starts) and (lost or len(self._worlds)):
            return self._feasible(self._starts[0])
        if 0 not in self._worlds:
            # Nothing is known of this world: try the policy, and look further if that is lost.
            return self.problem.widen(self._policy, lost, self.rng)
        # After lost trials, fall back towards the last one that was seen.
        centre = self._points[-1] + (self._policy - self._points[-1]) * 0.5**lost
        return self._feasible(self._moved(centre, self._probe(self._fit())))

    def opinion(self) -> dict[str, Array]:
        return {"Best so far": self._policy}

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
        fit = self._fit()
        bandwidth = self.settings.aim_width * float(np.linalg.norm(fit.slopes))
        if bandwidth:
            here = (self._worlds == 0) & (self._successes != UNKNOWN)
            residuals, successes = self._residuals()[here], self._successes[here]
            self._aim = best_aim(self._aim, residuals, successes, bandwidth, self.rng)
        self._policy = self._gauss_newton_step(fit)

    def update_lost(self, trial: Trial) -> None:
        self._advance_starts()
        self._lost = self._lost + 1

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in CHECKPOINT_ARRAYS} | {
            "starts": self._starts
        }

    def restore(self, state: State) -> None:
        for name in CHECKPOINT_ARRAYS:
            setattr(self, f"_{name}", state[name])
        self._starts = state.get("starts", self._points[:0])  # Format 1 has none.

    def transfer(self, state: State) -> None:
        self.restore(state)
        self._policy = self._anchor = self._feasible(self._policy)
        self._aim = np.zeros_like(self._aim)
        self._worlds = self._worlds - 1
        self._starts = self._starts[:0]
        self._lost = np.zeros_like(self._lost)

    def _advance_starts(self) -> None:
        if self._lost or len(self._worlds):  # Or this is the first trial.
            self._starts = self._starts[1:]

    def _should_restart_at(self, point: Array) -> bool:
        """Return whether the latest trial is the best of this world, and no probe of the policy.

        So it goes on from the best start, the best earlier trial, or the first that was not lost.
        """
        costs = np.sum(self._residuals()[self._worlds == 0] ** 2, axis=1)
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
