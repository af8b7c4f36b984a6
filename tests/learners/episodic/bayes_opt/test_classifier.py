"""Learning from one bit without a context."""

import numpy as np
import pytest
from scipy.special import expit, ndtr

from tests.learners.episodic.bayes_opt.test_scores import guess, make, train
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.episodic.bayes_opt.classifier import (
    PRIOR_MEAN,
    PRIOR_VARIANCE,
    ProbitPosterior,
)
from trialtree.learners.problem import Problem


def test_the_posterior_agrees_with_importance_sampling_from_the_prior():
    inputs = np.array([0, 0.1, 0.5, 1.2, 2])
    successes = np.array([True, False, True, True, False])
    covariance = PRIOR_VARIANCE * np.exp(-((inputs - inputs[:, None]) ** 2) / 2)
    draws = np.random.default_rng(0).multivariate_normal([PRIOR_MEAN] * 5, covariance, 200_000)
    weights = ndtr(np.where(successes, draws, -draws)).prod(axis=1)
    expected = np.average(draws, axis=0, weights=weights)
    mean, variance = ProbitPosterior(covariance, successes).predict(covariance)
    assert mean == pytest.approx(expected, abs=0.06)
    assert variance == pytest.approx(np.average((draws - expected) ** 2, 0, weights), rel=0.12)


def test_it_climbs_from_a_start_that_succeeds_one_time_in_four():
    def chance(along, across):
        return (0.25 + 0.72 * expit((along - 0.15) / 0.03)) * (abs(across) < 0.15 and along < 0.4)

    def world(number, values, rng):
        success = bool(rng.random() < chance(**values))
        return Trial(number, TrialStatus.COMPLETED, float(success), success, values, {})

    learner = make(Problem(Box.between(along=(-0.5, 0.5), across=(-0.5, 0.5))))
    train(learner, range(50), world)
    assert chance(**guess(learner)) > 0.9
