import numpy as np
import pytest

from tests.drivers.robots.judge import in_bullet
from tests.support import ROOT, require
from trialtree.core.constants import GRAVITY
from trialtree.core.errors import InputError, LimitError
from trialtree.core.geometry import transform
from trialtree.drivers.robots.description import BUILT_IN
from trialtree.drivers.robots.model import load_model, tool_down

DATA = ROOT.parent / "shared/data"
MAKERS = {
    "so101": (DATA / "so101/so101_new_calib.urdf", {}),
    "ur5e": (DATA / "ur5e/ur5e.urdf", {"tool": {"gripper": "parallel"}}),
}


def configurations(model, count):
    return model.joint_range.sample(np.random.default_rng(0), count)


def makers_file(name):
    require(MAKERS[name][0].exists(), "the makers' models in ../shared/data")
    return MAKERS[name][0]


@pytest.mark.parametrize("name", BUILT_IN)
def test_poses_and_gravity_agree_with_pybullet(name):
    model = load_model(name, base="behind")
    with in_bullet(model.urdf, model.base[:3, 3]) as arm:
        arm.bullet.setGravity(0, 0, -GRAVITY)
        still = [0.0] * (len(model.joint_names) + len(model.fingers.joint_names))
        for angles in configurations(model, 5):
            arm.set(model.joint_names, angles)
            expected = arm.pose(model.tip_link) @ model.tool
            np.testing.assert_allclose(model.forward(angles), expected, atol=1e-6)
            positions = [*angles, *still[len(angles) :]]
            torques = arm.bullet.calculateInverseDynamics(arm.body, positions, still, still)
            np.testing.assert_allclose(model.gravity(angles), torques[: len(angles)], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "link", "turn"), [("so101", "gripper_frame_link", 90), ("ur5e", "tool0", 90)]
)
def test_our_description_moves_and_weighs_as_the_makers_does(name, link, turn):
    model = load_model(name, tool={"gripper": "none"} if name == "ur5e" else {})
    with in_bullet(makers_file(name)) as theirs, in_bullet(model.urdf) as ours:
        for angles in configurations(model, 20):
            theirs.set(model.joint_names, angles)
            turned = model.forward(angles) @ transform(
                rpy=(0, 0, np.radians(turn) * (name == "ur5e" or -1))
            )
            np.testing.assert_allclose(turned, theirs.pose(link), atol=3e-5)
        for joint in model.joint_names:
            facts = []
            for arm in (ours, theirs):
                mass, _, moments, centre, *_ = arm.bullet.getDynamicsInfo(
                    arm.body, arm.joints[joint]
                )
                facts.append([*arm.infos[arm.joints[joint]][8:10], mass, *sorted(moments), *centre])
            np.testing.assert_allclose(facts[0][:6], facts[1][:6], rtol=0.01)
            np.testing.assert_allclose(facts[0][6:], facts[1][6:], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", MAKERS)
def test_our_shapes_reach_as_low_as_the_makers_meshes(name):
    limits = {"all": {"max_speed": 3}}
    theirs = load_model(str(makers_file(name)), limits=limits, **MAKERS[name][1])
    ours = load_model(name)

    def lowest(model, angles):
        frames = model.chain.frames(angles)
        heights = np.full((len(angles), len(model.home)), np.inf)
        for part in model._description.parts:
            if part.joint and "parallel" not in part.name:
                row = frames[:, part.joint - 1, 2]
                height = (row[:, :3] @ part.vertices.T).min(axis=1) + row[:, 3]
                heights[:, part.joint - 1] = np.minimum(heights[:, part.joint - 1], height)
        return heights

    spare = lowest(theirs, angles := configurations(ours, 500)) - lowest(ours, angles)
    assert spare.min() > -0.002
    assert spare.max() < 0.03


def test_the_jacobian_is_the_derivative_of_the_pose():
    model = load_model("panda", base={"rpy_deg": [10, 20, 30]})
    [angles], step = configurations(model, 1), 1e-6
    pose = model.forward(angles)
    rates = (model.forward(angles + step * np.eye(7)) - pose) / step
    spins = rates[:, :3, :3] @ pose[:3, :3].T
    expected = np.vstack([rates[:, :3, 3].T, spins[:, 2, 1], spins[:, 0, 2], spins[:, 1, 0]])
    np.testing.assert_allclose(model.jacobian(angles), expected, atol=1e-5)


@pytest.mark.parametrize("name", BUILT_IN)
def test_it_solves_poses_that_it_can_take_from_near_and_far(name):
    model = load_model(name)
    for index, angles in enumerate(configurations(model, 10)):
        near = angles + 0.05 if index % 2 else None
        found = model.inverse(target := model.forward(angles), near)
        assert model.joint_range.contains(found)
        np.testing.assert_allclose(model.forward(found), target, atol=2e-3)
        assert near is None or np.abs(found - angles).max() < 0.5


@pytest.mark.parametrize("name", BUILT_IN)
def test_set_behind_the_bench_it_waits_pointing_down_and_reaches_around_the_origin(name):
    model = load_model(name, base="behind")
    np.testing.assert_allclose(model.forward(model.home)[:3, :3], np.diag([1, -1, -1]), atol=1e-3)
    for x, y in 0.1 * model.reach * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
        angles = model.inverse(target := tool_down((x, y, 0.012), 0.5))
        np.testing.assert_allclose(model.forward(angles), target, atol=2e-3)
        model.collisions.require_clear(angles)


def test_five_joints_keep_the_position_and_tilt_no_more_than_allowed():
    target = tool_down((0.25, 0.05, 0.13))
    pose = load_model("so101").forward(load_model("so101").inverse(target))
    np.testing.assert_allclose(pose[:3, 3], target[:3, 3], atol=2e-4)
    assert 5 < np.degrees(np.arccos(-pose[2, 2])) < 30
    with pytest.raises(LimitError, match="cannot reach"):
        load_model("so101", max_tilt_deg=5).inverse(target)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (tool_down((2, 0, 0)), "cannot reach"),
        (tool_down((0.9, 0, 0.3)), "cannot reach"),
        (tool_down((np.nan, 0, 0)), "finite"),
        (2 * np.eye(4), "rotation"),
    ],
)
def test_a_pose_that_it_cannot_take_is_refused(target, message):
    with pytest.raises(LimitError, match=message):
        load_model("panda").inverse(target)


def test_the_rigs_limits_tighten_the_makers():
    limits = {"all": {"max_speed": 2.5}, "panda_joint1": {"max": 1, "max_acceleration": 3}}
    model = load_model("panda", limits=limits)
    assert model.max_speeds.tolist() == [2.175] * 4 + [2.5] * 3
    assert (model.joint_range.high[0], model.max_accelerations[0]) == (1, 3)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("so-101", {}, "did you mean 'so101'"),
        ("so101", {"limits": {"elbow": {"max": 1}}}, "did you mean 'elbow_flex'"),
        ("so101", {"limits": {"elbow_flex": {"max_speed": 9}}}, "beyond the description's 4"),
        ("so101", {"limits": {"all": {"min": 2}}}, "must be below its max"),
        ("so101", {"tool": {"link": "hand"}}, "tool.link: unknown link"),
        ("so101", {"home": [0, 0]}, "home: it needs 5 numbers"),
        ("so101", {"home": [0, 1.5, 0, 0, 0]}, "home: .* the bench"),
    ],
)
def test_a_mistake_in_the_settings_is_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        load_model(name, **settings)
