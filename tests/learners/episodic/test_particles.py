import numpy as np
import pytest
from scipy import stats

from trialtree.learners.episodic.ballistic.particles import rejuvenate, resample, tempering_step


def test_resampling_copies_each_particle_in_proportion_to_within_one():
    rng = np.random.default_rng(0)
    weights = rng.random(200) ** 4
    copies = resample(np.arange(200)[:, None], np.log(weights) - 900, rng)
    counts = np.bincount(copies[:, 0], minlength=200)
    assert np.abs(counts - 200 * weights / weights.sum()).max() < 1


def test_rejuvenation_reaches_a_skewed_density_that_the_particles_did_not_start_in():
    rng, law = np.random.default_rng(0), stats.gumbel_r(loc=[1, -2], scale=[1, 0.5])
    particles = rng.normal(size=(4000, 2))
    for _ in range(10):
        particles = rejuvenate(particles, lambda x: law.logpdf(x).sum(axis=1), 30, rng)
    assert particles.mean(axis=0) == pytest.approx(law.mean(), abs=0.07)
    assert particles.std(axis=0) == pytest.approx(law.std(), rel=0.07)


def test_only_a_part_of_overwhelming_evidence_is_taken_at_once():
    assert tempering_step(np.zeros(100)) == 1
    assert tempering_step(-np.arange(100.0)) < 0.1
