import numpy as np
import pytest

from trialtree import Box, Problem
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
