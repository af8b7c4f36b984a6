import tomllib
from pathlib import Path

import pytest

from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.launcher.workbench import calibrate as calibrating
from trialtree.launcher.workbench.calibrate import Procedure, calibrate

TASKS = {"bottle": "bottle_flip", "ball": "ball_throw"}


@pytest.mark.parametrize("item", ["bottle", "ball"])
def test_a_calibration_records_its_picture_size_and_mixes_with_no_other(item, monkeypatch):
    monkeypatch.setitem(
        calibrating.PROCEDURES, item, Procedure(lambda *_: {}, calibrating.PROCEDURES[item].roles)
    )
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
