"""The files that a run names: it finds them from any folder, and notices when they are edited."""

import shutil
import sys
from pathlib import Path

import pytest

import trialtree
from tests.lessons import RED, drawn, two_discs, use_stand_ins
from tests.skills.test_judging import Bench
from tests.support import write_tree
from trialtree.core.errors import InputError
from trialtree.core.layers import Layer
from trialtree.perception.taught import features, judge

TASK = 'learner = "cma-es"\nparameters.x = [0, 1]\nsuccess = "y > 0.5"'
TREE = '<Sequence><Propose/><Script code="y := x"/><Score/><Update/></Sequence>'


@pytest.fixture
def taught(monkeypatch):
    """The lesson that the calibration of runs/first names."""
    use_stand_ins(monkeypatch)
    Path("own").mkdir()
    Path("own/task.toml").write_text(TASK)
    Path("own/sim.toml").write_text('calibration.objects.red.taught = "../lesson"')
    write_tree(TREE, "own/tree.xml")
    lesson = two_discs()
    trialtree.run("own", trials=1, out="runs/first")
    return lesson


def test_an_edited_lesson_is_noticed_but_not_a_verdict_that_is_added_to_it(taught, caplog):
    taught.add_picture(drawn((RED, 50, 50)), success=True)
    assert trialtree.resume("runs/first", trials=2).notes == []
    taught.unmark(1, 0)
    edited = f"{taught.folder.resolve()} has been edited."
    trialtree.load_policy("runs/first")
    assert edited in caplog.text
    assert trialtree.evaluate("runs/first", trials=1).notes == [f"From trial 1: {edited}"]
    assert trialtree.resume("runs/first", trials=3).notes == [f"From trial 3: {edited}"]


def test_an_edited_urdf_is_noticed_from_another_folder(monkeypatch):
    urdf = Path("arm.urdf").resolve()
    shutil.copy(Path(trialtree.__file__).parent / "drivers/robots/descriptions/ur5e.urdf", urdf)
    Path("own").mkdir()
    Path("own/task.toml").write_text(f'{TASK}\n[settings]\nrobot = ""')
    Path("own/sim.toml").write_text("")
    write_tree(TREE, "own/tree.xml")
    run = trialtree.run("own", trials=1, settings={"robot": "arm.urdf"}).run.resolve()
    urdf.write_text(urdf.read_text().replace("0.425", "0.5"))
    monkeypatch.chdir("own")
    assert trialtree.resume(run, trials=2).notes == [f"From trial 2: {urdf} has been edited."]


def test_a_picture_is_beside_its_rig_file_and_a_name_that_is_no_file_stays():
    Path("rigs").mkdir()
    Path("rigs/a.toml").write_text('floor = "plane.urdf"\ncalibration.clicked.picture = "b.png"')
    assert Layer.from_file(Path("rigs/a.toml")).values == {
        "floor": "plane.urdf",
        "calibration": {"clicked": {"picture": str(Path("rigs/b.png").resolve())}},
    }


def test_a_learned_step_s_missing_lesson_is_refused_by_check(taught):
    Path("outer").mkdir()
    Path("outer/task.toml").write_text("trials = 1")
    Path("outer/sim.toml").write_text("")
    write_tree('<Learned run="runs/first"/>', "outer/tree.xml")
    trialtree.check("outer")
    shutil.rmtree("lesson")
    with pytest.raises(InputError, match=r"tree\.xml:\d+: Learned: .*red\.taught: .*not a lesson"):
        trialtree.check("outer")


def test_a_judge_s_lesson_and_model_are_checked_and_found_from_another_folder(monkeypatch):
    use_stand_ins(monkeypatch)
    bench = Bench()
    bench.run(1)
    with monkeypatch.context() as patch:
        patch.setattr(judge, "dinov2", features.dinov2)
        patch.setattr(features.pretrained, "shared_model", features.pretrained.load_model)
        patch.setitem(sys.modules, "transformers", None)
        with pytest.raises(InputError, match=r"JudgeSuccess: taught: .*vision"):
            trialtree.check(bench.task)
    monkeypatch.chdir("look")
    assert trialtree.resume("../run", trials=2, task=bench.task).statuses == {"completed": 2}
    shutil.rmtree("lesson")
    with pytest.raises(InputError, match=r"JudgeSuccess: taught: .*lesson"):
        trialtree.resume("../run", trials=3, task=bench.task)
    assert len(bench.truth) == 2
