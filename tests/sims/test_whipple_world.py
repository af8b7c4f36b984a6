import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.spatial import KDTree

import trialtree
from tests.conformance.test_drivers import assert_kept
from trialtree.core.errors import InputError
from trialtree.drivers.tasks.bicycle import BicycleSettings, Readings
from trialtree.drivers.tasks.bicycle_path import Path, PathProgress
from trialtree.launcher.workbench.rig import open_rig
from trialtree.sims.bicycle import whipple
from trialtree.sims.bicycle.environment import BicycleEnvironment
from trialtree.sims.bicycle.model import BicycleState
from trialtree.sims.bicycle.whipple_world import MAX_STEER, WhippleSettings, WhippleWorld
from trialtree.skills.tasks.bicycle.ride import Ride, RideSettings

# As published by Meijaard, Papadopoulos, Ruina and Schwab (2007).
M = np.array([[80.81722, 2.31941332208709], [2.31941332208709, 0.29784188199686]])
C1 = np.array([[0, 33.86641391492494], [-0.85035641456978, 1.68540397397560]])
K0 = np.array([[-80.95, -2.59951685249872], [-2.59951685249872, -0.80329488458618]])
K2 = np.array([[0, 76.59734589573222], [0, 2.65431523794604]])
DT = 0.025
EIGHT = [[0, 0], [10, 10], [20, 0], [10, -10], [0, 0], [-10, 10], [-20, 0], [-10, -10], [0, 0]]


def upright(lanes=1, **settings):
    world = WhippleWorld(WhippleSettings(**{"sensor_delay": 0} | settings), lanes)
    world.begin_trial(np.random.default_rng(0))
    world.state[[0, 3, 8]] = 0
    return world


def ridden(world, steps, torque=0.0, shift=0.0):
    """The true state after each step, with a row for each."""
    states = []
    for _ in range(steps):
        world.step(np.array([[torque], [shift], [0]]), DT)
        states.append(world.state[:, 0])
    return BicycleState(*np.transpose(states))


def test_its_parameters_give_the_published_matrices():
    np.testing.assert_allclose(whipple.matrices(), [M, C1, K0, K2], rtol=0, atol=1e-12)


def test_the_world_is_self_stable_between_the_published_weave_and_capsize_speeds():
    def growth(speed):
        world, balance = upright(4, speed=speed), [0, 3, 1, 4]
        world.state[balance, range(4)] = 1e-3
        world.step(np.zeros((3, 4)), DT)
        return np.abs(np.linalg.eigvals(world.state[balance] / 1e-3)).max() - 1

    assert brentq(growth, 3, 5) == pytest.approx(4.29238253634111, rel=0, abs=1e-9)
    assert brentq(growth, 5, 7) == pytest.approx(6.02426201538837, rel=0, abs=1e-9)


def test_a_ride_follows_the_published_equations():
    speed, torque = 5, -0.3

    def rates(_, state):
        q, q_rate, heading = state[:2], state[2:4], state[4]
        forces = (0, torque) - speed * C1 @ q_rate - (9.81 * K0 + speed**2 * K2) @ q
        yaw_rate = (speed * q[1] + 0.08 * q_rate[1]) * np.cos(np.pi / 10) / 1.02
        velocity = -speed * np.sin(heading), speed * np.cos(heading)
        return [*q_rate, *np.linalg.solve(M, forces), yaw_rate, *velocity]

    wanted = solve_ivp(rates, (0, 4), np.zeros(7), rtol=1e-10, atol=1e-12).y[:, -1]
    ride = ridden(upright(speed=speed, start=(0, 0)), 160, torque)
    assert [ride.lean[-1], ride.steer[-1]] == pytest.approx(wanted[:2], abs=1e-8)
    assert [ride.heading[-1], ride.x[-1], ride.y[-1]] == pytest.approx(wanted[4:], abs=2e-3)
    assert ride.x[-1] < -1  # Countersteering: a torque to the right turns it to the left.


def test_the_handlebar_keeps_to_its_rate_and_its_stops():
    ride = ridden(upright(speed=0.5, max_steer_rate=2), 20, torque=100)
    assert ride.steer_rate.max() == pytest.approx(2)
    assert np.diff(ride.steer).max() < 2.01 * DT
    assert ride.steer.max() == pytest.approx(MAX_STEER)


