import json
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import trialtree
from tests.clear_bottle import CAP, SHELL, film
from tests.support import BALL_CAMERA, SCORING_THROW, STANDING_THROW, bench, cli, require_vision
from trialtree.core.errors import InputError
from trialtree.core.frame import Frame
from trialtree.core.images import write_picture
from trialtree.drivers.video_file import read_video, write_video
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.flip import measure_flip
from trialtree.perception.silhouette import Silhouette
from trialtree.perception.throwing.ball import track_ball
from trialtree.perception.throwing.clicked import Clicked
from trialtree.perception.throwing.clicked_ball import measure_throw
from trialtree.perception.throwing.clicked_flip import measure_landing

PROFILE = np.array([*SHELL, *CAP, *[(-r, h) for r, h in (SHELL + CAP)[::-1]]])
BLANK = np.zeros((400, 600, 3), np.uint8)


def flight(landing_deg, rest_deg, fps=60, mirrored=False, slowdown=1, after=1.0):
    """Exact outlines of a bottle that is swung down and up, flies at 500°/s, and comes to rest."""

    def height_on_table(tilt):
        return -(PROFILE @ (math.sin(tilt), math.cos(tilt))).min()

    landing, rest, spin = np.radians([landing_deg, rest_deg, 500])
    outlines = []
    for t in np.arange(-0.9, after, 1 / fps) + 0.004:
        free = max(t, -0.5)
        x, z, tilt = (
            0.4 * t,
            height_on_table(landing) - 3 * free - 4.905 * free**2,
            landing + spin * free,
        )
        if t < -0.5:
            z -= 0.15 * math.sin(math.pi * (t + 0.9) / 0.4)
        if t > 0:
            tilt = landing + min(t / 0.2, 1) * (rest - landing)
            x, z = 0, height_on_table(tilt)
        cos, sin = math.cos(tilt), math.sin(tilt)
        points = PROFILE @ [[cos, sin], [-sin, cos]] + (x, z)
        pixels = points * (-400 if mirrored else 400, -400) + (300, 380)
        outlines.append(Silhouette(pixels, slowdown * (t + 1)))
    return [Frame(one.time, lambda: BLANK) for one in outlines], outlines


def test_a_rectangles_measures_are_its_own():
    corners = np.array([(-1, -3), (1, -3), (1, 3), (-1, 3)]) * 0.01
    cos, sin = math.cos(0.4), math.sin(0.4)
    shape = Silhouette(corners @ [[cos, sin], [-sin, cos]] + (5, 7))
    measures = [*shape.centre, shape.axis, shape.length, shape.width, shape.area, shape.solidity]
    assert measures == pytest.approx([5, 7, 0.4, 0.06, 0.02, 0.0012, 1], rel=1e-3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("landing", "rest", "ending"),
    [(345, 360, "stands"), (400, 450, "fell"), (190, 180, "stands on its cap"), (300, 270, "fell")],
)
def test_a_landing_is_measured_from_either_side(landing, rest, ending, mirrored):
    seen = measure_landing(*flight(landing, rest, mirrored=mirrored), length=0.22)
    assert seen.ending == ending
    assert seen.tilt == pytest.approx(landing, abs=2)
    assert seen.touchdown == pytest.approx(1, abs=0.004)
    assert seen.spin == pytest.approx(500, abs=10)
    assert seen.horizontal_speed == pytest.approx(0.4, abs=0.15)


def test_frames_in_which_only_a_part_was_outlined_change_nothing():
    frames, outlines = flight(345, 360)
    for index in (42, 43):
        one = outlines[index]
        outlines[index] = Silhouette(one.outline[:, ::-1] / 3 + one.centre / 1.5, one.time)
    assert measure_landing(frames, outlines).tilt == pytest.approx(345, abs=2)


def test_gravity_gives_the_length_or_else_the_slow_motion():
    assert measure_landing(*flight(345, 360)).scale.length == pytest.approx(0.22, rel=0.05)
    slowed = measure_landing(*flight(345, 360, fps=240, slowdown=8), length=0.22)
    assert slowed.scale.slowdown == pytest.approx(8, rel=0.03)
    assert slowed.spin == pytest.approx(500, rel=0.05)


@pytest.mark.parametrize(("after", "cause"), [(-0.1, "had not landed"), (0.15, "before.*at rest")])
def test_a_clip_that_ends_early_gets_no_verdict(after, cause):
    with pytest.raises(NotSeenError, match=cause):
        measure_landing(*flight(345, 360, after=after))


