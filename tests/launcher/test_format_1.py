"""What a release stored opens in every later one. Never write these fixtures again."""

import json
import os
import shutil
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import trialtree
from tests.processes import PROCESSES
from tests.support import ROOT, slow, write_tree
from trialtree.core.errors import InputError
from trialtree.launcher.config.plan import stored_plan
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Store
from trialtree.launcher.sweep.comparison import Comparison
from trialtree.launcher.viewer.film import trial_film
from trialtree.launcher.viewer.run_view import RunView
from trialtree.perception.desk.segmenter import Segmenter
from trialtree.perception.faces.model import FaceModel

STORED = ROOT / "tests/fixtures/format-1"
RUNS = [
    f"{task}/{learner}"
    for task, learners in {
        "bottle-flip": "local-model finite-difference weighted-sum linear-regression random",
        "ball-throw": "ballistic ballistic-miss success-net ballistic-eval",
        "tidy-up": "rainbow",
        "bicycle": "evolution ddpg naf ppo",
        "table-balance": "kernel dqn",
        "gymnasium": "evolution",
    }.items()
    for learner in learners.split()
]


@pytest.fixture(scope="module")
def stored_runs(tmp_path_factory):
    """A tiny run of every released task and learner, with its exported rows beside it."""
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(STORED / "runs.tar.xz", folder, filter="data")
    return folder / "runs"


@pytest.mark.parametrize("name", [slow(name) if "tidy-up" in name else name for name in RUNS])
def test_every_learner_s_run_exports_resumes_and_is_evaluated(stored_runs, name):
    run = Path(shutil.copytree(stored_runs / name, "run"))
    rows = [json.loads(line) for line in (stored_runs / f"{name}.jsonl").read_text().splitlines()]
    assert list(trialtree.rows(run)) == rows
    assert trialtree.resume(run, trials=len(rows) + 1).trials > len(rows)
    assert list(trialtree.rows(run))[: len(rows)] == rows
    evaluated = list(trialtree.rows(trialtree.evaluate(run, trials=1).run))
    assert evaluated
    assert {row["status"] for row in evaluated} <= {"completed", "unobserved"}


@pytest.mark.parametrize("name", RUNS)
def test_every_learner_takes_back_all_that_it_stored(stored_runs, name):
    stored = safetensors.numpy.load_file(stored_runs / name / "learner.safetensors")
    with RunFolder.read(stored_runs / name) as folder, stored_plan(folder).set_up() as setup:
        folder.restore(setup.learner)
        state = setup.learner.state()
    for array in stored:
        np.testing.assert_array_equal(state[array], stored[array], err_msg=array)


def test_a_gymnasium_run_keeps_the_action_limit_that_it_ran_with(stored_runs):
    with (
        RunFolder.read(stored_runs / "gymnasium/evolution") as folder,
        stored_plan(folder).set_up() as setup,
    ):
        assert setup.built.world.settings.action_limit == 1


def test_a_table_run_keeps_the_fixed_table_that_it_ran_with(stored_runs):
    with (
        RunFolder.read(stored_runs / "table-balance/kernel") as folder,
        stored_plan(folder).set_up() as setup,
    ):
        setup.built.begin_trial(0, 1)
        room = setup.built.world.room
    assert (room.table_width, room.grip_shift, *room.grip_turn) == (0.31, 0, 0, 0)
    assert room.table_colour == pytest.approx([0.8, 0.62, 0.38])


def test_a_segmenter_model_gives_the_mask_that_it_gave():
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    mask = Segmenter.load(STORED / "segmenter.safetensors").mask(blocks.repeat(8, 0).repeat(8, 1))
    assert np.bincount(mask.ravel()) == pytest.approx(
        [2907, 27, 15, 1, 6, 15, 19, 1, 57, 24], abs=3
    )


@pytest.mark.slow
def test_a_run_exports_reports_replays_resumes_and_is_evaluated():
    run = Path(shutil.copytree(STORED / "sweep/runs/local-model/seed-0/run", "옮긴 run"))
    rows = [json.loads(line) for line in (STORED / "rows.jsonl").read_text().splitlines()]
    assert list(trialtree.rows(run)) == rows
    assert "image/jpeg" in trialtree.write_report([run]).read_text()
    frame = RunView(run).frame(2, -1, "", None)
    assert (set(frame["statuses"]), frame["sights"][-1]["title"]) == ({"s"}, "Camera")
    assert trialtree.resume(run, trials=30).recent_success_rate >= 0.8
    assert list(trialtree.rows(run))[: len(rows)] == rows
    assert trialtree.evaluate(run, trials=3).trials == 3


def test_a_sweep_is_compared():
    comparison = Comparison(Path(shutil.copytree(STORED / "sweep", "sweep")))
    assert comparison.left_out == []
    assert comparison.values("local-model", "final_rate") == pytest.approx([0])


