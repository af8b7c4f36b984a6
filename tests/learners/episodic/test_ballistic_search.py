from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.support import bench
from trialtree.core.trial import Trial
from trialtree.learners.episodic.ballistic.aiming import Aimer
from trialtree.learners.episodic.ballistic.ballistics import BallisticModel, Landings
from trialtree.learners.episodic.ballistic.learner import BallisticSearch, BallisticSettings


@pytest.fixture(scope="module")
def problem():
    with bench("ball-throw") as ball:
        return replace(ball.problem, feasible=lambda point: True)


def new_learner(problem, **settings):
    return BallisticSearch(problem, BallisticSettings(**settings), np.random.default_rng(0))


def teach(learner, point, goal, success):
    values = learner.problem.space.label(point) | learner.problem.context.label(goal)
    learner.update(Trial(1, success=success, parameters=values))


def test_a_late_release_is_a_throw_from_the_angles_that_the_arm_has_by_then(problem):
    model = BallisticModel(problem.space, problem.context)

    def miss(throw, delay):
        particle = np.zeros((1, model.dimensions))
        particle[0, -2] = delay / 0.01
        inputs = np.append(problem.space.normalise(throw), [0, 0])
        return model.landings(particle, model.features(inputs[None])).miss.item()

    throw = np.array([20.0, 55, -10, 110, 370, 500])
    later = throw + np.append(0.002 * throw[3:], np.zeros(3))
    assert abs(miss(later, 0) - miss(throw, 0)) > 0.02
    assert miss(throw, 0.002) == pytest.approx(miss(later, 0), abs=0.002)


def test_it_stops_throwing_where_throws_are_lost(problem):
    settings = BallisticSettings(guesses=64, moves=3)
    learner, goal = (
        BallisticSearch(problem, settings, np.random.default_rng(0)),
        problem.context.middle,
    )

    def trial_at(point, success=None):
        values = problem.space.label(point) | problem.context.label(goal)
        return Trial(1, success=success, parameters=values)

    def distance():
        points = [learner.propose(goal, explore=False) for _ in range(5)]
        offsets = problem.space.normalise(np.array(points)) - problem.space.normalise(favourite)
        return np.linalg.norm(offsets, axis=1).mean()

    favourite = learner.propose(goal, explore=False)
    for _ in range(4):
        learner.update(trial_at(favourite, success=True))
    before = distance()
    for _ in range(30):
        learner.update_lost(trial_at(favourite))
    assert distance() > before + 0.5


def test_a_ceiling_is_the_share_of_normal_errors_that_fit_the_opening(problem):
    model = BallisticModel(problem.space, problem.context)
    particle = np.zeros((1, model.dimensions))
    slants, deviations = np.array([[1, 1.4, 1, 5]]), np.array([[0.02, 0.02, 0.06, 0.02]])
    openings = np.maximum(0.05 * np.hypot(1.1, 0.25) * (1 - slants / 4), 0)
    ceilings = model.ceilings(particle, Landings(np.ones((1, 4)), slants), deviations)
    assert ceilings == pytest.approx(2 * stats.norm.cdf(openings / deviations) - 1, abs=0.02)


def test_on_a_face_of_the_box_the_free_parameters_make_the_whole_step(problem):
    model = BallisticModel(problem.space, problem.context)
    aimer, particle = Aimer(model, -np.ones(6), np.ones(6)), np.zeros(model.dimensions)
    inputs = aimer.inputs(np.array([[0.9, 0.3, -0.6, 1.5, -0.7, -0.6]]), np.array([0.5, 0]))
    longer = model.linearise(particle, inputs)[0] + 0.03
    aimer.aim(particle, inputs, steps=1, misses=longer)
    assert model.linearise(particle, inputs)[0] == pytest.approx(longer, abs=0.002)
    assert np.abs(inputs).max() == 1
    assert inputs[0, 6:].tolist() == [0.5, 0]


def test_it_learns_that_the_net_misses_hits_instead_of_moving_its_aim(problem):
    learner, goal = new_learner(problem), problem.context.middle
    model = BallisticModel(problem.space, problem.context)
    truth, rng = np.zeros(model.dimensions), np.random.default_rng(0)
    aimer = Aimer(model, -np.ones(6), np.ones(6))
    # Every throw within 4 cm goes in, and the net feels three in four of those.
    misses = rng.choice([-0.07, -0.03, 0, 0.03, 0.07], 200)
    inputs = aimer.inputs(np.tile([0.8, 0.3, -0.6, 0.6, -0.3, 0], (200, 1)), np.zeros(2))
    aimer.aim(truth, inputs, steps=4, misses=misses)
    points = problem.space.denormalise(inputs[:, :6])
    for point, miss in zip(points, misses, strict=True):
        teach(learner, point, goal, abs(miss) < 0.04 and rng.random() < 0.75)
    predicted = learner.success_probabilities(points, goal)
    assert predicted[misses == 0].mean() == pytest.approx(0.75, abs=0.08)
    assert predicted[abs(misses) == 0.03].mean() > 0.65
    assert predicted[abs(misses) == 0.07].mean() < 0.1


