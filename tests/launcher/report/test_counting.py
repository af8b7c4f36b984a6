"""The summary, the listing, the report and the viewer count trials in one way."""

import re
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from lxml import etree

import trialtree
from tests.launcher.report.test_report import page
from tests.support import CORRIDOR, ROOT, cli
from trialtree.core.trial import TrialStatus
from trialtree.launcher import report
from trialtree.launcher.report.charts import recent_rates
from trialtree.launcher.run.summary import summarise, summary_lines
from trialtree.launcher.storage.outcome import curve_window
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_names import run_names
from trialtree.launcher.sweep.report import SweepReport


def store_rows(run, rows):
    """Replace a run's trials with rows of status, reward, success and true_success."""
    with closing(sqlite3.connect(run / "trials.sqlite")) as file, file:
        file.execute("DELETE FROM trials")
        file.executemany(
            "INSERT INTO trials (trial, status, reward, success, true_success, parameters, "
            "measurements, message, true_measurements) "
            "VALUES (?, ?, ?, ?, ?, '{}', '{}', '', '{}')",
            [(number, *row) for number, row in enumerate(rows, 1)],
        )


def test_only_a_completed_trial_is_a_success_and_the_referee_decides():
    run, verdicts = trialtree.run(CORRIDOR, trials=4).run, (None, False, True)
    store_rows(run, list(product(map(str, TrialStatus), [1.0], verdicts, verdicts)))
    expected = "ufs" + "ffs" + "sfs" + "l" * 45
    with RunFolder.read(run) as folder:
        result, records = summarise(folder), list(folder.store.records())
        assert "".join(mark for mark, _ in folder.store.outcomes(0)) == expected
        task = type("Task", (), {"exhibits": lambda trials, _: [t.success for t in trials]})
        drawn = report._exhibits(task, folder, records)
    assert "".join(record.outcome for record in records) == expected
    assert [bool(success) for success in drawn] == [mark == "s" for mark in expected]
    assert result.successes == trialtree.list_runs(run.parent)[0].successes == 4
    assert (result.success_rate, result.recent_success_rate) == (4 / 54, 0)


def test_a_short_runs_curve_shows_its_learning():
    learned = [False] * 10 + [True] * 10
    rates = recent_rates(learned, curve_window(len(learned)))
    assert rates.tolist() == pytest.approx([0] * 10 + [0.2, 0.4, 0.6, 0.8] + [1] * 6)
    assert list(map(curve_window, (0, 2, 5, 80, 800, 8000))) == [1, 2, 3, 20, 20, 200]


@pytest.mark.slow
def test_a_sweep_of_one_short_seed_has_named_runs_and_neither_intervals_nor_a_last_20():
    folder = trialtree.sweep("bottle-flip", trials=5, seeds=[0], workers=1, out="s").folder
    comparison = SweepReport(folder)
    assert "Success in all trials" in comparison.cells[0]
    assert not [cell for cell in comparison.cells[1] if "(" in cell]
    assert {(row["low"], row["high"]) for row in comparison.summary} == {(None, None)}
    assert np.isnan(comparison.curves("successes")[comparison.cells[1][0]].low).all()
    comparison.write()
    assert "nan" not in Path("s/report-files/curves.csv").read_text()
    [run] = folder.glob("runs/*/*/run")
    text = page(run).xpath("string(//table)")
    assert (f"{run.parts[-3]}/seed-0" in text, "Last 20" in text) == (True, False)
    with RunFolder.read(run) as stored:
        assert "last" not in "".join(summary_lines(summarise(stored))[:-1])


def test_runs_in_folders_of_one_name_are_told_apart():
    runs = list(map(Path, ("a/x/run", "b/x/run", "c/run", "other", "other")))
    assert run_names(runs) == ["a/x/run", "b/x/run", "c/run", "other", "other"]


@pytest.mark.slow
def test_the_largest_tree_fits_a_reports_page_without_shrinking():
    drawn = etree.fromstring(cli("show", ROOT / "trees/tidy_up/tree.xml", "--format", "svg").stdout)
    assert int(drawn.get("width")) <= 960
    assert min(map(int, re.findall(r'font-size="(\d+)"', etree.tostring(drawn).decode()))) >= 12
