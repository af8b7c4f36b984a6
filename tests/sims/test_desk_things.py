"""Desks of other things than the paper's: their files, their chores, and how they are seen."""

import math
import re
import tomllib
from copy import deepcopy
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.desks import MASK_RIG, MUG_DESK, jobs, read_desk
from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.core.geometry import Pose
from trialtree.core.layers import Layer, Layers
from trialtree.perception.desk.comparing import out_of_place
from trialtree.perception.desk.desk_file import FORMAT_1, MAX_THINGS, Desk, footprint, overlap
from trialtree.perception.desk.segmenter import FORMAT_1_CLASSES, Segmenter
from trialtree.perception.desk.segmenting import load_segmenter
from trialtree.perception.desk.things import Fixture, Storage, pitch
from trialtree.perception.desk.view import PALETTE, View
from trialtree.sims.desk.appearance import Appearance, sample_light
from trialtree.sims.desk.chores import Tolerances
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.renderer import DeskRenderer
from trialtree.sims.desk.sampling import require_room
from trialtree.sims.desk.segmenter_training import score, train_from_scratch
from trialtree.sims.desk.synthetic_data import sample_camera
from trialtree.skills.tasks.tidy_up.rules import max_motions
from trialtree.trees.task import RIGS

DRAWER = {"kind": "drawer", "facing_deg": 90, "width": 0.22, "depth": 0.18, "height": 0.1}
DRAWER |= {"travel": 0.14, "handle_length": 0.04, "handle_width": 0.02, "handle_height": 0.05}
BOX = {"kind": "container", "facing_deg": 0, "width": 0.15, "depth": 0.15, "height": 0.03}
KNOB = {"lid_thickness": 0.005, "knob_diameter": 0.02, "knob_height": 0.02}
BAR = {"kind": "loose", "length": 0.08, "width": 0.02, "height": 0.02}
CUP = {"kind": "loose", "diameter": 0.05, "height": 0.04, "lid_thickness": 0.01}
CROWDED = {
    "surface": 0,
    "mat": {"x": [0.2, 0.8], "y": [-0.25, 0.25]},
    "top_drawer": DRAWER | {"at": [0.3, -0.5]},
    "chest": DRAWER | {"at": [0.6, -0.5]},
    "tin": BOX | KNOB | {"at": [0.3, 0.4]},
    "tray": BOX | {"at": [0.6, 0.4]},
    "jar": CUP | {"belongs": ["mat", "chest", "tray"]},
    "key": BAR | {"belongs": ["top_drawer", "drawer", "tin"]},
    "pen": BAR | {"belongs": "top_drawer"},
}


def test_the_papers_desk_has_its_classes_and_nine_motions_in_their_order():
    desk = read_desk()
    assert [motion.name for motion in desk.motions] == FORMAT_1["motions"]
    assert (desk.classes, max_motions(desk)) == (FORMAT_1_CLASSES, 8)
    assert len(PALETTE) == 2 * MAX_THINGS + 1


def test_a_released_desk_file_and_tolerances_mean_what_they_meant():
    assert read_desk(ROOT / "tests/fixtures/format-1/desk.toml") == read_desk()
    old = Tolerances(box_lid=0.1, box_lid_deg=2, tumbler_lid=0.3, laptop_deg=4)
    assert old == Tolerances(container_lid=0.1, container_lid_deg=2, cup_lid=0.3, hinged_lid_deg=4)
    assert Tolerances(box_lid=0.012, container_lid=0.05).container_lid == 0.05


def test_motions_follow_from_the_things_whatever_their_order_in_the_file():
    desk, backward = Desk(**CROWDED), Desk(**dict(reversed(CROWDED.items())))
    assert (desk.classes, desk.motions) == (backward.classes, backward.motions)
    assert ", ".join(motion.name for motion in desk.motions) == (
        "open drawer, close drawer, open top drawer, close top drawer, lid on tin, lid on jar, "
        "place jar, jar in drawer, jar in tray, key in drawer, key in top drawer, key in tin, "
        "pen in top drawer"
    )
    assert Desk.model_validate_json(desk.model_dump_json()) == desk


def test_objects_that_share_a_floor_lie_apart_and_within_it():
    desk = Desk(**CROWDED)
    for storage in desk.of_kind(Storage):
        outlines, floor = [], storage.floor(Pose(0, 0))
        for thing in desk.contents(storage):
            slot = desk.slot(thing, storage, Pose(0, 0))
            signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
            corners = [slot.moved(*corner) for corner in signs * thing.size / 2]
            outlines.append(np.array([floor.offset(corner)[:2] for corner in corners]))
            assert (np.abs(outlines[-1]) <= np.divide(storage.inside[:2], 2)).all()
        assert not any(overlap(*pair) for pair in combinations(outlines, 2))


def test_the_room_in_a_storage_is_the_gap_between_its_walls():
    desk = Desk(**CROWDED)
    for storage in desk.of_kind(Storage):
        walls = {each.name: each.vertices[:, 1] for each in desk.parts[storage.holder].primitives}
        assert storage.inside[1] == pytest.approx(walls["left"].min() - walls["right"].max())


