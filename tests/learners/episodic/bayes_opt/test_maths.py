"""The models against calculations that share no code with them."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import approx_fprime

from trialtree.learners.episodic.bayes_opt import hidden_miss
from trialtree.learners.episodic.bayes_opt.gaussian_process import GaussianProcess
from trialtree.learners.episodic.bayes_opt.kernel import MIN_NOISE, Sites, Variances
from trialtree.learners.episodic.bayes_opt.regression import Regression

COUNT, SCALE = 9, 2.5
VARIANCES = Variances(2, 0.5, 1.5, 0.05, 0.02, 0.3, 0.2)
LENGTHSCALES = np.array([0.4, 1.3])
LOG_HYPERPARAMETERS = np.log([*VARIANCES, *LENGTHSCALES])


def sites_at(inputs, old=0, remoteness=0):
    count = len(inputs)
    ages = np.arange(count, 0, -1.0)
    return Sites(inputs, ages, np.arange(count) >= old, np.zeros(count) + remoteness)


def signal(a, b):
    """With the Matérn kernel in its general form, by Bessel's function."""
    a, b = a / LENGTHSCALES, b / LENGTHSCALES
    r = np.sqrt(5) * np.linalg.norm(a - b)
    matern = 2**-1.5 / special.gamma(2.5) * r**2.5 * special.kv(2.5, r) if r else 1
    v = VARIANCES
    return 1 + v.linear * (a @ b) + v.quadratic * (a @ b) ** 2 + v.matern * matern


@pytest.fixture(params=[0, 4], ids=["one world", "two worlds"])
def case(request):
    """A process, a new input, and the joint covariance of the readings and the function there."""
    rng, old = np.random.default_rng(0), request.param
    inputs = rng.uniform(-0.5, 0.5, (COUNT + 1, 2))
    sites = sites_at(inputs[:-1], old, rng.random(COUNT))
    ages = [*sites.ages, 0]
    covariance = np.zeros((COUNT + 1, COUNT + 1))
    for i, j in product(range(COUNT + 1), repeat=2):
        covariance[i, j] = signal(inputs[i], inputs[j])
        if i >= old and j >= old:
            covariance[i, j] *= 1 + VARIANCES.difference * bool(old)
            covariance[i, j] += VARIANCES.drift * min(ages[i], ages[j]) / 100
        if i == j < COUNT:
            covariance[i, i] += MIN_NOISE + VARIANCES.noise
            covariance[i, i] += VARIANCES.remote_noise * sites.remoteness[i]
    process = GaussianProcess(sites, rng.normal(7, 2, COUNT), SCALE, LOG_HYPERPARAMETERS)
    return process, inputs[-1:], SCALE**2 * covariance


def conditional(covariance, values, index, given):
    gain = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, index])
    return gain @ values[given], covariance[index, index] - gain @ covariance[given, index]


def test_a_prediction_is_the_conditional_of_the_joint_gaussian(case):
    process, where, covariance = case
    offset = process.readings.mean()
    mean, variance = conditional(covariance, process.readings - offset, COUNT, [*range(COUNT)])
    np.testing.assert_allclose(np.ravel(process.predict(where)), [offset + mean, variance], 1e-6)


def test_the_evidence_is_the_density_of_the_readings(case):
    process, _, covariance = case
    prior = stats.multivariate_normal([process.readings.mean()] * COUNT, covariance[:-1, :-1])
    assert process.log_evidence == pytest.approx(prior.logpdf(process.readings))


def test_the_gradient_of_the_evidence_agrees_with_finite_differences(case):
    process = case[0]

    def evidence(log_hyperparameters):
        return GaussianProcess(
            process.sites, process.readings, SCALE, log_hyperparameters
        ).log_evidence

    expected = approx_fprime(LOG_HYPERPARAMETERS, evidence, 1e-6)
    np.testing.assert_allclose(process.evidence_gradient(), expected, atol=1e-4)


def test_leave_one_out_errors_are_those_of_leaving_each_out(case):
    process, _, covariance = case
    values = process.readings - process.readings.mean()
    for index, error in enumerate(process.leave_one_out_errors()):
        mean, variance = conditional(covariance, values, index, np.delete(range(COUNT), index))
        assert error == pytest.approx((values[index] - mean) / np.sqrt(variance), rel=1e-5)


@pytest.mark.parametrize("wild", [{}, {3: 1e6}, {0: -40, 11: 9, 24: 9}])
def test_wild_readings_are_set_aside_and_no_others(wild):
    rng = np.random.default_rng(1)
    inputs = rng.uniform(-0.5, 0.5, (25, 2))
    readings = rng.normal(np.sin(3 * inputs[:, 0]) + inputs[:, 1], 0.02)
    readings[[*wild]] = [*wild.values()]
    process = Regression(sites_at(inputs), readings, np.ones(2)).fit()
    np.testing.assert_array_equal(process.readings, np.delete(readings, [*wild]))


def test_the_intervals_hold_the_truth_most_of_the_time_but_not_always():
    held = []
    for rng in np.random.default_rng(2).spawn(10):
        inputs = rng.uniform(-0.5, 0.5, (80, 3))
        truth = np.sin(inputs @ rng.normal(0, 2, 3) + rng.normal())
        readings = rng.normal(truth[:30], 0.05)
        mean, variance = (
            Regression(sites_at(inputs[:30]), readings, np.ones(3)).fit().predict(inputs)
        )
        held += [*(np.abs(mean - truth) < 1.96 * np.sqrt(variance))]
    assert 0.8 < np.mean(held) < 0.995


def test_the_sampler_of_the_hidden_miss_agrees_with_importance_sampling_from_the_prior():
    rng = np.random.default_rng(3)
    features = np.array([[0.1, 0], [0.1, 0.05], [0.1, 0.3], [0.1, -0.1]])
    successes, queries = np.array([1, 1, 0, 0]), np.array([[0.1, 0.15], [0.1, -0.05], [0.1, 0.02]])

    def prior(count):
        means, deviations = hidden_miss.LOG_AMPLITUDES, hidden_miss.LOG_AMPLITUDE_DEVIATIONS
        return rng.normal(size=(count, 2, 2)), rng.normal(means, deviations, (count, 2))

    def chances(weights, log_amplitudes, at):
        misses = np.einsum("pk,pkf,mf->pmk", np.exp(log_amplitudes), weights, at)
        window = 1 / (1 + np.linalg.norm(misses, axis=2) ** 6)
        return hidden_miss.MIN_PROBABILITY + hidden_miss.MAX_PROBABILITY * window

    draws = prior(200_000)
    likelihoods = stats.bernoulli.pmf(successes, chances(*draws, features)).prod(axis=1)
    particles, sampler = prior(2000), hidden_miss.Sampler(features, successes)
    for _ in range(60):
        particles = sampler.move(*particles, rng)
    expected = np.average(chances(*draws, queries), axis=0, weights=likelihoods)
    np.testing.assert_allclose(chances(*particles, queries).mean(axis=0), expected, atol=0.03)
    expected = np.average(draws[1], axis=0, weights=likelihoods)
    np.testing.assert_allclose(particles[1].mean(axis=0), expected, atol=0.12)
