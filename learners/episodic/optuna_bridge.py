"""Optuna's samplers as a learner. It needs the extra `optuna`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from trialtree.core.config import Config
from trialtree.core.errors import InputError, import_extra
from trialtree.core.parameters import Categorical, Integer, Parameter, Real
from trialtree.core.spaces import Array
from trialtree.learners.episodic.black_box import LOST, BlackBox
from trialtree.learners.learner import Takes
from trialtree.learners.problem import Problem


class OptunaSettings(Config):
    """Which sampler is used, and how it is made."""

    sampler: Literal["TPESampler", "GPSampler", "RandomSampler"] = "TPESampler"
    """A class of `optuna.samplers`. These are the ones that need nothing but the past trials."""
    options: dict[str, bool | int | float | str] = {}
    """Keyword arguments for it, such as `n_startup_trials`."""


class Optuna(BlackBox):
    """One of Optuna's samplers, on the reward alone. Its best guess is its best trial."""

    TAKES = Takes.REWARD | Takes.INTEGERS | Takes.CATEGORIES
    Settings = OptunaSettings
    settings: OptunaSettings

    def __init__(
        self, problem: Problem, settings: OptunaSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, rng)
        self._optuna = import_extra("optuna", "optuna")
        kinds = zip(problem.space.names, problem.space.parameters, strict=True)
        self._distributions = {name: self._distribution(kind) for name, kind in kinds}
        try:
            self.sampler(seed=0)
        except (TypeError, ValueError) as error:
            raise InputError(f"learner.options: {error}") from None

    def sampler(self, seed: int) -> Any:
        """A new sampler for one proposal. Override this to use any other."""
        kind = getattr(self._optuna.samplers, self.settings.sampler)
        return kind(seed=seed, **self.settings.options)

    def ask(self) -> Array:
        space, worst = self.problem.space, self.rewards[self.rewards > LOST].min()
        # A study of its own for each proposal, so that a resumed run is the same.
        with self._quietly():
            sampler = self.sampler(int(self.rng.integers(2**31)))
            study = self._optuna.create_study(direction="maximize", sampler=sampler)
            for point, reward in zip(self.points, np.maximum(self.rewards, worst), strict=True):
                if space.contains(point):  # The bounds may have been narrowed since.
                    values = {"params": space.label(point), "distributions": self._distributions}
                    study.add_trial(self._optuna.trial.create_trial(value=reward, **values))
            return self.problem.near(space.point(study.ask(self._distributions).params), self.rng)

    def best(self) -> Array:
        return np.asarray(self.points[self.rewards.argmax()])

    def _distribution(self, parameter: Parameter) -> Any:
        distributions = self._optuna.distributions
        if isinstance(parameter, Categorical):
            return distributions.CategoricalDistribution(parameter.options)
        if isinstance(parameter, Integer):
            return distributions.IntDistribution(parameter.low, parameter.high)
        assert isinstance(parameter, Real)
        return distributions.FloatDistribution(parameter.low, parameter.high, log=parameter.log)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Without a line on the terminal for each new study."""
        logging = self._optuna.logging
        before = logging.get_verbosity()
        logging.set_verbosity(max(before, logging.WARNING))
        try:
            yield
        finally:
            logging.set_verbosity(before)
