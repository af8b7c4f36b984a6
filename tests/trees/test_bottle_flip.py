from pathlib import Path

import pytest

import trialtree
from tests.support import ROOT, events, write_tree
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.storage.export import rows
from trialtree.launcher.storage.run_folder import RunFolder


def checkpoint(run):
    with RunFolder.read(Path(run)) as folder:
        return folder.load_checkpoint()[1]


def test_the_default_learns_to_stand_the_bottle(trained):
    assert trained.first_success <= 10
    assert trialtree.evaluate(trained.run, trials=60).success_rate >= 0.85


@pytest.mark.slow
def test_it_relearns_quickly_in_another_world(trained):
    other = ROOT / "examples/other-world.toml"
    moved = trialtree.run("bottle-flip", config=other, from_run=trained.run, trials=6)
    assert trialtree.evaluate(moved.run, trials=40).success_rate >= 0.7


@pytest.mark.slow
def test_the_papers_preset_uses_its_reward_and_improves_on_it():
    result = trialtree.run("bottle-flip", preset="paper", trials=53)
    table = list(rows(result.run))
    assert result.learner == "linear-regression"
    for row in table:
        expected = -10 * (90 - row["landing_angle"]) ** 2 - (250 - row["spin"]) ** 2
        assert row["reward"] == pytest.approx(expected)
    assert table[-1]["reward"] > table[0]["reward"] / 1.5


def test_a_trial_goes_grasp_swing_release_observe_update(trained):
    ended = [name for name, status in events(trained.run) if status == "SUCCESS"]
    wanted = ["Grasp", "Swing", "Release", "WatchFlip", "Update"]
    assert [name for name in ended if name in wanted] == wanted


def test_a_failed_grasp_is_tried_again():
    result = trialtree.run("bottle-flip", trials=8, settings={"rig.gripper.miss_rate": 0.3})
    assert result.statuses == {"completed": 8}
    assert any(("Grasp", "FAILURE") in events(result.run, trial) for trial in range(1, 9))


def test_five_failed_grasps_end_the_run_without_a_swing():
    with pytest.raises(TreeError, match=r"throw\.xml:\d+: .*Grasp: .* without the bottle"):
        trialtree.run("bottle-flip", settings={"rig.gripper.miss_rate": 1}, out="run")
    assert events("run").count(("Grasp", "FAILURE")) == 5
    assert "Swing" not in dict(events("run"))
    assert [row["status"] for row in rows("run")] == ["interrupted"]


def test_a_throw_that_the_camera_missed_is_recorded_and_teaches_nothing():
    result = trialtree.run("bottle-flip", trials=3, settings={"rig.camera.x": 9})
    for row in rows(result.run):
        assert (row["status"], row["reward"], row["success"]) == ("unobserved", None, None)
        assert row["message"] == "no bottle was seen"
    assert result.trials == 3
    assert len(checkpoint(result.run)["points"]) == 0


def test_an_unsafe_throw_is_refused_before_anything_moves(trained):
    slow = {"rig.arm.wrist.max_speed_deg_s": 100}
    result = trialtree.evaluate(
        trained.run, trials=2, settings=slow | {"starts": [[10, 80, 0] * 2]}
    )
    assert result.statuses == {"refused": 2}
    assert not {"MoveToLoadPose", "Grasp", "Swing"} & dict(events(result.run)).keys()


def test_a_starting_throw_that_the_arm_cannot_make_is_bad_input():
    with pytest.raises(InputError, match=r"starts: .* hit the bench"):
        trialtree.check("bottle-flip", settings={"starts": [[0, 0, 0, 0, 0, 0]]})


def test_a_halted_swing_is_recovered_from_with_the_bottle_still_in_hand():
    throw = '<SubTree ID="Throw" throw="{throw}" released_at="{at}"/>'
    tree = write_tree(
        f"""<Sequence>
          <Propose parameters="{{throw}}"/>
          <Selector><Timeout duration="0.3">{throw}</Timeout>{throw}</Selector>
          <WatchFlip released_at="{{at}}" view="{{calibration}}"/>
          <Score objective="{{objective}}"/><Update/>
        </Sequence>""",
        extra='<include path="throw.xml"/>',
    )
    result = trialtree.run("bottle-flip", tree=tree, trials=1)
    assert {("Swing", "INVALID"), ("Swing", "SUCCESS")} <= set(events(result.run))
    assert result.statuses == {"completed": 1}
