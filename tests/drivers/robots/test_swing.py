import cmath

import numpy as np
import pytest

from tests.support import STANDING_THROW
from trialtree.core.errors import LimitError
from trialtree.drivers.robots.swing import plan_brake
from trialtree.drivers.robots.throw_plane import throw_plane


def integrate(trajectory, steps=400):
    """Angles and speeds by small steps, from the accelerations alone."""
    lengths = np.repeat(trajectory.durations / steps, steps)[:, None]
    gains = np.repeat(trajectory.accelerations, steps, axis=0) * lengths
    speeds = np.cumsum(gains, axis=0)
    return trajectory.start + np.cumsum((speeds - gains / 2) * lengths, axis=0), speeds


def chain(model, angles, payload=0.0):
    """Each joint's position as a complex number."""
    points, heading = [1j * model.shoulder_height], -1j
    for length, angle in zip(np.add((0.3, 0.27, 0.07), (0, 0, payload)), angles, strict=True):
        heading *= cmath.exp(1j * angle)
        points.append(points[-1] + length * heading)
    return points


def valid_throws(flip, count):
    rng, problem = np.random.default_rng(0), flip.problem
    return [problem.random_point(rng) for _ in range(count)]


def test_all_joints_reach_their_angle_and_speed_as_the_fingers_open(flip):
    for throw in valid_throws(flip, 100):
        swing = flip.swing(throw)
        state = swing.at(swing.open_at + flip.arm.settings.gripper_lead)
        np.testing.assert_allclose(np.degrees(state).ravel(), throw, atol=1e-6)


def test_an_accepted_swing_keeps_every_limit_until_it_has_stopped(flip):
    model, sizes = flip.arm.model, flip.arm.planar
    for throw in valid_throws(flip, 60):
        swing = flip.swing(throw)
        angles, speeds = integrate(swing)
        assert ((model.joint_range.low <= angles) & (angles <= model.joint_range.high)).all()
        assert (np.abs(speeds) <= model.max_speeds + 1e-9).all()
        assert (np.abs(swing.accelerations) <= model.max_accelerations + 1e-9).all()
        np.testing.assert_allclose(speeds[-1], 0, atol=1e-9)
        np.testing.assert_allclose(angles[-1], swing.angles[-1], atol=1e-9)
        heights = [p.imag for pose in angles[::4] for p in chain(sizes, pose, sizes.payload_length)]
        assert min(heights) > sizes.clearance


@pytest.mark.parametrize(
    ("throw", "reason"),
    [
        ([10, 70, 0, 20, -40, 1200], "wrist would need 20.9 rad/s"),
        ([10, 70, 160, 0, 0, 0], "wrist.*outside"),
        ([10, 70, 120, 0, 0, 800], "wrist.*outside"),  # Only while braking.
        ([10, 70, -100, 0, 0, 800], "wrist.*outside"),  # Only while winding up.
        ([0, 0, 0, 0, 0, 0], "hit the bench"),
        ([0, 55, 30, 0, -400, 0], "hit the bench"),  # Only while braking.
        ([np.nan, 70, 15, 20, -40, 700], "not a number"),
    ],
)
def test_an_unsafe_swing_is_refused_with_its_reason(flip, throw, reason):
    with pytest.raises(LimitError, match=reason):
        flip.swing(throw)


def test_braking_at_any_moment_stays_on_the_checked_path(flip):
    model, swing = flip.arm.model, flip.swing(STANDING_THROW)
    path, _ = integrate(swing, steps=3000)
    for time in np.linspace(0, swing.duration, 50):
        brake = plan_brake(*swing.at(time), model.max_accelerations)
        np.testing.assert_allclose(brake.speeds[-1], 0, atol=1e-9)
        assert np.linalg.norm(path - brake.angles[-1], axis=1).min() < 0.002


def test_finger_position_and_velocity_match_a_chain_of_complex_numbers(flip):
    model, rng = throw_plane(flip.arm.model), np.random.default_rng(0)
    for angles, speeds in rng.normal(size=(20, 2, 3)):
        points = model.joint_positions(angles) @ (1, 1j)
        np.testing.assert_allclose(points, chain(model, angles), atol=1e-12)
        velocity = (chain(model, angles + 1e-7 * speeds)[-1] - points[-1]) / 1e-7
        assert model.finger_velocity(angles, speeds) @ (1, 1j) == pytest.approx(velocity, abs=1e-5)
