"""The skills that move an arm, on the arms of a scene."""

import numpy as np
import pytest

from tests.skills.benches import bench, block
from tests.support import slow
from trialtree.core.errors import InputError, TreeError
from trialtree.core.trial import TrialStatus

ARMS = ["so101", slow("panda"), slow("ur5e"), slow("iiwa"), slow("xarm6")]
WALL = block(y=0.06, size=(0.1, 0.04, 0.05), more="fixed = true")


def motions(scene, monkeypatch):
    """The trajectories that the arm is given from now on."""
    given, follow = [], scene.arm._follow
    monkeypatch.setattr(scene.arm, "_follow", lambda each: given.append(each) or follow(each))
    return given


@pytest.mark.parametrize("model", ARMS)
def test_the_tool_goes_to_a_pose_along_a_straight_line_and_home(model, monkeypatch):
    with bench(model=model) as scene:
        given = motions(scene, monkeypatch)
        scene.run('<MoveTo at="0;-0.05;0.03" offset="0;0;0.02" yaw="30"/><ReadArm yaw="{yaw}"/>')
        assert scene.tool[:3, 3] == pytest.approx([0, -0.05, 0.05], abs=3e-4)
        assert scene.tool[:3, 2] == pytest.approx([0, 0, -1], abs=0.01)
        assert scene.keys["yaw"] == pytest.approx(30, abs=2)
        scene.run('<MoveLine to="0;0.05" speed="0.1"/>')
        path = scene.arm.model.forward(given[-1].angles)[:, :3, 3]
        assert np.abs(path[:, [0, 2]] - [0, 0.05]).max() < 1e-3
        assert given[-1].duration == pytest.approx(1, abs=0.1)
        scene.run('<MoveLine by="0;0;-0.01"/>')
        assert scene.tool[:3, 3] == pytest.approx([0, 0.05, 0.04], abs=3e-4)
        scene.run("<MoveJoints/>")
        assert scene.arm.commanded == pytest.approx(scene.arm.model.home)


def test_angles_are_in_degrees_and_a_tilt_swings_the_tip_towards_the_heading():
    with bench(model="panda") as scene:
        scene.run('<MoveJoints angles="10;-40;0;-130;0;90;45"/><ReadArm angles="{angles}"/>')
        assert scene.keys["angles"] == pytest.approx([10, -40, 0, -130, 0, 90, 45], abs=0.5)
        scene.run('<MoveTo at="0;0;0.2" yaw="90" tilt="30"/>')
        assert scene.tool[:3, 2] == pytest.approx([0, 0.5, -(0.75**0.5)], abs=0.01)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<MoveTo at="5;0;0.1"/>', "cannot reach"),
        ('<MoveTo at="0;0;-0.01"/>', "bench"),
        ('<MoveTo at="0;0;0.1" pace="0"/>', "pace must be above zero"),
        ('<MoveLine by="0;0;-2"/>', "reach"),
        ('<MoveLine by="0;0;0.01" speed="-1"/>', "above zero"),
        ('<Pick at="0;0;0.002"/>', "bench"),
        ('<Pick at="0;0;0.02" clearance="-0.01"/>', "negative"),
        ('<Push at="0;0;0.02" to="2;0"/>', "reach"),
        ('<Push at="0;0;0.02" by="0;0"/>', "somewhere to go"),
        ('<Strike at="0;0;0.02" heading="90" speed="5"/>', "m/s, not 5"),
        ('<PlayMotion points="0;0;0.1; 0;0.1;0.1" durations="0.01"/>', "limit"),
        ('<PlayMotion points="0;0;0.1; 0;0.1;0.1" durations="0"/>', "above zero"),
        ('<PlayMotion points="0;0;0.1; 0;0.1;-0.02; 0;0.2;0.1" durations="3"/>', "bench"),
        ('<PlayMotion points="0;0;0.1; 0;0.1;0.1" durations="1" release="1.2"/>', "let go"),
    ],
)
def test_a_request_that_is_refused_at_any_stage_moves_nothing(body, cause, monkeypatch):
    with bench() as scene:
        given = motions(scene, monkeypatch)
        failure = scene.run(body)
        assert failure.status is TrialStatus.REFUSED
        assert cause in str(failure)
        assert not given
        assert scene.world.time == 0


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ('<MoveTo at="0.1"/>', InputError, "at: needs x;y or x;y;z, not '0.1'"),
        ('<ReadArm x="{x}"/><MoveLine by="{x};0;0;0"/>', InputError, "by: needs x;y or x;y;z"),
        ('<MoveTo at="pad"/>', InputError, "nor a key like {pad}"),
        ("<MoveLine/>", InputError, "exactly one of to and by"),
        (
            '<ReadArm angles="{a}"/><MoveTo at="{a}"/>',
            TreeError,
            "needs x;y or x;y;z, not 6 numbers",
        ),
        ('<MoveJoints angles="1;2"/>', TreeError, "has 6 joints, but 2 angles"),
        ('<MoveJoints angles="0;0;999;0;0;0"/>', TreeError, "elbow"),
        ('<PlayMotion points="0;0;0.1;0" durations="1"/>', TreeError, "needs 3 numbers for each"),
        ('<PlayMotion points="0;0;0.1;0;0;0.2" durations="1;2"/>', TreeError, "durations: needs"),
        (
            '<ForceSuccess><Locate object="thing" yaw="{a}"/></ForceSuccess>'
            '<Pick at="0;0;0.02" yaw="{a}"/>',
            TreeError,
            "'a', which has not been written",
        ),
    ],
)
def test_a_mistake_in_the_tree_ends_the_run_with_its_cause(body, error, message):
    with bench() as scene, pytest.raises(error, match=message):
        scene.run(body)


