"""What bayes-opt achieves on small tasks whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import trialtree
from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.core.parameters import Categorical, Fixed, Integer, Real
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.episodic.bayes_opt.gaussian_process import GaussianProcess
from trialtree.learners.episodic.bayes_opt.kernel import Sites
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt, BayesOptSettings
from trialtree.learners.episodic.bayes_opt.regression import Regression
from trialtree.learners.episodic.bayes_opt.search import Search
from trialtree.learners.learner import teach
from trialtree.learners.objective import Limit, Maximize, Objective, Target
from trialtree.learners.problem import Problem

NO_CONTEXT = np.empty(0)
SPACE = Box.between(speed=(1, 4), heading=(-0.6, 0.6), spin=(-1, 1))
PUTT = Problem(
    SPACE, measurements=("x", "y"), objective=Objective.of(x=Target(value=2), y=Target(value=0.5))
)
MOVING = replace(
    PUTT,
    context=Box.between(hole_x=(1.5, 2.5), hole_y=(0, 0.6)),
    objective=Objective.of(x=Target(value="hole_x"), y=Target(value="hole_y")),
)
REWARD_ONLY = Problem(SPACE)
ONE_BIT = Problem(Box.between(speed=(1, 4), spin=(-1, 1)), context=Box.between(hole_x=(1.5, 2.5)))


def roll(speed, heading=0.0, spin=0.0, friction=4.0, **_):
    distance, angle = speed**2 / friction * (1 + 0.1 * spin), heading + 0.1 * spin**2
    return {"x": distance * np.cos(angle), "y": distance * np.sin(angle)}


def gap(measured, values):
    wanted_y = values.get("hole_y", 0.5 if "heading" in values else measured["y"])
    return np.hypot(measured["x"] - values.get("hole_x", 2), measured["y"] - wanted_y)


def putt(number, values, rng, **world):
    measured = {name: rng.normal(true, 0.01) for name, true in roll(**values, **world).items()}
    miss = gap(measured, values)
    return Trial(number, TrialStatus.COMPLETED, -(miss**2), bool(miss < 0.1), values, measured)


def bit(number, values, rng):
    trial = putt(number, values, rng)
    return replace(trial, reward=float(trial.success), measurements={})


def make(problem, **settings):
    return BayesOpt(problem, BayesOptSettings(**settings), np.random.default_rng(0))


def train(learner, numbers, world=putt):
    problem, trials = learner.problem, []
    for number in numbers:
        own, rng = np.random.default_rng(number).spawn(2)
        learner.begin_trial(own)
        [context] = problem.context.sample(rng, 1)
        point = learner.propose(context, explore=True)
        assert problem.allows(point)
        values = problem.space.label(point) | problem.context.label(context)
        trials.append(world(number, values, rng))
        teach(learner, trials[-1])
    return trials


def guess(learner, context=NO_CONTEXT):
    point = learner.propose(context, explore=False)
    return learner.problem.space.label(point) | learner.problem.context.label(context)


def miss(learner, **world):
    """Of its best guess, on average over some contexts."""
    contexts = np.unique(learner.problem.context.sample(np.random.default_rng(0), 8), axis=0)
    guesses = [guess(learner, context) for context in contexts]
    return np.mean([gap(roll(**values, **world), values) for values in guesses])


def measuring(function):
    """A world that measures `function` of the values, and defines no success."""

    def world(number, values, rng):
        measured = {name: rng.normal(true, 0.003) for name, true in function(**values).items()}
        return Trial(number, TrialStatus.COMPLETED, measured.get("reward"), None, values, measured)

    return world


@pytest.mark.parametrize(
    ("problem", "world", "trials", "max_miss"),
    [
        (PUTT, putt, 10, 0.04),
        (MOVING, putt, 16, 0.04),
        (REWARD_ONLY, putt, 35, 0.06),
        pytest.param(ONE_BIT, bit, 70, 0.07, marks=pytest.mark.slow),
    ],
    ids=["measurements", "a moving target", "a reward", "one bit"],
)
def test_it_learns_from_whatever_the_task_gives(problem, world, trials, max_miss):
    learner = make(problem)
    assert miss(learner) > 0.3
    train(learner, range(trials), world)
    assert miss(learner) < max_miss


@pytest.mark.slow
def test_it_learns_a_reward_that_depends_on_the_context():
    learner = make(replace(ONE_BIT, space=Box.between(speed=(1, 4))))
    train(learner, range(35))
    assert miss(learner) < 0.1


def test_it_learns_a_context_that_changes_the_measurements():
    learner = make(replace(PUTT, context=Box.between(friction=(3, 5))))
    train(learner, range(22))
    assert miss(learner) < 0.05


@pytest.mark.slow
def test_once_it_meets_the_targets_it_keeps_to_them():
    assert sum(trial.success for trial in train(make(PUTT), range(35))[15:]) >= 19


@pytest.mark.parametrize(
    ("wild", "reading"),
    [({1}, 81.9), ({6}, 81.9), ({12, 13, 20}, 81.9), ({6, 9}, 65535), ({6}, 1.7e308)],
)
def test_wild_readings_do_not_spoil_it(wild, reading):
    def world(number, values, rng):
        trial = putt(number, values, rng)
        if number in wild:
            return replace(trial, success=False, measurements=trial.measurements | {"x": reading})
        return trial

    learner = make(PUTT)
    train(learner, range(23), world)
    assert miss(learner) < 0.04


@pytest.mark.parametrize("status", [TrialStatus.UNOBSERVED, TrialStatus.REFUSED])
@pytest.mark.slow
def test_it_leaves_a_start_where_trials_are_lost_and_stays_away(status):
    def world(number, values, rng):
        return (
            Trial(number, status, parameters=values)
            if values["speed"] > 3.1
            else putt(number, values, rng)
        )

    learner = make(replace(PUTT, start=(3.8, 0, 0)))
    assert sum(trial.status is status for trial in train(learner, range(35), world)[-12:]) <= 1
    assert miss(learner) < 0.05


@pytest.mark.slow
def test_it_settles_at_the_edge_when_better_trials_would_be_lost():
    def world(number, values, rng):
        if values["speed"] > 3:
            return Trial(number, TrialStatus.UNOBSERVED, parameters=values)
        return putt(number, values, rng)

    further = Objective.of(x=Maximize())
    learner = make(replace(PUTT, space=Box.between(speed=(1, 4)), objective=further))
    lost = [trial.reward is None for trial in train(learner, range(30), world)]
    assert 2.8 < guess(learner)["speed"] <= 3
    assert sum(lost[10:]) <= 6


@pytest.mark.slow
def test_trials_that_are_lost_anywhere_do_not_drive_it_off():
    def world(number, values, rng):
        lost = Trial(number, TrialStatus.UNOBSERVED, parameters=values)
        return lost if rng.random() < 0.3 else putt(number, values, rng)

    learner = make(PUTT)
    train(learner, range(25), world)
    assert miss(learner) < 0.05


def test_after_a_lost_trial_it_falls_back_on_no_option_between_two_others(monkeypatch):
    space = Box.between(speed=(1, 4), ball=Categorical(["golf", "glass", "tennis"]))
    learner = make(Problem(space))
    for number, speed in enumerate([2.0, 2.4, 2.8]):
        learner.update(putt(number, {"speed": speed, "ball": "golf"}, np.random.default_rng(0)))
    learner.update_lost(Trial(3, TrialStatus.UNOBSERVED, parameters={"speed": 4, "ball": "tennis"}))
    monkeypatch.setattr(Search, "minimise", lambda *_: space.high)
    assert space.label(learner.propose(NO_CONTEXT, explore=True))["ball"] == "golf"


def test_a_peak_at_a_bound_may_be_tried_hundreds_of_times():
    learner = make(Problem(Box.between(a=(0, 1))), restarts=False)
    world, rng = measuring(lambda a: {"reward": a}), np.random.default_rng(0)
    for number, a in enumerate([0.2, 0.5, 0.8] + [1.0] * 250):
        learner.update(world(number, {"a": a}, rng))
    assert guess(learner) == {"a": 1}


def test_it_keeps_to_what_is_feasible():
    learner = make(replace(PUTT, feasible=lambda values: values[0] < 2.8))
    train(learner, range(20))
    assert miss(learner) < 0.06


@pytest.mark.parametrize(("restarts", "peak"), [(True, 0.9), (False, 0.2)])
@pytest.mark.slow
def test_a_restart_finds_the_higher_of_two_peaks(restarts, peak):
    def hills(a):
        return {"reward": max(-20 * (a - 0.2) ** 2, 1 - 20 * (a - 0.9) ** 2)}

    learner = make(Problem(Box.between(a=(0, 1)), start=[0.15]), restarts=restarts)
    train(learner, range(60), measuring(hills))
    assert guess(learner)["a"] == pytest.approx(peak, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 100, 200])
def test_it_follows_a_slow_drift(first):
    def world(number, values, rng):
        return putt(number, values, rng, friction=4 + 0.02 * (number - first))

    trials = train(make(PUTT), range(first, first + 60), world)
    assert sum(trial.success for trial in trials[30:]) >= 28


@pytest.mark.slow
def test_it_backs_away_from_a_limit_that_drifts_towards_it():
    def world(number, values, rng):
        return putt(number, values, rng, friction=4 - 0.02 * (number % 100))

    problem = replace(PUTT, start=(1.5, 0, 0), constraints={"x": Limit(max=1.2)})
    runs = [train(make(problem), range(first, first + 60), world) for first in range(0, 500, 100)]
    assert sum(trial.measurements["x"] > 1.2 for run in runs for trial in run) <= 4


@pytest.mark.slow
def test_it_takes_logarithms_integers_categories_and_fixed_values():
    def result(gain, teeth, oil, height):
        loss = (np.log10(gain) + 2) ** 2 / 4 + (teeth - 7) ** 2 / 10
        return {"speed": height - loss + {"none": 0, "thin": -0.5, "thick": 0.5}[oil]}

    space = Box.between(
        gain=Real(1e-4, 10, log=True),
        teeth=Integer(1, 9),
        oil=Categorical(["none", "thin", "thick"]),
        height=Fixed(0.1),
    )
    learner = make(
        Problem(space, measurements=("speed",), objective=Objective.of(speed=Maximize()))
    )
    train(learner, range(28), measuring(result))
    assert guess(learner) == {
        "gain": pytest.approx(0.01, 0.4),
        "teeth": 7,
        "oil": "thick",
        "height": 0.1,
    }


@pytest.mark.slow
def test_the_example_tunes_its_gains_within_the_limit_on_the_overshoot():
    rows = list(trialtree.rows(trialtree.run(ROOT / "examples" / "8-gains").run))
    assert max(row["overshoot"] for row in rows) < 0.2
    assert sum(row["success"] for row in rows) >= 10
    assert {row["mode"] for row in rows} == {"none", "clamp", "back-calculation"}


@pytest.mark.parametrize("limit", [Limit(max=1.2), Limit(min=0.2, max=1.2)])
@pytest.mark.slow
def test_it_goes_up_to_a_limit_that_is_in_its_way_and_no_further(limit):
    learner = make(replace(PUTT, start=(1.5, 0, 0), constraints={"x": limit}))
    reached = [trial.measurements["x"] for trial in train(learner, range(25))]
    assert max(reached) <= 1.2
    assert roll(**guess(learner))["x"] > 1.1


@pytest.mark.slow
def test_under_a_limit_it_walks_along_an_integer_with_long_steps():
    def pour(tilt, shakes):
        return {"poured": shakes - (tilt - 0.4) ** 2, "force": 1 + 0.3 * tilt + 0.1 * shakes}

    problem = Problem(
        Box.between(tilt=(0, 1), shakes=Integer(0, 4)),
        start=(0.3, 0),
        measurements=("poured", "force"),
        objective=Objective.of(poured=Maximize()),
        constraints={"force": Limit(max=3)},
    )
    train(learner := make(problem), range(35), measuring(pour))
    assert guess(learner)["shakes"] == 4


def test_the_starts_come_first():
    starts = [(1.5, 0.1, 0), (3, 0, 0.5), (2, 0, 0), (4, 0.2, 1)]
    trials = train(make(replace(PUTT, start=starts)), range(4))
    assert [tuple(trial.parameters.values()) for trial in trials] == starts


def test_a_small_scale_keeps_its_steps_small():
    trials = train(make(replace(PUTT, scale=PUTT.unit / 20)), range(8))
    points = np.array([SPACE.point(trial.parameters) for trial in trials]) / PUTT.unit
    assert np.abs(np.diff(points, axis=0)).max() < 0.3


@pytest.mark.slow
def test_an_older_world_is_a_prior_whose_difference_it_learns():
    old, new, cold = make(MOVING), make(MOVING), make(MOVING)
    train(old, range(25), lambda *trial: putt(*trial, friction=4.7))
    new.transfer(old.state())
    assert miss(new) > 0.2
    for learner in (new, cold):
        train(learner, range(100, 104))
    assert miss(new) < 0.6 * miss(cold)


@pytest.mark.parametrize(("gain", "offset"), [(1.6, 0), (0.6, 0), (1, 0.2)])
def test_an_older_worlds_readings_take_todays_gain_but_not_its_offset(gain, offset):
    inputs = np.append(np.linspace(-0.5, 0.5, 12), [-0.4, 0.1, 0.4])
    current = np.arange(15) >= 12
    readings = np.where(current, gain * 2 * inputs + offset, 2 * inputs)
    sites = Sites(inputs[:, None], np.arange(15.0)[::-1], current, np.zeros(15))
    rescaled = Regression(sites, readings, np.ones(1)).rescaled().readings
    np.testing.assert_allclose(rescaled[~current], gain * readings[~current], rtol=0.1)
    np.testing.assert_array_equal(rescaled[current], readings[current])


@pytest.mark.slow
def test_a_misleading_older_world_is_dropped():
    def mirrored(number, values, rng):
        turned = {"speed": 5 - values["speed"], "heading": -values["heading"]}
        return replace(putt(number, values | turned, rng), parameters=values)

    old, new = make(PUTT), make(PUTT)
    train(old, range(25), mirrored)
    new.transfer(old.state())
    second = train(new, range(100, 112))[1]
    np.testing.assert_array_equal(SPACE.point(second.parameters), PUTT.origin)
    assert miss(new) < 0.05


def test_what_it_learned_from_bits_does_not_depend_on_the_next_start():
    old, new = make(ONE_BIT), make(replace(ONE_BIT, start=(1, 1)))
    train(old, range(8), bit)
    new.restore(old.state())
    points, context = ONE_BIT.space.sample(np.random.default_rng(0), 5), np.array([2.0])
    before, after = (each.forecast(points, context)["success"] for each in (old, new))
    np.testing.assert_array_equal(before.expected, after.expected)


@pytest.mark.parametrize(
    "changed",
    [
        {"space": Box.between(speed=(2, 4), spin=(-1, 1))},
        {"space": Box.between(speed=(1, 4), spin=Fixed(0.0))},
        {"context": Box.between(hole_x=(1.8, 2.5))},
    ],
    ids=["a range", "a parameter is fixed", "the context's range"],
)
@pytest.mark.slow
def test_what_it_learned_from_bits_holds_within_other_bounds(changed):
    old, new = make(ONE_BIT), make(replace(ONE_BIT, **changed))
    train(old, range(60), bit)
    new.transfer(old.state())
    assert miss(new) < 0.1


def test_an_older_world_may_have_measured_other_things():
    old = make(replace(PUTT, objective=Objective.of(y=Target(value=0.5), x=Target(value=2))))
    train(old, range(10))
    new = make(replace(PUTT, measurements=("x", "y", "z"), constraints={"z": Limit(max=1)}))
    new.transfer(old.state())
    assert miss(new) < 0.05
    np.testing.assert_array_equal(new.propose(NO_CONTEXT, explore=True), PUTT.origin)


@pytest.mark.parametrize(
    ("problem", "world"), [(MOVING, putt), (REWARD_ONLY, putt), (ONE_BIT, bit)]
)
@pytest.mark.parametrize("saved_at", [0, 2, 8])
def test_a_restored_learner_carries_on_exactly(problem, world, saved_at):
    original = make(problem)
    copy = BayesOpt(problem, BayesOptSettings(), np.random.default_rng(1))
    train(original, range(saved_at), world)
    copy.restore(safetensors.numpy.load(safetensors.numpy.save(original.state())))
    miss(copy)  # Asking for its best guess changes nothing.
    assert train(copy, range(20, 24), world) == train(original, range(20, 24), world)


@pytest.mark.parametrize(("problem", "world"), [(MOVING, putt), (ONE_BIT, bit)])
def test_stored_trials_teach_it_what_they_taught_live(problem, world):
    live, taught = make(problem), make(problem)
    for trial in train(live, range(6), world):
        taught.begin_trial(np.random.default_rng(trial.number).spawn(2)[0])
        teach(taught, trial)
    np.testing.assert_equal(taught.state(), live.state())


@pytest.mark.parametrize("problem", [PUTT, REWARD_ONLY])
def test_the_size_of_a_fit_does_not_grow_with_the_trials(problem, monkeypatch):
    learner, rng, sizes, fit = (
        make(problem, restarts=False),
        np.random.default_rng(0),
        [],
        GaussianProcess.fit,
    )
    monkeypatch.setattr(
        GaussianProcess, "fit", lambda *given: sizes.append(len(given[1])) or fit(*given)
    )
    for number, point in enumerate(SPACE.sample(rng, 1000)):
        learner.update(putt(number, SPACE.label(point), rng))
    assert miss(learner) < 0.06
    assert max(sizes) <= 150


def test_between_refits_it_learns_from_each_trial_but_a_wild_one_and_can_be_restored(monkeypatch):
    learner, copy, rng = make(PUTT, restarts=False), make(PUTT), np.random.default_rng(0)
    for number, point in enumerate(SPACE.sample(rng, 200)):
        if point[0] < 2.5 and number < 150:
            learner.update(putt(number, SPACE.label(point), rng))
    while len(learner.state()["points"]) % 5:
        learner.update(putt(0, SPACE.label(SPACE.low), rng))
    near, far = points = np.array([[2, 0, 0], [4, 0.5, 1]])
    before = learner.forecast(points, NO_CONTEXT)["x"]
    with monkeypatch.context() as patch:
        patch.delattr(GaussianProcess, "fit")
        learner.update(putt(0, SPACE.label(far), rng))
        learner.update(putt(0, SPACE.label(near), rng, friction=1))
        after = learner.forecast(points, NO_CONTEXT)["x"]
    assert after.expected == pytest.approx([roll(*point)["x"] for point in points], abs=0.03)
    assert (after.high - after.low)[1] < (before.high - before.low)[1] / 2
    copy.restore(learner.state())
    np.testing.assert_equal(vars(copy.forecast(points, NO_CONTEXT)["x"]), vars(after))


def test_too_many_parameters_are_refused():
    with pytest.raises(InputError, match=r"at most 400 .* has 401"):
        make(Problem(Box.between(**{f"x{index}": (0, 1) for index in range(401)})))


def test_its_forecast_holds_the_truth_and_is_surer_where_it_has_been():
    learner = make(PUTT)
    assert learner.forecast(SPACE.low[None], NO_CONTEXT) == {}
    train(learner, range(15))
    points = np.array([learner.propose(NO_CONTEXT, explore=False), [1.2, -0.5, 0.9]])
    forecast, truth = learner.forecast(points, NO_CONTEXT)["x"], roll(*points.T)["x"]
    assert forecast.expected[0] == pytest.approx(truth[0], abs=0.02)
    assert forecast.low[1] < truth[1] < forecast.high[1]
    near, far = forecast.high - forecast.low
    assert far > 10 * near
