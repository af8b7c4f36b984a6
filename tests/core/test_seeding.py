from itertools import product

from trialtree.core.seeding import stream


def test_a_stream_depends_on_seed_trial_and_user_and_on_nothing_else():
    keys = list(product((0, 1), (0, 1, 2**40 + 1), ("arm", "camera")))
    draws = [stream(*key).random() for key in keys]
    assert len(set(draws)) == len(keys)
    assert draws == [stream(*key).random() for key in keys]