@pytest.mark.slow
def test_a_sweep_is_extended_and_its_old_runs_are_not_pooled_with_new_ones():
    folder = Path(shutil.copytree(STORED / "sweep", "sweep"))
    old = folder / "runs/local-model/seed-0/run"
    rows = list(trialtree.rows(old))
    options = {"trials": len(rows) + 1, "out": folder, "workers": 1}
    assert trialtree.sweep("bottle-flip", seeds="0-1", **options).failures == {}
    assert list(trialtree.rows(old))[:-1] == rows
    assert [list(runs) for runs in Comparison(folder).outcomes.values()] == [[0], [1]]


def test_a_face_model_loads():
    assert FaceModel.load(STORED / "face.safetensors").name == "eigenfaces"


def test_a_newer_format_is_refused_and_left_alone():
    run = Path(shutil.copytree(STORED / "sweep/runs/local-model/seed-0/run", "run"))
    (run / "run.json").write_text('{"format": 3}')
    before = {file: file.read_bytes() for file in run.iterdir()}
    for use in (trialtree.resume, trialtree.evaluate, trialtree.Viewer):
        with pytest.raises(InputError, match="needs a newer Trialtree"):
            use(run)
    assert {file: file.read_bytes() for file in run.iterdir()} == before


def released_run():
    run = Path(shutil.copytree(STORED / "sweep/runs/local-model/seed-0/run", "run"))
    return run, [json.loads(line) for line in (STORED / "rows.jsonl").read_text().splitlines()]


def stored_format(run):
    return json.loads((run / "run.json").read_text())["format"]


def test_a_run_is_upgraded_only_when_something_is_written_to_it():
    run, rows = released_run()
    before = {file: file.read_bytes() for file in run.iterdir()}
    timed = list(trialtree.rows(run, times=True))
    assert timed == [row | {"wall_start": None, "wall_seconds": None} for row in rows]
    assert RunView(run).frame(1, -1, "", None)["row"]["decisions"] == []
    trialtree.run("bottle-flip", from_run=run, trials=1)
    with pytest.raises(InputError, match="no trial 999"):
        trialtree.void(run, 999)
    assert {file: file.read_bytes() for file in before} == before
    trialtree.relabel(run, 2, reward=-1)
    assert stored_format(run) == 2
    _, second, *rest = trialtree.rows(run)
    assert (second["reward"], second["original_reward"]) == (-1, rows[1]["reward"])
    assert all(old.items() <= new.items() for old, new in zip(rows[2:], rest, strict=True))


def die_while_upgrading(run, statement):
    def open_to_write(self, *arguments):
        opened(self, *arguments)
        self._db.set_trace_callback(
            lambda sql: statement in sql and os.kill(os.getpid(), signal.SIGKILL)
        )

    opened, Store._open_to_write = Store._open_to_write, open_to_write
    with RunFolder.write(run) as folder:
        folder.upgrade()


@pytest.mark.parametrize("statement", ["BEGIN", "ADD COLUMN seconds", "COMMIT"])
def test_an_upgrade_that_is_killed_loses_nothing(statement):
    run, rows = released_run()
    process = PROCESSES.Process(target=die_while_upgrading, args=(run.resolve(), statement))
    process.start()
    process.join()
    assert (process.exitcode, stored_format(run)) == (-signal.SIGKILL, 2)
    assert list(trialtree.rows(run)) == rows
    began = datetime.now(UTC) - timedelta(milliseconds=1)
    trialtree.resume(run, trials=len(rows) + 1)
    assert list(trialtree.rows(run))[:-1] == rows
    *_, new = trialtree.rows(run, times=True)
    start = datetime.fromisoformat(new["wall_start"])
    assert began <= start < start + timedelta(seconds=new["wall_seconds"]) < datetime.now(UTC)


def test_a_run_is_a_learned_step_of_a_task_without_python():
    run, _ = released_run()
    Path("again").mkdir()
    Path("again/task.toml").write_text("trials = 1")
    shutil.copy(ROOT / "trees/bottle_flip/sim.toml", "again")
    write_tree('<Learned run="run"/>', "again/tree.xml")
    [row] = trialtree.rows(trialtree.run("again").run)
    policy = trialtree.load_policy(run)()
    assert {name: row[f"run.{name}"] for name in policy} == pytest.approx(policy)
    assert (row["status"], row["reward"]) == ("completed", row["run.reward"])
    assert stored_format(run) == 1


def test_a_stored_ride_has_its_own_track_and_nothing_of_the_first_lane(stored_runs):
    view = RunView(run := stored_runs / "bicycle/evolution")
    first, second = (view.frame(trial, -1, "", None) for trial in (1, 2))
    assert [sight["title"] for sight in first["sights"]] == ["Decision", "From above"]
    [track] = second["sights"]
    assert track["marks"][0]["points"] != first["sights"][1]["marks"][0]["points"]
    assert not any(detail["ports"] for detail in second["details"].values())
    assert trial_film(run, 2) is None
