from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image as Picture
from safetensors.torch import load_file, save_file

from tests.desks import OTHER_DESK, desk_rig, jobs, read_desk, true_view, worst_job
from tests.support import cli
from trialtree.core.errors import InputError
from trialtree.core.geometry import line_angle
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.comparing import out_of_place, stack_with_goal
from trialtree.perception.desk.desk_file import spoken
from trialtree.perception.desk.locating import Locator
from trialtree.perception.desk.muon import orthogonalised
from trialtree.perception.desk.photographs import read_photographs, unlabelled_photographs
from trialtree.perception.desk.segmenter import FORMAT_1_CLASSES as CLASSES
from trialtree.perception.desk.segmenter import SHIPPED, Segmenter
from trialtree.perception.desk.view import PALETTE
from trialtree.sims.desk import segmenter_training
from trialtree.sims.desk.segmenter_training import fine_tune, mean_iou, score, train_from_scratch


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, OTHER_DESK])
def test_things_are_located_to_a_few_millimetres(settings):
    with desk_rig(settings | {"rig.world.camera_error": 0}) as built:
        desk = built.world.calibration.desk
        for job in islice(jobs(desk), 12):
            layout, locator = job.layout, Locator(desk, true_view(built.world, job.layout))
            for part in {"box_lid", "tumbler", "tumbler_lid", "cream"} & layout.poses.keys():
                if part == "cream" and layout.support(part):
                    continue
                thing, true = desk.owners[part], layout.poses[part]
                found = locator.lid(thing) if part == thing.lid else locator.loose(thing)
                assert np.linalg.norm(found.point - true.point) < 0.003
                if part in ("cream", "box_lid"):
                    assert abs(line_angle(found.yaw - true.yaw)) < 0.06
            if (opening := layout.openings.get("cabinet")) is not None:
                assert locator.jointed(desk.cabinet).opening == pytest.approx(opening, abs=0.005)


def test_furniture_is_found_where_it_is_and_not_where_the_file_has_it():
    with desk_rig({"rig.world.camera_error": 0}) as built:
        desk = built.world.calibration.desk
        layout = worst_job(desk).layout
        for part in ("laptop_base", "cabinet", "box"):
            layout.poses[part] = layout.poses[part].moved(0.02, -0.015, turn=0.08)
        locator = Locator(desk, true_view(built.world, layout))
    for part, found in (
        ("laptop_base", locator.jointed(desk.laptop).pose),
        ("cabinet", locator.jointed(desk.cabinet).pose),
        ("box", locator.container(desk.box, lid_off=True)),
    ):
        assert found.distance(layout.poses[part]) < 0.004, part
        assert found.yaw == pytest.approx(layout.poses[part].yaw, abs=0.03), part


def test_what_is_absent_or_of_another_shape_is_not_located():
    with desk_rig() as built:
        desk = built.world.calibration.desk
        view = true_view(built.world, worst_job(desk).goal)
        with pytest.raises(NotSeenError, match="cream is not in the picture"):
            Locator(desk, view).loose(desk.cream)
        view.masks[view.masks == desk.labels["laptop_lid"]] = desk.labels["cream"]
        with pytest.raises(NotSeenError, match="has not the shape"):
            Locator(desk, view).loose(desk.cream)


def test_a_desk_differs_from_its_goal_just_when_the_referee_says_so():
    with desk_rig() as built:
        for job in islice(jobs(desk := built.world.calibration.desk), 25):
            goal = true_view(built.world, job.goal).masks[0]
            while True:
                left = out_of_place(desk, true_view(built.world, job.layout).masks[0], goal)
                assert bool(left) != job.chores.tidy
                if not left:
                    break
                job.perform(
                    desk.motions[np.flatnonzero(np.logical_not(job.chores.unnecessary))[-1]]
                )


def test_items_that_a_desk_lacks_are_left_out_of_its_goal():
    desk, goal = np.array([[[[1, 0, 8]]], [[[2, 9, 7]]]], np.uint8)
    assert stack_with_goal(read_desk(), desk, goal).tolist() == [[[[1, 0, 8]], [[2, 0, 7]]]]


