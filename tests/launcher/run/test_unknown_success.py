"""Where nothing defines a success, none is counted, and the reward is shown."""

import json
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import LEVER, cli
from trialtree.launcher.sweep.report import SweepReport
from trialtree.launcher.viewer.run_view import RunView


@pytest.fixture
def task():
    Path("task").mkdir()
    for file in LEVER.glob("*.*"):
        text = file.read_text().replace("self.trial.success = abs(miss) < 0.2", "")
        Path("task", file.name).write_text(text)
    return "task"


def test_a_run_gives_the_reward_and_no_rate(task):
    seen = []
    result = trialtree.run(task, out="run", on_progress=lambda now: seen.append(now.successes))
    assert set(seen) == {None}
    assert (result.successes, result.success_rate, result.recent_success_rate) == (None,) * 3
    assert result.mean_reward == pytest.approx(
        np.mean([r["reward"] for r in trialtree.rows("run")])
    )
    view = RunView(Path("run"))
    assert (view.curve()["marks"], view.frame(1, -1, "", None)["row"]["success"]) == (
        "u" * 8,
        None,
    )
    assert json.loads(cli("resume", "run", "--json").stdout)["success_rate"] is None
    said, page = cli("resume", "run").stdout, Path("run/report.html").read_text()
    for text in (said, page.partition("<body>")[2]):
        assert "No success is defined" in text
        assert f"{result.mean_reward:.4g}" in text
        assert "0%" not in text


def test_the_mean_reward_leaves_out_lost_and_void_trials():
    settings = {"rig.lever.nan_on_pull": 1, "rig.operator.keys": " v"}
    result = trialtree.run(LEVER, trials=3, settings=settings)
    assert result.mean_reward == list(trialtree.rows(result.run))[2]["reward"]
    assert trialtree.run(LEVER, trials=1, settings=settings).mean_reward is None


def test_a_sweep_compares_rewards_and_no_rates(task):
    trialtree.sweep(task, seeds="0-1", trials=3, eval_trials=1, out="s")
    report = SweepReport(Path("s"))
    assert [row["measure"] for row in report.summary] == ["final_reward", "eval_reward"]
    assert "No success is defined" in report.as_text()
    report.write()
    drawn = {file.stem for file in Path("s/report-files").glob("*.svg")}
    assert drawn == {"reward", "final_reward", "eval_reward"}
