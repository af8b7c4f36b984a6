import csv
from itertools import pairwise

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tests.conformance.test_drivers import assert_kept
from tests.support import ROOT, require
from trialtree.core.errors import LimitError
from trialtree.drivers.tasks.bicycle import BicycleSettings, Readings
from trialtree.launcher.workbench.rig import open_rig
from trialtree.sims.bicycle.environment import BicycleEnvironment, BicycleVectorEnvironment
from trialtree.sims.bicycle.model import BicycleState, advance
from trialtree.sims.bicycle.world import BicycleWorld, FieldSettings
from trialtree.skills.tasks.bicycle.ride import Ride, RideSettings
from trialtree.trees.bicycle import task

REFERENCE = ROOT.parent / "shared/data/bicycle_reference.csv"
COLUMNS = "omega omega_dot omega_ddot theta theta_dot v xb yb psi xf yf".split()  # noqa: SIM905


def field(lanes=1, **settings):
    world = BicycleWorld(FieldSettings(**settings), lanes)
    world.begin_trial(np.random.default_rng(0))
    return world


def numbers(row, names):
    return np.array([[float(row[name])] for name in names])


def test_every_step_of_two_public_simulators_is_matched():
    require(REFERENCE.exists(), "the reference steps in ../shared/data")
    rows, checked = list(csv.DictReader(REFERENCE.read_text().splitlines())), 0
    paper = RideSettings(reward="paper", arrive_within=1, steps_fallen=0)
    for before, row in pairwise(rows):
        if row["step"] == "0":
            continue
        goal = [float(row[name] or 1e3) for name in ("goal_x", "goal_y")]
        world = field(waypoints=[goal])
        world.state[:] = numbers(before, COLUMNS)
        world.active &= ~world.fallen
        ride = Ride(paper, BicycleSettings(), world.route, world.read())
        world.step(numbers(row, "TdF"), float(row["dt"]))
        np.testing.assert_allclose(world.state, numbers(row, COLUMNS), rtol=0, atol=1e-9)
        if row["reward"]:
            off_course = ride.observations(world.read())[0, 5]
            result, _ = ride.step(world.read(), world.fallen)
            assert off_course == pytest.approx(float(row["psi_g"]), rel=0, abs=1e-9)
            assert result.rewards[0] == pytest.approx(float(row["reward"]), rel=0, abs=1e-9)
            assert world.successes[0] == result.successes[0] == (row["at_goal"] == "1")
        checked += 1
    assert checked == 900


def test_near_upright_it_has_the_eigenvalues_of_the_linearised_equations():
    upright, dt, moving = field().state * 0, 1e-6, [0, 1, 3, 4]
    upright[5], upright[10] = 10 / 3.6, 1.11
    nudged = np.repeat(upright, 4, axis=1)
    nudged[moving, range(4)] = 1e-6
    rates = (
        (np.array(advance(BicycleState(*nudged), np.zeros((3, 4)), dt)) - nudged)[moving]
        / dt
        / 1e-6
    )
    wanted = [-2.3558 - 3.4294j, -2.3558 + 3.4294j, 0, 4.7115]
    np.testing.assert_allclose(np.sort_complex(np.linalg.eigvals(rates)), wanted, atol=1e-3)


def test_lanes_do_not_touch_one_another_and_a_fallen_one_lies_still():
    many, controls = field(5), np.random.default_rng(1).uniform(-0.1, 0.1, (3, 5))
    (one := field()).state[:] = many.state[:, 3:4]
    for _ in range(200):
        before = many.state.copy()
        many.step(controls, 0.025)
        one.step(controls[:, 3:4], 0.025)
    np.testing.assert_allclose(one.state, many.state[:, 3:4])
    assert many.fallen.all()
    np.testing.assert_array_equal(many.state, before)


def test_headings_are_uniform_or_else_straight_away_from_the_goal():
    counts, _ = np.histogram(field(4000).read().heading, 8, (-np.pi, np.pi))
    assert np.abs(counts - 500).max() < 70
    pose = BicycleState(*field(facing="away").state)
    ahead = np.hstack([pose.front_x - pose.x, pose.front_y - pose.y]) / 1.11
    np.testing.assert_allclose(ahead, -np.array([10, 15]) / np.hypot(10, 15))


