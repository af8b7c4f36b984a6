import re
from pathlib import Path

import pytest

import trialtree
from tests.desks import (
    EVAL_RIG,
    MASK_RIG,
    OTHER_DESK,
    always_deal,
    desk_rig,
    play,
    save_picture,
    worst_job,
)
from tests.support import write_tree
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.report import write_report
from trialtree.launcher.storage.export import rows
from trialtree.sims.desk.world import DeskWorld
from trialtree.trees.task import RIGS

SURE = {"rig.gripper.slip_rate": 0}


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
@pytest.mark.parametrize("desk", [{}, OTHER_DESK])
@pytest.mark.parametrize("order", [[1, 7, 2, 3, 0, 4, 5], [5, 4, 8, 3, 0]])
def test_the_arm_does_every_motion_without_touching_anything_else(monkeypatch, order, desk):
    always_deal(monkeypatch, worst_job)
    row = only_row(play(order, SURE | desk))
    assert (row["true_success"], row["success"], row["failed_motions"]) == (True, True, 0)


@pytest.mark.slow
@pytest.mark.parametrize("desk", [{}, OTHER_DESK])
def test_the_fingers_have_room_to_open_over_a_drawer_that_is_not_right_out(monkeypatch, desk):
    def drawer_ajar(measures):
        job = worst_job(measures)
        job.layout.slide(measures.cabinet, 0.85 * measures.cabinet.travel)
        return job

    always_deal(monkeypatch, drawer_ajar)
    assert only_row(play([7, 2, 3, 0, 4, 5], SURE | desk))["true_success"]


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
        "gripper.stroke_seconds = 0.05"
    )
    assert only_row(play([6], SURE, rig="rig.toml"))["true_success"]


@pytest.mark.slow
def test_after_failed_grasps_it_looks_again_and_at_last_gives_up_with_the_reason(monkeypatch):
    always_deal(monkeypatch, worst_job)
    row = only_row(play([8] * 8, {"rig.gripper.slip_rate": 1}))
    assert (row["failed_grasps"], row["true_motions"], row["true_collided"]) == (3, 3, 0)
    assert row["message"].endswith("In 'cream in box', the gripper closed on nothing")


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


def test_a_run_that_begins_with_the_handle_in_its_fingers_lets_go_before_it_rises(monkeypatch):
    always_deal(monkeypatch, worst_job)
    begin = DeskWorld.begin_trial

    def as_ctrl_c_left_it(world, rng):
        begin(world, rng)
        handle = world.calibration.desk.cabinet.pose(0.046).moved(0.024)
        world.interaction.angles = world.calibration.tool.inverse_kinematics(handle)
        world.interaction.close(slips=False)
        assert world.interaction.held == "drawer"

    monkeypatch.setattr(DeskWorld, "begin_trial", as_ctrl_c_left_it)
    assert only_row(play([0], SURE))["true_collided"] == 0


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
    with pytest.raises(InputError, match="2 is too many for 1 children"):
        trialtree.check("tidy-up", tree=write_tree('<Switch case="2"><OpenGripper/></Switch>'))
    switch = write_tree('<Switch case="{most_motions}"><OpenGripper/></Switch>')
    with pytest.raises(TreeError, match=r"xml:2: Switch: .*no case 8"):
        trialtree.run("tidy-up", tree=switch, settings={"most_motions": 8})
