from dataclasses import replace

import numpy as np
import pytest

from tests.drivers.robots.judge import trial_by_random_requests
from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LimitError
from trialtree.drivers.arm import ArmSettings
from trialtree.drivers.rig import Rig
from trialtree.drivers.robots.description import BUILT_IN
from trialtree.drivers.robots.model import load_model, tool_down
from trialtree.drivers.robots.planning import (
    plan_joint_move,
    plan_line,
    plan_spline,
    plan_unfolding,
)
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.bare import KinematicArm

PARKED = np.array([0, -1.82, 1.72, 1.25, 0])  # An SO-101 at rest, folded on itself.


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_pybullet_finds_no_fault_in_any_random_request_that_is_accepted(name):
    counts = trial_by_random_requests(name, 80, seed=0, judge_refused=80)
    assert {fault for verdict, fault in counts if verdict == "accepted"} == {None}
    assert counts["accepted", None] > 25
    assert counts["refused", "bench"] > 0
    assert counts["refused", None] < 8


def test_a_thin_rod_cannot_sweep_through_a_wire_between_samples():
    tool = {"gripper": "none", "position": [0, 0, 0.3], "radius": 0.001}
    start = load_model("ur5e", tool=tool).inverse(tool_down((0.6, -0.3, 0.1)))
    for y in (-0.21, -0.037, 0.113):
        wire = {"position": [0.6, y, 0.12], "size": [0.4, 0.001, 0.001]}
        model = load_model("ur5e", tool=tool, obstacles={"wire": wire})
        with pytest.raises(LimitError, match="the tool would hit the obstacle wire"):
            model.check(plan_joint_move(model, start, start + np.eye(6)[0]))
    model.check(plan_joint_move(model, start, start - np.eye(6)[0]))


def test_a_dip_into_the_bench_between_two_clear_samples_is_found():
    model = load_model("ur5e", tool={"gripper": "none", "position": [0, 0, 0.3]})
    swing = 0.07 * np.eye(6)[3]  # The tip is lowest near the middle, by under 2 mm.
    lowest = model.inverse(tool_down((0.5, 0, 0.1))) + np.arctan2(0.0997, 0.3996) * np.eye(6)[3]
    move = plan_joint_move(model, lowest - 1.7 * swing, lowest + swing)
    heights = model.forward(move.at(np.linspace(0, move.duration, 999))[0])[:, 2, 3]
    assert 0 < heights.argmin() < 998
    load_model(model.settings.model_copy(update={"bench": heights.min() - 3e-4})).check(move)
    with pytest.raises(LimitError, match="would hit the bench"):
        load_model(model.settings.model_copy(update={"bench": heights.min() + 1e-5})).check(move)


@pytest.mark.parametrize("name", ["so101", "ur5e", "panda"])
def test_a_line_is_straight_cruises_at_its_speed_and_may_skim_the_bench(name):
    model = load_model(name, base="behind")
    start = model.inverse(tool_down((-0.03, -0.1, 0.01)))
    line = plan_line(model, start, tool_down((-0.03, 0.1, 0.01), 0.3), 0.2, exact=True)
    model.check(line)
    times, step = np.linspace(0, line.duration, 200, retstep=True)
    points = model.forward(line.at(times)[0])[:, :3, 3]
    assert np.abs(points[:, ::2] - (-0.03, 0.01)).max() < 1e-4
    assert points[-1, 1] == pytest.approx(0.1, abs=1e-5)
    assert np.diff(points[40:160, 1]) / step == pytest.approx(0.2, rel=0.01)
    with pytest.raises(LimitError, match=r"reaches .* m/s, not 5"):
        plan_line(model, start, tool_down((0, 0.1, 0.01)), 5, exact=True)
    with pytest.raises(LimitError, match="would hit the bench"):
        model.check(plan_line(model, start, tool_down((0, 0, 0.004))))


def test_a_line_along_which_a_joint_leaves_its_limit_does_not_overshoot_that():
    model = load_model("so101", base="behind")
    start = model.inverse(tool_down((0, 0.116, 0.09)))
    assert start[3] == model.joint_range.high[3]
    model.check(plan_line(model, start, tool_down((0, 0.116, 0.05))))


def test_a_line_out_of_reach_says_how_far_it_gets():
    model = load_model("ur5e")
    with pytest.raises(LimitError, match=r"cannot reach beyond \d+% of a straight line"):
        plan_line(model, model.home, tool_down((1.2, 0, 0.3)))


def test_a_spline_passes_its_via_points_and_an_overshoot_between_them_is_refused():
    model = load_model("panda")
    via = model.home + np.outer([0, 2.8, 2.8, 0], np.eye(7)[0])
    spline = plan_spline(model, [1, 4, 6, 9], via)
    np.testing.assert_allclose(spline.at(np.array([0, 3, 5, 8]))[0], via, atol=1e-9)
    assert np.abs(spline.speeds[[0, -1]]).max() < 1e-9
    with pytest.raises(LimitError, match=r"panda_joint1 cannot go to 3\."):
        model.check(spline)


