from pathlib import Path

import numpy as np
import pytest

from tests.drivers.rigs import ready_rig, unready_rig
from tests.drivers.stand_ins import nao
from trialtree.core.errors import DeviceError, LimitError
from trialtree.drivers.humanoid import drop_at, leg_pitches

pytestmark = pytest.mark.realtime


@pytest.fixture
def robot():
    with nao() as stand_in:
        yield stand_in


@pytest.mark.parametrize("drop", [0, 0.01, 0.03, 0.05])
def test_a_crouch_keeps_the_trunk_upright_and_the_hip_above_the_ankle(drop):
    hip, knee, ankle = leg_pitches(drop)
    foot = 0.1 * np.exp(1j * hip) + 0.1029 * np.exp(1j * (hip + knee))
    assert foot == pytest.approx(0.2029 - drop)
    assert (hip + knee + ankle, drop_at(knee)) == pytest.approx((0, drop))


def test_connecting_moves_nothing_and_a_crouch_moves_all_six_joints_at_once(robot):
    with unready_rig("nao", ["robot"], robot[1]) as rig, rig.connected():
        assert not Path("nao.log").exists()
        rig.prepare()
        rig.finish(rig.devices["robot"].crouch(np.float64(0.02)))
    *waking, move = Path("nao.log").read_text().splitlines()
    assert waking == ["life disabled", "wakeUp", "breath False", "idle False"]
    assert len(move.split()[1:]) == 6


def test_a_holding_pose_beyond_the_robots_own_limits_is_refused(robot):
    settings = robot[1] | {"robot.left_arm_deg": [170, 0, 0, 0, 0]}
    with (
        ready_rig("nao", ["robot"], settings) as rig,
        pytest.raises(LimitError, match="LShoulderP"),
    ):
        rig.devices["robot"].hold()


def test_both_cameras_give_their_own_pixels_and_free_their_names(robot):
    roles = ["face", "table_camera"]
    settings = robot[1] | {f"{role}.fps": 30 for role in roles}
    for _ in range(4):  # A robot has only six subscriptions to a name.
        with ready_rig("nao", roles, settings) as rig:
            pictures = [rig.devices[role].frames(since=0)[-1].image() for role in roles]
    assert [picture.shape for picture in pictures] == [(480, 640, 3)] * 2
    assert [picture[-1, -1].tolist() for picture in pictures] == [[200, 100, 0], [200, 100, 1]]


def test_a_lost_link_is_named_and_so_is_the_stop_that_could_not_be_sent(robot):
    def lose_it_while_crouching():
        with ready_rig("nao", ["robot"], robot[1]) as rig:
            command = rig.devices["robot"].crouch(0.04)
            robot[0].kill()
            rig.finish(command)

    with pytest.raises(DeviceError, match="the robot: tcp:") as caught:
        lose_it_while_crouching()
    assert "may still be moving" in caught.value.__notes__[0]
    with pytest.raises(DeviceError, match="Is the robot on"), ready_rig("nao", ["robot"], robot[1]):
        pass
