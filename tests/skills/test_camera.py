"""Locating objects from a camera, and measuring between points."""

import math

import numpy as np
import pytest

from tests.skills.benches import bench, block
from trialtree.core.errors import TreeError
from trialtree.core.trial import TrialStatus
from trialtree.perception.colour import HUES
from trialtree.skills.camera import Locate

LOCATE = '<Locate object="thing" at="{at}" yaw="{yaw}" found="{found}"/>'
FLAT = (0.08, 0.02, 0.002)
ON_THE_BENCH = "[calibration.objects.thing]\nheight = 0.001\n"
BALL = (
    '[world.objects.thing]\nshape = "sphere"\nradius = 0.015\ncolour = "red"\nposition = [0, -0.05]'
)


@pytest.mark.parametrize(("x", "y", "yaw"), [(0.05, 0.1, 35), (-0.05, -0.12, -70)])
def test_a_slanting_camera_gives_an_objects_position_and_yaw_and_shows_them(x, y, yaw, monkeypatch):
    shown = []
    monkeypatch.setattr(Locate, "show", lambda _, make: shown.append(make()))
    with bench(block(x, y, FLAT, yaw) + ON_THE_BENCH) as scene:
        scene.run(LOCATE)
        assert scene.keys["at"] == pytest.approx([x, y, 0.001], abs=0.001)
        assert scene.keys["yaw"] == pytest.approx(yaw, abs=1.5)
        [sight] = shown
        column, row = np.rint(sight.marks[-1].points[0]).astype(int)
        assert sight.picture[row, column].argmax() == 2  # The mark is on something red.


@pytest.mark.parametrize("yaw", [20, 160, -100])
def test_the_yaw_of_a_hammer_points_to_its_head(yaw):
    hammer = f"""[world.objects.thing]
colour = "red"
position = [0.05, 0]
rpy_deg = [0, 0, {yaw}]
parts = [
    {{ shape = "box", size = [0.1, 0.012, 0.002] }},
    {{ shape = "box", size = [0.02, 0.04, 0.002], position = [0.04, 0, 0] }},
]
"""
    with bench(hammer + ON_THE_BENCH) as scene:
        scene.run(LOCATE)
        assert math.remainder(scene.keys["yaw"] - yaw, 360) == pytest.approx(0, abs=2)


def test_each_of_the_scenes_hues_is_found_by_its_name():
    places = {name: -0.14 + 0.04 * index for index, name in enumerate(HUES)}
    text = "".join(
        block(0.08, y, (0.02, 0.02, 0.002)).replace("thing", name).replace('"red"', f'"{name}"')
        + f'[calibration.objects.{name}]\ncolour = "{name}"\n'
        for name, y in places.items()
    )
    with bench(text) as scene:
        assert not scene.run("".join(f'<Locate object="{n}" y="{{{n}}}"/>' for n in places))
        assert {name: scene.keys[name] for name in places} == pytest.approx(places, abs=0.003)


def test_a_height_in_millimetres_gives_no_position():
    with bench(block() + "[calibration.objects.thing]\nheight = 15") as scene:
        assert "behind the camera, at its height of 15 m" in str(scene.run(LOCATE))


def test_a_camera_on_the_tool_sees_the_same_place_from_two_poses():
    mount = 'arm = "arm"\nposition = [0.07, 0, -0.05]\nrpy_deg = [0, 0, 0]\n'
    cameras = f"[camera]\n{mount}[calibration.cameras.camera]\n{mount}"
    with bench(block(0.05, 0.02, FLAT) + ON_THE_BENCH + cameras) as scene:
        for pose in ('at="0;0;0.3"', 'at="0.03;-0.05;0.25" yaw="50"'):
            scene.run(f"<MoveTo {pose}/>{LOCATE}")
            assert scene.keys["at"][:2] == pytest.approx([0.05, 0.02], abs=0.0015)


