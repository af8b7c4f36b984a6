"""A program that follows a release's docs keeps working. Add to these lists, and never cut them."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest

import trialtree
from tests.support import ROOT, slow

SHOWN_NAMES = {
    "trialtree": """Actor Box Camera Command Config Device Failure Frame Mark Objective Problem
        Proposer Scene SimulatedDevice Skill Target Task TaskSettings TrialStatus Verdict Viewer
        World check evaluate node port resume rows run sweep timer write_report""",
    "trialtree.core.errors": """DeviceError InputError LimitError StorageError TreeError
        TrialtreeError""",
    "trialtree.drivers.contract": "ways",
    "trialtree.drivers.gripper": "Gripper",
    "trialtree.drivers.polled": "PolledDevice",
    "trialtree.drivers.serial_link": "SerialLink",
    "trialtree.drivers.table": "DrawnFaceCamera FaceSource",
    "trialtree.drivers.video_file": "read_video",
    "trialtree.perception.bottle_finder": "BottleView",
    "trialtree.perception.faces.emotions": "Emotion",
    "trialtree.perception.flip": "measure_flip",
    "trialtree.sims.bicycle.environment": "BicycleEnvironment BicycleVectorEnvironment",
    "trialtree.sims.bullet": "STEP Bullet pybullet",
    "trialtree.sims.desk.environment": "DeskEnvironment",
    "trialtree.sims.glide": "Glide",
    "trialtree.sims.table.portrait": "Person Sitting act_out portrait",
    "trialtree.skills.faces": "FaceCalibration",
    "trialtree.trees.ball_throw": "BallSettings problem task",
    "trialtree.trees.bottle_flip": "problem task",
    "trialtree.trees.throwing": "ROLES",
}
RELEASED_EXAMPLES = [
    ("bottle-flip", {"tree": "1-recovery/tree.xml"}),
    ("2-nearest-mark", {}),
    ("3-face-reward", {}),
    ("4-cma-es", {}),
    ("5-serial-slide", {}),
    ("6-push", {}),
    ("gymnasium", {"learner": "ddpg", "config": "7-pendulum/config.toml"}),
    ("new-task", {}),
    ("bottle-flip", {"config": "other-world.toml"}),
    slow("bottle-flip", {"config": "rendered-camera.toml"}),
    ("ball-throw", {"config": "other-ball-world.toml"}),
    ("ball-throw", {"learner": "ballistic-miss", "config": "ball-camera.toml"}),
    ("bicycle", {"learner": "ddpg", "config": "bicycle-pedals.toml"}),
    ("bicycle", {"learner": "ddpg", "config": "bicycle-waypoints.toml"}),
]


@pytest.mark.parametrize("module", SHOWN_NAMES)
def test_every_name_that_the_released_docs_and_examples_show_imports(module):
    imported = import_module(module)
    assert [name for name in SHOWN_NAMES[module].split() if not hasattr(imported, name)] == []


@pytest.mark.parametrize(("task", "options"), RELEASED_EXAMPLES, ids=str)
def test_the_released_examples_run_unchanged(task, options, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/fixtures/released-examples.tar.xz", filter="data")
    monkeypatch.chdir("examples")
    task = Path(task).resolve() if Path(task).is_dir() else task
    rows = list(trialtree.rows(trialtree.run(task, trials=2, **options).run))
    assert len(rows) == 2
    assert "completed" in {row["status"] for row in rows}
