"""Feeling for what is not where the tree thinks, judged by the scene's joints and forces."""

from pathlib import Path

import pytest

from tests.skills.benches import bench, block
from tests.support import slow

REFEREE = "[world]\nerror = 0\nreferee.max_force = 30\n"
SLIDE = """<robot name="slide"><link name="frame"/>
<link name="handle"><inertial><mass value="0.2"/></inertial>
<collision><geometry><box size="0.04 0.02 0.02"/></geometry></collision></link>
<joint name="out" type="prismatic"><parent link="frame"/><child link="handle"/>
<axis xyz="1 0 0"/><limit lower="0" upper="{travel}" effort="100" velocity="1"/></joint></robot>"""


def slide(x=0.0, y=0.0, yaw=0, out=0.0, travel=0.1):
    Path("slide.urdf").write_text(SLIDE.format(travel=travel))
    return bench(
        f'{REFEREE}[world.objects.slide]\nurdf = "slide.urdf"\nfixed = true\njoint_friction = 3\n'
        f"position = [{x}, {y}, 0.05]\nrpy_deg = [0, 0, {yaw}]\njoints.out = {out}"
    )


def opening(scene):
    return scene.world.simulation.objects["slide"].joint("out")


PUSH = '<CloseGripper/><PushHome at="0.15;0;0.05" via="0.031;0;0.05"/>'
PULL = '<PullOut at="0;0;0.05" to="0.1;0"/>'


@pytest.mark.parametrize("error", [slow(-0.01), 0.01])
def test_a_slide_is_pushed_home_gently_wherever_its_stop_is(error):
    with slide(x=error, out=0.08) as scene:
        assert scene.run(PUSH) is None
        assert opening(scene) < 0.001
        assert 8 < scene.verdict.measurements["peak_force"] < 30


@pytest.mark.slow
def test_a_push_that_meets_no_stop_fails():
    with slide(x=-0.03, out=0.08) as scene:
        assert str(scene.run(PUSH)) == "the push met no end stop"


@pytest.mark.slow
def test_a_pull_gives_way_to_a_slide_that_is_askew_and_shorter():
    with slide(y=0.002, yaw=4, travel=0.092) as scene:
        assert scene.run(PULL) is None
        assert opening(scene) == pytest.approx(0.092, abs=0.001)
        assert scene.verdict.measurements["peak_force"] < 30


@pytest.mark.slow
def test_a_pull_on_a_locked_slide_lets_go():
    with slide(travel=0.001) as scene:
        assert "it stuck after" in str(scene.run(PULL))
        assert scene.verdict.measurements["peak_force"] < 30
        assert not scene.gripper.holding


@pytest.mark.parametrize("height", [0.008, slow(-0.008)])
def test_a_flat_object_is_picked_and_placed_on_a_bench_of_another_height(height):
    world = f"{REFEREE}bench.height = {height}\n[arm]\nbench = -0.02\n"
    with bench(world + block(size=(0.05, 0.025, 0.008))) as scene:
        failure = scene.run(
            '<Pick at="0;0.05;0.008" tolerance="0.012" grasp="{grasp}"/>'
            '<Place at="0;-0.05;0.008" yaw="170" symmetry="180" grasp="{grasp}" tolerance="0.012"/>'
        )
        assert failure is None
        assert scene.where("thing") == pytest.approx([0, -0.05, height + 0.004], abs=0.002)
        assert scene.verdict.measurements["peak_force"] < 30