def fewest_by_search(job):
    """Breadth first over what the motions really do, knowing only whether a desk is tidy."""
    desk = job.layout.desk
    shared = {id(each): each for each in (desk, job.goal, job._rng, job._settings)}
    frontier, seen, depth = [job], {job.chores}, 0
    while frontier:
        if any(each.chores.tidy for each in frontier):
            return depth
        following = []
        for each in frontier:
            for motion in filter(each.chores.allows, desk.motions):
                (after := deepcopy(each, dict(shared))).perform(motion)
                if (chores := after.chores) not in seen:
                    seen.add(chores)
                    following.append(after)
        frontier, depth = following, depth + 1
    return math.inf


@pytest.mark.slow
@pytest.mark.parametrize("make", [read_desk, lambda: Desk(**CROWDED)])
def test_the_fewest_motions_agree_with_a_search_also_after_a_careless_one(make):
    desk, rng = make(), np.random.default_rng(0)
    for job in islice(jobs(desk, crooked_rate=0), 12):
        assert job.min_motions == fewest_by_search(job) <= max_motions(desk) - 2
        job.perform(rng.choice(list(filter(job.chores.allows, desk.motions))))
        assert job.chores.min_motions == fewest_by_search(job)


def test_the_labels_leave_a_shortest_way_open_and_a_tidy_desk_has_no_useful_motion():
    desk = Desk(**CROWDED)
    for job in islice(jobs(desk, crooked_rate=0), 30):
        while not job.chores.tidy:
            tried = []
            for number in np.flatnonzero(np.logical_not(job.chores.unnecessary)):
                tried.append(deepcopy(job, {id(desk): desk}))
                tried[-1].perform(desk.motions[number])
            job = min(tried, key=lambda each: each.chores.min_motions)
        assert job.motions == job.min_motions
        assert all(job.chores.unnecessary)


def test_an_object_that_the_goal_shows_in_a_tray_belongs_there_and_not_in_the_drawer():
    desk = read_desk(MUG_DESK)
    wanted = {"pen in drawer": False, "pen in tray": True}
    for motion in (each for each in desk.motions if each.name in wanted):
        job = next(
            job
            for job in jobs(desk)
            if job.goal.support("pen") is desk.tray
            and {"drawer", "pen"} <= job.chores.accessible | job.chores.misplaced
        )
        job.perform(motion)
        assert job.layout.support("pen") is motion.into
        assert ("pen" not in job.chores.misplaced) is wanted[motion.name]


def test_rearranged_furniture_is_anywhere_within_the_bounds_and_overlaps_nothing():
    desk, rng, drawers = read_desk(), np.random.default_rng(0), []
    for _ in range(60):
        layout = DeskEpisode(desk, DeskSettings(), rng, rearranged=True).layout
        fixtures = [thing for thing in layout.things if isinstance(thing, Fixture)]
        areas = [footprint(thing, layout.poses[thing.body]) for thing in fixtures]
        assert all(((desk.bounds[0] <= area) & (area <= desk.bounds[1])).all() for area in areas)
        if "tumbler" in layout.poses:
            square = 0.022 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
            areas.append(layout.poses["tumbler"].point[:2] + square)
        assert not any(overlap(*pair) for pair in combinations(areas, 2))
        drawers += [layout.poses["cabinet"]] if "cabinet" in layout.poses else []
    assert np.ptp([pose.y for pose in drawers]) > 0.7
    assert np.ptp([pose.yaw for pose in drawers]) > 5


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pen": {"length": 0.1}}, "pen: needs a kind: hinged_lid, drawer, container, loose"),
        ({"pen": BAR | {"kind": "lose"}}, "did you mean 'loose'"),
        ({"pen": BAR | {"diameter": 0.02}}, "pen: needs either length and width, or diameter"),
        ({"pen": BAR | {"belongs": "trey"}}, "pen.belongs: unknown place 'trey'.*'tray'"),
        ({"pen": BAR | {"belongs": "key"}}, "pen.belongs: unknown place 'key'"),
        ({"pen": BAR | {"lid_thickness": 0.01}}, "only one with a diameter"),
        ({"pen": BAR | {"colour": {"hue_deg": 0}}}, "every part needs a colour.*: chest, drawer,"),
        ({"pen": BAR | {"height": 0.03, "belongs": "tin"}}, "key and the pen do not fit together"),
        ({"tray": BOX | {"at": [0.6, 0.4], "lid_thickness": 0.01}}, "tray: a lid needs"),
        ({"tray": BOX | {"at": [0.4, 0.4]}}, "the tin and the tray overlap"),
        ({"tray": BOX | {"at": [0.6, 0.4], "width": 0.008}}, "tray: it is too small"),
        ({"jar_lid": BAR}, r"'jar_lid' would name both \[jar\] and \[jar_lid\]"),
        ({"Red Pen": BAR}, "a name is like 'pen_tray'"),
        ({"surfase": 0}, "surfase: should be surface, mat, or a thing's table"),
        ({f"bar{n}": BAR for n in range(6)}, "from 1 to 12 things, not 13"),
        ({"mat": {"x": [0.2, 0.5], "y": [-0.2, 0.1]}}, "mat is too small"),
    ],
)
def test_a_faulty_list_of_things_is_named(changes, words):
    with pytest.raises(InputError, match=re.compile(words, re.MULTILINE)):
        require_room(Layers([Layer("mine.toml", CROWDED | changes)]).validate(Desk, ()))


