import numpy as np
import pytest

from trialtree.core.clock import VirtualClock
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose, line_angle
from trialtree.drivers.robots.panda import PandaArmSettings, flange_model
from trialtree.drivers.tasks.desk_tool import Tool
from trialtree.sims.bare import SimPanda

TOOL = Tool()


def test_the_start_pose_points_down_where_frankas_manual_has_the_flange():
    spot = TOOL.pose(flange_model().home)
    assert (*spot.point, spot.yaw) == pytest.approx((0.307, 0, 0.590 - 0.16, 0), abs=1e-3)


def test_its_angles_put_the_fingertips_there_with_the_arm_in_a_plane():
    rng = np.random.default_rng(0)
    for row in rng.uniform((0.32, -0.35, 0, -7), (0.6, 0.35, 0.3, 7), (200, 4)):
        angles = TOOL.inverse_kinematics(Pose(*row))
        np.testing.assert_allclose(
            TOOL.transform(angles)[:3, 2:], np.c_[[0, 0, 1], row[:3]], atol=1e-5
        )
        assert np.abs(angles[[2, 4]]).max() < 1e-5
        assert line_angle(TOOL.pose(angles).yaw - row[3]) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("spot", [Pose(0.95, 0, 0.1), Pose(0.1, 0, 0), Pose(-0.5, 0, 0.2)])
def test_what_it_cannot_reach_is_refused(spot):
    with pytest.raises(LimitError, match="cannot reach"):
        TOOL.inverse_kinematics(spot)


@pytest.mark.parametrize("base", [[0, 0, 0], {"position": [1, 2, 0], "rpy_deg": [0, 0, 70]}])
def test_a_line_stays_straight_and_never_flips_the_wrist(base):
    arm = SimPanda(PandaArmSettings(base=base), VirtualClock(), None)
    start, end = Pose(0.35, -0.4, 0.3, 0.72), Pose(0.35, -0.4, 0.01, 0.72 + np.pi)
    line = TOOL.plan_line(arm, TOOL.inverse_kinematics(start), end)
    angles, _ = line.at(np.linspace(0, line.duration, 50))
    assert max(TOOL.pose(each).distance(start) for each in angles) < 1e-4
    assert TOOL.pose(angles[-1]).z == pytest.approx(0.01, abs=1e-5)
    assert np.ptp(angles[:, 6]) < 1e-4
