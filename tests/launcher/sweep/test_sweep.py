import csv
import json
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from scipy import stats
from scipy.stats import binomtest

import trialtree
from tests.launcher.run.test_resume import stop_after
from tests.support import COMMAND, LEVER, ROOT, cli, started, wait_until
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.sweep import statistics
from trialtree.launcher.sweep.comparison import Comparison
from trialtree.launcher.sweep.request import read_request
from trialtree.launcher.template import new_task

FRAGILE = """
import os, time
class Fragile(Table):
    def begin_trial(self, rng):
        super().begin_trial(rng)
        time.sleep(0.005)
        while Path("hold").exists() and len(list(Path().glob("*/runs/*/*/done.json"))) > 1:
            time.sleep(0.05)
        if self.settings.friction == 0.3 and not Path("mended").exists():
            raise RuntimeError("=a bug")
        if self.settings.friction == 0.4 and not Path("mended").exists():
            os._exit(1)
task.provides["puck-table"] = Fragile
"""


@pytest.fixture
def puck():
    new_task(Path("puck"))
    code = Path("puck/task.py")
    code.write_text(code.read_text().replace("bayes-opt", "local-model"))  # It is quicker.
    with Path("puck/task.py").open("a") as file:
        file.write(FRAGILE)
    return "puck"


def all_rows(folder):
    runs = sorted(Path(folder).glob("runs/*/*/*/run.json"))
    return {str(run.relative_to(folder)): list(trialtree.rows(run.parent)) for run in runs}


def table(folder, name):
    with Path(folder, f"report-files/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_one_command_compares_learners_and_its_runs_are_ordinary_runs(puck):
    options = ["--learner", "local-model,random", "--seeds", "0-7", "--trials", 25]
    done = cli(
        "sweep",
        puck,
        *options,
        "--grid",
        "rig.world.friction=0.2",
        "--grid",
        "rig.world.friction=0.25",
        "--out",
        "s",
    )
    assert "32 runs" in done.stdout
    alone = trialtree.run(puck, seed=3, trials=25, settings={"rig.world.friction": 0.2})
    [same] = Path("s/runs").glob("local-model*0.2-*/seed-3/run")
    assert list(trialtree.rows(same)) == list(trialtree.rows(alone.run))
    name = "local-model rig.world.friction=0.2"
    [mine] = [row for row in table("s", "runs") if (row["variant"], row["seed"]) == (name, "3")]
    assert float(mine["first_success"]) == alone.first_success
    never = {r["variant"]: r for r in table("s", "summary") if r["measure"] == "trials_to_goal"}
    assert (never[name]["never"], never["random rig.world.friction=0.2"]["never"]) == ("0", "8")
    test = next(
        r for r in table("s", "tests") if r["measure"] == "final_rate" and "random" in r["b"]
    )
    assert (test["a_better"], float(test["p"])) == ("8", 2 / 2**8)
    assert Path("s/report-files/success.pdf").read_bytes().startswith(b"%PDF")
    assert name in Path("s/report-files/first_success.svg").read_text()
    assert cli("report", "s").stdout.strip() == str(Path("s/report.html").resolve())


@pytest.mark.slow
def test_runs_that_fail_or_crash_are_listed_and_tried_again(puck):
    command = ["sweep", puck, "--seeds", "0,1", "--trials", 5, "--out", "s"]
    command += ["--grid", "rig.world.friction=0.3,0.4,0.25"]
    done = cli(*command)
    assert (done.returncode, done.stderr.count("a bug"), done.stderr.count("process died")) == (
        1,
        2,
        2,
    )
    assert (len(table("s", "runs")), len(table("s", "left-out"))) == (2, 4)
    Path("mended").touch()
    assert (cli(*command).returncode, len(table("s", "runs"))) == (0, 6)


@pytest.mark.slow
def test_an_interrupted_sweep_resumes_and_may_grow_but_not_change(puck):
    command = ["sweep", puck, "--seeds", "0-5", "--eval-trials", 5, "--json", "--out"]
    Path("hold").touch()  # Or it could finish before a late signal.
    with started(*command, "broken", "--workers", 2) as process:
        wait_until(lambda: list(Path().glob("broken/runs/*/*/done.json")))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    Path("hold").unlink()
    assert len(list(Path().glob("broken/runs/*/*/done.json"))) < 6
    for out in ("broken", "whole"):
        assert json.loads(cli(*command, out).stdout)["failures"] == {}
    assert all_rows("broken") == all_rows("whole")
    trialtree.sweep(puck, seeds="0-6", eval_trials=5, trials=45, out="whole")
    assert {
        len(o.successes) for o in Comparison(Path("whole")).outcomes["local-model"].values()
    } == {45}
    with pytest.raises(InputError, match="other settings"):
        trialtree.sweep(puck, trials=45, settings={"learner.max_step": 2}, out="whole")


@pytest.mark.slow
def test_a_run_made_longer_keeps_the_processor_time_that_it_had_taken(puck):
    def seconds(trials):
        trialtree.sweep(puck, seeds="0", trials=trials, workers=1, out="grown")
        return Comparison(Path("grown")).outcomes["local-model"][0].cpu_seconds

    seconds(2)
    [file] = Path().glob("grown/runs/*/*/done.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"cpu_seconds": 1000}))
    assert 1000 < seconds(3) < 2000


@pytest.mark.slow
def test_a_file_says_the_same_as_the_options(puck):
    Path("lab").mkdir()
    Path("lab/s.toml").write_text(
        'task = "../puck"\nseeds = [1, 2]\ntrials = 5\ngrid.rig.world.friction = [0.2, 0.25]'
    )
    trialtree.sweep("lab/s.toml", out="a")
    trialtree.sweep(puck, seeds=[1, 2], trials=5, grid={"rig.world.friction": [0.2, 0.25]}, out="b")
    assert len(all_rows("a")) == 4
    assert all_rows("a") == all_rows("b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": "5-1"}, "should rise"),
        ({"seeds": "0-99999999999"}, "limit of 100,000"),
        ({"seeds": "a"}, "like 0-19"),
        ({"learner": "local-model,randm"}, "did you mean 'random'"),
        ({"grid": {"learner.max_stp": [1]}}, "--grid: .*did you mean 'max_step'"),
        ({"grid": {"k": []}}, "list of values"),
        ({"grid": dict.fromkeys("abcdefgh", range(9))}, "at most 100,000 runs"),
    ],
)
def test_a_mistake_stops_it_before_anything_is_written(options, message):
    with pytest.raises(InputError, match=message):
        trialtree.sweep("bottle-flip", out="s", **options)
    assert not Path("s").exists()