def test_facing_back_leaves_the_goal_anywhere_behind():
    pose = BicycleState(*field(4000, facing="back").state)
    ahead = pose.front_x - pose.x + 1j * (pose.front_y - pose.y)
    counts, _ = np.histogram(np.angle(ahead / -(10 + 15j)), 8, (-np.pi, np.pi))
    np.testing.assert_allclose(counts, [0, 0, 1000, 1000, 1000, 1000, 0, 0], rtol=0.1)


def test_a_flat_charge_is_added_to_the_papers_reward_at_a_fall_alone():
    now = Readings(np.array([0.5, 0.6]), *np.zeros((8, 2)))
    settings = RideSettings(reward="paper", steps_fallen=0, fall_cost=2000)
    ride = Ride(settings, BicycleSettings(), np.tile([0, 18.0], (2, 1, 1)), now)
    assert ride.step(now)[0].rewards == pytest.approx([-0.25, -2000.36])


def test_the_disturbances_have_their_stated_sizes():
    rough = field(4000, gusts=30, rider_change=0.2, sensor_noise=1)
    assert np.std(rough.read().x) == pytest.approx(0.05, rel=0.05)
    rough.state[[0, 3]] = 0
    rough.step(np.zeros((3, 4000)), 0.025)
    inertias = 13 / 3 * 15 * 0.94**2 + np.array([48, 72]) * 1.24**2
    wanted = 30 * 0.94 * np.sqrt(np.mean(inertias**-2.0))
    assert np.std(BicycleState(*rough.state).lean_acceleration) == pytest.approx(wanted, rel=0.05)


def test_waypoints_count_only_in_their_order():
    world = field(start=(0, 0), waypoints=[(0, 5), (0, 2)])
    world.state[[0, 3, 8, 9, 10], 0] = 0, 0, 0, 0, 1.11
    for _ in range(80):
        world.step(np.zeros((3, 1)), 0.025)
    assert world.referee()[0].measurements["waypoints"] == 1


@pytest.mark.parametrize(("reward", "discount"), [("paper", 0.99), ("shaped", 0.997)])
def test_falling_sooner_never_pays_even_when_riding_straight_away(reward, discount):
    def worth(falls_at):
        def at(step):
            lean = 0.53 * (step == falls_at)
            return Readings(*np.array([[lean, 0, 0, 0, 0, 2.8, 0, -0.07 * step, np.pi]]).T)

        ride = Ride(RideSettings(reward=reward), BicycleSettings(), np.array([[[0, 18.0]]]), at(0))
        steps = [ride.step(at(n))[0] for n in range(1, falls_at + 1)]
        assert steps[-1].terminated
        return sum(discount**n * step.rewards[0] for n, step in enumerate(steps))

    assert worth(10) < worth(100) < worth(400)


def test_controls_are_cut_to_their_limits_and_nonsense_is_refused():
    settings = BicycleSettings(max_shift=0, max_pedal=100)
    assert settings.within_limits(np.array([[9.0, -500]])).ravel().tolist() == [2, 0, -100]
    for actions in ([[np.nan, 0]], [[0.0, 0, 0]]):
        with pytest.raises(LimitError, match="torque, pedal"):
            settings.within_limits(np.array(actions))


def test_its_driver_keeps_the_contract():
    assert_kept(open_rig(task.folder / "sim.toml"), "bicycle")


@pytest.mark.parametrize("pedal", [0, 100])
def test_it_passes_gymnasiums_checker(pedal):
    world = FieldSettings(gusts=30, sensor_noise=1, random_waypoints=2)
    check_env(BicycleEnvironment(world, BicycleSettings(max_pedal=pedal)), skip_render_check=True)


def test_the_vector_environment_restarts_a_ride_in_the_step_that_ends_it():
    rides = BicycleVectorEnvironment(3, ride=RideSettings(most_steps=30))
    rides.reset(seed=0)
    falls = np.array([[2, 2], [0, 0], [0, 0]], np.float32)
    outcomes = [rides.step(falls) for _ in range(30)]
    seen, _, fell, late, info = next(outcome for outcome in outcomes if outcome[4])
    assert (fell.tolist(), late.any()) == ([True, False, False], False)
    assert abs(info["final_obs"][0, 0]) > 1 > 5 * abs(seen[0, 0])
    assert seen in rides.observation_space
    _, _, fell, late, _ = outcomes[-1]
    assert (late[1:] | fell[1:]).all()
    assert late.any()
    assert not (late & fell).any()
