"""A run that is taken up again follows its rig file, keeps its rows, and notes what differs."""

import json
import shutil
from pathlib import Path

import pytest

import trialtree
from tests.launcher.run.test_resume import contents, stop_after
from tests.support import CORRIDOR, LEVER, cli
from trialtree.core.errors import InputError
from trialtree.launcher.run import provenance, runner
from trialtree.launcher.sweep.comparison import Comparison
from trialtree.launcher.template import new_task

BASE = 'lever = { driver = "lever", log = "a.log" }\noperator.driver = "person"\n'
RIG = 'extends = "base.toml"\nspare = { driver = "lever", log = "spare.log" }\n'


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def logs():
    """Where the lever has been connected since the last call."""
    found = [file for file in Path().glob("*.log") if file.stem != "spare"]
    for file in found:
        file.unlink()
    return [file.stem for file in found]


@pytest.fixture
def lab():
    Path("lab").mkdir()
    Path("lab/base.toml").write_text(BASE)
    Path("lab/rig.toml").write_text(RIG)
    trialtree.run(LEVER, rig="lab/rig.toml", trials=2, out="lab/run")
    assert logs() == ["a"]


@pytest.fixture
def puck(monkeypatch):
    """A simulated task, whose runs save their learner only at the start and the end."""
    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 1e9)
    new_task(Path("puck"))
    code = Path("puck/task.py")
    code.write_text(code.read_text().replace("bayes-opt", "local-model"))  # It is quicker.
    return "puck"


def stopped(task, **options):
    with pytest.raises(KeyboardInterrupt):
        trialtree.run(task, trials=14, out="run", on_progress=stop_after(12), **options)
    return list(trialtree.rows("run"))


def test_a_correction_in_an_extended_rig_file_reaches_resume_and_is_recorded(lab):
    edit("lab/base.toml", "a.log", "b.log")
    done = cli("resume", "lab/run", "--trials", 3)
    note = "From trial 3: rig.lever.log is b.log (was a.log)."
    assert logs() == ["b"]
    assert note in done.stderr
    assert note in done.stdout
    assert note in Path("lab/run/report.html").read_text()
    assert trialtree.resume("lab/run", trials=4).notes == [note]


def test_a_correction_reaches_the_evaluation_of_a_real_run(lab):
    edit("lab/base.toml", "a.log", "b.log")
    result = trialtree.evaluate("lab/run", trials=1)
    assert (logs(), result.notes) == (["b"], ["From trial 1: rig.lever.log is b.log (was a.log)."])
    edit("lab/base.toml", "b.log", "c.log")
    trialtree.resume(result.run, trials=2)
    assert logs() == ["c"]


def test_a_correction_in_a_config_file_reaches_resume():
    Path("c.toml").write_text('rig.lever.log = "a.log"')
    trialtree.run(LEVER, config="c.toml", trials=1, out="run")
    edit("c.toml", "a.log", "b.log")
    trialtree.resume("run", trials=2)
    assert sorted(logs()) == ["a", "b"]


def test_a_key_that_is_taken_out_of_the_file_goes_back_to_its_default(lab):
    edit("lab/base.toml", '"a.log"', '"a.log", nan_on_pull = 1')
    assert trialtree.resume("lab/run", trials=3).statuses["unobserved"] == 1
    edit("lab/base.toml", ", nan_on_pull = 1", "")
    assert trialtree.resume("lab/run", trials=4).statuses["unobserved"] == 1


def test_set_outlasts_other_corrections_and_a_contradiction_is_refused(lab):
    assert cli("resume", "lab/run", "--trials", 3, "--set", "rig.lever.log=c.log").returncode == 0
    edit("lab/rig.toml", '"spare.log"', '"spare.log", nan_on_pull = 9')
    trialtree.resume("lab/run", trials=4)
    assert logs() == ["c"]
    edit("lab/base.toml", "a.log", "b.log")
    with pytest.raises(InputError, match=r"rig.lever.log is now b.log, but this run has c.log"):
        trialtree.resume("lab/run", trials=5)
    trialtree.resume("lab/run", trials=5, settings={"rig.lever.log": "b.log"})
    assert logs() == ["b"]


def test_another_rig_file_is_followed_from_then_on(lab):
    Path("other.toml").write_text('extends = "lab/rig.toml"\nlever.log = "b.log"')
    assert cli("resume", "lab/run", "--trials", 3, "--rig", "other.toml").returncode == 0
    assert logs() == ["b"]
    edit("other.toml", "b.log", "c.log")
    trialtree.resume("lab/run", trials=4)
    assert logs() == ["c"]


