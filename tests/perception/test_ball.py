from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support import ROOT, SCORING_THROW, bench
from trialtree.core.errors import InputError
from trialtree.core.frame import Frame
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.throwing.ball import BallView, measure_miss
from trialtree.perception.throwing.miss import miss_of


@pytest.mark.slow
@pytest.mark.parametrize("mass", [0.01, 0.003])
def test_the_miss_is_within_1_cm_of_the_referees_even_off_the_rim_or_the_side(mass):
    camera, rng, errors = ROOT / "examples/ball-camera.toml", np.random.default_rng(0), []
    with bench("ball-throw", config=camera, settings={"rig.world.ball.mass": mass}) as ball:
        for goal in ball.problem.context.sample(rng, 100):
            verdict = ball.throw(SCORING_THROW * rng.normal(1, 0.1, 6), goal)
            seen = measure_miss(ball.film(), ball.rig.calibration.camera, goal)
            errors.append(seen - verdict.measurements["miss"])
    assert np.abs(errors).max() < 0.01


@pytest.mark.parametrize(
    ("goal", "expected"),
    [((1.0, 0.75), 0.5), ((2.0, 0.0), 0.0), ((1.5, 1.0), -0.5), ((1.5, 1.2), -0.7)],
)
def test_the_miss_of_a_parabola_that_tops_out_at_1_1(goal, expected):
    x = np.linspace(0, 3, 3001)
    path = np.column_stack([x, 1 - (x - 1) ** 2])
    assert miss_of(path, np.array(goal)) == pytest.approx(expected, abs=1e-5)


VIEW = BallView(
    focal_px=350,
    centre_px=(335.5, 187.5),
    table_marks_px=((100, 350), (350, 350)),
    marks_apart=1,
    ball_colour={"hue_deg": 120},
    ball_radius=0.025,
    basket_width=0.1,
)
GOAL = np.array([1.2, 0.2])


def flight(t, start=(0.1, 0.5), velocity=(2.0, 2.0)):
    return np.add(start, np.multiply(velocity, t)) - (0, 9.81 / 2 * t**2)


def landing(height, start=(0.1, 0.5), velocity=(2.0, 2.0)):
    """When and how far out a flight comes down through a height."""
    t = (velocity[1] + np.sqrt(velocity[1] ** 2 + 2 * 9.81 * (start[1] - height))) / 9.81
    return t, start[0] + velocity[0] * t


MISS = landing(GOAL[1])[1] - GOAL[0]


def throw(t):
    """It comes down past the basket, and bounces on."""
    time, x = landing(0.025)
    return flight(t) if t < time else flight(t - time, (x, 0.025), (1.2, 2.5))


def film(place, start=0.0, end=1.2, fps=30, others=lambda t: []):
    """A clip of a ball that is at `place(t)`, or out of sight where that is None."""

    def draw(t):
        image = np.full((376, 672, 3), 150, np.uint8)
        for x, z in [where for where in (place(t), *others(t)) if where is not None]:
            centre = round(16 * (100 + 250 * x)), round(16 * (350 - 250 * z))
            cv2.circle(image, centre, 100, (40, 180, 40), -1, cv2.LINE_AA, shift=4)
        return image

    return [Frame(t - start, lambda t=t: draw(t)) for t in np.arange(start, end, 1 / fps)]


def pushed(t):
    """Held still, and then sped up evenly for 0.2 s."""
    t = max(t, -0.2)
    return np.add((0.1, 0.5), 2 * t + 5 * t**2)


BEGINNINGS = {
    "out of sight": lambda t: None,
    "held": pushed,
    "picked up": lambda t: pushed(t) - (0, np.clip(-0.5 - t, 0, 0.55) / 2),
    "tossed": lambda t: pushed(t) + np.array([0, max(4.9 * (t + 1.5) * (-0.9 - t), 0)]),
    "carried from the basket": lambda t: (
        pushed(t) + np.clip(-0.5 - t, 0, 1) * np.array([1.3, -0.1 + 0.5 * (t + 1.5)])
    ),
}


