"""A user's task brings its own calibration procedures, captures and commands."""

import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trialtree.core.errors import InputError
from trialtree.launcher.cli import app
from trialtree.launcher.template import new_task

ADDITIONS = '''
from dataclasses import replace

import numpy as np
from trialtree import Camera, Capture, NewFile, Procedure


def brightness(bench):
    bench.confirm("Switch the lamp on.")
    return {
        "calibration.height": np.array(bench.photograph().shape)[0],
        "calibration.ruler": bench.size,
        "calibration.notes": NewFile("notes.txt", lambda path: path.write_text("lamp on")),
    }


def greet(name: str, times: int = 1):
    """Say hello."""
    print(f"hello {name} " * times)


task = replace(
    task,
    procedures={"lamp": Procedure(brightness, {"camera": Camera}, moves=False, size=0.5)},
    captures={"lids": Capture(lambda _, label: print(label), ["on", "off"], {"camera": Camera})},
    commands={"greet": greet},
)
'''


def call(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


@pytest.fixture(autouse=True)
def own_task():
    new_task(Path("mine"))
    Path("mine/task.py").write_text(Path("mine/task.py").read_text() + ADDITIONS)
    flip = Path(__file__).parents[3] / "trees/bottle_flip/sim.toml"
    Path("rig.toml").write_text(f'extends = "{flip}"\n')


def test_its_procedure_writes_numbers_and_files_into_the_rig():
    call("calibrate", "lamp", "--rig", "rig.toml", "--task", "mine", "--size", "0.2")
    written = tomllib.loads(Path("rig.toml").read_text())["calibration"]
    assert written == {"height": 376, "ruler": 0.2, "notes": str(Path("notes-0001.txt").resolve())}
    assert Path("notes-0001.txt").read_text() == "lamp on"


def test_a_wrong_or_missing_name_lists_its_procedure():
    with pytest.raises(InputError, match="did you mean 'lamp'"):
        call("calibrate", "lamb", "--rig", "rig.toml", "--task", "mine")
    with pytest.raises(InputError, match=r"fits: .*joints, lamp, lens, ramp$"):
        call("calibrate", "--rig", "rig.toml", "--task", "mine")


def test_its_series_is_arranged_for_each_picture_and_sorted_by_label():
    done = call("capture", "--rig=rig.toml", "--task=mine", "--series=lids", "--count=2")
    assert done.stdout.split()[::2] == ["on", "on", "off", "off"]
    assert sorted(str(path) for path in Path("captures").rglob("*.png")) == [
        f"captures/{label}/picture-000{n}.png" for label in ("off", "on") for n in (1, 2)
    ]


def test_its_command_is_listed_and_takes_its_own_options():
    assert "Say hello." in call("tool", "mine").stdout
    assert "--times" in call("tool", "mine", "greet", "--help").stdout
    assert call("tool", "mine", "greet", "Ada", "--times", "2").stdout == "hello Ada hello Ada \n"
    assert call("tool", "mine", "great").exit_code == 2
    with pytest.raises(InputError, match="no commands of its own"):
        call("tool", "bicycle")
