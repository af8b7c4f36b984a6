"""Model-based policy search: learn how the measurements follow the parameters, and solve for them.

A reward is one number, but the measurements behind it say which way to go and how far. After each
trial this refits a linear model to every trial so far, trusting near ones most, and moves to where
that model meets the objective's targets. A reading that the other trials contradict is left out.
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

STATE = ("policy", "anchor", "aim", "points", "measurements", "successes", "worlds", "lost")


class LocalModelSettings(Config):
    """Lengths are in the problem's units."""

    max_step: PositiveFloat = 1.0
    """The furthest that the policy moves after one trial."""
    max_probe: PositiveFloat = 0.5
    """How far a trial strays from the policy while the slopes are unknown."""
    min_probe: NonNegativeFloat = 0.05
    """How far it still strays once they are known."""
    noise: PositiveFloat = 0.1
    """The change of parameters whose effect is as large as a trial's noise."""
    curvature: PositiveFloat = 0.2
    """How quickly the linear model goes wrong with distance."""
    caution: PositiveFloat = 0.1
    """How much the policy shuns moving along slopes that it is unsure of."""
    tether: PositiveFloat = 0.003
    """The pull towards the starting point, which picks the nearest of many good policies."""
    aim_width: NonNegativeFloat = 0.03
    """How finely successes and failures shift the aim from the targets. 0 keeps it there."""
    drift: PositiveFloat = 0.2
    """How much slopes may differ in a new world, as a share of their size."""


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
        if others := [name for name in problem.objective.terms if name not in self._targets]:
            raise InputError(
                f"local-model can only meet targets, not make {', '.join(others)} small or large"
            )
        self._free = problem.space.free
        self._policy = self._anchor = self._allowed(problem.origin)
        self._aim = np.zeros(len(self._targets))
        self._points = np.empty((0, len(problem.space)))
        self._measurements = np.empty((0, len(self._targets)))
        self._successes = np.empty(0)
        """1 or 0 for each trial, or −1 where that is unknown."""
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
            return self._allowed(self._starts[0])
        if 0 not in self._worlds:
            # Nothing is known of this world: try the policy, and look further if that is lost.
            return self.problem.widen(self._policy, lost, self.rng)
        # After lost trials, fall back towards the last one that was seen.
        centre = self._points[-1] + (self._policy - self._points[-1]) * 0.5**lost
        return self._allowed(self._moved(centre, self._probe(self._fit())))

    def opinion(self) -> dict[str, Array]:
        return {"Best so far": self._policy}

    def update(self, trial: Trial) -> None:
        measured = [trial.measurements[name] for name in self._targets]
        point = self.problem.space.point(trial.parameters)
        self._strike_off_start()
        self._points = np.vstack([self._points, point])
        self._measurements = np.vstack([self._measurements, measured])
        success = -1 if trial.success is None else trial.success
        self._successes = np.append(self._successes, success)
        self._worlds = np.append(self._worlds, 0)
        if self._is_better_place(point):
            self._policy = self._anchor = point
        self._lost = np.zeros_like(self._lost)
        fit = self._fit()
        if width := self.settings.aim_width * float(np.linalg.norm(fit.slopes)):
            here = (self._worlds == 0) & (self._successes >= 0)
            misses, successes = self._misses()[here], self._successes[here]
            self._aim = best_aim(self._aim, misses, successes, width, self.rng)
        self._policy = self._improve(fit)

    def update_lost(self, trial: Trial) -> None:
        self._strike_off_start()
        self._lost = self._lost + 1

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in STATE} | {"starts": self._starts}

    def restore(self, state: State) -> None:
        for name in STATE:
            setattr(self, f"_{name}", state[name])
        self._starts = state.get("starts", self._points[:0])  # Format 1 has none.

    def transfer(self, state: State) -> None:
        self.restore(state)
        self._policy = self._anchor = self._allowed(self._policy)
        self._aim = np.zeros_like(self._aim)
        self._worlds, self._starts = self._worlds - 1, self._starts[:0]
        self._lost = np.zeros_like(self._lost)

    def _strike_off_start(self) -> None:
        if self._lost or len(self._worlds):  # Or this is the first trial.
            self._starts = self._starts[1:]

    def _is_better_place(self, point: Array) -> bool:
        """Whether the latest trial is the best of this world, and was no probe of the policy.

        So it goes on from the best start, the best earlier trial, or the first that was not lost.
        """
        costs = np.sum(self._misses()[self._worlds == 0] ** 2, axis=1)
        reach = self.settings.max_step + self.settings.max_probe
        far = np.linalg.norm(self._offsets(point)) > reach
        return (
            bool(self._lost or far) if len(costs) == 1 else bool(far and costs[-1] == costs.min())
        )

    def _allowed(self, point: Array) -> Array:
        return self.problem.near(point, self.rng)

    def _offsets(self, points: Array) -> Array:
        """From the policy to these points, in units, along the parameters that are free."""
        return np.asarray(((points - self._policy) / self.problem.unit)[..., self._free])

    def _moved(self, point: Array, offsets: Array) -> Array:
        """The point plus each of these offsets, which are as `_offsets` gives them."""
        steps = offsets @ np.diag(self.problem.unit)[self._free]
        return self.problem.space.snap(point + steps)

    def _misses(self) -> Array:
        """For each trial, a row whose squares add up to minus its reward."""
        targets, given = self._targets.values(), self.problem.context.fixed
        values, weights = np.transpose([(t.wanted(given), t.weight) for t in targets])
        return np.asarray((self._measurements - values) * np.sqrt(weights))

    def _fit(self) -> LocalFit:
        offsets = self._offsets(self._points)
        bends = self.settings.curvature * np.sum(offsets**2, axis=1)
        variances = self.settings.noise**2 + bends**2
        return fit_robustly(offsets, self._misses(), variances, self._worlds, self.settings.drift)

    def _improve(self, fit: LocalFit) -> Array:
        """The allowed point within reach that has the least expected squared miss."""
        size = np.sum(fit.slopes**2)
        if not size:
            return self._policy
        identity = np.eye(len(fit.slopes))
        tether, caution = size * self.settings.tether, size * self.settings.caution
        stiffness = fit.slopes @ fit.slopes.T + tether * identity
        hessian = stiffness + caution * fit.covariance
        # Only the part of the way back that changes no measurement, so that the tether costs none.
        strayed = -self._offsets(self._anchor)
        slack = tether * np.linalg.solve(stiffness, strayed)
        gradient = fit.slopes @ (fit.value - self._aim) + tether * slack
        bounds = self._offsets(self.problem.space.low), self._offsets(self.problem.space.high)
        steps = damped_steps(hessian, gradient, self.settings.max_step, bounds, self.rng)
        return next(filter(self.problem.allows, self._moved(self._policy, steps)), self._policy)

    def _probe(self, fit: LocalFit) -> Array:
        """An offset along slopes that are little known, as long as the policy still misses."""
        direction = fit.covariance @ self.rng.normal(size=len(fit.covariance))
        size = np.linalg.norm(fit.slopes)
        to_go = np.linalg.norm(fit.value - self._aim) / size if size else np.inf
        length = max(min(to_go, self.settings.max_probe), self.settings.min_probe)
        return length * direction / np.linalg.norm(direction)
