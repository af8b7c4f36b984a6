import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.launcher import catalogue
from trialtree.launcher.workbench.calibrate import calibrate, find_procedure

TASKS = {"bottle": "bottle_flip", "ball": "ball_throw"}


@pytest.mark.parametrize("item", ["bottle", "ball"])
def test_a_calibration_records_its_picture_size_and_mixes_with_no_other(item, monkeypatch):
    procedures = catalogue.TASKS[TASKS[item].replace("_", "-")].procedures
    monkeypatch.setitem(procedures, item, replace(procedures[item], measure=lambda _: {}))
    rig = Path("rig.toml")
    base = ROOT / "trees" / TASKS[item] / "sim.toml"
    camera = f'camera = {{ driver = "sim-{item}-camera", width = 672 }}'
    rig.write_text(f'extends = "{base}"\n{camera}\n')
    calibrate(item, rig)
    written = tomllib.loads(rig.read_text())["calibration"]
    assert written.get("camera", written) == {"size_px": [672, 376]}
    rig.write_text(changed := rig.read_text().replace("width = 672", "width = 800"))
    with pytest.raises(InputError, match=r"is \[672, 376\], but the camera now gives \[800, 376"):
        calibrate(item, rig)
    assert rig.read_text() == changed


@pytest.mark.parametrize(
    ("rig", "table"), [("bottle-flip", "calibration"), ("ball-throw", "calibration.camera")]
)
def test_the_lens_goes_where_the_rigs_task_keeps_its_camera(rig, table):
    lens = find_procedure("lens", ROOT / f"examples/rigs/{rig}.toml", task=None)
    assert lens.measure.keywords == {"table": table}
    assert lens.picture_size_key == f"{table}.size_px"
