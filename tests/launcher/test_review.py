from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import LEVER
from trialtree.launcher.export import rows
from trialtree.launcher.run_folder import RunFolder
from trialtree.learners.gradient import GradientSearch


def taught_points(run):
    with RunFolder.read(Path(run)) as folder:
        return folder.load_checkpoint()[1]["points"][:, 0]


def test_a_voided_trial_is_taken_back_out_of_the_learner():
    settings = {"rig.operator.keys": "  v", "learner.probes": 9}
    table = list(rows(trialtree.run(LEVER, settings=settings, trials=4, out="run").run))
    assert [row["status"] for row in table] == ["completed", "completed", "void", "completed"]
    np.testing.assert_array_equal(taught_points("run"), [table[n]["force"] for n in (0, 1, 3)])


def test_a_relabelled_trial_is_taught_again_and_counted(monkeypatch):
    taught = []
    monkeypatch.setattr(GradientSearch, "update", lambda _, t: taught.append((t.number, t.success)))
    result = trialtree.run(LEVER, settings={"rig.operator.keys": "fs"}, trials=2)
    assert taught == [(1, False), (2, False), (2, True)]
    assert result.successes == 1
    assert "relabelled" in list(rows(result.run))[1]["message"]


def test_a_correction_outlives_a_crash_during_the_refit(monkeypatch):
    def crash(self, state):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(GradientSearch, "restore", crash)
        with pytest.raises(KeyboardInterrupt):
            trialtree.run(LEVER, settings={"rig.operator.keys": "v"}, out="run")
    trialtree.resume("run", trials=1)
    assert len(taught_points("run")) == 0
