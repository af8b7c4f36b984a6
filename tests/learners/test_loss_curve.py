import numpy as np
import pytest

from trialtree.learners.loss_curve import MAX_POINTS, LossCurves, stored_curves


@pytest.mark.parametrize("count", [1, 2, 256, 257, 513, 5001])
def test_each_point_is_the_mean_of_its_block_although_it_was_restored_half_way(count):
    losses, curves = np.random.default_rng(0).random(count), LossCurves()
    for index, loss in enumerate(losses):
        if index == count // 2:
            state, curves = curves.state(), LossCurves()
            curves.restore(state | {"weights": np.ones(3)})
        curves.add("TD", loss)
    [(name, ends, means)] = stored_curves({f"grasp/{k}": v for k, v in curves.state().items()})
    assert (name, ends[-1]) == ("grasp/TD", count)
    assert min(count, MAX_POINTS // 2) <= len(ends) <= MAX_POINTS
    assert len(set(np.diff(ends[:-1], prepend=0))) <= 1
    assert means == pytest.approx([each.mean() for each in np.split(losses, ends[:-1].astype(int))])


@pytest.mark.parametrize("member", ["", "grasp/"])
def test_a_loss_may_have_a_slash_in_its_name(member):
    curves = LossCurves()
    curves.add("train/critic", 1.0)
    checkpoint = {member + key: blocks for key, blocks in curves.state().items()}
    assert [name for name, _, _ in stored_curves(checkpoint)] == [f"{member}train/critic"]
