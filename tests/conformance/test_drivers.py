"""One contract, for the simulated and the real driver of every interface.

The Panda's real driver meets it in test_panda.py, and the terminal in test_operator.py.
"""

from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.drivers.hardware.rigs import arm_rig, goal_rig, unready_rig
from tests.drivers.hardware.robotiq_stand_in import robotiq
from tests.drivers.hardware.stand_ins import QueueingCapture, nao
from trialtree.core.frame import Frame
from trialtree.drivers.video_file import write_video
from trialtree.launcher.catalogue import TASKS
from trialtree.launcher.workbench.doctor import run_contract
from trialtree.launcher.workbench.rig import open_rig
from trialtree.sims.bare import KinematicArm
from trialtree.sims.throwing.arm import SimArm

realtime = pytest.mark.realtime
FLIP, BALL = (TASKS[task].folder / "sim.toml" for task in ("bottle-flip", "ball-throw"))


def lines_of(opening):
    lines = []
    with opening as rig:
        run_contract(rig, lines.append)
    return lines


def assert_kept(opening, *roles):
    lines = lines_of(opening)
    assert [line for line in lines if not line.startswith("ok")] == []
    for role in roles:
        assert sum(f"the {role} " in line for line in lines) > 1


@contextmanager
def rig_from(text):
    Path("rig.toml").write_text(text)
    with open_rig(Path("rig.toml")) as rig:
        yield rig


def test_the_simulated_throwing_rigs():
    assert_kept(open_rig(FLIP), "arm", "gripper", "camera", "operator")
    camera = {"rig.camera.driver": "sim-ball-camera"}
    assert_kept(open_rig(BALL, settings=camera), "goal", "camera")
    assert_kept(open_rig(FLIP, settings={"rig.camera.driver": "sim-rendered-camera"}), "camera")


def test_the_simulated_panda_and_nao():
    text = 'world.name = "bare"\narm.driver = "sim-panda"\nrobot.driver = "sim-nao"'
    assert_kept(rig_from(text), "arm", "robot")


@pytest.mark.parametrize("model", ["so101", "ur5e"])
def test_the_kinematic_arm(model):
    text = f'world.name = "bare"\narm = {{ driver = "sim-kinematic-arm", model = "{model}" }}'
    assert_kept(rig_from(text), "arm")


def test_an_arm_that_ignores_a_trajectorys_timing_breaks_it(monkeypatch):
    follow = KinematicArm._follow
    monkeypatch.setattr(
        KinematicArm, "_follow", lambda arm, motion: follow(arm, motion.slowed(0.3))
    )
    lines = lines_of(rig_from('world.name = "bare"\narm.driver = "sim-panda"'))
    assert "does not keep to the trajectory's timing" in lines[-1]


def test_a_driver_that_does_not_stop_breaks_it(monkeypatch):
    monkeypatch.setattr(SimArm, "stop", lambda self: None)
    assert lines_of(open_rig(FLIP))[-1].startswith("FAIL  the arm halts when it is stopped")


@realtime
def test_the_arduino_arm_and_gripper(mega):
    assert_kept(arm_rig(mega, unready_rig), "arm", "gripper")


@realtime
def test_the_arduino_goal(mega):
    assert_kept(goal_rig(mega, unready_rig), "goal")


@realtime
def test_the_robotiq():
    with robotiq() as fingers:
        assert_kept(unready_rig("tidy-up", ["gripper"], {"gripper.port": fingers.port}), "gripper")


@realtime
def test_the_nao_and_its_cameras():
    roles = ["robot", "face", "table_camera"]
    with nao() as (_, settings):
        assert_kept(unready_rig("nao", roles, settings | {"robot.move_seconds": 0.5}), *roles)


@realtime
@pytest.mark.parametrize("driver", ["webcam", "zed", "azure-kinect"])
def test_the_usb_cameras(monkeypatch, driver):
    monkeypatch.setattr(cv2, "VideoCapture", QueueingCapture)
    assert_kept(rig_from(f'camera.driver = "{driver}"'), "camera")


@realtime
def test_the_video_file():
    frames = [Frame(n / 30, lambda: np.zeros((64, 64, 3), np.uint8)) for n in range(90)]
    write_video(Path("clip.mp4"), frames, zero=0)
    assert_kept(rig_from('camera = { driver = "video-file", path = "clip.mp4" }'), "camera")
