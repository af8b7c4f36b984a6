import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pybullet_data
import pytest

from tests.drivers.hardware.rigs import ready_rig, unready_rig
from tests.support import ROOT, require
from trialtree.core.errors import DeviceError, InputError, LimitError
from trialtree.drivers.robots.panda import flange_model, flange_pose
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.launcher.workbench.doctor import try_devices
from trialtree.sims.bullet import Bullet

pytestmark = pytest.mark.realtime
START_POSE = np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1])


def against_franky_sim(scenario):
    require(find_spec("franky_sim"), "the extra stand-ins")
    require(shutil.which("unshare") and shutil.which("ip"), "Linux's unshare and ip")
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    require(not subprocess.run([*isolate, "true"]).returncode, "the right to make a namespace")
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m"]
    command = [*isolate, *inside, "tests.drivers.hardware.panda_stand_in", scenario]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_it_keeps_the_contract_against_franky_sim():
    assert "ok    the arm halts when it is stopped" in against_franky_sim("contract")


def test_another_threads_stop_brakes_hard_and_does_not_drive_back():
    went_on, came_back = map(float, against_franky_sim("hard_stop").split(":")[-1].split())
    assert went_on < 0.01  # At the motion's own pace, braking would take 0.024 rad.
    assert came_back < 0.001


def test_it_follows_a_line_without_pausing():
    strayed, behind = map(float, against_franky_sim("line").split(":")[-1].split())
    assert strayed < 0.002
    assert behind < 0.005  # At 0.3 m/s, a pause of 17 ms would cost that.


def test_a_link_lost_in_mid_motion_is_named():
    assert "the arm: 127.0.0.1: " in against_franky_sim("pulled_cable")


def test_the_tidy_ups_tree_completes_unit_motions_through_it_and_the_robotiq():
    assert "3 motions, 0 failed" in against_franky_sim("unit_motions")


class FaultyRobot:
    """In place of franky's Robot, since franky-sim never reports a collision."""

    current_joint_positions, has_errors, calls, fault = START_POSE, False, None, None
    is_in_control, mode = False, "Reflex"

    def __init__(self, address, realtime_config):
        self.calls.append(realtime_config.name)
        self.limits = {}

    @property
    def state(self):
        return SimpleNamespace(
            robot_mode=SimpleNamespace(name=self.mode),
            q_d=START_POSE,
            dq_d=np.zeros(7),
            O_F_ext_hat_K=np.array([1.0, 0, -5, 0, 0, 0]),
        )

    def __getattr__(self, name):
        if name.endswith("_limit"):
            return SimpleNamespace(set=lambda values: self.limits.update({name: values}))

        def call(*arguments, **options):
            self.calls.append(type(arguments[0]).__name__ if name == "move" else name)
            if name == "recover_from_errors":
                self.mode = "Idle"
            if name == "join_motion" and self.fault:
                raise self.fault
            return True

        return call if name != "poll_motion" else lambda: True


@pytest.fixture
def faulty(monkeypatch):
    require(find_spec("franky"), "the extra panda")
    import franky

    monkeypatch.setattr(franky, "Robot", FaultyRobot)
    monkeypatch.setattr(FaultyRobot, "calls", [])
    return franky


def test_it_insists_on_real_time_goes_slowly_and_recovers_before_moving(faulty):
    with ready_rig("tidy-up", ["arm"], {}) as rig:
        arm = rig.devices["arm"]
        with pytest.raises(LimitError, match=r"at a max_pace of 0\.5"):
            arm.follow(plan_joint_move(arm.model, START_POSE, START_POSE + 0.3, pace=0.6))
        motion = arm._waypoint_motion(plan_joint_move(arm.model, START_POSE, START_POSE + 0.3, 0.1))
    assert motion.relative_dynamics_factor.velocity == pytest.approx(0.25)
    assert FaultyRobot.calls == ["Enforce", "recover_from_errors", "set_collision_behavior"]


def test_a_reflex_that_nobody_was_asked_about_is_not_cleared(faulty, monkeypatch):
    with unready_rig("tidy-up", ["arm"], {}) as rig, rig.connected():
        modes = iter(["Idle", "Reflex", "Reflex"])
        monkeypatch.setattr(rig.devices["arm"], "_mode", lambda: next(modes))
        with pytest.raises(DeviceError, match="still in mode Reflex"):
            next(rig.devices["arm"].prepare())
    assert FaultyRobot.calls == ["Enforce"]


