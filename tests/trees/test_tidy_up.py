import json
import re
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.desks import (
    EVAL_RIG,
    MASK_RIG,
    MUG_DESK,
    OTHER_DESK,
    SCRIPTED,
    always_deal,
    desk_rig,
    jobs,
    play,
    read_desk,
    save_picture,
    worst_job,
)
from tests.support import write_tree
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.report import write_report
from trialtree.launcher.storage.export import rows
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.task import RIGS
from trialtree.trees.tidy_up import task


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    return trialtree.run("tidy-up", trials=800, out=tmp_path_factory.mktemp("planner")).run


def only_row(run):
    [row] = rows(run)
    return row


@pytest.mark.slow
def test_it_learns_to_plan_and_then_tidies_from_colour_pictures(planner):
    table = list(rows(trialtree.evaluate(planner, trials=192, rig=MASK_RIG).run))
    assert sum(row["true_success"] for row in table) >= 0.95 * 192
    assert sum(row["motions"] for row in table) <= 1.1 * sum(row["true_fewest"] for row in table)
    assert "eliminated_rightly" not in table[0], "an evaluation must not hear the teacher"

    result = trialtree.evaluate(planner, trials=8)
    assert result.successes >= 7
    assert all(row["motions"] == row["true_motions"] for row in rows(result.run))
    assert "Desk 8" in write_report([result.run]).read_text()
    assert "Elimination and planning" in write_report([planner], "page.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("order", "desk"), [([1, 7, 2, 3, 0, 4, 5], {}), ([5, 4, 8, 3, 0], OTHER_DESK)]
)
def test_the_arm_does_every_motion_gently_on_a_desk_that_is_off_its_file(monkeypatch, order, desk):
    always_deal(monkeypatch, worst_job)
    row = only_row(play(order, {"rig.world.desk_error": 0.005} | desk))
    assert (row["true_success"], row["success"], row["failed_motions"]) == (True, True, 0)
    assert 8 < row["true_peak_force"] < 30


@pytest.mark.slow
def test_a_ur5e_tidies_a_desk_that_is_only_a_file(monkeypatch):
    desk = read_desk(MUG_DESK)
    job = next(
        job for job in jobs(desk) if job.min_motions == 4 and "drawer" not in job.chores.ajar
    )
    plan, order = deepcopy(job, {id(desk): desk}), []
    while not plan.chores.tidy:
        order.append(int(np.flatnonzero(~np.array(plan.chores.unnecessary))[-1]))
        plan.perform(desk.motions[order[-1]])
    settings = {"rig.calibration.desk": str(MUG_DESK), "rig.arm.model": "ur5e", "rig.lanes": 1}
    parent = trialtree.run(SCRIPTED, trials=1, settings=settings | {"learner.order": [0]}).run
    always_deal(monkeypatch, lambda _: job)
    settings = {"learner.order": order, "most_motions": len(order), "rig.world.desk_error": 0}
    run = trialtree.evaluate(parent, trials=1, settings=settings).run
    assert only_row(run)["true_success"]
    assert json.loads((run / "run.json").read_text())["settings"]["rig"]["arm"]["model"] == "ur5e"


@pytest.mark.slow
def test_the_cream_goes_where_a_capture_of_the_tidy_desk_has_it(monkeypatch):
    def cream_and_its_place(desk):
        job = worst_job(desk)
        job.goal.poses["cream"] = job.layout.poses["box_lid"]
        job.layout = job.goal.copy()
        job.layout.poses["cream"] = worst_job(desk).layout.poses["cream"]
        return job

    always_deal(monkeypatch, cream_and_its_place)
    with desk_rig() as built:
        save_picture(built, "goal", "tidy.jpg")
    Path("rig.toml").write_text(
        'extends = "sim-desk.toml"\ncamera.driver = "sim-desk-camera"\n'
        'goal = { driver = "picture-file", path = "tidy.jpg" }\narm.pace = 1\n'
        'arm.driver = "sim-desk-panda"'
    )
    assert only_row(play([6], rig="rig.toml"))["true_success"]


@pytest.mark.slow
def test_after_grasps_that_slip_it_looks_again_and_at_last_gives_up_with_the_reason(monkeypatch):
    always_deal(monkeypatch, worst_job)
    row = only_row(play([8] * 8, {"rig.gripper.friction": 0.01}))
    assert (row["failed_motions"], row["true_motions"], row["true_collided"]) == (3, 3, 0)
    assert row["message"].endswith("In 'cream in box', the object slipped out of the gripper")


