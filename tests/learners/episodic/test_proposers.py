import itertools
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from trialtree.core.parameters import Integer, Real
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial
from trialtree.launcher.catalogue import LEARNERS
from trialtree.learners.objective import Objective, Target
from trialtree.learners.problem import Problem

GRADIENT = ["finite-difference", "weighted-sum", "linear-regression"]
LEARNING = [*GRADIENT, "local-model", "cma-es"]
SCORES = [*((name, 260, 0.5) for name in GRADIENT), ("local-model", 20, 0.2), ("cma-es", 200, 0.3)]
"""How near each learner gets, in how many trials."""
NO_CONTEXT = np.empty(0)
SLOPES = np.array([[1.0, 0.3], [-0.5, 1.0], [0.4, 0.0], [0.0, -0.6]])


class Darts(Objective):
    x: Target = Target(value=2, weight=1)
    y: Target = Target(value=-1, weight=1)


PROBLEM = Problem(
    Box(tuple("abcd"), np.full(4, -5.0), np.full(4, 5.0)),
    feasible=lambda point: point[0] < 1,  # In the way of the shortest route.
    measurements=("x", "y"),
    objective=Darts(),
)


def land(point):
    return point @ SLOPES + 0.05 * point[:2] ** 2


def miss(learner, world=land):
    return np.linalg.norm(world(learner.propose(NO_CONTEXT, explore=False)) - (2, -1))


def make(name, problem=PROBLEM, **settings):
    kind = LEARNERS[name]
    return kind(problem, kind.Settings(**settings), np.random.default_rng(0))


def train(learner, numbers, world=land, hits=lambda x, y: np.hypot(x - 2, y + 1) < 0.4):
    points = []
    for number in numbers:
        learner.rng, noise = np.random.default_rng(number).spawn(2)
        points.append(point := learner.propose(NO_CONTEXT, explore=True))
        assert learner.problem.allows(point)
        labelled = learner.problem.space.label(point)
        if (landing := world(point)) is None:
            learner.update_lost(Trial(number, parameters=labelled))
            continue
        measured = dict(zip("xy", noise.normal(landing, 0.03), strict=True))
        reward = Darts().reward(measured)
        learner.update(Trial(number, None, reward, hits(**measured), labelled, measured))
    return np.array(points)


@pytest.mark.parametrize(("name", "trials", "worst"), SCORES)
def test_it_gets_from_over_two_away_to_near_the_target(name, trials, worst):
    learner = make(name)
    train(learner, range(trials))
    assert miss(learner) < worst


@pytest.mark.slow
@pytest.mark.parametrize("name", [*LEARNING, "optuna", "random"])
@pytest.mark.parametrize("saved_at", [0, 1, 7, 15])
def test_a_restored_learner_carries_on_exactly(name, saved_at):
    original, copy = make(name), make(name)
    train(original, range(saved_at))
    copy.restore(safetensors.numpy.load(safetensors.numpy.save(original.state())))
    np.testing.assert_array_equal(train(copy, range(20, 40)), train(original, range(20, 40)))


@pytest.mark.parametrize("name", LEARNING)
def test_lost_trials_leave_the_policy_alone_and_are_not_repeated(name):
    learner = make(name)
    before = learner.propose(NO_CONTEXT, explore=False)
    assert len(np.unique(train(learner, range(5), world=lambda point: None), axis=0)) == 5
    np.testing.assert_array_equal(learner.propose(NO_CONTEXT, explore=False), before)


@pytest.mark.parametrize("name", LEARNING)
def test_a_policy_that_the_new_robot_refuses_is_moved_to_one_that_it_accepts(name):
    old = make(name)
    train(old, range(40))
    limit = old.propose(NO_CONTEXT, explore=False)[0] - 0.2
    new = make(name, replace(PROBLEM, feasible=lambda point: point[0] < limit))
    new.transfer(old.state())
    assert new.problem.allows(new.propose(NO_CONTEXT, explore=False))


