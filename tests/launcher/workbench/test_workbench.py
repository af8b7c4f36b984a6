"""doctor, calibrate and capture, with the person played by a script."""

import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import trialtree
from tests.desks import OTHER_DESK, desk_rig
from tests.drivers.hardware.rigs import RIGS
from tests.support import ROOT, SCORING_THROW, STANDING_THROW, bench, cli
from trialtree.core.errors import DeviceError, InputError
from trialtree.core.frame import Frame
from trialtree.core.geometry import Pose
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.drivers.robots.panda import flange_model, flange_pose
from trialtree.drivers.tasks.desk_tool import Fingertips
from trialtree.drivers.video_file import read_video
from trialtree.launcher.catalogue import TASKS
from trialtree.launcher.workbench.calibrate import write_into
from trialtree.launcher.workbench.rig import open_rig
from trialtree.perception.boards import SQUARES, board_picture
from trialtree.perception.flip import measure_flip
from trialtree.trees.ball_throw import procedures as ball_throw
from trialtree.trees.bottle_flip import procedures as bottle_flip
from trialtree.trees.procedures import Workbench, cameras
from trialtree.trees.throwing import procedures as throwing
from trialtree.trees.tidy_up import procedures as tidy_up

FLIP = TASKS["bottle-flip"].folder / "sim.toml"


class Script(Operator):
    """`act` hears each question, may change the world, and may return a key."""

    def __init__(self, act):
        self.act = act

    def choose(self, question, choices):
        return Command.finished(self.act(question) or next(iter(choices)))


def test_doctor_tries_every_device_and_says_what_to_fix():
    Path("rig.toml").write_text(
        """world.name = "bare"
        robot.driver = "sim-nao"
        operator.driver = "terminal"
        gripper = { driver = "robotiq-2f85", port = "unplugged" }"""
    )
    process = cli("doctor", "--rig", "rig.toml")
    assert process.returncode == 1
    for words in (
        "USB serial ports",
        "ok    the robot",
        "FAIL  the gripper: unplugged: there is no",
    ):
        assert words in process.stdout
    assert cli("doctor", "--rig", FLIP).returncode == 0


@pytest.mark.parametrize("name", ["bottle-flip", "ball-throw", "tidy-up", "nao"])
def test_no_example_rig_has_an_address_until_its_user_gives_one(name):
    with (
        pytest.raises(InputError, match=r"(port|address): is required"),
        open_rig(RIGS / f"{name}.toml"),
    ):
        pass


@pytest.mark.slow
def test_capture_saves_pictures_and_clips_and_replaces_nothing():
    for options in (["--count", 2], [], ["--clip", 0.5]):
        assert cli("capture", "--rig", FLIP, *options).returncode == 0
    assert len(list(Path("captures").glob("*.png"))) == 3
    assert cv2.imread("captures/camera-0003.png")[-1, 0].argmax() == 2  # The table is brown.
    assert 50 <= len(read_video("captures/camera-0001.mp4")) <= 56
    assert "did you mean 'camera'" in cli("capture", "--rig", FLIP, "--role", "camra").stderr


def test_values_go_into_a_rig_file_beside_its_comments():
    text = (RIGS / "bottle-flip.toml").read_text()
    Path("rig.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    write_into(
        Path("rig.toml"), {"arm.pace": 0.6, "calibration.cap_colour.hue_deg": 3.0, "a.b": [1]}
    )
    after, expected = Path("rig.toml").read_text(), tomllib.loads(text)
    expected["arm"]["pace"], expected["calibration"]["cap_colour"] = 0.6, {"hue_deg": 3.0}
    assert tomllib.loads(after) == expected | {"a": {"b": [1]}}
    assert after.count("#") == text.count("#")


@pytest.mark.slow
def test_the_ramp_takes_a_cautious_arm_up_to_throwing_speed():
    shutil.copy(FLIP, "rig.toml")
    write_into(Path("rig.toml"), {"arm.pace": 0.2})
    with pytest.raises(InputError, match="calibrate ramp"):
        trialtree.check("bottle-flip", rig="rig.toml")
    assert cli("calibrate", "ramp", "--rig", "rig.toml").returncode == 0
    assert trialtree.check("bottle-flip", rig="rig.toml")


