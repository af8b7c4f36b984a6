"""The difficulty of pick-place. benchmarks/pick_place.py measures it with more trials."""

import pytest

import trialtree
from benchmarks.pick_place import ARMS, BEST_GRASP, arrived, play


def test_a_grasp_at_the_centre_of_mass_arrives_and_one_on_the_handle_does_not():
    for along, arrives in ((BEST_GRASP["along"], True), (-0.03, False)):
        [row] = trialtree.rows(play("ur5e", "random", 1, 0, **BEST_GRASP | {"along": along}))
        assert row["success"] == row["true_success"] == arrives


@pytest.mark.slow
@pytest.mark.parametrize("arm", ARMS)
def test_random_grasps_seldom_arrive_and_the_best_nearly_always(arm):
    # With so few trials, these are the bounds that rates of 10% and 95% keep 19 times in 20.
    assert arrived(play(arm, "random", 15, 500)) <= 4 / 15
    assert arrived(play(arm, "random", 10, 500, **BEST_GRASP)) >= 0.8
