import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pybullet_data
import pytest

from tests.drivers.rigs import ready_rig
from tests.support import ROOT, require
from trialtree.core.errors import DeviceError, InputError
from trialtree.drivers.manipulator import JOINT_RANGE, START_POSE, flange_pose
from trialtree.sims.bullet import Bullet

pytestmark = pytest.mark.realtime


def against_franky_sim(scenario):
    require(find_spec("franky_sim"), "the extra stand-ins")
    require(shutil.which("unshare") and shutil.which("ip"), "Linux's unshare and ip")
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    require(not subprocess.run([*isolate, "true"]).returncode, "the right to make a namespace")
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m"]
    command = [*isolate, *inside, "tests.drivers.panda_stand_in", scenario]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_it_keeps_the_contract_against_franky_sim():
    assert "ok    the arm halts when it is stopped" in against_franky_sim("contract")


def test_a_link_lost_in_mid_motion_is_named():
    assert "the arm: 127.0.0.1: " in against_franky_sim("pulled_cable")


def test_the_tidy_ups_tree_completes_unit_motions_through_it_and_the_robotiq():
    assert "3 motions, 0 failed" in against_franky_sim("unit_motions")


class FaultyRobot:
    """In place of franky's Robot, since franky-sim never reports a collision."""

    current_joint_positions, has_errors, calls, fault = START_POSE, True, None, None

    is_in_control = False

    def __init__(self, address, realtime_config):
        self.calls.append(realtime_config.name)

    def __getattr__(self, name):
        def call(*arguments, **options):
            self.calls.append(type(arguments[0]).__name__ if name == "move" else name)
            if name == "join_motion" and self.fault:
                raise self.fault
            return True

        return call


@pytest.fixture
def faulty(monkeypatch):
    require(find_spec("franky"), "the extra panda")
    import franky

    monkeypatch.setattr(franky, "Robot", FaultyRobot)
    monkeypatch.setattr(FaultyRobot, "calls", [])
    return franky


def test_it_insists_on_real_time_goes_slowly_and_recovers_before_moving(faulty):
    with ready_rig("tidy-up", ["arm"], {}) as rig:
        assert rig.devices["arm"]._robot.relative_dynamics_factor == 0.1
    assert FaultyRobot.calls == ["Enforce", "recover_from_errors", "set_collision_behavior"]


def test_a_collision_reflex_is_named(faulty, monkeypatch):
    monkeypatch.setattr(FaultyRobot, "fault", faulty.ControlException("cartesian_reflex"))
    with (
        ready_rig("tidy-up", ["arm"], {}) as rig,
        pytest.raises(DeviceError, match="cartesian_refl"),
    ):
        rig.finish(rig.devices["arm"].move_to(START_POSE))


def test_a_motion_that_ends_early_without_an_error_does_not_pass_for_done(faulty):
    with ready_rig("tidy-up", ["arm"], {}) as rig, pytest.raises(DeviceError, match="30 rad short"):
        rig.finish(rig.devices["arm"].move_to(START_POSE + 0.3))


def test_if_the_smooth_stop_fails_it_aborts(faulty, monkeypatch):
    def end_in_mid_motion():
        with ready_rig("tidy-up", ["arm"], {}):
            # As if Ctrl-C came before the driver could note the motion that it had started.
            monkeypatch.setattr(FaultyRobot, "is_in_control", True)
            monkeypatch.setattr(FaultyRobot, "fault", faulty.ControlException("rejected"))

    with pytest.raises(DeviceError, match="the arm did not stop"):
        end_in_mid_motion()
    assert FaultyRobot.calls[-3:] == ["JointStopMotion", "join_motion", "stop"]


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "franky", None)
    with (
        pytest.raises(InputError, match=r'pip install "\.\[panda\]"'),
        ready_rig("tidy-up", ["arm"], {}),
    ):
        pass


def test_the_flange_is_where_pybullets_own_panda_has_it():
    bullet = Bullet()
    panda = bullet.loadURDF(f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf")
    for angles in JOINT_RANGE.sample(np.random.default_rng(0), 10):
        for joint, angle in enumerate(angles):
            bullet.resetJointState(panda, joint, angle)
        position, orientation = bullet.getLinkState(panda, 7, computeForwardKinematics=True)[4:6]
        rotation = np.reshape(bullet.getMatrixFromQuaternion(orientation), (3, 3))
        np.testing.assert_allclose(flange_pose(angles)[:3], np.c_[rotation, position], atol=1e-5)
    bullet.disconnect()
