import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.drivers.hardware.rigs import ready_rig, unready_rig
from tests.drivers.hardware.stand_ins import QueueingCapture, nao
from tests.support import wait_until
from trialtree.core.errors import DeviceError, LimitError
from trialtree.drivers.hardware.nao import HEAD
from trialtree.drivers.tasks.humanoid import drop_at, leg_pitches
from trialtree.launcher.workbench.doctor import try_devices
from trialtree.sims.table.renderer import CAMERA_PITCH_DEG
from trialtree.trees.procedures import photograph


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


@pytest.mark.realtime
def test_connecting_moves_nothing_and_a_crouch_moves_all_six_joints_at_once(robot):
    with unready_rig("nao", ["robot"], robot[1]) as rig, rig.connected():
        assert not Path("nao.log").exists()
        rig.prepare()
        rig.finish(rig.devices["robot"].crouch(np.float64(0.02)))
    *waking, move = Path("nao.log").read_text().splitlines()
    assert waking == ["life disabled", "wakeUp", "breath False", "idle False"]
    assert len(move.split()[1:]) == 6


@pytest.mark.realtime
def test_a_holding_pose_beyond_the_robots_own_limits_is_refused(robot):
    settings = robot[1] | {"robot.left_arm_deg": [170, 0, 0, 0, 0]}
    with (
        ready_rig("nao", ["robot"], settings) as rig,
        pytest.raises(LimitError, match="LShoulderP"),
    ):
        rig.devices["robot"].hold()


@pytest.mark.realtime
def test_both_cameras_give_their_own_pixels_and_free_their_names(robot):
    roles = ["face", "table_camera"]
    settings = robot[1] | {f"{role}.fps": 30 for role in roles}
    for _ in range(4):  # A robot has only six subscriptions to a name.
        with ready_rig("nao", roles, settings) as rig:
            pictures = [rig.devices[role].frames(since=0)[-1].image() for role in roles]
    assert [picture.shape for picture in pictures] == [(240, 320, 3)] * 2
    assert [picture[-1, -1].tolist() for picture in pictures] == [[200, 100, 0], [200, 100, 1]]


@pytest.mark.realtime
def test_taking_hold_aims_the_bottom_camera_as_the_simulator_does(robot):
    with ready_rig("nao", ["robot"], robot[1] | {"robot.move_seconds": 0.5}) as rig:
        rig.finish(rig.devices["robot"].hold())
        pitch, yaw = rig.devices["robot"]._session.call("ALMotion.getAngles", HEAD, True)
    assert (39.7 + np.degrees(pitch), yaw) == pytest.approx((CAMERA_PITCH_DEG, 0), abs=1e-3)
    assert "HeadYaw" in Path("nao.log").read_text()


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("fault", "cause"), [("blocked", "LKneePitch rests 73° from"), ("fallen", "motors are off")]
)
def test_the_end_of_a_call_does_not_pass_for_arrival(robot, fault, cause):
    with ready_rig("nao", ["robot"], robot[1]) as rig:
        Path(fault).touch()
        with pytest.raises(DeviceError, match=cause):
            rig.finish(rig.devices["robot"].crouch(0.04))


@pytest.mark.realtime
def test_a_fall_between_motions_is_noticed(robot):
    with ready_rig("nao", ["robot"], robot[1]) as rig:
        Path("fallen").touch()
        with pytest.raises(DeviceError, match="motors are off"):
            rig.sleep(30)


@pytest.mark.realtime
def test_another_thread_stops_it_while_the_trees_thread_is_stuck(robot):
    settings = robot[1] | {"robot.move_seconds": 30}
    with ready_rig("nao", ["robot"], settings) as rig, ThreadPoolExecutor() as supervisor:
        humanoid = rig.devices["robot"]
        command = humanoid.crouch(0.04)
        wait_until(lambda: humanoid.drop > 1e-6)
        supervisor.submit(humanoid.stop).result()
        stopped_at = humanoid.drop
        rig.sleep(0.1)
        assert (command.error, humanoid.moving, humanoid.drop) == ("stopped", False, stopped_at)


@pytest.mark.realtime
def test_over_a_slow_network_no_picture_is_from_before_its_request(robot, monkeypatch):
    monkeypatch.setattr("trialtree.drivers.hardware.cameras.streaming.WARM_UP_FRAMES", 1)
    Path("slow-network").touch()
    with ready_rig("nao", ["face"], robot[1]) as rig:
        asked_at = rig.clock.now()
        picture = photograph(rig, "face")
    assert QueueingCapture.taken_at(picture) > asked_at - 1 / 15  # It may be one period old.


@pytest.mark.realtime
def test_doctor_fails_a_camera_on_a_slow_network(robot, monkeypatch):
    monkeypatch.setattr("trialtree.drivers.hardware.cameras.streaming.WARM_UP_FRAMES", 1)
    Path("slow-network").touch()
    with unready_rig("nao", ["face"], robot[1]) as rig:
        assert not try_devices(rig, (lines := []).append)
    assert re.search(r"the face: it sends [0-3]\.\d fps, not 15", lines[0])


@pytest.mark.realtime
def test_one_garbled_picture_is_dropped(robot):
    with ready_rig("nao", ["face"], robot[1]) as rig:
        Path("bad-picture").touch()
        wait_until(lambda: not Path("bad-picture").exists())
        assert photograph(rig, "face").shape == (240, 320, 3)


@pytest.mark.realtime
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
