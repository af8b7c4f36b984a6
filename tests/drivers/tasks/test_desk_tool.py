import numpy as np
import pytest

from trialtree.core.clock import VirtualClock
from trialtree.core.errors import LimitError
from trialtree.core.geometry import Pose
from trialtree.drivers.robots.model import load_model, tool_down
from trialtree.drivers.robots.panda import PandaArmSettings, flange_pose
from trialtree.drivers.tasks.desk_tool import Fingertips, Tool
from trialtree.sims.bare import SimPanda


def on_panda(tool):
    arm = SimPanda(PandaArmSettings(), VirtualClock(), None)
    return arm.model, Fingertips.of(arm, tool)


def test_the_start_pose_points_down_where_frankas_manual_has_the_flange():
    model, fingertips = on_panda(Tool())
    pose = fingertips.pose(model.home)
    assert (*pose.point, pose.yaw) == pytest.approx((0.307, 0, 0.590 - 0.16, 0), abs=1e-3)


def test_on_a_panda_the_calibrations_tool_counts_and_not_the_models_hand():
    tool, goal = Tool(length=0.2, turn_deg=15), Pose(0.45, 0.1, 0.05, 0.4)
    model, fingertips = on_panda(tool)
    tcp = fingertips.tcp(goal)
    angles = model.inverse(tool_down(tcp.point, tcp.yaw))
    np.testing.assert_allclose(flange_pose(angles), tool.flange(goal.matrix), atol=2e-3)
    assert flange_pose(angles)[2, 3] == pytest.approx(0.25, abs=1e-3)


def test_on_another_arm_they_are_the_ends_of_its_models_fingers():
    model = load_model("ur5e")
    angles = Fingertips(model).angles(Pose(0.45, 0.1, 0.05))
    assert model.forward(angles)[:3, 3] == pytest.approx([0.45, 0.1, 0.058], abs=3e-4)


def test_a_pose_that_an_arm_only_reaches_at_a_tilt_is_refused():
    with pytest.raises(LimitError, match="cannot point straight down"):
        Fingertips(load_model("so101")).angles(Pose(0.25, 0, 0.12))
