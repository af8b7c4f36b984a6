import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import trialtree
from tests.support import CORRIDOR, LEVER, cli
from trialtree.core.errors import InputError
from trialtree.launcher.storage.export import rows
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.episodic.gradient import GradientSearch


def taught_points(run):
    with RunFolder.read(Path(run)) as folder:
        return folder.load_checkpoint()[1]["points"][:, 0]


def test_a_voided_trial_is_taken_back_out_of_the_learner():
    settings = {"rig.operator.keys": "  v", "learner.probes": 9}
    table = list(rows(trialtree.run(LEVER, settings=settings, trials=4, out="run").run))
    assert [row["status"] for row in table] == ["completed", "completed", "void", "completed"]
    assert table[2]["success"] is table[2]["original_success"] is False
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


def test_a_trial_that_is_voided_later_leaves_the_learner_and_keeps_its_original():
    trialtree.run(LEVER, settings={"learner.probes": 9}, trials=4, out="run")
    before = list(rows("run"))
    assert "taught all the trials again" in cli("void", "run", 2, "--reason", "nudged").stdout
    np.testing.assert_array_equal(taught_points("run"), [before[n]["force"] for n in (0, 2, 3)])
    row = list(rows("run"))[1]
    assert (row["status"], row["message"]) == ("void", "voided by the operator: nudged")
    assert (row["original_status"], row["original_reward"]) == ("completed", before[1]["reward"])
    assert cli("relabel", "run", 2, "--success", "--reward", 5).returncode == 0
    row = list(rows("run"))[1]
    assert (row["status"], row["success"], row["reward"]) == ("completed", True, 5)
    assert (row["original_success"], row["original_reward"]) == (False, before[1]["reward"])
    with RunFolder.read(Path("run")) as folder:
        assert folder.load_checkpoint()[1]["rewards"][1] == 5
    result = trialtree.resume("run", trials=5)
    assert (result.successes, result.notes) == (1, ["Trials that the operator corrected: 2."])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_voiding_an_early_trial_does_not_undo_what_was_learned(seed):
    run = trialtree.run(LEVER, trials=120, seed=seed).run
    trialtree.void(run, 2)
    [row] = rows(trialtree.evaluate(run, trials=1).run)
    assert row["force"] == pytest.approx(0.5, abs=0.15)


def test_a_run_is_taught_again_from_its_parent_s_learner_even_when_that_is_gone():
    trialtree.run(LEVER, trials=6, out="parent")
    trialtree.run(LEVER, from_run="parent", trials=3, out="run")
    shutil.rmtree("parent")
    assert trialtree.void("run", [1, 2, 3]).retaught
    trialtree.resume("run", trials=4)
    forces = [row["force"] for row in rows("run")]
    assert forces[3] == forces[0] != 0


def test_a_later_correction_outlives_a_crash_before_the_learner_is_saved(monkeypatch):
    trialtree.run(LEVER, settings={"learner.probes": 9}, trials=3, out="run")
    with monkeypatch.context() as patch:
        patch.setattr(GradientSearch, "update", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            trialtree.void("run", 1)
    trialtree.resume("run")
    assert len(taught_points("run")) == 2


def test_a_learner_that_cannot_be_taught_again_says_so_and_the_row_stays_void():
    total = trialtree.run(CORRIDOR, trials=1, out="run").trials
    correction = trialtree.void("run", 1)
    assert not correction.retaught
    assert "cannot be taught again" in str(correction)
    result = trialtree.resume("run", trials=total + 1)
    assert (result.statuses["void"], len(result.notes)) == (1, 1)


def test_a_wrong_number_corrects_nothing():
    trialtree.run(LEVER, trials=2, out="run")
    with pytest.raises(InputError, match="there is no trial 3"):
        trialtree.void("run", [1, 3])
    assert {row["status"] for row in rows("run")} == {"completed"}


def test_a_void_trial_that_counts_again_keeps_its_earlier_correction():
    trialtree.run(LEVER, trials=1, out="run")
    trialtree.relabel("run", 1, reward=5)
    trialtree.void("run", 1)
    [trial] = trialtree.relabel("run", 1, success=True).trials
    assert (trial.status, trial.success, trial.reward) == ("completed", True, 5)
