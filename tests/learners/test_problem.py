import numpy as np
import pytest
from pydantic import ValidationError

from trialtree import Box, Limit, Maximize, Minimize, Objective, Problem, Target
from trialtree.core.errors import InputError, TreeError

SPACE = Box.between(angle=(0, 1), speed=(0.2, 3))


@pytest.mark.parametrize("bounds", [(3, 0.2), (np.nan, 1), (0, np.inf), (-np.inf, 0)])
def test_bad_bounds_are_bad_input_that_names_the_parameter(bounds):
    with pytest.raises(InputError, match="speed: its"):
        Problem(Box.between(angle=(0, 1), speed=bounds))
    with pytest.raises(InputError, match="goal: its"):
        Problem(SPACE, context=Box(("goal",), *np.transpose([bounds])))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": np.array([0.5, 3.1])}, "start: speed .* 3.1, outside 0.2 to 3"),
        ({"start": np.array([np.nan, 1])}, "start: angle .* nan"),
        ({"start": np.array([0.5])}, "start: needs .* angle, speed"),
        ({"scale": np.array([0.1, 0])}, "scale: speed"),
        ({"scale": np.ones(3)}, "scale: needs"),
    ],
)
def test_a_bad_start_or_scale_names_the_parameter(given, message):
    with pytest.raises(InputError, match=message):
        Problem(SPACE, **given)


def test_each_reason_why_no_point_is_found_has_its_own_message():
    problem, rng = Problem(SPACE, feasible=lambda point: point[0] > 0.9), np.random.default_rng(0)
    with pytest.raises(TreeError, match="diverged: its speed is not a number"):
        problem.near(np.array([1, np.nan]), rng)
    with pytest.raises(TreeError, match="gave 3 numbers for the task's 2 parameters"):
        problem.near(np.ones(3), rng)
    with pytest.raises(TreeError, match=r"the learner offered 10000 points .*'angle': 0.5"):
        problem.draw(lambda attempt: SPACE.middle)
    with pytest.raises(InputError, match="refused all of 10000 points drawn across its bounds"):
        Problem(SPACE, feasible=lambda point: False).near(SPACE.middle, rng)


def test_a_point_beyond_the_bounds_is_clipped_to_them():
    problem = Problem(SPACE)
    assert problem.near(np.array([-40.0, 2]), np.random.default_rng(0)).tolist() == [0, 2]
    assert problem.draw(lambda attempt: np.array([0.5, 9])).tolist() == [0.5, 3]


def test_a_feasible_region_far_from_the_point_is_found():
    problem = Problem(SPACE, feasible=lambda point: point[0] > 0.9, scale=np.full(2, 1e-3))
    assert problem.allows(problem.near(SPACE.low, np.random.default_rng(0)))


def test_starts_are_given_in_order_or_by_name_and_one_or_several():
    for start in ([0.5, 1], np.array([0.5, 1]), {"speed": 1, "angle": 0.5}):
        assert Problem(SPACE, start=start).starts.tolist() == [[0.5, 1]]
        assert Problem(SPACE, start=[start, (0, 3)]).starts.tolist() == [[0.5, 1], [0, 3]]
    with pytest.raises(InputError, match="start: unknown parameter 'sped'; did you mean 'speed'"):
        Problem(SPACE, start={"angle": 0, "sped": 1})


def test_a_reading_too_large_to_square_gives_no_finite_reward():
    assert Objective.of(x=Target(value=0)).reward({"x": 1e200}) == float("-inf")


def test_the_reward_is_minus_the_sum_of_the_costs():
    aim = Objective.of(
        x=Target(value="goal", weight=2), time=Minimize(weight=0.5), height=Maximize(weight=3)
    )
    reward = aim.reward({"x": 4, "time": 6, "height": 10}, {"goal": 1})
    assert reward == -2 * (4 - 1) ** 2 - 0.5 * 6 + 3 * 10


def test_a_target_or_a_limit_must_name_something_that_the_problem_has():
    aim, goals = Objective.of(x=Target(value="gaol")), Box.between(goal=(0, 1))
    with pytest.raises(InputError, match=r"objective.x.value: .*did you mean 'goal'"):
        Problem(SPACE, context=goals, objective=aim)
    with pytest.raises(InputError, match=r"constraints: .*did you mean 'force'"):
        Problem(SPACE, measurements=("force",), constraints={"forse": Limit(max=1)})


def test_a_limits_excess_is_signed():
    assert Limit(min=1, max=3).excess(np.array([0, 1.5, 5])).tolist() == [1, -0.5, 2]
    for bounds in ({}, {"min": 2, "max": 1}):
        with pytest.raises(ValidationError):
            Limit(**bounds)
