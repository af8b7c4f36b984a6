import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trialtree.perception.camera import NO_DISTORTION, Intrinsics, PinholeCamera

BARREL = (-0.17, 0.026, 0.001, -0.002, 0.003)
POINTS = np.random.default_rng(0).uniform((0.2, -0.2, 0.05), (0.6, 0.2, 0.05), (4, 5, 3))


def looking_down(distortion):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", (3.0, 0.2, 1.2)).as_matrix()
    pose[:3, 3] = 0.45, 0.05, 0.8
    lens = Intrinsics(size_px=(640, 480), focal_px=500, centre_px=(310, 245), distortion=distortion)
    return PinholeCamera(lens, pose)


@pytest.mark.parametrize("distortion", [NO_DISTORTION, BARREL])
def test_projection_follows_the_brown_conrady_formula_and_back_projection_undoes_it(distortion):
    camera, (k1, k2, p1, p2, k3) = looking_down(distortion), distortion
    seen = (POINTS - camera.pose[:3, 3]) @ camera.pose[:3, :3]
    x, y = seen[..., 0] / seen[..., 2], seen[..., 1] / seen[..., 2]
    r2 = x**2 + y**2
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    u = 310 + 500 * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2))
    v = 245 + 500 * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y**2))
    pixels = camera.project(POINTS)
    np.testing.assert_allclose(pixels, np.stack([u, v], axis=-1), atol=1e-8)
    np.testing.assert_allclose(camera.back_project(pixels, z=0.05), POINTS[..., :2], atol=1e-5)


def test_a_dot_is_where_the_intrinsics_say_after_its_image_is_shrunk_and_undistorted():
    lens, point = looking_down(BARREL).intrinsics, np.array([0.45, -0.3, 1])
    rows, columns = np.mgrid[:480, :640]
    u, v = lens.project(point)
    image = (255 * np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 200)).astype(np.uint8)
    small = lens.scaled(0.25)
    shrunk = cv2.resize(image, small.size_px, interpolation=cv2.INTER_AREA)
    moments = cv2.moments(small.undistort(shrunk))
    dot = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(dot, small.undistorted().project(point), atol=0.15)
