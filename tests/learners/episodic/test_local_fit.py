import numpy as np

from trialtree.learners.episodic.local_model.local_fit import fit_locally


def test_two_worlds_give_the_posterior_of_one_joint_gaussian_model():
    rng, drift = np.random.default_rng(0), 0.3
    offsets, outputs = rng.normal(size=(15, 3)), rng.normal(size=(15, 2))
    variances, worlds = rng.uniform(0.1, 1, 15), np.repeat([-1, 0], [10, 5])
    fit = fit_locally(offsets, outputs, variances, worlds, drift)

    # The unknowns: the old slopes, their change, and a free value for each world.
    new = (worlds == 0)[:, None]
    design = np.hstack([offsets, offsets * new, ~new, new])
    prior = np.diag([1, 1, 1, *[drift**-2] * 3, 0, 0])
    covariance = np.linalg.inv(prior + design.T / variances @ design)
    mean = covariance @ (design.T / variances) @ outputs
    total = np.hstack([np.eye(3), np.eye(3), np.zeros((3, 2))])
    np.testing.assert_allclose(fit.slopes, total @ mean)
    np.testing.assert_allclose(fit.value, mean[-1])
    np.testing.assert_allclose(fit.covariance, total @ covariance @ total.T)


def test_errors_are_those_of_a_fit_without_that_trial():
    rng = np.random.default_rng(0)
    offsets, outputs = rng.normal(size=(9, 3)), rng.normal(size=(9, 2))
    variances = rng.uniform(0.1, 1, 9)
    fit = fit_locally(offsets, outputs, variances, np.zeros(9, int), drift=1)

    design = np.column_stack([offsets, np.ones(9)])
    weighted = design[1:].T / variances[1:]
    covariance = np.linalg.inv(np.diag([1, 1, 1, 0]) + weighted @ design[1:])
    error = outputs[0] - design[0] @ covariance @ weighted @ outputs[1:]
    np.testing.assert_allclose(fit.errors[0], error)
    np.testing.assert_allclose(fit.error_variances[0], design[0] @ covariance @ design[0])
