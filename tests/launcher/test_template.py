"""`trialtree new --arm`."""

import shutil
from pathlib import Path

import pytest

import trialtree
from tests.support import cli


@pytest.mark.parametrize("arm", ["so101", "ur5e", "panda", "iiwa", "xarm6"])
def test_it_writes_three_files_that_pass_the_check(arm):
    assert cli("new", "shove", "--arm", arm).returncode == 0
    assert {file.name for file in Path("shove").iterdir()} == {"task.toml", "tree.xml", "sim.toml"}
    trialtree.check("shove")


@pytest.mark.slow
def test_it_learns_on_a_urdf_that_has_no_gripper_and_no_speed_limits(monkeypatch):
    import pybullet_data

    shutil.copytree(Path(pybullet_data.getDataPath(), "kuka_iiwa"), "my arm")
    assert cli("new", "lab/shove", "--arm", "my arm/model.urdf").returncode == 0
    monkeypatch.chdir("lab")
    successes = [
        row["true_success"] for row in trialtree.rows(trialtree.run("shove", trials=12).run)
    ]
    assert not successes[0]
    assert all(successes[-4:])


def test_an_unknown_arm_leaves_no_folder():
    assert "did you mean 'ur5e'" in cli("new", "shove", "--arm", "ur5").stderr
    assert not Path("shove").exists()