@pytest.mark.slow
def test_it_picks_nothing_up_that_it_has_nowhere_to_put(monkeypatch):
    always_deal(monkeypatch, worst_job)
    row = only_row(play([7] * 8))
    assert (row["true_motions"], row["success"]) == (0, False)
    assert "the drawer is not open" in row["message"]


@pytest.mark.slow
def test_a_crooked_lid_counts_as_closed_and_a_dead_end_is_named(planner, monkeypatch):
    def dead_end(desk):
        job = worst_job(desk)
        cream, job.layout = job.layout.poses["cream"], job.goal.copy()
        job.goal.poses["cream"] = job.goal.slot(desk.cream, desk.box)
        del job.layout.poses["cabinet"], job.goal.poses["cabinet"]
        job.layout.poses |= {
            "cream": cream,
            "box_lid": desk.box.lid_seat(desk.box.pose(desk.surface)).moved(0.006, turn=0.08),
        }
        return job

    always_deal(monkeypatch, dead_end)
    row = only_row(trialtree.evaluate(planner, trials=1).run)
    assert row["message"] == "no motion is of use, but it has not tidied the cream"
    assert row["motions"] == 0


@pytest.mark.slow
def test_a_resumed_run_gives_the_same_rows():
    settings = {"learner.warm_up": 32, "rig.lanes": 8, "rig.camera.damage": 1}
    whole = trialtree.run("tidy-up", trials=32, settings=settings).run
    broken = trialtree.run("tidy-up", trials=16, settings=settings).run
    trialtree.resume(broken, trials=32)
    assert list(rows(broken)) == list(rows(whole))
    assert len({(run / "learner.safetensors").read_bytes() for run in (whole, broken)}) == 1


def test_it_lets_go_of_any_handle_before_it_rises():
    tags = [node.tag for node in read_tree(task.tree_source).walk()]
    assert tags.index("EmptyGripper") < tags.index("MoveToLookPose")


def test_what_cannot_work_is_refused_before_it_starts():
    for settings, words in (
        ({"rig.lanes": 2}, "needs a mover"),
        ({"rig.calibration.desk": "desk.toml"}, "desk.toml: No such file"),
        ({"rig.calibration.segmenter": "mine"}, "mine: no such file"),
    ):
        with pytest.raises(InputError, match=words):
            trialtree.check("tidy-up", rig=EVAL_RIG, settings=settings)


def test_learning_needs_the_teacher():
    with pytest.raises(InputError, match="needs a Teacher"):
        trialtree.run("tidy-up", rig=EVAL_RIG)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("travel = 0.13\n", "", r"^mine.toml: cabinet.travel: is required"),
        ("travel = 0.13", "travle = 0.13", "did you mean 'travel'"),
        ("travel = 0.13", "travel = 130", "mine.toml: cabinet.travel: should be less than"),
        ("travel = 0.13", "travel = 0.18", "pull the drawer right out"),
        ("[0.57, -0.33]", "[0.5, 0.0]", "the mat and the box overlap"),
        ("[0.57, -0.33]", "[0.9, -0.33]", "desk.box: the arm cannot reach"),
        ("length = 0.1\n", "length = 0.16\n", "does not fit in the box"),
        ("diameter = 0.064", "diameter = 0.09", "too wide for a stroke"),
    ],
)
def test_a_faulty_desk_file_is_named(old, new, words):
    Path("mine.toml").write_text((RIGS / "desk.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=re.compile(words, re.MULTILINE)):
        trialtree.check("tidy-up", settings={"rig.calibration.desk": "mine.toml"})


def test_the_checker_knows_targets_switches_and_calibrations():
    tree = write_tree('<Switch case="{nowhere}"><FindRoute to="creme" view="{view}"/></Switch>')
    with pytest.raises(InputError) as raised:
        trialtree.check("bottle-flip", tree=tree)
    for words in ("key 'nowhere'", "calibration is a DeskCalibration"):
        assert words in str(raised.value)
    with pytest.raises(InputError, match="did you mean 'cream'"):
        trialtree.check("tidy-up", tree=tree)
    with pytest.raises(InputError, match="2 is too many for 1 children"):
        trialtree.check("tidy-up", tree=write_tree('<Switch case="2"><OpenGripper/></Switch>'))
    switch = write_tree('<Switch case="{most_motions}"><OpenGripper/></Switch>')
    with pytest.raises(TreeError, match=r"xml:2: Switch: .*no case 8"):
        trialtree.run("tidy-up", tree=switch, settings={"most_motions": 8})