def test_a_turning_point_within_one_segment_counts():
    model = load_model("panda")
    axis = np.eye(7)[0]
    there_and_back = Trajectory(model.home + 2.8 * axis, np.array([2.0]), -axis[None], axis)
    with pytest.raises(LimitError, match=r"panda_joint1 cannot go to 3\.3"):
        model.check(there_and_back)


def test_a_parked_arm_may_come_out_but_not_go_further_in():
    model = load_model("so101")
    assert not model.collisions.is_clear(PARKED[None])[0]
    assert not model.allows(plan_joint_move(model, PARKED, model.home))
    model.check(way_out := plan_unfolding(model, PARKED, model.home))
    assert way_out.angles[-1] == pytest.approx(model.home)
    with pytest.raises(LimitError, match="shoulder_lift cannot go"):
        model.check(plan_joint_move(model, PARKED, PARKED - 0.01 * np.eye(5)[1]))
    with pytest.raises(LimitError, match="starts far outside"):
        model.check(plan_joint_move(model, PARKED - np.eye(5)[1], model.home))


def test_fingers_that_start_in_the_bench_may_rise_but_not_sink():
    model = load_model("so101", base="behind")
    start = model.inverse(tool_down((0, 0, 0.001)))
    model.check(plan_line(model, start, tool_down((0, 0, 0.03))))
    with pytest.raises(LimitError, match="further than at the start"):
        model.check(plan_line(model, start, tool_down((0, 0, 0))))
    with pytest.raises(LimitError, match=r"already in the bench.*Are its base"):
        load_model("so101", bench=0.05).check(plan_joint_move(model, start, model.home))


class SaggingArm(KinematicArm):
    can_go_limp, sag = True, 0.03

    @property
    def angles(self):
        return super().angles + self.sag

    def _go_limp(self):
        pass

    def _hold(self):
        pass


def rig_of(driver=KinematicArm, **settings):
    arm = driver(ArmSettings(model="so101", **settings), clock := VirtualClock(), None)
    return Rig({"arm": arm}, clock, Config()), arm


def test_motions_start_from_what_was_commanded_unless_the_arm_was_halted_or_moved():
    rig, arm = rig_of(SaggingArm)
    rig.finish(arm.move_to(np.zeros(5)))
    assert arm.commanded == pytest.approx(np.zeros(5))
    command = arm.move_to(arm.model.home)
    rig.sleep(1)
    command.cancel()
    assert arm.commanded == pytest.approx(arm.angles)
    arm.sag = 0.5
    assert arm.commanded == pytest.approx(arm.angles)


def test_a_limp_arm_takes_no_motion_until_it_holds():
    rig, arm = rig_of(SaggingArm)
    arm.go_limp()
    with pytest.raises(LimitError, match="limp"):
        arm.move_to(np.zeros(5))
    arm.hold()
    rig.finish(arm.move_to(np.zeros(5)))
    with pytest.raises(DeviceError, match="cannot let it go limp"):
        rig_of()[1].go_limp()


def test_the_arm_refuses_before_it_moves():
    rig, arm = rig_of(max_pace=0.5, workspace={"min": [0, -0.1, 0], "max": [0.4, 0.1, 0.4]})
    home = arm.model.home
    turn = plan_joint_move(arm.model, home, home + np.eye(5)[4], 0.5)
    refusals = {
        "beyond the workspace's max y": plan_joint_move(arm.model, home, home - np.eye(5)[0], 0.5),
        "wrist_roll would need .* speed limit is 2 at a max_pace": turn.slowed(0.9),
        "acceleration limit is 15": Trajectory.through([0, 0.02], [home, home + 0.01]),
        "end at rest": Trajectory(home, turn.durations[:1], turn.accelerations[:1]),
        "rad from where": Trajectory.still(home - 0.02),
        "cannot let go at 9": replace(turn, open_at=9),
        "must be finite": replace(turn, durations=turn.durations * np.nan),
    }
    for message, trajectory in refusals.items():
        with pytest.raises(LimitError, match=message):
            arm.follow(trajectory)
        assert not arm.moving
    rig.finish(arm.move_to_pose(target := tool_down((0.2, 0.05, 0.03))))
    np.testing.assert_allclose(arm.pose, target, atol=1e-3)


@pytest.mark.parametrize("cruise", [-1e-3, 0, 5e-6, 9e-6, 2e-5])
def test_a_move_that_only_just_reaches_top_speed_stays_within_it(cruise):
    model = load_model("ur5e")
    speed, acceleration = model.max_speeds[-1], model.max_accelerations[-1]
    goal = model.home.copy()
    goal[-1] += speed**2 / acceleration + speed * cruise
    move = plan_joint_move(model, model.home, goal)
    assert np.abs(move.speeds).max() <= speed * (1 + 1e-12)
    assert move.angles[-1] == pytest.approx(goal, abs=1e-12)
    assert model.allows(move)
