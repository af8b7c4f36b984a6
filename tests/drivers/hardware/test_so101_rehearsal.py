"""The way from the box to a putt, through the real driver, on the maker's MuJoCo model."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.launcher.workbench.test_camera_to_robot import worst_miss
from tests.support import ROOT, require
from trialtree.launcher.workbench.calibrate import calibrate, write_into
from trialtree.perception.bench import CameraCalibration


@pytest.fixture
def mujoco():
    require(all(map(find_spec, ("rustypot", "feetech_cli", "mujoco"))), "the extra stand-ins")
    require((ROOT.parent / "shared/data/so101").is_dir(), "the SO-101's model in ../shared/data")
    from tests.drivers.hardware import so101_bench

    return so101_bench


@pytest.mark.slow
def test_the_camera_and_the_joints_zeros_are_calibrated(mujoco):
    zeros, rig = np.radians([0, 3, -4, 2, 0]), Path("rig.toml")
    with mujoco.rehearsal(zeros=zeros) as bench:
        rig.write_text(mujoco.RIG.read_text())
        write_into(rig, {key[4:]: value for key, value in bench.robot.settings().items()})
        calibrate("camera-to-robot", rig, task=str(mujoco.TASK))
    written = tomllib.loads(rig.read_text())
    found = list(written["arm"]["zero_offsets"].values())
    assert np.degrees(found) == pytest.approx([3, -4, 2], abs=1.5)
    camera = CameraCalibration(**written["calibration"]["cameras"]["camera"]).pinhole()
    assert worst_miss(mujoco.CAMERA.pinhole(), camera, (0, 0.03), 0.1) < 0.005


@pytest.mark.realtime
def test_a_putt_in_real_time(mujoco):
    with mujoco.rehearsal(realtime=True) as bench:
        result = trialtree.run(mujoco.TASK, rig=mujoco.RIG, settings=bench.settings(), trials=1)
        plant = bench.robot.plant
        assert bench.robot.register("torque_enable").all()
    [row] = trialtree.rows(result.run)
    assert row["roll_y"] > 0.02
    assert row["miss"] == pytest.approx(np.hypot(*(plant.ball - plant.hole)[:2]), abs=0.006)
