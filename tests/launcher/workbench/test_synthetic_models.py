import shutil
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.core.images import write_picture
from trialtree.launcher.workbench.calibrate import calibrate
from trialtree.perception.desk.segmenter import SHIPPED, Segmenter
from trialtree.perception.faces.model import drawn_model

STORED = ROOT / "tests/fixtures/format-1"
ALLOW = {"rig.calibration.allow_synthetic_models": True}
WEBCAM = {"rig.face.driver": "webcam"}


@pytest.fixture
def desk():
    """A rig file whose camera is not simulated."""
    write_picture(Path("desk.png"), np.zeros((180, 320, 3), np.uint8))
    Path("rig.toml").write_text(
        'extends = "sim-desk.toml"\nteacher.driver = "sim-desk-teacher"\n'
        + "".join(
            f'{role} = {{ driver = "picture-file", path = "desk.png" }}\n'
            for role in ("camera", "goal")
        )
    )
    return "rig.toml"


@pytest.mark.parametrize("model", ["shipped", "copied", "trained", "format 1"])
def test_a_segmenter_of_renders_reads_a_real_camera_only_when_asked_to(desk, model):
    Segmenter().save(Path("trained"))
    shutil.copy(SHIPPED, "copied")
    shutil.copy(STORED / "segmenter.safetensors", "format 1")
    settings = {} if model == "shipped" else {"rig.calibration.segmenter": model}
    for start in (trialtree.check, trialtree.run):
        with pytest.raises(InputError, match=r"only seen renders.*fine-tune.*allow_synthetic"):
            start("tidy-up", rig=desk, settings=settings)
    trialtree.check("tidy-up", rig=desk, settings=settings | ALLOW)


def test_a_segmenter_of_photographs_needs_no_asking(desk):
    (segmenter := Segmenter.load()).has_seen_photographs = True
    segmenter.save(Path("mine"))
    trialtree.check("tidy-up", rig=desk, settings={"rig.calibration.segmenter": "mine"})


@pytest.mark.parametrize(
    "model",
    [drawn_model("gradients"), drawn_model("eigenfaces"), STORED / "face.safetensors"],
)
def test_a_model_of_drawn_faces_reads_a_real_camera_only_when_asked_to(model):
    settings = WEBCAM | {"rig.calibration.faces": shutil.copy(model, "mine")}
    with pytest.raises(InputError, match=r"only seen drawn faces.*calibrate face.*allow_synthetic"):
        trialtree.check("table-balance", settings=settings)
    trialtree.check("table-balance", settings=settings | ALLOW)


def test_a_face_calibrated_in_the_simulator_is_still_a_drawing():
    rig = Path("rig.toml")
    rig.write_text('extends = "sim-table.toml"\nworld.partner = 3\nface.driver = "sim-face-camera"')
    calibrate("face", rig)
    with pytest.raises(InputError, match="only seen drawn faces"):
        trialtree.check("table-balance", rig=rig, settings=WEBCAM)
