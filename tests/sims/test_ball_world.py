"""The world's difficulty. These hold it still while learners are tuned."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from tests.support import SCORING_THROW, bench
from trialtree.core.errors import LimitError
from trialtree.sims.ball import physics
from trialtree.sims.bullet import STEP

# For a near, the middle and a far goal, what a cross-entropy search over all throws found best.
BEST_THROWS = {
    (0.95, 0.2): [29.0, 48.7, -22.6, 111.3, 124.2, 295.5],
    (1.1, 0.25): [23.4, 51.5, -13.1, 124.1, 215.5, 223.0],
    (1.25, 0.3): [21.9, 53.7, -13.2, 141.6, 202.0, 454.6],
}


@pytest.fixture
def ball():
    with bench("ball-throw") as rig:
        yield rig


def outcomes(ball, throws_and_goals):
    """The referee's word and the net's, for each throw."""
    words = []
    for throw, goal in throws_and_goals:
        verdict = ball.throw(throw, goal)
        ball.wait_out_flight()
        words.append((verdict.success, ball.rig.devices["goal"].hit(since=0)))
    return np.transpose(words)


@pytest.mark.slow
def test_random_valid_throws_score_3_to_6_percent_and_the_net_agrees_in_99(ball):
    rng, problem = np.random.default_rng(0), ball.problem
    goals = problem.context.sample(rng, 2500)
    scored, felt = outcomes(ball, [(problem.random_point(rng), goal) for goal in goals])
    assert 0.03 <= scored.mean() <= 0.06
    assert np.mean(scored == felt) >= 0.99


@pytest.mark.slow
def test_the_best_throws_score_about_95_percent_and_the_net_agrees_in_99(ball):
    scored, felt = outcomes(ball, [(throw, goal) for goal, throw in BEST_THROWS.items()] * 400)
    assert 0.93 <= scored.mean() <= 0.97
    assert np.mean(scored == felt) >= 0.99


def test_the_flight_follows_the_drag_equation():
    quiet = {"rig.world.angle_noise_deg": 0, "rig.world.speed_noise_deg_s": 0}
    with bench("ball-throw", settings=quiet) as ball:
        ball.throw(SCORING_THROW)
        path = ball.world.flight.free_path
        hand = ball.world.hand(*np.radians(SCORING_THROW).reshape(2, 3))

    def flown(drag):
        def rates(_, state):
            return [*state[2:], *((0, -9.81) - drag * np.linalg.norm(state[2:]) * state[2:])]

        start, times = [*hand.position, *hand.velocity], STEP * np.arange(len(path))
        return solve_ivp(rates, (0, 2), start, t_eval=times, rtol=1e-8).y[:2].T

    assert np.abs(path - flown(1.2 * 0.47 * np.pi * 0.025**2 / 2 / 0.01)).max() < 0.008
    assert np.abs(path - flown(0)).max() > 0.02


def test_handing_the_ball_to_pybullet_late_changes_no_flight(ball, monkeypatch):
    def flights():
        ball.trials = 0
        for x in np.linspace(1.0, 1.2, 9):  # Onto both rims, into the net, and past.
            ball.throw(SCORING_THROW, (x, 0.25))
            yield ball.world.flight

    late = list(flights())
    monkeypatch.setattr(physics, "CONTACT_MARGIN", 100)
    assert {flight.scored for flight in late} == {True, False}
    for one, whole in zip(late, flights(), strict=True):
        np.testing.assert_allclose(one.path, whole.path, atol=1e-6)


def test_the_net_feels_a_ball_only_once_it_has_arrived_and_only_since_the_time_asked(ball):
    goal = ball.rig.devices["goal"]
    assert ball.throw(SCORING_THROW).success
    assert not goal.hit(since=0)
    ball.wait_out_flight()
    assert goal.hit(since=0)
    assert not goal.hit(since=ball.clock.now())


def test_the_goal_refuses_a_place_beyond_its_reach(ball):
    ball.load()
    with pytest.raises(LimitError, match="cannot go"):
        ball.rig.devices["goal"].move_to(np.array([1.1, 0.5]))


def test_a_throw_does_not_depend_on_the_throws_before_it(ball):
    on_the_rim = (1.14, 0.25)
    first = ball.throw(SCORING_THROW, on_the_rim), ball.world.flight.path
    for goal in BEST_THROWS:
        ball.throw(SCORING_THROW, goal)
    ball.trials = 0
    assert ball.throw(SCORING_THROW, on_the_rim) == first[0]
    np.testing.assert_array_equal(ball.world.flight.path, first[1])
