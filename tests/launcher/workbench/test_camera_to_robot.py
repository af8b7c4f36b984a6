"""Camera-to-robot and colour calibration, against a known truth."""

import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import slow
from trialtree.drivers.robots.model import load_model
from trialtree.launcher.workbench.calibrate import calibrate
from trialtree.perception.bench import CameraCalibration
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera_to_robot import fit_camera, middle_of
from trialtree.perception.colour import to_hsv
from trialtree.perception.colour_sampling import colour_of_newcomer

RIG = """
world = {{ name = "scene", error = 0, load = "ball", objects.ball = {ball} }}
operator.driver = "sim-operator"
gripper.driver = "scene-gripper"
arm = {{ driver = "scene-arm", model = "{model}", base = "behind", pace = 1 }}
calibration.objects.ball.colour.hue_deg = {hue}
{guess}

[{role}]
driver = "scene-camera"
focal_px = 280
size_px = [320, 240]
centre_px = [162, 118]
distortion = [-0.08, 0, 0, 0, 0]
{pose}
"""
FIXED = "position = [0.33, 0.1, 0.35]\nlook_at = [0, 0, 0]"
ON_TOOL = 'position = [0.05, 0, -0.08]\nrpy_deg = [0, -8, 90]\narm = "arm"'
GUESS = 'focal_px = 1, centre_px = [0, 0], position = [0, 0, 0], rpy_deg = [0, 0, 0], arm = "arm"'
TRUE = CameraCalibration(
    focal_px=700,
    centre_px=(319.5, 239.5),
    distortion=(-0.1, 0, 0, 0, 0),
    position=(0.3, -0.2, 0.4),
    look_at=(0, 0, 0.03),
)


def write_rig(model, role="camera", pose=FIXED, hue=30):
    arm = load_model(model, base="behind")
    x, y = arm.forward(arm.home)[:2, 3] + (0.025, 0)
    ball = f'{{ shape = "sphere", radius = 0.02, colour = "orange", position = [{x}, {y}] }}'
    guess = f"calibration.cameras.{role} = {{ {GUESS} }}" if pose == ON_TOOL else ""
    Path("rig.toml").write_text(RIG.format(**locals()))
    return arm


def worst_miss(true, measured, middle, half_side):
    """By how many metres a ball on the bench would be located wrongly, within a square."""
    places = np.random.default_rng(0).uniform(-half_side, half_side, (100, 2)) + middle
    pixels = true.project(np.column_stack([places, np.full(100, 0.02)]))
    return np.linalg.norm(measured.back_project(pixels, 0.02) - places, axis=1).max()


def miss_after_calibrating(model, role, pose):
    arm = write_rig(model, role, pose)
    calibrate(f"{role}-to-robot", Path("rig.toml"))
    rig = tomllib.loads(Path("rig.toml").read_text())
    del rig[role]["driver"]
    tool = arm.forward(arm.home) if pose == ON_TOOL else None
    true, measured = (
        CameraCalibration(**table).pinhole(tool)
        for table in (rig[role], rig["calibration"]["cameras"][role])
    )
    middle, half_side = ((0, 0), 0.1) if tool is None else (tool[:2, 3], 0.03)
    return worst_miss(true, measured, middle, half_side)


@pytest.mark.parametrize(
    ("model", "role", "pose"),
    [slow("so101", "camera", FIXED), slow("so101", "wrist", ON_TOOL)],
    ids=["fixed", "on the tool"],
)
def test_a_camera_is_found_in_a_scene(model, role, pose):
    assert miss_after_calibrating(model, role, pose) < 0.005


def sightings(zeros, rng):
    """The true camera's view of a ball in an SO-101's hand, and the joints' readings."""
    model = load_model("so101", base="behind")
    angles = rng.uniform((-0.6, -0.4, -0.3, 0.2, -2.8), (0.6, 0.3, 0.6, 1.4, 0), (40, 5))
    points = (model.forward(angles + zeros) @ (0.003, 0.02, 0.005, 1))[:, :3]
    return model, angles, TRUE.pinhole().project(points) + rng.normal(0, 0.7, (40, 2))


def test_the_joints_zeros_are_found_despite_outliers():
    rng, zeros = np.random.default_rng(1), np.radians([0, 3, -4, 2, 0])
    model, angles, pixels = sightings(zeros, rng)
    pixels[:4] += rng.normal(0, 60, (4, 2))
    fit = fit_camera(model.forward, angles, pixels, (640, 480), uncertain_zeros=[1, 2, 3])
    assert np.degrees(fit.zero_offsets) == pytest.approx(np.degrees(zeros), abs=0.7)
    assert fit.intrinsics.focal_px == pytest.approx(700, rel=0.03)
    measured = type(TRUE.pinhole())(fit.intrinsics, fit.mount)
    assert worst_miss(TRUE.pinhole(), measured, (0, 0), 0.1) < 0.004


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda pixels: pixels[::-1], "no camera explains"),
        (lambda pixels: 0 * pixels + 99, "hardly moved"),
        (lambda pixels: pixels[:0], "seen 0 times"),
    ],
)
def test_sightings_that_mean_nothing_are_refused(spoil, message):
    model, angles, pixels = sightings(0, np.random.default_rng(2))
    with pytest.raises(NotSeenError, match=message):
        fit_camera(model.forward, angles, spoil(pixels), (640, 480))


def test_a_half_hidden_ball_keeps_its_middle():
    rows, columns = np.mgrid[:100, :100]
    mask = np.uint8(np.hypot(columns - 50.3, rows - 40.6) < 22)
    mask[:, :47] = mask[36:44, :60] = 0
    assert middle_of(mask) == pytest.approx((50.3, 40.6), abs=0.7)
    assert middle_of(np.roll(mask, 28, axis=1)) is None


def test_a_colour_is_measured_from_what_appears():
    rng = np.random.default_rng(0)
    empty = np.uint8(rng.normal((60, 120, 50), 3, (120, 160, 3)))
    with_ball = empty.copy()
    with_ball[50:110, 40:120] //= 2  # Its shadow, which is larger.
    cv2.circle(with_ball, (80, 60), 15, (40, 30, 220), -1)
    found = colour_of_newcomer(empty, with_ball).mask(to_hsv(with_ball))
    assert np.count_nonzero(found) == np.count_nonzero(with_ball[..., 2] == 220)
    with pytest.raises(NotSeenError, match="nothing colourful"):
        colour_of_newcomer(empty, empty)
    empty[:30, :30] = with_ball[:30, :30] = 30, 30, 200
    with pytest.raises(NotSeenError, match="something else in view"):
        colour_of_newcomer(empty, with_ball)
