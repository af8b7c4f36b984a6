import numpy as np
import pytest

from trialtree.learners.episodic.local_model.aim import SuccessModel

SLOPES = np.array([[1.0], [0.0]])


def model(noise):
    """Success in a narrow band of the residual and in a wide one."""
    residuals = np.linspace(-0.8, 0.8, 240)
    successes = (abs(residuals + 0.4) < 0.1) | (abs(residuals - 0.4) < 0.3)
    sites = np.column_stack([residuals, 0 * residuals, residuals])
    return SuccessModel(sites, successes.astype(float), SLOPES, 0.1, np.array([noise]))


@pytest.mark.parametrize("aim", [-0.4, 0.0, 0.4])
def test_an_aims_rate_is_the_mean_over_where_its_trials_land(aim):
    landings = np.random.default_rng(0).normal(aim, 0.08, 2000)
    sites = np.column_stack([np.full(2000, aim), 0 * landings, landings])
    [rate], _ = model(noise=0.08).predict(np.array([[aim, 0, aim]]))
    assert rate == pytest.approx(model(noise=0).predict(sites)[0].mean(), abs=0.02)


def test_the_surest_site_is_well_inside_the_wide_band():
    sites, rates = model(noise=0.08).surest()
    assert sites[0, -1] == pytest.approx(0.4, abs=0.15)
    assert rates[0] > 0.9
