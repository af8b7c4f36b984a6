"""The arms and grippers of a scene."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.so101_servo import HELD_OUT, RECORDINGS, rms
from tests.sims.scene.scenes import scene
from tests.support import require, slow
from trialtree.core.errors import DeviceError, LimitError
from trialtree.drivers.robots.model import tool_down
from trialtree.drivers.robots.planning import plan_line
from trialtree.launcher.workbench.doctor import run_contract
from trialtree.sims.scene import simulation

CUBE = 'world.objects.cube = { shape = "box", size = [0.03, 0.03, 0.03], mass = %g }\n'
TWO_ARMS = """
world = { name = "scene", error = 0 }
left = { driver = "scene-arm", model = "so101", base = [-0.22, 0, 0], pace = 0.5 }
right = { driver = "scene-arm", model = "ur5e", base = [-0.4, -0.5, 0], pace = 0.5 }
left_hand = { driver = "scene-gripper", arm = "left" }
right_hand = { driver = "scene-gripper", arm = "right" }
"""


def lift(s, beside=0.0):
    s.go(0, beside, 0.06)
    s.line(0, beside, 0.02)
    s.rig.finish(s.gripper.close())
    s.line(0, beside, 0.06, speed=0.05)


@pytest.mark.parametrize("options", [{}, {"devices": TWO_ARMS}, slow({"model": "panda"})])
def test_the_drivers_keep_the_contract(options):
    lines = []
    with scene(**options) as s:
        run_contract(s.rig, lines.append)
    assert len(lines) >= 12
    assert [line for line in lines if not line.startswith("ok")] == []


@pytest.mark.parametrize("recording", [slow(HELD_OUT[0]), HELD_OUT[1]])
def test_the_so101_is_within_two_degrees_of_recordings_that_it_was_not_fitted_to(recording):
    require(RECORDINGS.exists(), "the SO-101's recordings in ../shared/data")
    assert rms(recording).max() < 2


@pytest.mark.parametrize("model", ["so101", "ur5e", slow("panda"), slow("iiwa"), slow("xarm6")])
def test_each_arm_lifts_a_cube_and_feels_its_weight(model):
    with scene(CUBE % 0.1 + "arm.force_noise = 0", model) as s:
        lift(s, beside=0.02 if model == "so101" else 0)
        s.rig.sleep(0.5)
        assert s.gripper.holding
        assert s.where("cube")[2] > 0.04
        assert s.arm.force == pytest.approx([0, 0, -0.981], abs=0.25)


@pytest.mark.parametrize("model", ["so101", "ur5e", slow("panda")])
def test_a_table_tennis_ball_stays_in_the_grip(model):
    ball = 'world.objects.ball = { shape = "sphere", radius = 0.02, mass = 0.0027 }'
    with scene(f'world.load = "ball"\n{ball}', model) as s:
        s.rig.finish(s.operator.load("ball"))
        s.rig.finish(s.gripper.close())
        s.rig.finish(s.arm.move_to(s.arm.commanded - 0.2))
        s.rig.sleep(0.3)
        assert s.gripper.holding
        assert np.linalg.norm(s.where("ball") - s.arm.pose[:3, 3]) < 0.025


@pytest.mark.parametrize(("mass", "held"), [(0.45, True), (0.75, False)])
def test_a_grasp_slips_when_the_weight_passes_the_friction(mass, held):
    with scene(CUBE % mass + "gripper.force = 5") as s:  # 2 × 0.6 × 5 N bear 0.61 kg.
        lift(s)
        s.rig.sleep(0.5)
        assert s.gripper.holding == held == (s.where("cube")[2] > 0.04)


def test_force_grows_with_the_depth_of_a_push_and_the_referee_limits_it():
    block = 'world.objects.block = { shape = "box", size = [0.2, 0.2, 0.05], fixed = true }\n'
    with scene(block + "world.referee.max_force = 100") as s:
        s.go(0, 0, 0.07)
        forces = []
        for height in (0.062, 0.057, 0.056, 0.052):
            assert s.verdict.success
            s.line(0, 0, height, speed=0.01)
            forces.append(s.arm.force[2])
        assert abs(forces[0]) < 0.5
        assert 2 < forces[1] < forces[2] < 100 < forces[3]
        assert s.arm.pose[2, 3] > 0.056
        assert not s.verdict.success


def test_force_is_noisy_whoever_reads_it():
    with scene("arm.force_noise = 0.3") as s:
        readings = [(s.rig.sleep(0.01), s.arm.force, s.arm.force)[1:] for _ in range(100)]
    first, second = np.swapaxes(readings, 0, 1)
    assert (first == second).all()
    assert first.std() == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("model", ["so101", "ur5e"])
def test_an_arm_that_coasts_moves_as_one_that_is_stepped(model, monkeypatch):
    def path():
        with scene(model=model) as s:
            s.arm.move_to(s.arm.commanded - 0.3)
            return np.array([(s.rig.sleep(0.04), s.arm.angles)[1] for _ in range(20)])

    coasting = path()
    monkeypatch.setattr(simulation, "MIN_COAST_TICKS", np.nan)
    assert 0 < np.abs(path() - coasting).max() < 0.002


def test_a_limp_so101_sinks_and_then_holds_where_it_is():
    with scene(model="so101") as s:
        height = s.arm.pose[2, 3]
        s.arm.go_limp()
        s.rig.sleep(0.1)
        assert 0.02 < s.arm.pose[2, 3] < height - 0.003
        s.arm.hold()
        angles = s.arm.angles
        s.rig.sleep(0.5)
        assert s.arm.angles == pytest.approx(angles, abs=0.01)


def test_a_loaded_ball_is_thrown_by_a_motion_that_lets_go():
    with scene(
        'world.load = "ball"\nworld.objects.ball = { shape = "sphere", radius = 0.02 }'
    ) as s:
        s.go(0, -0.2, 0.3)
        s.rig.finish(s.operator.load("ball"))
        s.rig.finish(s.gripper.close())
        swing = plan_line(s.arm.model, s.arm.commanded, tool_down((0, 0.2, 0.3)), 0.8, 1)
        s.rig.sleep(0.2)
        assert s.gripper.holding
        began = s.rig.clock.now()
        s.arm.follow(replace(swing, open_at=swing.duration / 2))
        s.rig.sleep(swing.duration / 2 + np.sqrt(2 * 0.28 / 9.81))
        assert s.where("ball") == pytest.approx([0, 0.17, 0.03], abs=0.03)
        s.rig.finish(s.gripper.confirm_open())
        assert s.gripper.opened_at == pytest.approx(began + swing.duration / 2)


def test_letting_go_needs_a_gripper():
    with scene(devices=TWO_ARMS.rsplit("right_hand", 1)[0]) as s:
        line = plan_line(s.right.model, s.right.commanded, tool_down((0, -0.4, 0.3)), 0.2, 1)
        with pytest.raises(LimitError, match="no gripper names the right"):
            s.right.follow(replace(line, open_at=0.1))


def test_a_tool_pushes_what_the_fingers_would_miss():
    rod = '{ shape = "cylinder", radius = 0.005, height = 0.1, position = [0, 0, 0.05] }'
    with scene(CUBE % 0.05 + f"arm.tool_shape.parts = [{rod}]") as s:
        s.go(-0.04, 0, 0.11)
        s.line(0.03, 0, 0.11, speed=0.1)
        assert s.where("cube")[:2] == pytest.approx([0.05, 0], abs=0.004)


def test_two_arms_meet():
    with scene(devices=TWO_ARMS) as s:
        before = s.left.angles
        x, _, z = s.left.pose[:3, 3]
        s.rig.finish(s.right.move_to_pose(tool_down((x, -0.2, z))))
        assert s.left.angles == pytest.approx(before)
        s.rig.finish(s.right.move_along_line(tool_down((x, -0.04, z)), 0.2))
        assert s.left.pose[1, 3] > 0.01
        assert s.left.force[1] > 1
        assert s.right.force[1] < -1


def test_a_fault_is_injected():
    with scene('arm.fault = { kind = "timeout" }') as s:
        s.arm.roll(1, np.random.default_rng(0))
        s.arm.leaf_begins("Move")
        with pytest.raises(DeviceError, match="time"):
            s.go(0, 0, 0.1)