def test_the_rider_shifts_at_their_rate_and_first_pushes_the_bicycle_the_other_way():
    for rate in (0.1, 0.5):
        ride = ridden(upright(speed=0, max_shift_rate=rate), 1, shift=0.2)
        # The angular momentum about the ground line is kept, but for gravity's small impulse.
        momentum = M[0] @ [ride.lean_rate[0], ride.steer_rate[0]]
        assert momentum == pytest.approx(-60 * 0.9 * rate, rel=0.02)
    settled = ridden(upright(speed=5), 2400, shift=0.01)
    wanted = np.linalg.solve(9.81 * K0 + 25 * K2, [60 * 9.81 * 0.01, 0])
    assert [settled.lean[-1], settled.steer[-1]] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(("delay", "steps"), [(0, 0), (0.05, 2), (0.06, 3), (0.075, 3)])
def test_readings_are_as_old_as_the_delay(delay, steps):
    world = upright(sensor_delay=delay)
    ride = ridden(world, 10, torque=0.1)
    assert world.read().steer[0] == ride.steer[-1 - steps]
    world.reset(np.array([0]))
    assert world.read().y[0] == 50


def test_its_driver_keeps_the_contract(tmp_path):
    (rig := tmp_path / "rig.toml").write_text('world.name="whipple"\nbicycle.driver="sim-bicycle"')
    assert_kept(open_rig(rig), "bicycle")


def test_it_passes_gymnasiums_checker_on_a_path():
    world = WhippleSettings(follow_path=True, gusts=10, rider_change=0.2)
    check_env(
        BicycleEnvironment(world, ride=RideSettings(steer_by="pursuit")), skip_render_check=True
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"rig.bicycle.max_pedal": 100}, "constant speed"),
        ({"rig.world": {"follow_path": True, "random_waypoints": 2}}, "fixed waypoints"),
        ({"rig.world": {"follow_path": True, "waypoints": [[50, 50]]}}, "5 cm from the one"),
        ({"rig.world": {"follow_path": True, "waypoints": [[1e6, 0]]}}, "at most 10,000 m"),
        ({"learner.action_spreads": {"shifts": 1}}, "shifts"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        trialtree.check("bicycle", preset="whipple", settings=settings)


def test_a_path_through_points_of_a_circle_is_that_circle():
    points = 10 * np.exp(2j * np.pi * (np.arange(17) % 16) / 16)
    path = Path(np.column_stack([points.real, points.imag]), 0.5)
    assert path.length == pytest.approx(20 * np.pi, rel=1e-4)
    assert path.position(np.array([5 * np.pi])) == pytest.approx(10j, abs=2e-3)


@pytest.mark.parametrize(("swerve", "followed"), [(0.6, True), (0.8, False)])
def test_progress_keeps_to_its_branch_and_measures_the_distance_to_the_path(swerve, followed):
    path = Path(EIGHT, tolerance=0.5)
    along = np.arange(0.1, path.length + 0.2, 0.1)
    on_path = path.position(along)
    ride = on_path + 1j * np.gradient(on_path, 0.1) * swerve * np.sin(along / 3)
    progress, distances = PathProgress(path, 1), []
    for position in ride:
        progress.update(np.array([position.real]), np.array([position.imag]))
        distances.append(progress.distance[0])
    nearest, _ = KDTree(path.outline(20_000)).query(np.column_stack([ride.real, ride.imag]))
    assert distances == pytest.approx(along, abs=0.15)
    assert progress.rms_error[0] == pytest.approx(np.sqrt(np.mean(nearest**2)), rel=0.02)
    assert progress.followed[0] == followed


@pytest.mark.parametrize(
    ("speed", "waypoint", "lean"),
    [
        (7, (-1, 7), np.arctan(49 / 25 / 9.81)),  # It lies on a circle of radius 25 m.
        (7, (100, 0), -np.radians(17)),
        (2, (100, 0), -np.arctan(4 / 3 / 9.81)),  # The tightest turn has a radius of 3 m.
        (7, (10, 0), 0),  # A turn could only circle it.
    ],
)
def test_pursuit_asks_for_the_lean_of_the_arc_to_the_waypoint(speed, waypoint, lean):
    readings = Readings(*np.array([[0, 0, 0, 0, 0, speed, 0, 0, 0]], float).T)
    settings = RideSettings(steer_by="pursuit")
    ride = Ride(settings, BicycleSettings(), np.array([[waypoint]], float), readings)
    asked = [ride.step(readings)[0].observations[0, 5] for _ in range(41)]
    assert asked[-1] == pytest.approx(lean)
    assert asked[0] == pytest.approx(np.sign(lean) * np.radians(17) * DT)