@pytest.mark.parametrize(("name", "probes"), [*zip(GRADIENT, (6, 12, 12), strict=True)])
def test_the_papers_methods_take_one_step_of_fixed_size_after_their_probes(name, probes):
    learner = make(name, step_size=0.2)
    points = train(learner, range(probes))
    np.testing.assert_array_equal(points[0], PROBLEM.origin)
    np.testing.assert_array_equal(learner.propose(NO_CONTEXT, explore=False), PROBLEM.origin)
    train(learner, [probes])
    assert np.linalg.norm(
        learner.propose(NO_CONTEXT, explore=False) - PROBLEM.origin
    ) == pytest.approx(0.2)


def test_the_directions_are_the_papers_equations():
    rng = np.random.default_rng(0)
    offsets, gains = rng.normal(size=(12, 4)), rng.normal(size=12)
    expected = [
        np.linalg.inv(offsets.T @ offsets) @ offsets.T @ gains,
        sum(offset * gain for offset, gain in zip(offsets, gains, strict=True)),
        np.linalg.lstsq(np.column_stack([offsets, np.ones(12)]), gains)[0][:4],
    ]
    for name, direction in zip(GRADIENT, expected, strict=True):
        np.testing.assert_allclose(make(name).direction(offsets, gains), direction)


@pytest.mark.slow
def test_five_hundred_trials_in_an_old_world_do_not_outvote_five_in_a_new_one():
    def moved(point):
        return 1.2 * land(point) + (-1.2, 0.8)

    old, new = make("local-model"), make("local-model")
    train(old, range(500))
    new.transfer(old.state())
    assert miss(new, moved) > 0.9
    train(new, range(5), moved)
    assert miss(new, moved) < 0.2


def test_the_model_learns_to_aim_beside_a_target_that_does_not_succeed():
    def beside(x, y):
        return x > 2.1

    learner = make("local-model")
    train(learner, range(80), hits=beside)
    assert beside(*land(learner.propose(NO_CONTEXT, explore=False)))


@pytest.mark.slow
def test_the_model_finds_a_narrow_band_of_success_well_off_its_target():
    def band(x, y):
        return 2.25 < x < 2.45

    learner = make("local-model")
    train(learner, range(120), hits=band)
    assert band(*land(learner.propose(NO_CONTEXT, explore=False)))


@pytest.mark.slow
def test_the_model_starts_again_when_a_local_minimum_keeps_it_from_the_target():
    def trapped(point):
        return land(point) if point[1] < -1 else np.array([-1 - point @ point / 9, 1])

    learner = make("local-model")
    train(learner, range(70), trapped)
    assert miss(learner, trapped) < 0.4


def test_the_model_keeps_its_aim_on_a_task_that_has_no_success():
    learner = make("local-model")
    train(learner, range(80), hits=lambda x, y: None)
    assert miss(learner) < 0.05
    assert all(np.isfinite(array).all() for array in learner.state().values())  # Or none is saved.


@pytest.mark.slow
@pytest.mark.parametrize("wild_trials", [{0}, {1}, {3, 4}, {15}, {6, 20, 21, 33}])
@pytest.mark.parametrize("error", [8, -1e6, 3.4e38])
def test_the_model_shrugs_off_wild_readings(wild_trials, error):
    learner, numbers = make("local-model"), itertools.count()

    def misread(point):
        return land(point) + np.array([error * (next(numbers) in wild_trials), 0])

    train(learner, range(40), misread)
    assert miss(learner) < 0.2


@pytest.mark.filterwarnings("error")
def test_the_model_holds_a_problem_whose_parameters_are_all_fixed():
    pinned = Box(tuple("abcd"), np.zeros(4), np.zeros(4))
    assert not train(make("local-model", replace(PROBLEM, space=pinned)), range(6)).any()


def test_the_model_takes_a_lasting_change_for_no_outlier():
    def shifted(point):
        return land(point) + np.array([0.8, 0])

    learner = make("local-model")
    train(learner, range(30))
    train(learner, range(30, 90), shifted)
    assert miss(learner, shifted) < 0.4


def hidden_near_the_start(point):
    return land(point) if point[1] < -1.5 else None


@pytest.mark.slow
@pytest.mark.parametrize(("name", "trials", "worst"), SCORES)
def test_it_leaves_a_start_around_which_every_trial_is_lost(name, trials, worst):
    learner = make(name)
    train(learner, range(2 * trials), hidden_near_the_start)
    assert miss(learner) < worst
    assert learner.propose(NO_CONTEXT, explore=False)[1] < -1.3