@pytest.mark.slow
def test_the_shipped_model_is_small_and_good_on_unseen_renders():
    assert SHIPPED.stat().st_size < 2e6
    overlaps = score(None, count=40)
    assert len(overlaps) == len(CLASSES)
    assert mean_iou(overlaps) > 0.95


def test_intersection_over_union_by_hand(monkeypatch):
    monkeypatch.setattr(Segmenter, "mask", lambda self, picture: picture)
    overlaps = Segmenter().class_ious([(np.array([[0, 1, 1, 2]]), np.array([[0, 0, 1, 2]]))])
    np.testing.assert_allclose(overlaps[:4], [1 / 2, 1 / 2, 1, np.nan])


def test_the_mean_leaves_out_the_background_and_what_no_mask_has(monkeypatch):
    monkeypatch.setattr(Segmenter, "mask", lambda self, picture: picture)
    seen, truth = np.array([[[0, 0, 1, 3, 2]], [[0, 0, 1, 1, 2]]])
    monkeypatch.setattr(segmenter_training, "read_photographs", lambda *_: [(seen, truth)])
    assert mean_iou(score(None, Path("any"))) == pytest.approx((1 / 2 + 1) / 2)


def test_a_picture_of_another_size_is_rescaled_and_one_of_another_shape_refused(examples):
    with desk_rig() as built:
        camera, picture = built.rig.calibration, examples[0][0]
    large = picture.repeat(3, axis=0).repeat(3, axis=1)
    np.testing.assert_array_equal(camera.rectify(large), camera.rectify(picture))
    with pytest.raises(InputError, match="240×180 is not the shape of size_px"):
        camera.rectify(picture[:, 40:-40])


def test_a_photograph_without_a_mask_is_listed(examples):
    folder = export(examples[:2], "cvat")
    (folder / "SegmentationClass/1.v2.png").unlink()
    assert unlabelled_photographs(folder) == [folder / "JPEGImages/1.v2.PNG"]


def test_newton_schulz_comes_near_the_singular_value_decomposition():
    matrix = torch.tensor(np.random.default_rng(0).normal(size=(40, 12)))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    inside = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(inside, torch.diag(inside.diagonal()))
    assert (inside.diagonal() - 1).abs().max() < 0.35


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.slow
def test_a_short_training_learns_much(one_thread):
    train_from_scratch(Path("new.safetensors"), 150, None, 0, lambda _: None)
    assert np.mean(list(score(Path("new.safetensors"), count=20).values())) > 0.4