def test_a_run_whose_rig_file_is_gone_keeps_its_rig_and_says_so(lab, caplog):
    Path("lab/rig.toml").unlink()
    assert trialtree.resume("lab/run", trials=3).notes == []
    assert logs() == ["a"]
    assert "rig.toml is gone" in caplog.text


@pytest.mark.parametrize(
    ("moved", "run", "base"),
    [("lab", "away/run", "away/base.toml"), ("lab/run", "away", "lab/base.toml")],
)
def test_a_run_that_has_moved_finds_its_rig_file(lab, moved, run, base):
    shutil.move(moved, "away")
    edit(base, "a.log", "b.log")
    trialtree.resume(run, trials=3)
    assert logs() == ["b"]


def test_a_copied_lab_does_not_guess_between_two_rig_files_that_differ(lab):
    shutil.copytree("lab", "copy")
    edit("copy/base.toml", "a.log", "b.log")
    with pytest.raises(InputError, match="Say which with --rig"):
        trialtree.resume("copy/run", trials=3)
    trialtree.resume("copy/run", trials=3, rig="copy/rig.toml")
    assert logs() == ["b"]


def test_a_mistake_in_the_corrected_file_is_blamed_on_it(lab):
    edit("lab/rig.toml", '"spare.log"', '"spare.log", stop_fail = true')
    with pytest.raises(InputError, match=r"rig.toml: spare.stop_fail: .*did you mean"):
        trialtree.resume("lab/run", trials=3)
    assert logs() == []


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (CORRIDOR, {"rig.lanes": 2}, "rig.lanes must stay"),
        ("bottle-flip", {"angle_unit": 5}, "angle_unit must stay 20"),
        ("bottle-flip", {"rig.operator.driver": "terminal"}, "simulated and real"),
    ],
)
def test_a_change_that_would_spoil_the_rows_is_refused(task, settings, message):
    trialtree.run(task, trials=1, out="run")
    before = Path("run/run.json").read_bytes()
    with pytest.raises(InputError, match=message):
        trialtree.resume("run", trials=100, settings=settings)
    assert Path("run/run.json").read_bytes() == before


def test_a_learner_setting_may_change_unless_its_state_no_longer_fits():
    trialtree.run(LEVER, trials=1, out="run")
    [note] = trialtree.resume("run", trials=2, settings={"learner.step_size": 0.1}).notes
    assert note == "From trial 2: learner.step_size is 0.1 (was 0.25)."
    trialtree.run("gymnasium", learner="evolution", trials=1, out="gym")
    with pytest.raises(InputError, match="does not fit these settings"):
        trialtree.resume("gym", trials=999, settings={"learner.population": 16})


def test_a_simulated_run_keeps_its_rows_when_its_world_is_changed(puck):
    before = stopped(puck)
    result = trialtree.resume("run", settings={"rig.world.friction": 0.5})
    assert list(trialtree.rows("run"))[:12] == before
    assert result.notes[0].startswith("From trial 13: rig.world.friction is 0.5")


def test_unchanged_code_gives_an_unbroken_run_and_no_note(puck):
    stopped(puck)
    Path("puck/plot.py").write_text("print('not a part of the task')")
    assert trialtree.resume("run").notes == []
    assert contents("run") == contents(trialtree.run(puck, trials=14).run)


def test_edited_code_changes_no_row_and_is_noted(puck):
    before = stopped(puck)
    edit("puck/task.py", "1.0, 0.05", "1.0, 9.05")
    result = trialtree.resume("run")
    after = list(trialtree.rows("run"))
    assert (after[:12], [row["success"] for row in after[12:]]) == (before, [True, True])
    assert result.notes == ["From trial 13: the code of the task puck differs."]


def test_an_edit_to_a_neighbour_that_is_imported_late_is_noted(puck):
    with Path("puck/task.py").open("a") as file:
        file.write("def late():\n    from .tools.maths import X\n")
    Path("puck/tools").mkdir()
    Path("puck/tools/maths.py").write_text("X = 1")
    stopped(puck)
    Path("puck/tools/maths.py").write_text("X = 2")
    assert "the task puck differs" in trialtree.resume("run").notes[0]


