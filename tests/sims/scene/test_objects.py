"""The objects of a scene, its referee, and its settings."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.sims.scene.scenes import scene
from trialtree.core.errors import DeviceError, InputError

NO_ARM = 'world = { name = "scene", error = 0 }\noperator.driver = "sim-operator"'
GREEN = """
[world.objects]
ball = { shape = "sphere", radius = 0.02, rolling_resistance = 0.04 }
hole = { shape = "hole", radius = 0.03, height = 0.03, position = [0.2, 0] }
[world.referee]
objects.ball.inside = "hole"
"""
DRAWER = """<robot name="chest">
<link name="case"><visual><geometry><box size="0.1 0.1 0.01"/></geometry></visual></link>
<link name="drawer"><visual><geometry><box size="0.1 0.1 0.04"/></geometry></visual></link>
<joint name="slide" type="prismatic"><parent link="case"/><child link="drawer"/>
<origin xyz="0 0 0.03"/><axis xyz="-1 0 0"/><limit lower="0" upper="0.08"/></joint>
</robot>"""


def roll(s, speed, heading=0.0, seconds=3):
    simulation = s.world.simulation
    x, y = speed * math.cos(heading), speed * math.sin(heading)
    ball = simulation.objects["ball"].body
    simulation._bullet.resetBaseVelocity(ball, (x, y, 0), (-y / 0.02, x / 0.02, 0))
    simulation.wake()
    s.rig.sleep(seconds)
    return s.where("ball")


@pytest.mark.parametrize("heading", [1.571, 2.0, 2.356])
def test_a_ball_slows_evenly_in_any_direction(heading):
    with scene(GREEN, devices=NO_ARM) as s:
        distance = 0.5**2 / (2 * 0.04 * 9.81)
        expected = [distance * math.cos(heading), distance * math.sin(heading), 0.02]
        assert roll(s, 0.5, heading) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("speed", "heading", "sunk"),
    [(0.35, 0, False), (0.45, 0, True), (0.45, 0.2, False), (1.8, 0, False)],
)
def test_a_ball_stops_short_drops_in_misses_or_rolls_over(speed, heading, sunk):
    with scene(GREEN, devices=NO_ARM) as s:
        height = roll(s, speed, heading, seconds=2)[2]
        assert s.verdict.success == sunk
        assert (height == pytest.approx(-0.01, abs=0.001)) == sunk


def test_the_verdict_outlasts_the_operator_who_puts_the_ball_back():
    with scene(GREEN, devices=NO_ARM) as s:
        roll(s, 0.45)
        s.rig.finish(s.operator.put_back("ball"))
        s.rig.sleep(0.5)
        assert s.where("ball") == pytest.approx([0, 0, 0.02], abs=1e-4)
        assert s.verdict.success
        roll(s, 0.2)
        assert not s.verdict.success
        with pytest.raises(DeviceError, match="did you mean 'ball'"):
            s.operator.put_back("bal")


@pytest.mark.parametrize(("when", "success"), [("ever", True), ("end", False)])
def test_an_arm_fetches_a_ball_from_a_hole(when, success):
    hole = "{ shape = 'hole', radius = 0.06, height = 0.025, position = [0, 0] }"
    ball = "{ shape = 'sphere', radius = 0.02, position = [0, 0, 0.03] }"
    text = f"""world.objects = {{ hole = {hole}, ball = {ball} }}
        world.referee = {{ when = "{when}", objects.ball.inside = "hole" }}
        arm.bench = -0.025
        gripper.opening = 0.6"""
    with scene(text) as s:
        s.go(0, 0, 0.05)
        s.line(0, 0, -0.005)
        s.rig.finish(s.gripper.close())
        s.line(0, 0, 0.05)
        assert s.where("ball")[2] > 0.04
        assert s.verdict.success == success


@pytest.mark.parametrize(
    ("goal", "met", "unmet"),
    [
        ("inside = '%s'", "cup", "tray"),
        ("near = 'tray', within = %s", 0.21, 0.19),
        ("near = %s, within = 0.02", [0, 0], [0, 0, 0.1]),
        ("region = { low = [-0.1, -0.1], high = [0.1, %s] }", 0.01, -0.01),
        ("max_tilt_deg = %s", 91, 89),
        ("max_shift = %s", 0.1, 0.02),
        ("held = %s", "false", "true"),
    ],
)
def test_each_goal(goal, met, unmet):
    text = """[world.objects]
        cup = { shape = "cup", radius = 0.04, height = 0.05 }
        tray = { shape = "tray", size = [0.1, 0.1, 0.02], position = [0.2, 0] }
        [world.objects.die]
        shape = "box"
        size = [0.02, 0.02, 0.02]
        position = [0, 0, 0.03]
        rpy_deg = [90, 0, 0]
        relative_to = "cup"
        [world.referee.objects]
        """
    for value, success in ((met, True), (unmet, False)):
        with scene(f"{text}die = {{ {goal % value} }}", devices=NO_ARM) as s:
            s.rig.sleep(0.05)
            assert not s.verdict.success, "it is still falling"
            s.rig.sleep(1)
            assert s.verdict.success == success


def test_without_goals_the_referee_does_not_judge():
    with scene(devices=NO_ARM) as s:
        assert s.verdict.success is None


def test_a_compound_tips_towards_its_dense_end():
    parts = """{ shape = "box", size = [0.1, 0.02, 0.004] },
        { shape = "sphere", radius = 0.005, position = [0.045, 0, 0.007], density = %g }"""
    text = """world.objects.post = { shape = "box", size = [0.02, 0.02, 0.05], fixed = true }
        world.objects.plank.position = [0, 0, 0.052]
        world.objects.plank.parts = [%s]"""
    # The centre of mass passes the post's edge at a density of 4.4.
    for density, falls in ((3.5, False), (5.5, True)):
        with scene(text % (parts % density), devices=NO_ARM) as s:
            s.rig.sleep(1.5)
            assert (s.where("plank")[2] < 0.045) == falls


def test_a_drawer_is_pushed_shut_against_its_friction():
    Path("chest.urdf").write_text(DRAWER)
    text = """[world.objects.chest]
        urdf = "chest.urdf"
        fixed = true
        joints.slide = 0.06
        joint_friction = 3
        [world.referee.objects]
        chest.joints.slide = [0, 0.01]"""
    with scene(text) as s:
        s.go(-0.16, 0, 0.1)
        s.line(-0.16, 0, 0.04)
        assert not s.verdict.success
        pushing = s.arm.move_along_line(s.arm.pose + np.eye(4, k=3) * 0.095, 0.05)
        s.rig.sleep(1.5)
        assert s.arm.force[0] == pytest.approx(-3, abs=0.5)
        s.rig.finish(pushing)
        s.line(-0.1, 0, 0.04)
        assert s.verdict.success


def test_a_trial_depends_neither_on_earlier_ones_nor_on_being_watched():
    text = """world.clutter = { count = 4, region = { low = [-0.1, -0.1], high = [0.1, 0.1] } }
        [world.objects.cube]
        shape = "box"
        size = [0.03, 0.03, 0.03]
        vary = { x = 0.01, yaw_deg = 90, scale = 0.2, mass = 0.5, friction = 0.5 }"""

    def sweep(s, trial, watch=lambda: None):
        s.begin(trial)
        s.rig.on_poll[:] = [watch]
        s.go(-0.15, 0, 0.02)
        s.arm.move_along_line(s.arm.pose + np.eye(4, k=3) * 0.2, 0.4)
        for step in range(1, 60):
            s.rig.clock.call_at(s.rig.clock.now() + step * 0.013, watch)
        s.rig.sleep(0.8)
        return np.array([s.where(name) for name in s.world.simulation.objects])

    with scene(text) as s:
        first, second = sweep(s, 1), sweep(s, 2)
    with scene(text) as s:
        assert (sweep(s, 2, lambda: (s.arm.force, s.camera.frames(0))) == second).all()
    assert first.shape == (5, 3)
    assert (second[:, 0] > 0.06).any(), "the arm swept nothing along"
    assert (first[:, :2] != second[:, :2]).all()


def test_an_object_is_off_by_the_same_error_in_each_trial():
    with scene("world.error = 0.003\n" + GREEN, devices=NO_ARM) as s:
        first = s.where("ball")
        s.begin(2)
        assert math.hypot(*first[:2]) == pytest.approx(0.003)
        assert (s.where("ball") == first).all()


BALL = 'shape = "sphere", radius = 0.02'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world.objects.a = {}", "exactly one of shape, parts and urdf"),
        ('world.objects.a = { shape = "cup", radius = 0.1 }', "a cup takes radius and height"),
        (f'world.objects.a = {{ {BALL}, colour = "gren" }}', "did you mean 'green'"),
        (f"world.objects.a = {{ {BALL}, radus = 1 }}", "did you mean 'radius'"),
        (f"world.objects = {{ a = {{ {BALL} }}, b = {{ {BALL} }} }}", "the b overlaps the a"),
        (f"world.objects.a = {{ {BALL}, position = [-0.52, 0] }}", "the a overlaps the arm"),
        (f"world.objects.a = {{ {BALL}, position = [0, 0, 0] }}", "the a overlaps the bench"),
        (f'world.objects.a = {{ {BALL}, relative_to = "a" }}', "one listed before"),
        ("world.referee.objects.a = {}", "unknown object 'a'"),
        ('world.objects.a.urdf = "absent.urdf"', "absent.urdf"),
        ('world.objects.a = { urdf = "chest.urdf", joints.slid = 0 }', "did you mean 'slide'"),
        ('world.objects.a = { urdf = "chest.urdf", joints.slide = 1 }', "slide cannot start at 1"),
        ('gripper.arm = "left"', "rig.gripper.arm: unknown simulated arm 'left'"),
        ('other = { driver = "scene-arm", model = "ur5e", base = "behind" }', "overlaps the other"),
        (f'world.load = "a"\nworld.objects.a = {{ {BALL}, fixed = true }}', "a loose one"),
        ('second.driver = "scene-gripper"', "has a gripper already"),
        ('arm.tool.gripper = "none"', "has no fingers"),
        ("camera.size_px = [9000, 100]", "16 to 4096 pixels"),
    ],
)
def test_a_mistake_is_named(text, message):
    Path("chest.urdf").write_text(DRAWER)
    with pytest.raises(InputError, match=message), scene(text):
        pass


def test_a_film_shows_the_clutter_of_its_own_trial():
    text = "world.clutter = { count = 1, region = { low = [-0.1, -0.1], high = [0.1, 0.1] } }"
    with scene(text, devices=NO_ARM) as s:
        for trial in (1, 2):
            s.begin(trial)
            [model] = s.world.make_film(None).models
            [shape] = model.bodies[-1].shapes
            extent = s.world.simulation.objects["clutter 1"].settings.extent
            assert np.ptp(shape.points, axis=0) == pytest.approx(extent)


def test_each_piece_of_clutter_is_as_large_to_the_touch_as_it_looks():
    text = "world.clutter = { count = 4, region = { low = [-0.1, -0.1], high = [0.1, 0.1] } }"
    with scene(text) as s:
        s.rig.sleep(0.5)
        for thing in s.world.simulation.objects.values():
            assert thing.pose[2, 3] == pytest.approx(thing.settings.extent[2] / 2, abs=3e-4)