def test_the_ramp_keeps_the_last_pace_that_ran_smoothly(flip, monkeypatch):
    answers, follow, tops = iter("yyn"), flip.arm._follow, []
    monkeypatch.setattr(
        flip.arm, "_follow", lambda t: tops.append(t.speeds[:, 2].max()) or follow(t)
    )
    flip.load()
    person = Script(lambda question: next(answers) if "smoothly" in question else None)
    assert throwing.ramp(Workbench(flip.rig, person)) == {"arm.pace": 0.4}
    assert np.degrees(max(tops)) == pytest.approx(0.6 * 1100)


def test_nudging_the_links_true_corrects_the_home_angles(flip):
    believed, true = np.array([0, 90, 0]), np.array([1.3, 88, 0.4])
    flip.load()
    flip.arm.planar.__dict__["home_deg"] = believed

    def with_a_spirit_level(question):
        joint = next(
            n for n, link in enumerate(("upper arm", "forearm", "hand")) if link in question
        )
        off = (np.degrees(flip.arm.angles) + true - believed - (0, 90, 0))[joint]
        return None if abs(off) < 0.05 else "jk"[int(off < 0)]

    found = throwing.joints(Workbench(flip.rig, Script(with_a_spirit_level)))
    assert found["arm.home_deg"] == pytest.approx(true)


def test_the_nets_threshold_parts_hits_from_near_misses():
    with bench("ball-throw") as ball:
        ball.load()

        def toss(question, miss_at=(1.25, 0.25)):
            if "Empty" in question:
                ball.load()
            else:
                goal = ball.rig.devices["goal"]
                ball.finish(
                    goal.move_to(np.array((1.1, 0.25) if "gently" in question else miss_at))
                )
                ball.finish(ball.arm.follow(ball.swing(SCORING_THROW)))
                ball.wait_out_flight()

        assert 10 < ball_throw.net(Workbench(ball.rig, Script(toss)))["goal.hit_threshold"] < 45
        with pytest.raises(DeviceError, match="cannot be told"):
            ball_throw.net(Workbench(ball.rig, Script(lambda q: toss(q, (1.1, 0.25)))))


def stand_at(world, monkeypatch, method, height):
    def act(question):
        x = None if "Take" in question else 0.0 if "below" in question else 0.7
        monkeypatch.setattr(world, method, lambda _: x if x is None else np.array([x, *height]))

    return Script(act)


def test_a_calibrated_view_measures_a_flip_as_well_as_the_true_one(flip, monkeypatch):
    flip.load()
    with monkeypatch.context() as patch:
        person = stand_at(flip.world, patch, "bottle_pose", (0.195 / 2, 0))
        values = bottle_flip.bottle(Workbench(flip.rig, person, 0.7))
    shutil.copy(FLIP, "rig.toml")
    write_into(Path("rig.toml"), values)
    view = type(flip.rig.calibration)(**tomllib.loads(Path("rig.toml").read_text())["calibration"])
    assert view != flip.rig.calibration
    truth = flip.throw(STANDING_THROW).measurements["landing_angle"]
    assert measure_flip(flip.film(), view).landing_angle == pytest.approx(truth, abs=1)


def test_the_balls_colour_and_table_marks_are_found(monkeypatch):
    with bench("ball-throw", config=ROOT / "examples/ball-camera.toml") as ball:
        ball.load()
        person = stand_at(ball.world, monkeypatch, "ball_position", (0.025,))
        hue, marks, _ = ball_throw.ball(Workbench(ball.rig, person, 0.7)).values()
    assert hue == pytest.approx(124, abs=2)
    np.testing.assert_allclose(marks, [[148, 337.5], [323, 337.5]], atol=1)


def pose(turn, shift):
    return np.vstack([np.c_[Rotation.from_rotvec(turn).as_matrix(), shift], (0, 0, 0, 1)])


class BoardCamera(Camera):
    """A pinhole camera that sees the printed board at `self.board()`, in its own frame."""

    lens = np.array([[600, 0, 630], [0, 600, 365], [0, 0, 1.0]])

    def __init__(self, clock, board):
        self.clock, self.board = clock, board

    def frames(self, since):
        picture = cv2.cvtColor(cv2.blur(board_picture(120), (3, 3)), cv2.COLOR_GRAY2BGR)
        metres = 0.035 * SQUARES[0] / picture.shape[1]
        flat = np.array([[metres, 0, metres / 2], [0, metres, metres / 2], [0, 0, 1]])
        warp = self.lens @ self.board()[:3, [0, 1, 3]] @ flat
        image = cv2.warpPerspective(picture, warp, (1280, 720), borderValue=(255, 255, 255))
        return [Frame(self.clock.now(), lambda: image)]


