"""The throwing tasks on arms that are given as a model."""

import re
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT, bench
from trialtree.core.errors import InputError, LimitError
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.throw_plane import throw_plane

UR5E = ROOT / "examples/rigs/ur5e-ball-throw.toml"
TURNED_AND_RAISED = {"base": {"position": [0.2, 0.1, 0.3], "rpy_deg": [0, 0, 40]}, "bench": -0.1}


@pytest.mark.parametrize("name", ["ur5e", "panda", "so101", "iiwa", "xarm6"])
def test_the_plane_moves_the_tool_as_the_whole_model_does(name):
    model, rng = load_model(name, **TURNED_AND_RAISED), np.random.default_rng(0)
    plane = throw_plane(model)
    shoulder_x = model.chain.frames(plane.held)[plane.joints[0], 0, 3]
    for angles in rng.uniform(*plane.angle_range, (10, 3)):
        speeds = rng.normal(size=3)
        all_angles, all_speeds = plane.to_model(angles, speeds)
        assert model.joint_range.contains(all_angles)
        pose, twist = model.forward(all_angles), model.jacobian(all_angles) @ all_speeds
        x, z = plane.joint_positions(angles)[-1]
        vx, vz = plane.finger_velocity(angles, speeds)
        tilt = plane.tilt(angles)
        assert pose[::2, 3] == pytest.approx((shoulder_x + x, z - 0.1), abs=1e-3)
        assert pose[:3, 2] == pytest.approx((np.sin(tilt), 0, -np.cos(tilt)), abs=1e-2)
        assert abs(pose[1, 1]) == pytest.approx(1, abs=1e-3)  # The fingers close across the plane.
        assert twist == pytest.approx((vx, 0, vz, 0, -speeds.sum(), 0), abs=1e-2)


def test_an_arm_without_three_parallel_joints_is_refused():
    urdf = (ROOT / "drivers/robots/descriptions/ur5e.urdf").read_text()
    Path("stiff.urdf").write_text(re.sub(r'(elbow_joint" type=)"\w+"', r'\1"fixed"', urdf))
    stiff = {"rig.arm.model": "stiff.urdf", "rig.arm.limits.wrist_2_joint": {"min": 1, "max": 2}}
    with pytest.raises(InputError, match="needs three parallel joints"):
        trialtree.check("ball-throw", settings=stiff)


def test_a_found_flip_turns_most_of_the_way_round_in_the_world():
    with bench(settings={"rig.arm.model": "xarm6"}) as flip:
        landing = flip.throw(flip.problem.origin).measurements
        assert 0 < landing["landing_angle"] < 120
        assert abs(landing["horizontal_speed"]) < 0.6
        with pytest.raises(LimitError, match="the payload would hit the bench"):
            flip.swing([150, -120, -15, 0, 0, 0])


def test_a_flip_that_is_out_of_reach_names_a_limit_that_is_enough():
    slow = {"rig.arm.wrist.max_speed_deg_s": 20, "rig.arm.elbow.max_speed_deg_s": 20}
    slow["rig.arm.shoulder.max_speed_deg_s"] = 60
    with pytest.raises(InputError, match="cannot flip the bottle") as refusal:
        trialtree.check("bottle-flip", settings=slow)
    factor, names = re.search(
        r"([\d.]+) times the speed limit of ([\w, ]+) \(", str(refusal.value)
    ).groups()
    for name in names.split(", "):
        slow[f"rig.arm.{name}.max_speed_deg_s"] *= float(factor)
    assert trialtree.check("bottle-flip", settings=slow)


@pytest.mark.parametrize(
    ("task", "arm", "message"),
    [
        ("bottle-flip", {"model": "iiwa"}, "times the speed limit of lbr_iiwa_joint_"),
        ("ball-throw", {"model": "so101"}, "cannot throw to the goal at x = 1.3.* higher above"),
        ("ball-throw", {"model": "ur5e", "max_pace": 0.1}, "max_pace is 0.1"),
        ("ball-throw", {"model": "ur5e", "obstacle": {}}, "did you mean 'obstacles'"),
    ],
)
def test_what_is_in_the_way_is_named(task, arm, message):
    with pytest.raises(InputError, match=message):
        trialtree.check(task, settings={f"rig.arm.{key}": value for key, value in arm.items()})


@pytest.mark.slow
def test_a_ur5e_learns_the_ball_throw_from_its_rig_file():
    result = trialtree.run("ball-throw", rig=UR5E, trials=100)
    assert result.statuses == {"completed": 100}
    assert result.recent_success_rate >= 0.7


@pytest.mark.slow
def test_an_xarm_learns_the_flip_from_a_throw_that_it_found():
    result = trialtree.run("bottle-flip", settings={"rig.arm.model": "xarm6"}, trials=25)
    assert trialtree.evaluate(result.run, trials=15).success_rate >= 0.6
