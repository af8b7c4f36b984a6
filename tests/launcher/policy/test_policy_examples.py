"""The programs in examples/use-a-policy."""

import ast
import runpy

import numpy as np
import pytest

import trialtree
from tests.support import ROOT

EXAMPLES = ROOT / "examples/use-a-policy"
pytestmark = pytest.mark.slow


def test_five_lines_use_a_learned_putt(capsys):
    trialtree.run("putt", trials=15, out="runs/putt")
    assert len((EXAMPLES / "putt.py").read_text().splitlines()) == 5
    runpy.run_path(EXAMPLES / "putt.py")
    near, middle, far = map(ast.literal_eval, capsys.readouterr().out.splitlines())
    assert near["speed"] < middle["speed"] < far["speed"]
    [row] = trialtree.rows(trialtree.evaluate("runs/putt", trials=1).run)
    putt = trialtree.load_policy("runs/putt")(hole_x=row["hole_x"], hole_y=row["hole_y"])
    assert putt == pytest.approx({"speed": row["speed"], "heading": row["heading"]})


def test_onnxruntime_swings_the_pendulum_as_the_policy_would(capsys):
    run = trialtree.run("gymnasium", trials=2, settings={"rig.world.id": "Pendulum-v1"}).run
    trialtree.export_onnx(run, "pendulum.onnx")
    runpy.run_path(EXAMPLES / "pendulum.py")
    steps = np.loadtxt(capsys.readouterr().out.splitlines())
    assert steps[:, 3].std() > 0.01
    assert steps[:, 3:] == pytest.approx(trialtree.load_policy(run)(steps[:, :3]), abs=1e-4)
