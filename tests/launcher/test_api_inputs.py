"""The public functions take their arguments in the forms that people naturally give."""

from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import trialtree
from trialtree.core.errors import InputError
from trialtree.launcher.cli import app
from trialtree.launcher.template import new_task


@pytest.fixture
def run():
    new_task(Path("mine"))
    return trialtree.run("mine", trials=4, out="run").run


def test_trials_to_void_may_come_from_numpy(run):
    trialtree.void(run, np.flatnonzero([0, 1, 0, 1]))
    trialtree.void(run, np.int64(4))
    assert [row["trial"] for row in trialtree.rows(run) if row["status"] == "void"] == [1, 3, 4]


def test_a_report_takes_one_folder_as_well_as_a_list_but_not_none(run):
    assert trialtree.write_report("run") == run / "report.html"
    with pytest.raises(InputError, match="at least one run"):
        trialtree.write_report([])


def test_check_takes_a_preset_as_run_does():
    failed = CliRunner().invoke(app, ["check", "bottle-flip", "--preset", "papr"])
    assert "did you mean 'paper'" in str(failed.exception)


def test_a_series_of_pictures_refuses_a_clip_length():
    failed = CliRunner().invoke(app, ["capture", "--task=table-balance", "--tilts", "--clip=1"])
    assert (failed.exit_code, "leave out --clip" in failed.output) == (2, True)