@pytest.mark.parametrize("name", LEARNING)
def test_a_learner_restored_among_lost_trials_carries_on_exactly(name):
    original, copy = make(name), make(name)
    train(original, range(4), hidden_near_the_start)
    copy.restore(safetensors.numpy.load(safetensors.numpy.save(original.state())))
    copied, unbroken = (train(one, range(4, 30), hidden_near_the_start) for one in (copy, original))
    np.testing.assert_array_equal(copied, unbroken)


@pytest.mark.parametrize("name", GRADIENT)
def test_a_gradient_step_to_where_trials_are_lost_is_taken_back(name):
    def near_the_start(point):
        return land(point) if np.abs(point).max() < 0.4 else None

    learner = make(name, step_size=1)
    points = train(learner, range(60), near_the_start)
    assert np.mean([near_the_start(point) is not None for point in points]) > 0.5


@pytest.mark.parametrize(("name", "trials", "worst"), SCORES)
def test_a_parameter_with_equal_bounds_is_held_and_the_rest_are_learned(name, trials, worst):
    space = Box.between(a=(-5, 5), b=(-5, 5), c=(-5, 5), d=(0.3, 0.3))
    learner = make(name, replace(PROBLEM, space=space))
    assert (train(learner, range(trials))[:, 3] == 0.3).all()
    assert miss(learner) < worst


@pytest.mark.slow
@pytest.mark.parametrize(("name", "trials", "worst"), SCORES)
def test_it_learns_from_a_start_in_a_corner_of_twenty_dimensions(name, trials, worst):
    def world(point):
        return np.array([point[:10].sum(), -point[10:].sum()]) / 4

    space = Box.between(**{f"valve_{n}": (0, 10) for n in range(20)})
    learner = make(name, Problem(space, start=np.zeros(20), objective=Darts()))
    train(learner, range(2 * trials), world)
    assert miss(learner, world) < worst


@pytest.mark.parametrize("name", LEARNING)
def test_a_start_that_the_robot_refuses_is_moved_to_one_that_it_accepts(name):
    learner = make(name, replace(PROBLEM, feasible=lambda point: point[0] > 1))
    assert 1 < learner.propose(NO_CONTEXT, explore=False)[0] < 2


@pytest.mark.parametrize("name", LEARNING)
def test_a_learner_restored_within_narrower_limits_goes_on_inside_them(name):
    old, new = make(name), make(name, replace(PROBLEM, feasible=lambda point: point[0] < -0.5))
    train(old, range(20))
    new.restore(old.state())
    train(new, range(20, 25))
    assert new.problem.allows(new.propose(NO_CONTEXT, explore=False))


@pytest.mark.parametrize("name", [*LEARNING, "optuna"])
@pytest.mark.parametrize("lost", [None, 0, 1])
def test_it_tries_every_start_in_order_and_goes_on_from_the_best(name, lost):
    starts = np.array([[-4, 4, -4, -4], [-4, -4, 4, 4], [0.5, -1.5, 2, 0], [-3, 0, 0, 4]])
    learner, numbers = make(name, replace(PROBLEM, start=list(starts))), itertools.count()
    tried = train(learner, range(4), lambda point: None if next(numbers) == lost else land(point))
    np.testing.assert_array_equal(tried, starts)
    assert np.linalg.norm(learner.propose(NO_CONTEXT, explore=False) - starts[2]) < 2  # Two steps.


@pytest.mark.parametrize(("name", "trials", "worst"), SCORES)
def test_it_learns_across_five_decades_on_a_log_scale(name, trials, worst):
    space = Box.between(a=Real(1e-4, 10, log=True), b=Real(1e-4, 10, log=True))

    def world(point):
        return np.log10(space.values(point) / [1e-3, 1]) + np.array([2, -1])

    learner = make(name, Problem(space, objective=Darts()))
    train(learner, range(trials), world)
    assert miss(learner, world) < worst


def test_cma_es_finds_an_integer_in_one_dimension():
    def world(point):
        return np.array([point[0] - 15, -1])

    learner = make("cma-es", Problem(Box.between(count=Integer(1, 20))))
    train(learner, range(60), world)
    assert learner.propose(NO_CONTEXT, explore=False) == [17]
