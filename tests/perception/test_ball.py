import numpy as np
import pytest

from tests.support import ROOT, SCORING_THROW, bench
from trialtree.perception.ball import measure_miss
from trialtree.perception.miss import miss_of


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