@pytest.mark.parametrize("fps", [30, 100])
@pytest.mark.parametrize("before", BEGINNINGS)
def test_the_flight_is_found_wherever_it_begins(before, fps):
    frames = film(lambda t: throw(t) if t >= 0 else BEGINNINGS[before](t), start=-2.01, fps=fps)
    assert measure_miss(frames, VIEW, GOAL) == pytest.approx(MISS, abs=0.005)


@pytest.mark.slow
def test_a_clip_from_before_the_swing_gives_the_referees_miss():
    rng = np.random.default_rng(1)
    with bench("ball-throw", config=ROOT / "examples/ball-camera.toml") as ball:
        for goal in ball.problem.context.sample(rng, 6):
            verdict = ball.throw(SCORING_THROW * rng.normal(1, 0.1, 6), goal)
            ball.wait_out_flight()
            frames = ball.rig.devices["camera"].frames(since=0)
            seen = measure_miss(frames, ball.rig.calibration.camera, goal)
            assert seen == pytest.approx(verdict.measurements["miss"], abs=0.01)


def test_a_ball_is_followed_out_of_the_top_of_the_picture_and_back():
    high = (0.1, 0.9), (1.0, 3.8)
    frames = film(lambda t: flight(t, *high), end=0.95)
    miss = landing(GOAL[1], *high)[1] - GOAL[0]
    assert measure_miss(frames, VIEW, GOAL) == pytest.approx(miss, abs=0.003)


def test_a_spare_ball_that_is_put_down_in_the_picture_is_not_followed():
    frames = film(
        lambda t: throw(t) if t >= 0 else None,
        start=-1,
        others=lambda t: [(1.9, 0.8)] if t > -0.7 else [],
    )
    assert measure_miss(frames, VIEW, GOAL) == pytest.approx(MISS, abs=0.005)


@pytest.mark.parametrize(
    "place",
    [
        lambda t: None,
        lambda t: (0.1 + 0.7 * t, 0.5 + 0.1 * t),
        lambda t: throw(t) if t > 0.45 else None,
    ],
    ids=["absent", "carried", "only its bounce"],
)
def test_what_is_no_throw_is_not_measured(place):
    with pytest.raises(NotSeenError, match="not seen"):
        measure_miss(film(place, end=1.05), VIEW, GOAL)


@pytest.mark.parametrize(
    ("slowed", "words"), [(0.5, "sped up 2.0"), (2, "slowed 2.0"), (8, r"slowed (7\.9|8\.[01])")]
)
def test_a_retimed_clip_is_refused_as_such(slowed, words):
    frames = [replace(frame, time=slowed * frame.time) for frame in film(throw, fps=60)]
    with pytest.raises(NotSeenError, match=f"times are wrong.*{words}"):
        measure_miss(frames, VIEW, GOAL)


def test_a_frame_rate_that_is_a_little_off_is_corrected():
    early = film(lambda t: flight(t) if t < 0.4 else None)
    frames = [replace(frame, time=frame.time * 30 / 25) for frame in early]
    assert measure_miss(frames, VIEW, GOAL) == pytest.approx(MISS, abs=0.01)


def test_a_clip_of_another_size_is_rescaled_and_one_of_another_shape_refused():
    def resized(size):
        return [replace(f, image=lambda f=f: cv2.resize(f.image(), size)) for f in film(throw)]

    assert measure_miss(resized((1280, 720)), VIEW, GOAL) == pytest.approx(MISS, abs=0.005)
    with pytest.raises(InputError, match="640×480 does not fit"):
        measure_miss(resized((640, 480)), VIEW, GOAL)


def test_a_slow_swing_is_not_taken_for_a_retimed_clip():
    frames = film(lambda t: (0.9 - 0.5 * t, 0.8 - 0.2 * t**2))
    with pytest.raises(NotSeenError, match="flying ball was not seen"):
        measure_miss(frames, VIEW, GOAL)