@pytest.mark.parametrize("skill", ["MoveLine", "MoveUntilContact"])
def test_halting_stops_the_arm_and_the_next_motion_goes_on_from_there(skill):
    with bench() as scene:
        line = f'<{skill} by="0;0.2;0" speed="0.1"/>'
        scene.run('<MoveTo at="0;0;0.1"/>')
        scene.run(f'<ForceSuccess><Timeout msec="500">{line}</Timeout></ForceSuccess>')
        scene.rig.sleep(2)
        assert scene.arm.pose[1, 3] == pytest.approx(0.05, abs=0.01)
        assert scene.run('<MoveLine to="0;0"/>') is None


@pytest.mark.parametrize("model", ARMS)
def test_it_stops_at_a_wall_near_the_force_that_was_asked_for(model):
    with bench(WALL + "[world.referee]\nmax_force = 100", model) as scene:
        start = '<CloseGripper/><MoveTo at="0;-0.03;0.06"/><MoveLine to="0;0.015;0.03" yaw="90"/>'
        touch = '<MoveUntilContact by="0;0.08;0" force="4" y="{y}" distance="{went}"/>'
        assert scene.run(start + touch) is None
        assert 0.02 < scene.keys["y"] < 0.04  # The wall's face, less half a finger.
        assert scene.keys["went"] == pytest.approx(scene.keys["y"] - 0.015, abs=0.005)
        assert 3 < scene.verdict.measurements["peak_force"] < 15
        assert np.linalg.norm(scene.arm.force) < 5
        missed = scene.run('<MoveUntilContact by="0;-0.005;0" force="30"/>')
        assert (missed.status, "touched nothing" in str(missed)) == (TrialStatus.UNOBSERVED, True)


@pytest.mark.parametrize("model", ARMS)
def test_a_motion_passes_its_via_points_on_time_and_lets_go(model, monkeypatch):
    with bench(model=model) as scene:
        given = motions(scene, monkeypatch)
        scene.run(
            '<CloseGripper/><PlayMotion points="-0.05;0;0; 0;0.01;0.02; 0.05;0;0" at="0;0;0.04" '
            'yaw="90" turns="-90" durations="0.4;0.6" release="0.5" released_at="{at}"/>'
        )
        reached = scene.arm.model.forward(given[-1].at(np.array([0, 0.4, 1]))[0])[:, :3, 3]
        wanted = [[0, -0.05, 0.04], [-0.01, 0, 0.06], [0, 0.05, 0.04]]
        np.testing.assert_allclose(reached, wanted, atol=5e-4)
        assert given[-1].open_at == pytest.approx(0.5)
        scene.rig.finish(scene.gripper.confirm_open())
        assert scene.gripper.opened_at == pytest.approx(scene.keys["at"])


def test_a_motion_in_joint_space_shares_one_duration_between_its_segments(monkeypatch):
    with bench(model="so101") as scene:
        given = motions(scene, monkeypatch)
        points = "0;-20;10;60;0; 20;-20;0;60;0; 10;-30;10;60;40"
        scene.run(f'<PlayMotion space="joint" points="{points}" durations="2"/>')
        assert np.degrees(given[-1].at(1.0)[0]) == pytest.approx([20, -20, 0, 60, 0])
        assert given[-1].duration == pytest.approx(2)