def test_until_its_first_hit_it_sweeps_one_kind_of_throw_short_and_long(problem):
    learner, goal = new_learner(problem), problem.context.middle
    points = []
    for _ in range(25):
        points.append(learner.propose(goal, explore=True))
        teach(learner, points[-1], goal, success=False)
    points = problem.space.normalise(np.array(points))
    variances = np.linalg.eigvalsh(np.cov(points.T))
    assert variances[-1] > 0.8 * variances.sum()
    model = BallisticModel(problem.space, problem.context)
    misses, _ = model.linearise(np.zeros(model.dimensions), np.pad(points, [(0, 0), (0, 2)]))
    assert np.ptp(misses) > 0.6


def test_its_expectation_is_the_posteriors_mean_and_central_95_percent(problem):
    problem = replace(problem, measurements=("miss",))
    learner, goal = new_learner(problem, guesses=2000, moves=5), problem.context.middle
    point = learner.propose(goal, explore=False)
    before = learner.expectation(point, goal)
    for _ in range(5):
        teach(learner, point, goal, success=True)
    rng_state = learner.rng.bit_generator.state
    after = learner.expectation(point, goal)
    assert learner.rng.bit_generator.state == rng_state

    assert before["success"][0] < 0.2
    assert np.ptp(before["miss"]) > 0.5
    expected, low, high = after["success"]
    assert expected == pytest.approx(learner.success_probabilities(point[None], goal).item())
    assert 0.2 < low < expected < high < 1

    state, model = learner.state(), BallisticModel(problem.space, problem.context)
    inputs = np.append(problem.space.normalise(point), [0, 0])[None]
    misses = model.landings(state["guesses"], model.features(inputs)).miss[:, 0]
    weights = np.exp(state["log_weights"]) / np.exp(state["log_weights"]).sum()
    expected, low, high = after["miss"]
    assert expected == pytest.approx(weights @ misses, abs=1e-5)
    assert weights @ (misses < low) == pytest.approx(0.025, abs=0.003)
    assert weights @ (misses > high) == pytest.approx(0.025, abs=0.003)


def test_it_expects_no_miss_on_a_rig_that_measures_none(problem):
    expected = new_learner(problem).expectation(problem.space.middle, problem.context.middle)
    assert expected.keys() == {"success"}


def test_exploring_leaves_a_first_hit_for_throws_that_would_fail_less_once_aimed(problem):
    learner, goal = new_learner(problem), problem.context.middle
    flat = problem.space.denormalise(np.array([-0.5, -0.3, 0, 0.5, 0.5, 0.5]))
    for _ in range(5):
        teach(learner, flat, goal, success=True)
    model = BallisticModel(problem.space, problem.context)
    particles = learner.state()["guesses"]

    def failures_once_aimed(explore):
        points = np.array([learner.propose(goal, explore) for _ in range(20)])
        inputs = np.pad(problem.space.normalise(points), [(0, 0), (0, 2)])
        _, gradients = model.linearise(particles.mean(axis=0), inputs)
        landings = model.landings(particles, model.features(inputs))
        deviations = model.miss_deviations(particles, gradients)
        return 1 - model.ceilings(particles, landings, deviations).mean()

    assert failures_once_aimed(explore=True) < 0.7 * failures_once_aimed(explore=False)


def test_exploring_throws_to_both_sides_of_its_best_aim(problem):
    learner, goal = new_learner(problem, boldness=1e-6), problem.context.middle
    for _ in range(5):
        teach(learner, problem.space.middle, goal, success=True)
    shifts = []
    for seed in range(30):
        points = []
        for explore in (True, False):
            learner.begin_trial(np.random.default_rng(seed))
            points.append(learner.propose(goal, explore))
        inputs = np.pad(problem.space.normalise(np.array(points)), [(0, 0), (0, 2)])
        model = BallisticModel(problem.space, problem.context)
        misses, _ = model.linearise(learner.state()["guesses"].mean(axis=0), inputs)
        shifts.append(misses[0] - misses[1])
    assert np.quantile(shifts, 0.2) < -0.002 < 0.002 < np.quantile(shifts, 0.8)