@pytest.fixture(scope="module")
def examples():
    """In these the desk is striped, as in no render."""
    with desk_rig() as built:
        world, made = built.world, []
        for seed in range(4):
            world.episodes[0] = worst_job(world.calibration.desk, seed)
            picture = built.rig.devices["camera"].frames(0)[-1].image()[..., ::-1].copy()
            mask = true_view(world, world.episodes[0].layout).masks[0]
            picture[(mask == 0) & (np.indices(mask.shape) // 12 % 2).all(axis=0)] = 20, 160, 240
            made.append((picture, mask))
    return made


ORDER = np.array([0, 9, 8, 7, 6, 5, 4, 3, 2, 1], np.uint8)
"""A tool numbers the classes its own way."""


def indexed(mask):
    picture = Picture.fromarray(ORDER[mask])
    picture.putpalette(PALETTE.tobytes())
    return picture


def export(examples, style):
    folder, names = Path(style), [spoken(CLASSES[n]).title() for n in ORDER]
    for number, (picture, mask) in enumerate(examples):
        if style == "labelme-json":
            (own := folder / f"{number}_json").mkdir(parents=True)
            Picture.fromarray(picture).save(own / "img.png")
            indexed(mask).save(own / "label.png")
            (own / "label_names.txt").write_text("\n".join(["_background_", *names[1:]]))
            continue
        for part in ("JPEGImages", "SegmentationClass"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        Picture.fromarray(picture).save(folder / f"JPEGImages/{number}.v2.PNG")
        (folder / f"JPEGImages/._{number}.v2.PNG").write_bytes(b"macOS")
        drawn = Picture.fromarray(PALETTE[ORDER[mask]]) if style == "cvat" else indexed(mask)
        drawn.save(folder / f"SegmentationClass/{number}.v2.png")
    if style == "cvat":
        lines = [f"{n}:{r},{g},{b}::" for n, (r, g, b) in zip(names, PALETTE[:10], strict=True)]
        text = "\r\n".join(["# label:color_rgb:parts:actions", *lines])
        (folder / "labelmap.txt").write_text(text, encoding="utf-8-sig")
    elif style == "labelme-voc":
        (folder / "class_names.txt").write_text("\n".join(["_background_", *names[1:]]))
    return folder


@pytest.mark.parametrize("style", ["cvat", "labelme-voc", "labelme-json"])
def test_each_tools_export_reads_back_the_same(examples, style):
    for (picture, mask), read in zip(
        examples, read_photographs(export(examples, style), CLASSES), strict=True
    ):
        np.testing.assert_array_equal(read[0][..., ::-1], picture)
        np.testing.assert_array_equal(read[1], mask)


@pytest.mark.slow
def test_what_labelme_marks_to_ignore_neither_scores_nor_teaches(examples, one_thread):
    folder = export(examples[:1], "labelme-voc")
    (mask := indexed(examples[0][1])).paste(255, (0, 0, 160, 180))
    mask.putpalette(bytes(range(256)) * 3)
    mask.save(folder / "SegmentationClass/0.v2.png")
    fine_tune(folder, Path("mine.safetensors"), 20, None, 0, lambda _: None)
    assert score(Path("mine.safetensors"), folder)["cabinet"] > 0.8


def test_a_phones_photograph_is_turned_as_its_labeller_saw_it(examples):
    folder, exif = export(examples[:1], "cvat"), Picture.Exif()
    exif[0x0112] = 6
    Picture.fromarray(np.rot90(examples[0][0])).save(folder / "JPEGImages/0.v2.PNG", exif=exif)
    np.testing.assert_array_equal(
        read_photographs(folder, CLASSES)[0][0][..., ::-1], examples[0][0]
    )


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda f: (f / "JPEGImages/0.v2.PNG").unlink(), "lacks its photograph"),
        (lambda f: (f / "JPEGImages/0.v2.PNG").write_text("x"), "cannot be read as a picture"),
        (lambda f: Picture.new("RGB", (9, 9)).save(f / "SegmentationClass/0.v2.png"), "320×180"),
        (lambda f: Picture.new("RGB", (320, 180)).save(f / "SegmentationClass/0.v2.png"), "0,0,0"),
        (lambda f: (f / "labelmap.txt").unlink(), "labelmap.txt: No such file"),
        (
            lambda f: (m := f / "labelmap.txt").write_bytes(
                m.read_bytes().replace(b"Cream", b"crem")
            ),
            "did you mean 'cream'",
        ),
    ],
)
def test_a_faulty_export_is_named(examples, spoil, words):
    spoil(folder := export(examples[:1], "cvat"))
    with pytest.raises(InputError, match=words):
        read_photographs(folder, CLASSES)


@pytest.mark.slow
def test_fine_tuning_learns_a_desk_that_the_shipped_model_gets_wrong(examples, one_thread):
    taught, unseen = export(examples[:3], "cvat"), export(examples[3:], "labelme-voc")
    fine_tune(taught, Path("mine.safetensors"), 80, None, 0, lambda _: None)
    before, after = (
        np.mean(list(score(model, unseen).values())) for model in (None, Path("mine.safetensors"))
    )
    assert after > max(0.8, before + 0.1)
    # Without its metadata, it is as format 1 has it.
    save_file(load_file("mine.safetensors"), "format-1.safetensors")
    for name in ("mine.safetensors", "format-1.safetensors"):
        assert Segmenter.load(name).has_seen_photographs


def test_the_command_replaces_no_model_and_refuses_a_foreign_one():
    Path("mine").write_text("precious")
    for arguments, words in (
        (["train", "--out", "mine"], "File exists"),
        (["score", "--model", "mine"], "not a model"),
    ):
        process = cli("segmenter", *arguments)
        assert (process.returncode, words in process.stderr) == (2, True)
    assert Path("mine").read_text() == "precious"
