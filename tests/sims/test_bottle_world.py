"""The world's difficulty. These hold it still while learners are tuned."""

import numpy as np
import pytest

from tests.support import STANDING_THROW, bench
from trialtree.core.seeding import stream
from trialtree.sims.bullet import STEP


def landing(verdict):
    return verdict.measurements["landing_angle"]


@pytest.mark.slow
def test_twenty_repeats_of_a_standing_throw_spread_over_8_to_10_degrees(flip):
    verdicts = [flip.throw(STANDING_THROW) for _ in range(20 * 40)]
    ranges = np.ptp(np.reshape([landing(verdict) for verdict in verdicts], (40, 20)), axis=1)
    assert np.mean([verdict.success for verdict in verdicts]) > 0.9
    assert 8 <= ranges.mean() <= 10


def test_the_starting_throw_varies_with_the_seed_and_falls_60_to_90_degrees_short(flip):
    setup = flip.setup
    problems = [
        setup.task.problem(setup.settings, flip.rig, stream(s, 0, "task")) for s in range(100)
    ]
    verdicts = [flip.throw(problem.start) for problem in problems]
    assert len({tuple(problem.start) for problem in problems}) == 100
    assert all(60 <= 90 - landing(verdict) <= 90 for verdict in verdicts)
    assert not any(verdict.success for verdict in verdicts)


@pytest.mark.slow
def test_random_valid_throws_stand_at_most_a_tenth_of_the_time(flip):
    rng, problem = np.random.default_rng(0), flip.problem
    throws = [problem.random_point(rng) for _ in range(600)]
    assert 0 < np.mean([flip.throw(throw).success for throw in throws]) <= 0.1


def test_a_bottle_that_stands_without_a_flip_is_no_success(flip):
    verdict = flip.throw([0, 75, -75, 0, 0, 0])
    assert flip.world.flight.standing
    assert not verdict.success


@pytest.mark.parametrize("fill", [0.3, 0.4])
def test_the_water_slows_the_spin_as_angular_momentum_says(fill):
    with bench(settings={"rig.world.bottle.fill": fill}) as flip:
        flip.throw(STANDING_THROW)
        bottle, flight = flip.world.settings.bottle, flip.world.flight
    depth, water = fill * bottle.body_length / 4, fill * bottle.capacity / 4
    masses = np.array([bottle.empty_mass, *[water] * 4])
    own = masses[0] * (bottle.radius**2 / 2 + bottle.body_length**2 / 12)
    own += 4 * water * (bottle.radius**2 / 4 + depth**2 / 12)

    def inertia(risen):
        heights = np.array([bottle.body_length / 2, *(depth * (np.arange(4) + 0.5))])
        heights[5 - risen :] += (1 - fill) * bottle.body_length
        return own + masses @ (heights - np.average(heights, weights=masses)) ** 2

    ratio = flight.touchdown.spin / ((flight.poses[1, 2] - flight.poses[0, 2]) / STEP)
    assert ratio < 0.5
    assert min(abs(ratio / (inertia(0) / inertia(risen)) - 1) for risen in (1, 2)) < 0.05


def test_a_full_bottle_falls_on_a_parabola():
    quiet = {"rig.world.angle_noise_deg": 0, "rig.world.speed_noise_deg_s": 0}
    with bench(settings=quiet | {"rig.world.bottle.fill": 0.99}) as flip:
        flip.throw([0, 90, 0, 0, 0, 300])
        flight = flip.world.flight
    # The bottle points straight ahead at the height of the elbow, 0.4 m, and is rising.
    climb, times = np.radians(300) * (0.07 + 0.11), STEP * np.arange(100)
    expected = 0.4 + climb * times - 9.81 / 2 * times**2
    np.testing.assert_allclose(flight.poses[:100, 1], expected, atol=0.004)


def test_a_throw_does_not_depend_on_the_throws_before_it(flip):
    first = flip.throw(STANDING_THROW), flip.world.flight.poses
    for wrist_speed in (500, 900):
        flip.throw([*STANDING_THROW[:5], wrist_speed])
    flip.trials = 0
    assert flip.throw(STANDING_THROW) == first[0]
    np.testing.assert_array_equal(flip.world.flight.poses, first[1])