def test_a_difference_that_no_digest_sees_changes_no_row_either(puck):
    Path("near.txt").write_text("0.05")
    edit("puck/task.py", "1.0, 0.05", "1.0, float(Path('near.txt').read_text())")
    before = stopped(puck)
    Path("near.txt").write_text("9")
    result = trialtree.resume("run")
    assert (list(trialtree.rows("run"))[:12], result.trials) == (before, 14)
    assert result.notes[0].startswith("From trial 13: something differs, since trial 1 ")


def test_other_libraries_and_another_trialtree_are_noted(puck):
    stopped(puck)
    spec = json.loads(Path("run/run.json").read_text())
    spec["versions"]["numpy"], spec["code"]["Trialtree"] = "0.1", "older"
    Path("run/run.json").write_text(json.dumps(spec))
    [note] = trialtree.resume("run").notes
    assert note.startswith("From trial 13: the code of Trialtree differs; numpy is 2.")


@pytest.mark.slow
def test_a_sweep_does_not_pool_runs_of_different_code(puck):
    options = {"out": "s", "workers": 1}
    assert trialtree.sweep(puck, seeds="0-1", trials=4, **options).notes == []
    edit("puck/task.py", "1.0, 0.05", "1.0, 9.05")
    result = trialtree.sweep(puck, seeds="0-2", trials=4, **options)
    assert "Version 2 differs from version 1 in the code of the task puck." in result.notes
    groups = {name: list(runs) for name, runs in Comparison(Path("s")).outcomes.items()}
    assert groups == {"local-model [version 1]": [0, 1], "local-model [version 2]": [2]}
    trialtree.sweep(puck, seeds="0-2", trials=5, **options)
    page = trialtree.write_report(["s"]).read_text()
    assert "local-model [version 1, version 2 from trial 5]" in page


@pytest.mark.parametrize("old", [False, True])
def test_a_run_whose_parameters_have_changed_says_so(old):
    shutil.copytree(LEVER, "lever")
    trialtree.run("lever", trials=3, out="run")
    if old:
        spec = json.loads(Path("run/run.json").read_text())
        Path("run/run.json").write_text(json.dumps({k: spec[k] for k in spec.keys() - {"spaces"}}))
    edit(
        "lever/task.py",
        '("force",), -np.ones(1), np.ones(1)',
        '("a", "b"), -np.ones(2), np.ones(2)',
    )
    for use in (trialtree.resume, trialtree.evaluate, lambda r: trialtree.run("lever", from_run=r)):
        with pytest.raises(InputError, match=r"parameters changed .* from \(force\) to \(a, b\)"):
            use("run")


def test_from_a_run_whose_bounds_have_moved_away_starts_inside_the_new_ones():
    shutil.copytree(LEVER, "lever")
    trialtree.run("lever", trials=3, out="run")
    edit("lever/task.py", "-np.ones(1), np.ones(1)", "np.full(1, 50.0), np.full(1, 51.0)")
    result = trialtree.run("lever", from_run="run", trials=2)
    assert all(50 <= row["force"] <= 51 for row in trialtree.rows(result.run))
    assert result.notes == ["From trial 1: the range of force is [50.0, 51.0] (was [-1.0, 1.0])."]


@pytest.mark.slow
def test_a_library_is_found_whichever_build_provides_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("forked", "bare"):
        Path(f"{module}.py").write_text("raise SystemExit('it must not be imported')")
    Path("a_fork-1.2.dist-info").mkdir()
    Path("a_fork-1.2.dist-info/METADATA").write_text("Name: a-fork\nVersion: 1.2\n")
    Path("a_fork-1.2.dist-info/top_level.txt").write_text("forked\n")
    assert provenance.module_version("forked") == "1.2 (a-fork)"
    assert provenance.module_version("bare").startswith("unversioned")
    assert provenance.module_version("absent") is None


@pytest.mark.parametrize("again", [trialtree.resume, trialtree.evaluate])
def test_an_edited_tree_is_not_ignored_silently(puck, caplog, again):
    trialtree.run(puck, trials=2, out="run")
    edit("puck/tree.xml", "<Update/>", "<!-- A comment changes nothing. -->\n<Update/>")
    again("run", trials=3)
    assert "has changed" not in caplog.text
    edit("puck/tree.xml", "<Update/>", "<Update/><AlwaysFailure/>")
    assert again("run", trials=4).statuses == {"completed": 4}
    assert "tree.xml has changed, but the run keeps the one that it stored" in caplog.text