@pytest.fixture
def panda():
    Path("rig.toml").write_text('world.name = "bare"\narm.driver = "sim-panda"')
    with open_rig(Path("rig.toml")) as rig:
        yield rig


def test_the_lens_is_found_from_a_board_held_at_many_slants(panda):
    rng = np.random.default_rng(0)
    held = BoardCamera(
        panda.clock, lambda: pose(rng.normal(0, 0.3, 3), rng.normal((-0.1, -0.1, 0.4), 0.06))
    )
    rig = replace(panda, devices={"camera": held})
    focal, centre, _ = cameras.lens(Workbench(rig, Script(lambda _: None), 0.035)).values()
    assert focal == pytest.approx(600, rel=0.01)
    assert centre == pytest.approx((630, 365), abs=4)
    assert Path("calibration-board.png").exists()


def test_the_cameras_place_on_the_flange_is_found(panda):
    arm, mount = panda.devices["arm"], pose([0.1, -0.05, 0.8], [0.05, -0.04, 0.06])
    board = flange_pose(flange_model().home) @ mount @ pose([0, 0, 0], [-0.12, -0.09, 0.45])
    camera = BoardCamera(
        panda.clock, lambda: np.linalg.inv(flange_pose(arm.angles) @ mount) @ board
    )
    rig = replace(panda, devices={"arm": arm, "camera": camera})
    found = cameras.hand_eye(Workbench(rig, Script(lambda _: None), 0.035))
    np.testing.assert_allclose(found["calibration.camera_on_flange"], mount, atol=0.006)
    np.testing.assert_allclose(arm.angles, flange_model().home, atol=1e-12)


def test_a_desk_is_taught_in_with_the_fingertips_into_the_desk_file(monkeypatch):
    with desk_rig(OTHER_DESK) as built:
        true, tool = built.world.calibration.desk, built.world.calibration.tool
        touches = [
            Pose(x, y, true.surface) for x, y in zip(true.mat.x[::-1], true.mat.y, strict=True)
        ]
        for thing, front in ((true.laptop, 1), (true.cabinet, 0), (true.box, 0.5)):
            edge = thing.pose(true.surface + thing.height).moved(front * thing.depth)
            corners = [(0, thing.width / 2), (0, -thing.width / 2), (-thing.depth, thing.width / 2)]
            touches += [edge.moved(*corner) for corner in corners]
        touches += [true.cabinet.pose(0.05).moved(0.03 + out) for out in (0, true.cabinet.travel)]

        def guide(question):
            arm = built.rig.devices["arm"]
            angles = Fingertips(arm.model).angles(replace(touches.pop(0), yaw=0))
            monkeypatch.setattr(type(arm), "angles", angles)

        found = tidy_up.measure_desk(Workbench(built.rig, Script(guide), tool.length))
    rig = Path(shutil.copy(RIGS / "tidy-up.toml", "rig.toml"))
    with pytest.raises(InputError, match=r"desk\.toml: No such file"):
        write_into(rig, found)  # The simulator's desk must never stand in for a real one.
    shutil.copy(RIGS / "desk.toml", "desk.toml")
    write_into(rig, found)
    assert rig.read_text() == (RIGS / "tidy-up.toml").read_text()
    taught = tomllib.loads(Path("desk.toml").read_text())
    for name in ("mat", "laptop", "cabinet", "box"):
        for key, value in taught[name].items():
            if f"calibration.desk.{name}.{key}" in found:
                assert value == pytest.approx(getattr(getattr(true, name), key), abs=1e-3)
    assert (taught["surface"], len(found)) == (true.surface, 18)


def test_the_goal_is_captured_from_the_look_pose_beside_older_captures():
    Path("goal-1.png").write_text("precious")
    with desk_rig() as built:
        arm = built.rig.devices["arm"]
        built.rig.finish(arm.move_to(flange_model().home))
        found = tidy_up.capture_goal(Workbench(built.rig, Script(lambda _: None)))
        look = built.world.calibration.look_flange
        np.testing.assert_allclose(flange_pose(arm.commanded), look, atol=2e-3)
    assert cv2.imread(found["goal"]["path"]).shape == (180, 320, 3)
    assert Path("goal-1.png").read_text() == "precious"