def test_a_real_rig_runs_one_at_a_time_and_stops_at_a_failure():
    with pytest.raises(InputError, match="one trial at a time"):
        trialtree.sweep(LEVER, workers=2)
    trialtree.sweep(LEVER, seeds="0-2", trials=2)
    assert Path("lever.log").read_text().split() == ["connect", "stop", "disconnect"] * 3
    with pytest.raises(TreeError):
        trialtree.sweep(LEVER, settings={"rig.lever.raise_on_pull": 1}, out="bad")
    assert Path("lever.log").read_text().count("disconnect") == 4


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_rows(puck):
    program, local = COMMAND.with_name("dask"), ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", Path("at.json").resolve()]
    with ExitStack() as processes:

        def start(kind, *more):
            home = mkdtemp(dir=".")
            process = subprocess.Popen(
                [program, kind, *local, *more], cwd=home, stderr=subprocess.DEVNULL
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        doomed, _ = (start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))
        wait_until(lambda: Path("at.json").exists() and Path("at.json").read_text().endswith("}"))
        address = json.loads(Path("at.json").read_text())["address"]

        def midway(progress):
            if progress.done == 1:  # From here on, the workers have only what was sent to them.
                Path("puck").rename("away")
            if progress.done == 5:
                doomed.kill()

        options = {"seeds": "0-13", "eval_trials": 5}
        result = trialtree.sweep(puck, cluster=address, out="far", on_progress=midway, **options)
    Path("away").rename("puck")
    trialtree.sweep(puck, out="near", **options)
    assert (result.failures, len(all_rows("far"))) == ({}, 28)
    assert all_rows("far") == all_rows("near")
    assert trialtree.resume("far/runs/local-model/seed-0/run", trials=41).trials == 41


@pytest.mark.slow
def test_a_job_that_kills_its_worker_does_not_fail_those_that_waited_there(puck):
    import dask  # Here, since it would slow the collecting of every test.
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        dask.config.set({"distributed.scheduler.worker-saturation": "inf"}),
        LocalCluster(host="127.0.0.1", scheduler_port=0, **options) as cluster,
    ):
        grid, address = {"rig.world.friction": [0.4, 0.25]}, cluster.scheduler_address
        result = trialtree.sweep(puck, grid=grid, seeds="0", trials=2, cluster=address, out="s")
    assert list(result.failures) == ["local-model rig.world.friction=0.4, seed 0"]
    assert len(all_rows("s")) == 1


def test_a_resumed_run_logs_each_trial_once_to_tensorboard(puck):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    with pytest.raises(KeyboardInterrupt):
        trialtree.run(puck, settings={"tensorboard": True}, out="run", on_progress=stop_after(9))
    trialtree.resume("run")
    logged = EventAccumulator("run/tensorboard").Reload().Scalars("reward")
    assert [event.step for event in logged] == list(range(1, 41))
    rewards = [row["reward"] for row in trialtree.rows("run")]
    assert [event.value for event in logged] == pytest.approx(rewards)


@pytest.mark.parametrize(
    "name", ["ball", "bicycle", "bicycle-paper", "flip-transfer", "table", "tidy-up"]
)
def test_the_papers_experiments_are_valid(name):
    variants, _ = read_request(ROOT / f"experiments/{name}.toml", {})
    assert len(variants) > 1


def test_the_bootstrap_agrees_with_scipys():
    values = np.random.default_rng(0).exponential(size=40)
    for ours, statistic in (
        (statistics.mean_interval, np.mean),
        (statistics.median_interval, np.median),
    ):
        theirs = stats.bootstrap(
            [values], statistic, method="percentile", rng=0
        ).confidence_interval
        assert ours(values) == pytest.approx([statistic(values), *theirs], rel=0.06)


def test_a_run_that_never_succeeds_counts_as_later_than_all_that_do():
    won = np.array([0, 1, 0, 1, 1, 1, 0], bool)
    counts = [statistics.trials_until(won, *goal) for goal in ((), (0.75, 4), (1, 4), (1, 9))]
    assert counts == [2, 5, np.inf, np.inf]
    assert statistics.median_interval(np.array([3, np.inf, np.inf])).tolist() == [np.inf, 3, np.inf]
    assert statistics.sign_test(np.array([np.inf, np.inf, 9]), np.array([np.inf, 2, 1])) == (
        2,
        0,
        0.5,
    )


@pytest.mark.parametrize(("more", "less"), [(0, 0), (3, 3), (0, 7), (15, 5), (480, 520)])
def test_the_sign_test_is_the_two_sided_binomial_test(more, less):
    first = np.repeat([1.0, -1.0, 0.0], [more, less, 2])
    expected = binomtest(more, more + less).pvalue if more + less else 1
    assert statistics.sign_test(first, 0 * first) == (more, less, pytest.approx(expected))


def test_holms_correction():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
