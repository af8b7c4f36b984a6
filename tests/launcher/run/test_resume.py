import json
import shutil
import signal
from pathlib import Path

import pytest

import trialtree
from tests.support import CORRIDOR, LEVER, cli, events, started, wait_until
from trialtree.core.errors import InputError
from trialtree.launcher.storage.export import rows
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.episodic.gradient import GradientSearch


def recorded(run):
    if not Path(run, "run.json").exists():
        return 0
    with RunFolder.read(Path(run)) as folder:
        return folder.store.count()


def contents(run):
    with RunFolder.read(Path(run)) as folder:
        state = {name: array.tolist() for name, array in folder.load_checkpoint()[1].items()}
        steps = [events(run, trial) for trial in range(1, folder.store.count() + 1)]
        return list(rows(run)), state, steps, folder.store.clip("first"), folder.store.clip("best")


def stop_after(trials):
    def on_progress(progress):
        if progress.done >= trials:
            raise KeyboardInterrupt

    return on_progress


def test_no_checkpoint_is_ahead_of_the_rows_or_of_the_recording(monkeypatch):
    save, checked = RunFolder.save_checkpoint, []

    def check_and_save(folder, done, state):
        if done:
            checked.append((recorded(folder.path), bool(events(folder.path, done))))
        save(folder, done, state)

    monkeypatch.setattr("trialtree.launcher.run.runner.BATCH_SECONDS", 1000)
    monkeypatch.setattr(RunFolder, "save_checkpoint", check_and_save)
    trials = trialtree.run(CORRIDOR, trials=32).trials
    assert checked[-1] == (trials, True)


@pytest.mark.slow
def test_one_seed_gives_one_result_and_another_seed_another():
    first, again, other = (trialtree.run("bottle-flip", seed=s, trials=4).run for s in (1, 1, 2))
    assert contents(first) == contents(again)
    assert list(rows(first)) != list(rows(other))


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(("task", "trials"), [("bottle-flip", 70), (CORRIDOR, 1600)])
def test_a_run_that_is_killed_twice_and_resumed_equals_an_unbroken_one(task, trials, ending):
    # Far too long to finish, however late a busy machine lets the signal come.
    commands = [("run", task, "--trials", 1000 * trials, "--out", "broken"), ("resume", "broken")]
    for command, share in zip(commands, (0.1, 0.6), strict=True):
        with started(*command) as process:
            enough = max(share * trials, recorded("broken"))
            wait_until(lambda enough=enough: recorded("broken") > enough)
            process.send_signal(ending)
            assert process.wait() != 0
    trials = max(trials, recorded("broken"))
    resumed = cli("resume", "broken", "--trials", trials, "--json")
    assert json.loads(resumed.stdout)["trials"] == trials
    assert contents("broken") == contents(trialtree.run(task, trials=trials).run)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "learner", "settings"),
    [
        ("bottle-flip", "local-model", {}),
        ("bottle-flip", "finite-difference", {}),
        ("bottle-flip", "random", {}),
        ("ball-throw", "ballistic", {}),
        ("ball-throw", "success-net", {"learner.candidates": 3000}),
    ],
)
def test_a_run_that_is_moved_and_made_longer_equals_one_that_was_long(task, learner, settings):
    trialtree.run(task, learner=learner, settings=settings, trials=5, out="short")
    shutil.move("short", "옮긴 run #1?")
    trialtree.resume("옮긴 run #1?", trials=10)
    unbroken = trialtree.run(task, learner=learner, settings=settings, trials=10)
    assert contents("옮긴 run #1?") == contents(unbroken.run)


def test_a_run_needs_neither_its_parent_nor_its_rig_file_to_resume(trained):
    shutil.copytree(trained.run, "parent")
    Path("slow.toml").write_text("rig.gripper.delay = 0.03")
    options = {"from_run": "parent", "config": "slow.toml", "trials": 3}
    unbroken = trialtree.run("bottle-flip", **options)
    with pytest.raises(KeyboardInterrupt):
        trialtree.run("bottle-flip", **options, out="run", on_progress=stop_after(1))
    shutil.rmtree("parent")
    Path("slow.toml").unlink()
    assert contents(trialtree.resume("run").run) == contents(unbroken.run)


def test_a_real_run_teaches_its_stored_trials_again_and_repeats_none(monkeypatch):
    unbroken = trialtree.run(LEVER)
    update = GradientSearch.update

    def die_on_the_third(self, trial):
        if trial.number == 3:
            raise KeyboardInterrupt
        update(self, trial)

    with monkeypatch.context() as patch:
        patch.setattr(GradientSearch, "update", die_on_the_third)
        with pytest.raises(KeyboardInterrupt):
            trialtree.run(LEVER, out="run")
    done = []
    trialtree.resume("run", on_progress=lambda progress: done.append(progress.done))
    assert done == [3, 4, 5, 6, 7, 8]
    assert list(rows("run")) == list(rows(unbroken.run))
    assert {row["true_success"] for row in rows("run")} == {None}


@pytest.mark.slow
def test_evaluating_a_stopped_run_uses_the_trials_after_its_checkpoint():
    with pytest.raises(KeyboardInterrupt):
        trialtree.run("bottle-flip", out="stopped", on_progress=stop_after(4))
    finished = trialtree.run("bottle-flip", trials=4).run
    one, other = (trialtree.evaluate(run, trials=1).run for run in ("stopped", finished))
    assert list(rows(one)) == list(rows(other))


def test_a_run_cannot_be_made_shorter_or_be_run_twice_at_once():
    trialtree.run(LEVER, out="run")
    with pytest.raises(InputError, match="it has 8 trials"):
        trialtree.resume("run", trials=3)
    with RunFolder.write(Path("run")):
        assert "another process" in cli("resume", "run").stderr


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run.json", '{"format": 3}', "needs a newer Trialtree"),
        ("run.json", '{"format": 1}', "damaged"),
        ("run.json", "{", "cannot be read"),
        ("learner.safetensors", "cut", "cannot be read"),
        ("trials.sqlite", "not a database, but long enough" * 9, "cannot be read"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_named_and_left_as_it_is(name, text, message):
    trialtree.run(LEVER, out="run")
    Path("run", name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        trialtree.resume("run", trials=9)
    assert Path("run", name).read_text() == text
