import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import trialtree
from tests.conformance.test_drivers import assert_kept
from tests.desks import OTHER_DESK, SCRIPTED, always_deal, desk_rig, jobs, true_view, worst_job
from trialtree.core.geometry import Pose
from trialtree.core.seeding import stream
from trialtree.drivers.robots.model import tool_down
from trialtree.launcher.workbench.rig import open_rig
from trialtree.learners.random import Random
from trialtree.sims.desk import appearance, synthetic_data
from trialtree.sims.desk.desk_error import true_desk
from trialtree.sims.desk.environment import DeskEnvironment
from trialtree.trees.tidy_up import task

EXACT = {"rig.world.desk_error": 0}


@pytest.fixture(scope="module")
def desk():
    with desk_rig() as built:
        return built.world.calibration.desk


def test_a_desk_has_two_to_five_items_and_some_are_tidy_already(desk):
    firsts = {
        "laptop_base",
        "cabinet",
        "box",
        "tumbler",
        "cream",
    }
    dealt = list(islice(jobs(desk), 200))
    assert {len(firsts & job.layout.transforms().keys()) for job in dealt} == {2, 3, 4, 5}
    assert any(job.layout.openings.get("laptop") == 0 for job in dealt)


def test_the_papers_example_label(desk):
    job = worst_job(desk)
    del job.layout.poses["cabinet"]
    job.layout.openings["laptop"] = 0.0
    # The paper leaves "place the cream" open beside "cream in the box". Here the goal decides.
    assert job.chores.unnecessary == [bool(n) for n in (1, 1, 1, 0, 0, 0, 1, 1, 0)]


def test_wasted_motions_count_and_a_tidy_desk_has_all_nine_eliminated(desk):
    for wasted, success in ((2, True), (3, False)):
        job = worst_job(desk)
        for motion in [6] * wasted + [8, 3, 0, 4, 5]:
            job.perform(desk.motions[motion])
        assert all(job.chores.unnecessary)
        assert job.verdict().success is success


def test_a_lid_counts_as_on_within_its_tolerance(desk):
    layout = (job := worst_job(desk)).layout
    for slip, turn, on in ((0.011, 9, True), (0.013, 0, False), (0, 11, False), (0, 180, True)):
        layout.move(
            "box_lid",
            desk.box.lid_seat(desk.box.pose(desk.surface)).moved(slip, turn=math.radians(turn)),
        )
        assert ("box" in job.chores.uncovered) is not on


@pytest.mark.slow
@pytest.mark.parametrize(("name", "learner"), [("tidy-up", "random"), (SCRIPTED, "scripted")])
def test_chance_and_a_blind_order_score_under_a_tenth(name, learner):
    small = {"rig.camera.width": 64, "rig.goal.width": 64, "rig.lanes": 128, "most_motions": 9}
    assert trialtree.run(name, learner=learner, trials=1280, settings=small).success_rate < 0.1


def test_the_renderer_and_the_calibration_agree_on_where_a_thing_is(desk):
    with desk_rig({"rig.world.camera_error": 0}) as built:
        layout, errors = worst_job(desk).layout, []
        for y in np.linspace(-0.05, 0.05, 30):
            layout.poses = {"tumbler_lid": Pose(0.47 + y / 3, y)}
            view = true_view(built.world, layout)
            middle = np.argwhere(view.masks[0] == desk.labels["tumbler_lid"]).mean(axis=0)[::-1]
            errors.append(middle - view.camera.project(np.array([0.47 + y / 3, y, 0.01])))
    assert np.abs(np.mean(errors, axis=0)).max() < 0.1


def test_the_evaluations_looks_are_none_that_training_sees():
    rng = np.random.default_rng(0)
    seen, unseen = (
        appearance.sample_turns(rng, held_out=held, count=2000) * appearance.BANDS % 1
        for held in (False, True)
    )
    assert unseen.max() <= seen.min()
    for settings in ({}, OTHER_DESK):
        with desk_rig(settings) as built:
            world = built.world
            height = world.true_camera(world.flange, 64).pose[2, 3] - world.calibration.desk.surface
            trained = [
                synthetic_data.sample_camera(world.calibration.desk, rng, held_out=False).pose[2, 3]
                for _ in range(300)
            ]
        assert np.abs(np.subtract(trained, world.calibration.desk.surface) - height).min() > 0.003


