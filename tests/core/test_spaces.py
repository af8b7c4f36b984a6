import numpy as np
import pytest

from trialtree import Box, Categorical, Fixed, Integer, Real
from trialtree.core.errors import InputError

SPACE = Box.between(
    gain=Real(3e-4, 7, log=True),
    window=Integer(1, 4),
    mode=Categorical(["none", "clamp", "leak"]),
    height=Fixed(0.1),
    tool=Fixed("cup"),
)


def test_values_come_back_from_a_point_as_they_were_written():
    for gain in (3e-4, 0.02, 7):
        values = {"gain": gain, "window": 3, "mode": "leak", "height": 0.1, "tool": "cup"}
        assert repr(SPACE.label(SPACE.point(values))) == repr(values | {"gain": float(gain)})
        assert SPACE.values(SPACE.point(values)).tolist() == list(values.values())


def test_samples_are_uniform_over_decades_integers_and_categories():
    points = SPACE.sample(np.random.default_rng(0), 6000)
    assert all(map(SPACE.contains, points))
    gains, windows, modes, *_ = np.transpose([SPACE.values(point) for point in points])
    assert np.median(gains) == pytest.approx((3e-4 * 7) ** 0.5, rel=0.2)
    assert np.unique_counts(windows.astype(int)).counts == pytest.approx([1500] * 4, rel=0.1)
    assert np.unique_counts(modes.astype(str)).counts == pytest.approx([2000] * 3, rel=0.1)


def test_a_point_between_two_integers_is_not_in_the_box_until_it_is_snapped():
    point = np.array([0, 2.4, 1.6, 0.1, 0])
    assert not SPACE.contains(point)
    assert SPACE.snap(point).tolist() == [0, 2, 2, 0.1, 0]


@pytest.mark.parametrize(
    "parameter",
    [
        Real(0, 1, log=True),
        Real("0", 1),
        Integer(3, 1),
        Integer(0, 2.5),
        Categorical([]),
        Categorical("abc"),
        Categorical(["a", "a"]),
        Categorical([1, 2]),
        Fixed(np.nan),
        3,
        ["a", "b"],
    ],
    ids=repr,
)
def test_a_parameter_that_is_declared_wrongly_is_named(parameter):
    with pytest.raises(InputError, match=r"^knob: "):
        Box.between(knob=parameter)
