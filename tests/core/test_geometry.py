import numpy as np
from scipy.spatial.transform import Rotation

from trialtree.core.geometry import transform, transform_points


def test_a_transform_turns_about_the_fixed_axes_and_then_moves():
    for position, rpy, point in np.random.default_rng(0).uniform(-4, 4, (20, 3, 3)):
        expected = Rotation.from_euler("xyz", rpy).apply(point) + position
        np.testing.assert_allclose(transform_points(transform(position, rpy), point), expected)