@pytest.mark.parametrize("leaf", [LOCATE, '<ReadArm at="{at}"/>'])
def test_a_tool_pose_that_is_not_a_number_gives_no_position(leaf, monkeypatch):
    mount = 'arm = "arm"\nposition = [0.07, 0, -0.05]\nrpy_deg = [0, 0, 0]\n'
    with bench(f"{block()}[camera]\n{mount}[calibration.cameras.camera]\n{mount}") as scene:
        monkeypatch.setattr(type(scene.arm), "angles", np.full(6, np.nan))
        failure = scene.run(leaf)
        assert (failure.status, failure.device) == (TrialStatus.UNOBSERVED, "arm")
        assert scene.keys.get("at") is None


def test_a_picture_of_another_size_is_rescaled_and_one_of_another_shape_is_refused():
    calibrated = "[calibration.cameras.camera]\nfocal_px = 800\ncentre_px = [319.5, 239.5]\n"
    with bench(f"{block(0.05, 0.1, FLAT)}{ON_THE_BENCH}{calibrated}size_px = [640, 480]") as scene:
        scene.run(LOCATE)
        assert scene.keys["at"][:2] == pytest.approx([0.05, 0.1], abs=0.001)
    with (
        bench(f"{block()}{calibrated}size_px = [640, 360]") as scene,
        pytest.raises(TreeError, match="are 320×240, but it was calibrated at 640×360"),
    ):
        scene.run(LOCATE)


@pytest.mark.parametrize(
    ("world", "trouble"),
    [
        ("", "was not seen"),
        (block(size=(0.002, 0.002, 0.002)), "was not seen"),
        (block(y=0.225), "is partly outside the picture"),
    ],
)
def test_what_is_absent_a_speck_or_cut_off_is_not_found(world, trouble):
    with bench(world) as scene:
        failure = scene.run(LOCATE)
        assert (failure.status, str(failure)) == (TrialStatus.UNOBSERVED, f"the thing {trouble}")
        assert scene.keys["found"] is False
        assert scene.keys.get("at") is None


def test_it_waits_until_a_ball_has_stopped_but_no_longer_than_it_may():
    strike = '<CloseGripper/><Strike at="0;-0.05;0.015" heading="90" speed="0.1"/>'
    with bench(BALL + "\nrolling_resistance = 0.003") as scene:
        failure = scene.run(strike + '<Locate object="thing" wait="0.5"/>')
        assert (failure.status, "not at rest" in str(failure)) == (TrialStatus.UNOBSERVED, True)
        scene.run('<Locate object="thing" wait="9" at="{at}"/>')
        scene.rig.sleep(3)
        assert scene.keys["at"] == pytest.approx(scene.where("thing"), abs=0.002)


def test_an_unknown_object_is_named_with_the_nearest_known_one():
    with bench() as scene, pytest.raises(TreeError, match="did you mean 'thing'"):
        scene.run('<SetBlackboard output_key="it" value="thinh"/><Locate object="{it}"/>')


def test_an_offset_is_measured_along_turned_axes():
    outputs = ("distance", "distance_3d", "bearing", "dx", "dy", "dz")
    wired = " ".join(f'{name}="{{{name}}}"' for name in outputs)
    with bench() as scene:
        scene.run(f'<Measure from="1;1" to="4;5;12" yaw="90" {wired}/>')
        assert [scene.keys[name] for name in outputs] == pytest.approx(
            [5, 13, -36.87, 4, -3, 12], abs=0.01
        )


def test_a_point_is_tested_against_a_circle_a_turned_rectangle_and_a_box():
    cases = {
        'at="1.3;1.4;9" radius="0.51"': True,
        'at="1.3;1.4" radius="0.49"': False,
        'at="1;1.9;9" size="2;0.2" yaw="90"': True,
        'at="1;1.9" size="2;0.2"': False,
        'at="1;1;0.4" size="1;1;1"': True,
        'at="1;1;0.6" size="1;1;1"': False,
    }
    with bench() as scene:
        for ports, inside in cases.items():
            test = f'<InRegion centre="1;1" {ports} inside="{{inside}}"/>'
            failed = scene.run(f"<Fallback>{test}<GiveUp/></Fallback>")
            assert (scene.keys["inside"], failed is None) == (inside, inside)