def test_the_true_desk_is_within_the_error_of_its_file_and_uses_all_of_it(desk):
    rng = np.random.default_rng(0)
    drawn = [true_desk(desk, 0.005, rng) for _ in range(60)]
    for read, limit in (
        (lambda each: each.surface, 0.005),
        (lambda each: each.things["cabinet"].at[1], 0.005),
        (lambda each: each.things["cabinet"].facing_deg, math.degrees(0.005 / 0.1)),
        (lambda each: each.things["tumbler"].height, 0.005),
        (lambda each: each.things["laptop"].lid_thickness, 0.2 * 0.007),
    ):
        errors = np.array([read(each) - read(desk) for each in drawn])
        assert -limit <= errors.min() < -0.7 * limit < 0.7 * limit < errors.max() <= limit


def test_only_an_evaluation_has_an_error_by_default():
    for settings, evaluating, limit in ({}, False, 0), ({}, True, 0.003), (EXACT, True, 0):
        with desk_rig(settings) as built:
            built.world.evaluating = evaluating
            built.begin_trial(0, 1)
            error = abs(built.world.episodes[0].layout.desk.surface)
        assert error <= limit
        assert bool(error) == bool(limit)


def test_pressing_hard_fails_a_tidy_desk(monkeypatch):
    def tidy(desk):
        job = worst_job(desk)
        job.layout = job.goal.copy()
        return job

    always_deal(monkeypatch, tidy)
    with desk_rig() as built:
        arm, lid = built.rig.devices["arm"], built.world.calibration.desk.laptop.pose(0.021)
        for depth, success in ((-0.005, True), (0.008, False)):
            tcp = lid.moved(0.1, up=arm.model.fingertip_length - depth)
            built.rig.finish(arm.move_along_line(tool_down(tcp.point), 0.3))
            [verdict] = built.world.referee()
            assert (verdict.success, verdict.measurements["tidy"]) == (success, 1)
            assert (verdict.measurements["peak_force"] > 30) is not success


def test_its_drivers_keep_the_contract():
    assert_kept(open_rig(task.folder / "eval.toml"), "arm", "gripper", "camera", "goal")


def test_it_passes_gymnasiums_checker():
    with desk_rig() as built, DeskEnvironment(built.world.calibration) as environment:
        check_env(environment, skip_render_check=True)
        _, info = environment.reset(seed=1)
        while not info["unnecessary"].all():  # The last useful one never makes a dead end.
            _, reward, ended, _, info = environment.step(np.flatnonzero(~info["unnecessary"])[-1])
    assert (reward, ended, info["success"]) == (1, True, True)


def test_the_environment_and_the_tree_give_the_same_steps():
    taught = []

    class Recording(Random):
        def observe(self, transitions):
            taught.append(transitions)

    recording = replace(task, learners={"recording": {}}, provides={"recording": Recording})
    settings = {"rig.lanes": 1, "most_motions": 5}
    rows = trialtree.rows(trialtree.run(recording, trials=16, seed=3, settings=settings).run)
    steps, endings = iter(taught), set()
    with desk_rig() as built, DeskEnvironment(built.world.calibration, 5, 0.75) as environment:
        for row in rows:
            environment.np_random = stream(3, row["trial"], "world")
            observation, info = environment.reset()
            terminated = truncated = False
            while not (terminated or truncated):
                step = next(steps)
                np.testing.assert_array_equal(step.observations[0], observation)
                np.testing.assert_array_equal(step.labels[0], info["unnecessary"])
                observation, reward, terminated, truncated, info = environment.step(
                    step.actions[0, 0]
                )
                np.testing.assert_array_equal(step.next_observations[0], observation)
                np.testing.assert_array_equal(step.next_labels[0], info["unnecessary"])
                assert step.rewards[0] == reward
                assert (step.terminated[0], step.truncated[0]) == (terminated, truncated)
            assert (row["reward"], row["true_success"]) == (reward, info["success"])
            endings.add((reward, terminated))
    assert next(steps, None) is None
    assert endings >= {(1, True), (0, False)}, "both a tidy desk and the limit must be compared"
