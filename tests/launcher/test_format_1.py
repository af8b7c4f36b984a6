"""What a release stored opens in every later one. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import pytest

import trialtree
from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.launcher.sweep.comparison import Comparison
from trialtree.launcher.viewer.run_view import RunView
from trialtree.perception.faces.model import FaceModel

STORED = ROOT / "tests/fixtures/format-1"


def test_a_run_exports_reports_replays_resumes_and_is_evaluated():
    run = Path(shutil.copytree(STORED / "sweep/runs/local-model/seed-0/run", "옮긴 run"))
    rows = [json.loads(line) for line in (STORED / "rows.jsonl").read_text().splitlines()]
    assert list(trialtree.rows(run)) == rows
    assert "image/webp" in trialtree.write_report([run]).read_text()
    frame = RunView(run).frame(2, -1, "", None)
    assert (set(frame["statuses"]), frame["sights"][-1]["title"]) == ({"s"}, "Camera")
    assert trialtree.resume(run, trials=30).recent_success_rate >= 0.8
    assert list(trialtree.rows(run))[: len(rows)] == rows
    assert trialtree.evaluate(run, trials=3).trials == 3


def test_a_sweep_is_compared():
    comparison = Comparison(Path(shutil.copytree(STORED / "sweep", "sweep")))
    assert comparison.left_out == []
    assert comparison.values("local-model", "final_rate") == pytest.approx([0])


def test_a_face_model_loads():
    assert FaceModel.load(STORED / "face.safetensors").name == "eigenfaces"


def test_a_newer_format_is_refused_and_left_alone():
    run = Path(shutil.copytree(STORED / "sweep/runs/local-model/seed-0/run", "run"))
    (run / "run.json").write_text('{"format": 2}')
    before = {file: file.read_bytes() for file in run.iterdir()}
    for use in (trialtree.resume, trialtree.evaluate, trialtree.Viewer):
        with pytest.raises(InputError, match="needs a newer Trialtree"):
            use(run)
    assert {file: file.read_bytes() for file in run.iterdir()} == before