def test_its_force_is_what_acts_on_the_tool_along_the_benchs_axes(faulty):
    with ready_rig("tidy-up", ["arm"], {"arm.base.rpy_deg": [0, 0, 90]}) as rig:
        assert rig.devices["arm"].force == pytest.approx([0, -1, 5])  # It presses down.


def test_its_limits_are_within_the_pandas_and_those_that_franky_accepts(faulty):
    # From libfranka 0.9.2's rate_limiting.h, and what franky's build for a Panda takes as maxima.
    ceilings = {
        "joint_velocity_limit": ([2.175] * 4 + [2.61] * 3, 2.62),
        "joint_acceleration_limit": ([15, 7.5, 10, 12.5, 15, 20, 20], 10),
        "joint_jerk_limit": ([7500, 3750, 5000, 6250, 7500, 10000, 10000], 5000),
    }
    with ready_rig("tidy-up", ["arm"], {}) as rig:
        limits = rig.devices["arm"]._robot.limits
    assert limits == {name: np.minimum(*pair).tolist() for name, pair in ceilings.items()}


def test_a_pressed_user_stop_is_named_and_not_recovered_from(faulty, monkeypatch):
    monkeypatch.setattr(FaultyRobot, "mode", "UserStopped")
    with unready_rig("tidy-up", ["arm"], {}) as rig, rig.connected():
        steps = rig.devices["arm"].prepare()
        assert "user stop is pressed" in next(steps)
        with pytest.raises(DeviceError, match="still in mode UserStopped"):
            next(steps)
    assert FaultyRobot.calls == ["Enforce"]


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("CommandException", "refused. After a collision.*user stop"),
        ("IncompatibleVersionException", "refused. A Panda needs franky's build"),
        ("NetworkException", "refused. Is that its address"),
    ],
)
def test_each_failure_to_connect_has_its_own_advice(faulty, monkeypatch, error, advice):
    def refuse(*arguments, **options):
        raise getattr(faulty, error)("refused")

    monkeypatch.setattr(faulty, "Robot", refuse)
    with pytest.raises(DeviceError, match=advice), ready_rig("tidy-up", ["arm"], {}):
        pass


def test_only_the_control_thread_keeps_the_real_time_priority(faulty, monkeypatch):
    thread, moved_at, connect = [(os.SCHED_OTHER, 0)], [], FaultyRobot.__init__

    def connect_as_libfranka_does(*arguments, **options):
        thread.append((os.SCHED_FIFO, 99))
        connect(*arguments, **options)

    def move(*arguments, **options):
        moved_at.append(thread[-1])

    monkeypatch.setattr(os, "sched_getscheduler", lambda _: thread[-1][0])
    monkeypatch.setattr(os, "sched_getparam", lambda _: thread[-1][1])
    monkeypatch.setattr(os, "sched_setscheduler", lambda _, *new: thread.append(new))
    monkeypatch.setattr(FaultyRobot, "__init__", connect_as_libfranka_does)
    monkeypatch.setattr(FaultyRobot, "move", move, raising=False)
    with ready_rig("tidy-up", ["arm"], {}) as rig:
        rig.finish(rig.devices["arm"].move_to(START_POSE))
        assert (moved_at, thread[-1]) == ([(os.SCHED_FIFO, 99)], (os.SCHED_OTHER, 0))


@pytest.mark.parametrize("realtime_kernel", [True, False])
def test_doctor_checks_the_kernel(faulty, monkeypatch, realtime_kernel):
    monkeypatch.setattr("trialtree.drivers.hardware.franka.REALTIME_FLAG", flag := Path("realtime"))
    if realtime_kernel:
        flag.write_text("1\n")
    with unready_rig("tidy-up", ["arm"], {}) as rig:
        assert try_devices(rig, (lines := []).append) == realtime_kernel
    assert ("mode Reflex" if realtime_kernel else "kernel is not real-time") in " ".join(lines)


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
    assert FaultyRobot.calls[-3:] == ["JointMotion", "join_motion", "stop"]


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
    for angles in flange_model().joint_range.sample(np.random.default_rng(0), 10):
        for joint, angle in enumerate(angles):
            bullet.resetJointState(panda, joint, angle)
        position, orientation = bullet.getLinkState(panda, 7, computeForwardKinematics=True)[4:6]
        rotation = np.reshape(bullet.getMatrixFromQuaternion(orientation), (3, 3))
        np.testing.assert_allclose(flange_pose(angles)[:3], np.c_[rotation, position], atol=1e-5)
    bullet.disconnect()
