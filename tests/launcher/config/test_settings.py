import json
from pathlib import Path

import pytest

import trialtree
from trialtree.core.errors import InputError
from trialtree.launcher.catalogue import TASKS
from trialtree.launcher.cli.assignments import parse_assignments
from trialtree.trees.task import RIGS

SIM = (TASKS["bottle-flip"].folder / "sim.toml").read_text()
ARM = (RIGS / "sim-throwing-arm.toml").read_text()


def resolved(**options):
    run = trialtree.run("bottle-flip", trials=1, **options).run
    return json.loads((run / "run.json").read_text())["settings"]


def test_set_beats_the_config_file_which_beats_the_preset_and_the_rest_stays():
    Path("my.toml").write_text("[objective]\nspin.weight = 2\nlanding_angle.value = 95")
    settings = {"objective.landing_angle.value": 85}
    assert resolved(preset="paper", config="my.toml", settings=settings)["objective"] == {
        "landing_angle": {"value": 85, "weight": 10},
        "spin": {"value": 250, "weight": 2},
        "horizontal_speed": {"value": 0, "weight": 0},
    }


def test_a_value_is_toml_or_else_a_word():
    texts = ["a=1.5", "b = [1, 2]", "c=sim-arm", "d=true", "e=x=y"]
    assert parse_assignments(texts) == {
        "a": 1.5,
        "b": [1, 2],
        "c": "sim-arm",
        "d": True,
        "e": "x=y",
    }


def test_a_rig_saved_on_windows_gives_the_same():
    Path("내 rig.TOML").write_text(SIM, encoding="utf-8-sig", newline="\r\n")
    assert resolved(rig="내 rig.TOML") == resolved()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("delay = 0.02", "dealy = 0.02", "gripper.dealy: .*did you mean 'delay'"),
        ("delay = 0.02", "delay = -1", "gripper.delay: should be greater than or equal to 0"),
        ("delay = 0.02", "delay = nan", "gripper.delay: should be a finite number"),
        ("delay = 0.02", "delay = 0,02", "not valid TOML.*line"),
        ("fill =", "fil =", "world.bottle.fil: .*did you mean 'fill'"),
        ("length = 0.30", "", "arm.shoulder.length: is required"),
        ("payload_length = 0.21", "payload_length = 0.6", "arm: .*touches the table"),
        ("sim-throwing-arm", "sim-throwing", "extends: .*did you mean 'sim-throwing-arm.toml'"),
        ("sim-throwing-arm", "rig", "extends itself"),
        ('"sim-arm"', '"simarm"', "arm.driver: .*did you mean 'sim-arm'"),
        ('"sim-arm"', '"sim-gripper"', "arm.driver: .*needs an? Arm here. Valid: .*sim-arm"),
        ("[camera]", "[camra]", "camera.driver: .*needs a Camera"),
        ("[calibration]", "[calibraton]", "calibraton: .*did you mean 'calibration'"),
        ("[world]", "lanes = 2\n[world]", "lanes: .*at most 1"),
    ],
)
def test_a_mistake_in_a_rig_names_the_file_the_key_and_what_is_valid(old, new, message):
    Path("rig.toml").write_text(SIM.replace(old, new))
    Path("sim-throwing-arm.toml").write_text(ARM.replace(old, new))
    culprit = "rig" if old in SIM else "sim-throwing-arm"
    with pytest.raises(InputError, match=rf"^{culprit}\.toml: {message}"):
        trialtree.check("bottle-flip", rig="rig.toml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rig.gripper.delay": "slow"}, r"--set: rig\.gripper\.delay: .*'slow'"),
        ({"rig.gripper": 3}, r"--set: rig\.gripper: should be a table"),
        ({"objective": 3}, "--set: objective: should be a table of landing_angle"),
        ({"starts": [[1, 2]]}, r"--set: starts\.0\.2: is required"),
        ({"lerner.noise": 1}, "--set: lerner: .*did you mean 'learner'"),
    ],
)
def test_the_source_that_set_a_bad_value_is_blamed(settings, message):
    with pytest.raises(InputError, match=message):
        trialtree.check("bottle-flip", settings=settings)


def test_a_file_that_is_not_utf_8_is_named():
    Path("my.toml").write_text("threads = 1", encoding="utf-16")
    with pytest.raises(InputError, match=r"my\.toml: not UTF-8"):
        trialtree.check("bottle-flip", config="my.toml")
