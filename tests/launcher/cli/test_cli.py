import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree

import trialtree
from tests.support import LEVER, cli, write_tree
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Record


def test_run_ends_with_a_summary_that_says_where_its_report_is():
    process = cli("run", "bottle-flip", "--trials", 3)
    assert (process.returncode, process.stderr) == (0, "")
    assert Path(process.stdout.rpartition("Report")[2].strip()).is_file()


def test_json_is_one_object_that_agrees_with_the_exported_rows():
    result = json.loads(cli("run", "bottle-flip", "--trials", 9, "--seed", 4, "--json").stdout)
    exported = cli("export", result["run"], "--format", "jsonl").stdout
    won = [json.loads(line)["true_success"] for line in exported.splitlines()]
    assert result.items() >= {"task": "bottle-flip", "learner": "local-model", "seed": 4}.items()
    assert (result["trials"], result["successes"]) == (len(won), sum(won))
    assert (result["success_rate"], result["first_success"]) == (sum(won) / 9, won.index(True) + 1)
    evaluation = json.loads(cli("eval", result["run"], "--trials", 2, "--json").stdout)
    assert (evaluation["trials"], evaluation["run"] != result["run"]) == (2, True)


def test_csv_has_the_fixed_columns_then_parameters_and_measurements(trained):
    table = list(csv.DictReader(io.StringIO(cli("export", trained.run).stdout)))
    fixed = ["trial", "status", "reward", "success", "true_success", "shoulder_angle"]
    assert list(table[0])[:6] == fixed
    assert {"landing_angle", "true_landing_angle"} < table[0].keys()
    assert sum(row["true_success"] == "true" for row in table) == trained.successes


def test_text_in_a_csv_is_never_a_formula_and_no_value_is_lost_to_its_name():
    trialtree.run(LEVER, trials=1, out="run")
    trial = Trial(2, TrialStatus.VOID, -1.5, None, {}, {"reward": 3, "@x": 1}, "=1+1")
    with RunFolder.write(Path("run")) as folder:
        folder.store.add([Record(trial, None)], {})
    row = list(csv.DictReader(io.StringIO(cli("export", "run").stdout)))[1]
    assert row.items() >= {"message": "'=1+1", "reward": "-1.5", "reward_": "3", "'@x": "1"}.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "bottle-flop"], "did you mean 'bottle-flip'"),
        (["run", "bottle-flip", "--learner", "randm"], "did you mean 'random'"),
        (["run", "bottle-flip", "--preset", "best"], "Valid: paper"),
        (["run", "bottle-flip", "--trials", "0"], "trials: should be from 1"),
        (["run", "bottle-flip", "--seed", "-1"], "seed: should be from 0"),
        (["run", "bottle-flip", "--set", "threads"], "KEY=VALUE"),
        (["run", "bottle-flip", "--rig", "none.toml"], "none.toml: No such file"),
        (["run", "bottle-flip", "--from", "nowhere"], "not a run folder"),
        (["export", "."], "not a run folder"),
        (["show", "none.xml"], "none.xml: No such file"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(arguments, message):
    process = cli(*arguments)
    assert (process.returncode, process.stdout) == (2, "")
    [line] = process.stderr.splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_a_run_is_never_overwritten_nor_changed_by_one_that_starts_from_it(trained):
    before = {file: file.read_bytes() for file in trained.run.iterdir()}
    assert "not empty" in cli("run", "bottle-flip", "--out", trained.run).stderr
    other = cli(
        "run",
        "bottle-flip",
        "--from",
        trained.run,
        "--learner",
        "weighted-sum",
        "--trials",
        1,
        "--json",
    )
    assert "starting from" in other.stderr
    assert {file: file.read_bytes() for file in trained.run.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["list", "tasks"], "bottle-flip"),
        (["list", "skills"], "Grasp"),
        (["list", "learners"], "weighted-sum"),
        (["list", "drivers"], "sim-arm"),
        (["check", "bottle-flip"], "No mistakes"),
        (["show", "bottle-flip"], "└── Grasp  item=bottle"),
    ],
)
def test_the_commands_that_only_look(arguments, expected):
    assert expected in cli(*arguments).stdout


def test_a_name_stays_text_in_a_drawing():
    tree = write_tree("<Unknown name='&lt;b&gt;\"a\\'/>")
    svg = etree.fromstring(cli("show", tree, "--format", "svg").stdout)
    assert '<b>"a\\ (Unknown)' in svg.itertext()
    assert r'label="<b>\"a\\ (Unknown)"' in cli("show", tree, "--format", "dot").stdout


@pytest.mark.parametrize(
    ("code", "library"),
    [
        ("import trialtree.launcher.cli", "numpy"),
        ("import trialtree; trialtree.run('bottle-flip', trials=1)", "torch"),
    ],
)
def test_a_heavy_library_is_not_imported_without_need(code, library):
    program = f"{code}; import sys; sys.exit({library!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
