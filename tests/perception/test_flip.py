from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import ROOT, STANDING_THROW, bench
from trialtree.core.errors import InputError
from trialtree.drivers.video_file import read_video
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.flip import measure_flip


def errors(flip, count):
    """Against the referee, for throws from far short to far over: angle, spin, speed, success."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(count):
        throw = flip.problem.draw(lambda _: rng.normal(STANDING_THROW, [6, 6, 6, 20, 30, 110]))
        verdict = flip.throw(throw)
        seen = measure_flip(flip.film(), flip.rig.calibration)
        misses = [getattr(seen, name) - truth for name, truth in verdict.measurements.items()]
        rows.append([*misses, seen.success != verdict.success, verdict.success])
    rows = np.array(rows)
    assert 0 < rows[:, 4].mean() < 1, "both outcomes must occur"
    return *np.sqrt(np.mean(rows[:, :3] ** 2, axis=0)), rows[:, 3].mean()


def edited(frames, edit):
    return [replace(frame, image=lambda frame=frame: edit(frame.image())) for frame in frames]


def test_it_is_within_1_degree_and_15_a_second_and_agrees_on_99_in_100(flip):
    angle, spin, speed, disagreement = errors(flip, 200)
    assert angle < 1
    assert spin < 15
    assert speed < 0.05
    assert disagreement <= 0.01


def test_it_is_within_twice_that_on_harsh_renders():
    with bench(config=ROOT / "examples/rendered-camera.toml") as flip:
        angle, spin, _, disagreement = errors(flip, 10)
    assert angle < 2
    assert spin < 30
    assert disagreement == 0


@pytest.mark.parametrize(("name", "codec"), [("던지기 1.AVI", "MJPG"), ("throw.mp4", "mp4v")])
def test_a_video_file_that_begins_before_the_swing_gives_the_same(flip, name, codec):
    verdict = flip.throw(STANDING_THROW)
    flip.film()
    frames = flip.rig.devices["camera"].frames(since=0)
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), 100, (672, 376))
    for frame in frames:
        writer.write(frame.image())
    writer.release()
    seen = measure_flip(read_video(name), flip.rig.calibration)
    touchdown = flip.world.released_at + flip.world.flight.touchdown.time - frames[0].time
    assert seen.touchdown == pytest.approx(touchdown, abs=0.002)
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=1)
    assert seen.spin == pytest.approx(verdict.measurements["spin"], abs=15)
    assert seen.success == verdict.success


def test_a_file_that_is_no_video_is_named():
    Path("notes.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"notes\.mp4: not a video"):
        read_video("notes.mp4")


def test_cap_down_is_told_from_cap_up(flip):
    verdict = flip.throw([20, 90, 10, -50, -150, 480])
    seen = measure_flip(flip.film(), flip.rig.calibration)
    assert -135 < verdict.measurements["landing_angle"] < -45
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=2)


def test_a_release_at_cap_down_is_never_counted_a_whole_turn_wrong(flip):
    for wrist in np.arange(15, 40, 1.0):
        verdict = flip.throw([65, 86, wrist, 150, -200, 460])
        with suppress(NotSeenError):
            seen = measure_flip(flip.film(), flip.rig.calibration)
            assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=3)


def test_a_camera_on_the_other_side_gives_the_same(flip):
    flip.throw(STANDING_THROW)
    view, frames = flip.rig.calibration, flip.film()
    marks = [(671 - u, v) for u, v in view.table_marks_px]
    mirror = type(view)(**view.model_dump() | {"table_marks_px": marks})
    seen = measure_flip(edited(frames, lambda image: cv2.flip(image, 1)), mirror)
    plain = measure_flip(frames, view)
    assert seen.pixels == pytest.approx((671, 0) + (-1, 1) * plain.pixels, abs=0.01)
    assert vars(seen) | {"pixels": 0} == pytest.approx(vars(plain) | {"pixels": 0}, abs=0.01)


def test_a_spare_bottle_standing_in_the_picture_is_not_taken_for_the_thrown_one(flip):
    verdict = flip.throw([*STANDING_THROW[:5], 500])
    frames = edited(
        flip.film(), lambda i: cv2.rectangle(i, (60, 289), (76, 337), (215, 115, 25), -1)
    )
    seen = measure_flip(frames, flip.rig.calibration)
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=1)
    assert not seen.upright


def test_a_short_drop_that_overlaps_its_own_start_is_not_taken_for_furniture(flip):
    verdict = flip.throw([0, 75, -63, 0, 0, 0])
    seen = measure_flip(flip.film(), flip.rig.calibration)
    assert seen.spin == pytest.approx(verdict.measurements["spin"], abs=15)
    assert seen.upright
    assert not seen.success


@pytest.mark.parametrize("gap", [(8, 48), (20, 55), (30, 50)])
def test_turns_are_still_counted_when_the_bottle_leaves_the_picture_for_a_while(flip, gap):
    verdict, frames = flip.throw(STANDING_THROW), flip.film()
    seen = measure_flip(frames[: gap[0]] + frames[gap[1] :], flip.rig.calibration)
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=1)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda frames: [], "only 0 frames"),
        (lambda frames: edited(frames, np.zeros_like), "no bottle"),
        (lambda frames: frames[:40], "did not land"),
        (lambda frames: frames[:5] + frames[62:], "out of sight"),
        (lambda frames: frames[:58] + frames[80:], "out of sight"),
    ],
)
def test_what_was_not_seen_is_not_guessed(flip, spoil, reason):
    flip.throw(STANDING_THROW)
    with pytest.raises(NotSeenError, match=reason):
        measure_flip(spoil(flip.film()), flip.rig.calibration)


def test_a_film_that_ends_at_the_landing_cannot_say_whether_the_bottle_stood(flip):
    flip.throw(STANDING_THROW)
    landed = flip.world.released_at + flip.world.flight.touchdown.time
    with pytest.raises(NotSeenError, match="at rest"):
        measure_flip([f for f in flip.film() if f.time < landed + 0.05], flip.rig.calibration)
