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


@pytest.mark.slow
def test_it_is_within_1_degree_and_15_a_second_and_agrees_on_99_in_100(flip):
    angle, spin, speed, disagreement = errors(flip, 200)
    assert angle < 1
    assert spin < 15
    assert speed < 0.05
    assert disagreement <= 0.01


@pytest.mark.slow
def test_it_is_within_twice_that_on_harsh_renders():
    with bench(config=ROOT / "examples/rendered-camera.toml") as flip:
        angle, spin, _, disagreement = errors(flip, 10)
    assert angle < 2
    assert spin < 30
    assert disagreement == 0


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_release_at_cap_down_is_never_counted_a_whole_turn_wrong(flip):
    measured, refusals = 0, []
    for wrist in np.arange(15, 40, 1.0):
        verdict = flip.throw([65, 86, wrist, 150, -200, 460])
        try:
            seen = measure_flip(flip.film(), flip.rig.calibration)
        except NotSeenError as error:
            refusals.append(str(error))
        else:
            measured += 1
            assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=3)
    assert measured >= 13
    assert refusals
    assert all("let go cap-down" in refusal for refusal in refusals)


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


def changed(view, lower_px=0, **keys):
    marks = [(u, v + lower_px) for u, v in view.table_marks_px]
    return type(view)(**view.model_dump() | {"table_marks_px": marks} | keys)


def assert_agrees(seen, verdict):
    assert seen.success == verdict.success
    assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=2)
    assert seen.spin == pytest.approx(verdict.measurements["spin"], abs=25)


@pytest.mark.slow
@pytest.mark.parametrize(
    "mistake",
    [
        {"lower_px": 3},
        {"lower_px": -3},
        {"body_length": 0.22},
        {"body_length": 0.185},
        {"body_length": 0.22, "lower_px": -3},
    ],
    ids=str,
)
def test_a_calibration_that_is_a_centimetre_off_changes_no_verdict(flip, mistake):
    view, outcomes = changed(flip.rig.calibration, **mistake), set()
    for wrist_speed in (735, 735, 735, 735, 500):
        verdict = flip.throw([*STANDING_THROW[:5], wrist_speed])
        seen = measure_flip(flip.film(), view)
        assert seen.success == verdict.success
        assert seen.landing_angle == pytest.approx(verdict.measurements["landing_angle"], abs=3)
        outcomes.add(verdict.success)
    assert outcomes == {True, False}


def ending_at(flip, monkeypatch, z, tilt):
    """The film of a good throw, in whose last half second the bottle has another pose."""
    flip.throw(STANDING_THROW)
    frames, pose = flip.film(), flip.world.bottle_pose
    late = frames[-1].time - 0.5
    posed = np.array([0.6, z, tilt])
    monkeypatch.setattr(flip.world, "bottle_pose", lambda t: posed if t > late else pose(t))
    return frames


@pytest.mark.parametrize("lower_px", [-3, 0, 3])
@pytest.mark.parametrize(("z", "tilt"), [(0.1225, np.pi), (0.032, np.pi / 2), (0.1, 0.5)])
def test_a_bottle_on_its_cap_or_side_or_leaning_does_not_stand(
    flip, monkeypatch, z, tilt, lower_px
):
    frames = ending_at(flip, monkeypatch, z, tilt)
    assert not measure_flip(frames, changed(flip.rig.calibration, lower_px)).upright


def test_a_bottle_that_is_held_upright_neither_stood_nor_fell(flip, monkeypatch):
    with pytest.raises(NotSeenError, match="upright 4 cm above the table"):
        measure_flip(ending_at(flip, monkeypatch, 0.1375, 0), flip.rig.calibration)


@pytest.mark.parametrize("size", [(1344, 752), (1280, 720), (640, 360)])
def test_a_clip_at_another_resolution_gives_the_same(flip, size):
    verdict = flip.throw(STANDING_THROW)
    frames = edited(flip.film(), lambda image: cv2.resize(image, size))
    assert verdict.success
    assert_agrees(measure_flip(frames, flip.rig.calibration), verdict)


def test_a_measured_centre_is_rescaled_only_with_its_picture_size(flip):
    verdict, view = flip.throw(STANDING_THROW), changed(flip.rig.calibration, centre_px=(339, 190))
    assert_agrees(measure_flip(flip.film(), view), verdict)
    double = edited(flip.film(), lambda image: cv2.resize(image, None, fx=2, fy=2))
    with pytest.raises(InputError, match="Set its size_px"):
        measure_flip(double, view)
    sized = changed(view, size_px=(672, 376))
    assert_agrees(measure_flip(double, sized), verdict)
    with pytest.raises(InputError, match="640×376 is not the shape of size_px, 672×376"):
        measure_flip(edited(flip.film(), lambda image: image[:, 32:]), sized)


@pytest.mark.parametrize("slowed", [0.25, 0.5, 100 / 120, 1.2, 100 / 30, 8])
def test_a_retimed_clip_is_refused_as_such(flip, slowed):
    flip.throw(STANDING_THROW)
    frames = [replace(frame, time=slowed * frame.time) for frame in flip.film()]
    how = "slowed" if slowed > 1 else "sped up"
    with pytest.raises(NotSeenError, match=f"times are wrong.*{how}"):
        measure_flip(frames, flip.rig.calibration)
