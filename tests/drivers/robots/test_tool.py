import numpy as np
import pytest

from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose, line_angle
from trialtree.drivers.robots.panda import START_POSE
from trialtree.drivers.robots.tool import Tool

TOOL = Tool()


def test_the_start_pose_points_down_where_frankas_manual_has_the_flange():
    spot = TOOL.pose(START_POSE)
    assert (*spot.point, spot.yaw) == pytest.approx((0.307, 0, 0.590 - 0.16, 0), abs=1e-3)


def test_its_angles_put_the_fingertips_there_by_the_denavit_hartenberg_chain():
    rng = np.random.default_rng(0)
    for row in rng.uniform((0.32, -0.35, 0, -7), (0.6, 0.35, 0.3, 7), (200, 4)):
        angles = TOOL.inverse_kinematics(Pose(*row))
        np.testing.assert_allclose(
            TOOL.transform(angles)[:3, 2:], np.c_[[0, 0, 1], row[:3]], atol=1e-9
        )
        assert line_angle(TOOL.pose(angles).yaw - row[3]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("spot", [Pose(0.95, 0, 0.1), Pose(0.1, 0, 0), Pose(-0.5, 0, 0.2)])
def test_what_it_cannot_reach_is_refused(spot):
    with pytest.raises(LimitError, match="cannot reach"):
        TOOL.inverse_kinematics(spot)


def test_a_line_stays_straight_between_its_poses_and_never_flips_the_wrist():
    start, end = Pose(0.35, -0.4, 0.3, 0.72), Pose(0.35, -0.4, 0.01, 0.72 + np.pi)
    poses = np.array(
        [
            TOOL.inverse_kinematics(start),
            *TOOL.straight_line(TOOL.pose(TOOL.inverse_kinematics(start)), end),
        ]
    )
    assert max(TOOL.pose(half).distance(start) for half in (poses[1:] + poses[:-1]) / 2) < 0.0015
    assert np.ptp(poses[:, 6]) < 1e-6
