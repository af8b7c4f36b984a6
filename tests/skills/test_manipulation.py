"""Picking, placing, pushing and striking, judged by where the scene's objects really end."""

import math

import numpy as np
import pytest

from tests.skills.benches import bench, block
from tests.skills.test_arm import ARMS, WALL
from trialtree.core.trial import TrialStatus


def yaw_of_thing(scene):
    pose = scene.world.simulation.objects["thing"].pose
    return math.degrees(math.atan2(pose[1, 0], pose[0, 0]))


@pytest.mark.parametrize("model", ARMS)
def test_an_object_that_is_held_off_centre_is_put_where_it_was_asked_for(model):
    with bench(block(-0.02, 0.07, yaw=110), model) as scene:
        failure = scene.run(
            '<Pick at="-0.02;0.07;0.015" yaw="110" offset="0.012;0;0.005" width="0.025" '
            'grasp="{grasp}"/><Place at="-0.02;-0.06;0.016" yaw="70" grasp="{grasp}"/>'
        )
        assert failure is None
        assert scene.where("thing") == pytest.approx([-0.02, -0.06, 0.015], abs=0.006)
        assert yaw_of_thing(scene) == pytest.approx(70, abs=4)
        assert scene.tool[2, 3] > 0.06


def test_without_a_grasp_the_tool_goes_to_the_place():
    with bench(block()) as scene:
        scene.run('<Pick at="0;0.05;0.015"/><Place at="0.1;-0.1;0.016"/>')
        assert scene.where("thing") == pytest.approx([0.1, -0.1, 0.015], abs=0.003)


def test_an_empty_grasp_ends_open_and_clear_and_leaves_nothing_to_place():
    with bench(block()) as scene:
        failure = scene.run('<Pick at="0.15;0;0.02"/>')
        assert (failure.status, str(failure)) == (
            TrialStatus.UNOBSERVED,
            "the gripper closed on nothing",
        )
        assert not scene.gripper.confirm_open().pending
        assert scene.tool[2, 3] == pytest.approx(0.07, abs=1e-3)
        assert "holds nothing" in str(scene.run('<Place at="0;0;0.02"/>'))


@pytest.mark.parametrize("model", ARMS)
def test_a_push_takes_an_object_to_a_place(model):
    with bench(block(-0.02, -0.04, size=(0.04, 0.04, 0.03)), model) as scene:
        push = '<Push at="-0.02;-0.04;0.02" to="-0.02;0.03" speed="0.08"/>'
        assert scene.run(f"<CloseGripper/>{push}") is None
        assert scene.where("thing")[:2] == pytest.approx([-0.02, 0.03], abs=0.008)


def test_a_push_that_meets_too_much_force_draws_back():
    with bench(WALL + "[world.referee]\nmax_force = 100") as scene:
        push = '<Push at="0;0.06;0.02" by="0;0.1" radius="0.04" speed="0.02" max_force="10"/>'
        failure = scene.run(f"<CloseGripper/>{push}")
        assert (failure.status, "over 10 N" in str(failure)) == (TrialStatus.UNOBSERVED, True)
        assert scene.verdict.measurements["peak_force"] < 25
        assert scene.tool[:3, 3] == pytest.approx([0, 0, 0.07], abs=1e-3)


def test_a_push_reports_its_peak_force_even_if_it_fails():
    push = '<Push radius="0.04" speed="0.02" peak_force="{force}"'
    with bench(WALL + "[world.referee]\nmax_force = 100") as scene:
        free = f'{push} at="0;-0.1;0.02" by="0;0.005"/><ScriptCondition code="1 > force > 0"/>'
        assert scene.run(f"<CloseGripper/>{free}") is None
        assert scene.run(f'{push} at="0;0.06;0.02" by="0;0.1" max_force="10"/>') is not None
        true_peak = scene.verdict.measurements["peak_force"]
        assert scene.keys["force"] == pytest.approx(true_peak, rel=0.25)


def test_a_struck_ball_leaves_along_the_heading_and_goes_further_if_struck_faster():
    ball = '[world.objects.thing]\nshape = "sphere"\nradius = 0.02\nposition = [0, 0]'
    with bench(ball) as scene:
        rolled = []
        for speed in (0.2, 0.4):
            scene.begin(1)
            scene.run(f'<CloseGripper/><Strike at="0;0;0.02" heading="-120" speed="{speed}"/>')
            scene.rig.sleep(2)
            x, y, _ = scene.where("thing")
            assert np.degrees(np.arctan2(y, x)) == pytest.approx(-120, abs=3)
            rolled.append(np.hypot(x, y))
        assert 0.08 < rolled[0] < rolled[1] / 2


def test_a_finger_that_lands_on_a_tall_object_is_stopped_in_time_within_its_depth():
    def pick(depth):
        rig = block(0, 0, size=(0.06, 0.1, 0.08)) + "\n[world.referee]\nmax_force = 1000"
        with bench(rig, "panda") as scene:
            ports = f'at="0;0;0.055" clearance="0.2" depth="{depth}" max_force="15"'
            assert "over 15 N" in str(scene.run(f"<Pick {ports}/>"))
            assert scene.tool[2, 3] == pytest.approx(0.255, abs=2e-3)
            return scene.verdict.measurements["peak_force"]

    assert pick(depth=0.037) < 40 < pick(depth=0) / 2
