"""The cameras of a scene."""

import numpy as np
import pytest

from tests.sims.scene.scenes import scene
from trialtree.sims.scene.renderer import Canvas

BALL = 'world.objects.ball = { shape = "sphere", radius = 0.02, colour = "red", position = %s }\n'


def red(image):
    return np.argwhere(image[..., 2] > image[..., 1].astype(int) + 60)[:, ::-1]


@pytest.mark.parametrize("lens", ["", "camera.distortion = [-0.3, 0, 0, 0, 0]"])
def test_a_ball_is_where_the_camera_model_puts_it(lens):
    with scene(BALL % [0.05, 0.15] + lens) as s:
        pixel = s.camera.settings.pinhole().project(s.where("ball"))
        assert red(s.picture()).mean(axis=0) == pytest.approx(pixel, abs=0.5)


def test_a_camera_is_millimetres_from_its_calibration():
    with scene(BALL % [0, 0] + "world.error = 0.004") as s:
        seen = s.camera.settings.pinhole().back_project(red(s.picture()).mean(axis=0), 0.02)
        assert 0.001 < np.linalg.norm(seen - s.where("ball")[:2]) < 0.007


def test_a_camera_on_the_tool_moves_with_it():
    mount = 'camera = { arm = "arm", position = [0.06, 0, -0.05], look_at = [0.06, 0, 1] }'
    with scene(BALL % [0.05, 0.02] + mount) as s:
        for position in ((0, 0, 0.2), (0.02, 0.04, 0.15)):
            s.go(*position, yaw=0.3)
            pixel = s.camera.settings.pinhole(s.arm.pose).project(s.where("ball"))
            assert red(s.picture()).mean(axis=0) == pytest.approx(pixel, abs=1.5)


def test_a_frame_is_drawn_only_when_asked_for_and_as_the_scene_was(monkeypatch):
    with scene(BALL % [0.1, 0, 0.15]) as s:
        s.arm.move_to(s.arm.commanded + 0.2)
        then = s.picture()
        first = s.camera.frames(0)[-1]
        with monkeypatch.context() as patched:
            patched.delattr(Canvas, "draw")
            s.rig.sleep(0.95)
            assert len(s.camera.frames(0)) in (30, 31)
        assert red(s.picture())[:, 1].mean() > red(then)[:, 1].mean() + 30
        s.begin(2)
        assert (first.image() == then).all()


def test_what_is_nearer_hides_what_is_behind():
    hole = 'world.objects.hole = { shape = "hole", radius = 0.03, height = %g }\n'
    cup = 'world.objects.cup = { shape = "cup", radius = 0.03, height = 0.04 }\n'
    areas = []
    for container in ("", cup, hole % 0.05, hole % 0.2):
        with scene(container + BALL % [0, 0, 0.03]) as s:
            s.rig.sleep(1)
            areas.append(len(red(s.picture())))
    assert areas[0] == pytest.approx(np.pi * (400 * 0.02 / np.hypot(0.4, 0.38)) ** 2, rel=0.1)
    assert 0.9 * areas[0] > areas[1] > areas[2] > areas[3] == 0