def test_two_parts_of_one_colour_are_refused():
    table = tomllib.loads(MUG_DESK.read_text())
    table["pen"]["colour"] = {"hue_deg": table["mug"]["colour"]["hue_deg"] + 10}
    with pytest.raises(ValueError, match="hues of the mug and the pen overlap"):
        Desk(**table)


def test_the_files_colours_segment_a_desk_and_tell_whether_it_is_tidy():
    desk, rng = read_desk(MUG_DESK), np.random.default_rng(0)
    renderer, segmenter = DeskRenderer(desk), load_segmenter(None, desk)
    for job in islice(jobs(desk), 3):
        camera, light = sample_camera(desk, rng, held_out=True), sample_light(rng, held_out=True)
        appearance, masks = Appearance.of_desk(desk, rng), []
        for layout in (job.layout, job.goal):
            render = renderer.render(layout.transforms(), camera, light)
            masks.append(mask := segmenter.mask(appearance.paint(render, rng)))
            assert (mask == render.mask)[(mask | render.mask) > 0].mean() > 0.85
        assert out_of_place(desk, *masks)
        assert not out_of_place(desk, masks[1], render.mask)
    renderer.close()


def test_ray_casting_gives_pybullets_masks_even_of_a_part_that_reaches_behind_the_camera():
    desk, rng = read_desk(MUG_DESK), np.random.default_rng(0)
    renderer = DeskRenderer(desk)
    for job in islice(jobs(desk), 3):
        camera, transforms = sample_camera(desk, rng, held_out=True), job.layout.transforms()
        beside = np.linalg.inv(camera.extrinsics) @ Pose(0.03, 0, 0.06).matrix @ pitch(math.pi / 2)
        for parts in (transforms, transforms | {"pen": beside}):
            drawn = renderer.render(parts, camera, sample_light(rng, held_out=True)).mask
            cast = renderer.mask(parts, camera)
            assert (cast == drawn)[(cast | drawn) > 0].mean() > 0.98
    assert not renderer.mask({}, camera).any()
    renderer.close()


def test_a_thin_object_is_never_lost_between_the_points_of_the_grid():
    desk = Desk(**CROWDED | {"pen": BAR | {"width": 0.008, "height": 0.008}})
    camera = sample_camera(desk, np.random.default_rng(0), held_out=True)
    renderer = DeskRenderer(desk)
    masks = [renderer.mask({"pen": Pose(0.5, y).matrix}, camera) for y in np.arange(8) * 0.004]
    renderer.close()
    for grid in View(np.array(masks), camera).top_view(desk):
        rows, columns = np.nonzero(grid == desk.labels["pen"])
        assert np.abs([rows.mean() - 15.5, columns.mean() - 19.5]).max() < 2


def test_the_shipped_model_serves_some_of_its_things_and_names_those_that_it_lacks(monkeypatch):
    table = tomllib.loads((RIGS / "desk.toml").read_text())
    del table["laptop"]
    monkeypatch.setattr(Segmenter, "mask", lambda self, picture: picture)
    desk = Desk(**table)
    found = load_segmenter(None, desk).mask(np.array([1, 3, 9]))
    assert [desk.classes[label] for label in found] == ["background", "cabinet", "cream"]
    with pytest.raises(InputError, match=r"does not know the desk's pen\. Give each part a colour"):
        load_segmenter(None, Desk(**table, pen=BAR))


@pytest.mark.slow
def test_a_model_that_is_trained_for_a_desk_keeps_its_classes():
    train_from_scratch(model := Path("mine.safetensors"), 2, MUG_DESK, 0, lambda _: None)
    assert Segmenter.load(model).classes == read_desk(MUG_DESK).classes
    assert "pen" in score(model, desk=MUG_DESK, count=4)


@pytest.mark.slow
def test_one_planner_tidies_other_things_in_layouts_that_it_never_saw():
    mug_desk = {"rig.calibration.desk": str(MUG_DESK)}
    run = trialtree.run("tidy-up", trials=800, settings=mug_desk).run
    anywhere = mug_desk | {"rig.mover.rearranged": 1}
    result = trialtree.evaluate(run, trials=96, rig=MASK_RIG, settings=anywhere)
    assert np.mean([row["true_success"] for row in trialtree.rows(result.run)]) >= 0.85
    with pytest.raises(InputError, match="the run chose among other actions"):
        trialtree.evaluate(run, trials=1, rig=MASK_RIG)