def test_a_bottle_that_is_lost_just_as_it_lands_upright_gets_no_verdict():
    frames, outlines = flight(355, 360)
    with pytest.raises(NotSeenError, match="out of sight"):
        measure_landing(frames, [one for one in outlines if one.time < 1.1])


def test_a_balls_flight_is_measured_between_its_hold_and_its_rest():
    circle = 0.03 * np.transpose([f(np.linspace(0, math.tau, 40)) for f in (np.cos, np.sin)])
    outlines = []
    for t in np.arange(-0.3, 1, 1 / 60):
        free = min(max(t, 0), 0.7)
        position = (-2 * free, 3 * free - 4.905 * free**2)
        outlines.append(Silhouette((circle + position) * (300, -300) + (500, 300), t))
    throw = measure_throw(outlines, goal=(500 - 300, 300))
    assert throw.scale.length == pytest.approx(0.06, rel=0.02)
    assert (throw.speed, throw.angle) == pytest.approx((13**0.5, 56.3), rel=0.04)
    assert throw.miss == pytest.approx(2 * 6 / 9.81 - 1, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--click", "3"], "not a pixel"),
        (["--click", "900,10"], "outside the picture of 600×400"),
        (["--click", "9,9", "--frame", "5"], "frames 0 to 4"),
        (["--click", "9,9", "--length", "22"], "in metres"),
        (["--click", "9,9", "--out", "clip.mp4"], "clip.mp4"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    write_video(Path("clip.mp4"), [Frame(t / 30, lambda: BLANK) for t in range(5)], zero=0)
    result = cli("measure", "bottle-flip", "clip.mp4", *options)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.slow
def test_a_clear_bottle_is_measured_from_a_click_and_its_overlay_is_written(flip):
    require_vision()
    verdict = flip.throw(STANDING_THROW)
    frames, pixel = film(flip.world, seed=1000, seconds=1.3)
    write_video(Path("던지기.mp4"), frames, zero=0)
    click = "{:.0f},{:.0f}".format(*pixel(8))
    seen = json.loads(
        cli("measure", "bottle-flip", "던지기.mp4", "--click", click, "--frame", 8, "--json").stdout
    )
    assert seen["success"] is verdict.success is True
    assert seen["landing_angle"] == pytest.approx(verdict.measurements["landing_angle"], abs=6)
    overlay = read_video(seen["overlay"])
    assert len(overlay) == len(frames)
    assert (cv2.absdiff(overlay[8].image(), frames[8].image()) > 80).sum() > 100


def clicked(view, frame, position):
    write_picture(Path("example.png"), frame.image())
    at = np.array(view.table_marks_px[0]) + np.multiply(position, (1, -1)) * view.pixels_per_metre
    return view.model_copy(update={"clicked": Clicked(picture="example.png", at=at.tolist())})


@pytest.mark.slow
def test_a_rigs_camera_finds_the_bottle_that_was_clicked_in_another_throw(flip):
    require_vision()
    flip.throw(STANDING_THROW - [0, 0, 0, 0, 0, 30])
    frame = flip.film()[25]
    view = clicked(flip.rig.calibration, frame, flip.world.bottle_pose(frame.time)[:2])
    verdict = flip.throw(STANDING_THROW)
    seen = measure_flip(flip.film()[:150:3], view)
    assert seen.success == verdict.success
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=6)


@pytest.mark.slow
def test_a_rigs_camera_measures_a_clicked_ball_as_its_colour_does():
    require_vision()
    with bench("ball-throw", config=BALL_CAMERA) as ball:
        goal = np.array([1.1, 0.25])
        ball.throw(SCORING_THROW, goal)
        frames, view = ball.film()[:75:3], ball.rig.calibration.camera
        frames = [replace(one, image=lambda image=one.image(): image) for one in frames]  # noqa: B008
    miss, pixels = track_ball(frames, view, goal)
    u, v = np.rint(pixels[4]).astype(int)
    frame = max(frames, key=lambda one: cv2.absdiff(one.image(), frames[-1].image())[v, u].sum())
    view = clicked(view, frame, view.to_plane(pixels[4:5])[0])
    assert track_ball(frames, view, goal)[0] == pytest.approx(miss, abs=0.01)


def test_a_missing_example_is_refused_before_the_run():
    settings = {"rig.calibration.clicked": {"picture": "none.png", "at": [1, 1]}}
    with pytest.raises(InputError, match=r"none\.png"):
        trialtree.check("bottle-flip", settings=settings)
