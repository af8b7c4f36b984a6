import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import trialtree
from tests.desks import read_desk
from tests.lessons import BLUE, GREEN, RED, centre, drawn, two_discs, use_stand_ins
from trialtree import Lesson
from trialtree.core.errors import InputError
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.photographs import read_photographs
from trialtree.perception.desk.segmenting import load_segmenter
from trialtree.perception.taught import judge as judging
from trialtree.perception.taught import lesson as lessons


@pytest.fixture(autouse=True)
def _stand_ins(request, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        use_stand_ins(monkeypatch)


def test_an_object_is_found_where_it_is_and_not_where_it_is_absent():
    finder = Lesson(two_discs().folder).finder()
    picture = drawn((RED, 171, 43), (GREEN, 60, 120), seed=5)
    assert centre(finder.find(picture, "red")) == pytest.approx((171, 43), abs=1)
    assert finder.find(picture, "blue") is None
    large = finder.find(drawn((BLUE, 1000, 700), size=(1600, 1200)), "blue")
    assert large.shape == (1200, 1600)
    assert centre(large) == pytest.approx((1000, 700), abs=4)
    with pytest.raises(InputError, match="blue, red"):
        finder.find(picture, "cube")


def test_an_object_need_not_be_marked_in_every_picture_that_shows_it():
    lesson = two_discs()
    lesson.unmark(2, 0)
    found = lesson.finder().find(drawn((RED, 100, 100)), "red")
    assert centre(found) == pytest.approx((100, 100), abs=1)


def test_a_finder_follows_the_marks_as_they_change():
    lesson = two_discs()
    assert lesson.finder() is Lesson("lesson").finder()
    lesson.rename(1, 0, " ball ")
    lesson.remove_picture(2)
    assert lesson.finder().names == ["ball", "blue"]
    assert lesson.add_picture(drawn()) == 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda lesson: lesson.mark(1, "a", [(320, 5)]), "outside the 320×240"),
        (lambda lesson: lesson.mark(1, "a", (60, 60)), "should be a list"),
        (lambda lesson: lesson.mark(1, "a", [(60, 60, False)]), "on the object first"),
        (lambda lesson: lesson.mark(1, "a", [(60, 60)], replace=2), "no mark 2"),
        (lambda lesson: lesson.mark(9, "a", [(60, 60)]), "no picture 9"),
        (lambda lesson: lesson.rename(1, 0, "a" * 61), "at most 60"),
        (lambda lesson: lesson.set_region(10, 10, 200, 100), "region"),
        (lambda lesson: lesson.set_region(0.5, 0, 0.2, 1), "left, top, right"),
        (lambda lesson: lesson.add_picture(np.zeros((50, 50))), "uint8"),
        (lambda lesson: lesson.add_picture(cv2.imread("absent.png")), "uint8"),
        (lambda lesson: lesson.add_picture(np.zeros((8001, 8000, 3), np.uint8)), "64,000,000"),
        (lambda lesson: lesson.add_picture("lesson/lesson.json"), "cannot be read as a picture"),
        (lambda lesson: Lesson.create("lesson/pictures"), "not empty"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    lesson = two_discs()
    before = {file: file.read_bytes() for file in Path("lesson").rglob("*.json")}
    with pytest.raises(InputError, match=message):
        mistake(lesson)
    assert {file: file.read_bytes() for file in Path("lesson").rglob("*.json")} == before


def test_a_new_picture_does_not_take_the_labels_file_of_one_whose_png_is_missing():
    lesson = two_discs()
    Path("lesson/pictures/0002.png").unlink()
    assert lesson.add_picture(drawn()) == 3
    assert [each.name for each in lesson.labels(2).objects] == ["red", "blue"]


def test_a_source_that_is_not_utf_8_and_the_narrowest_region_are_taken():
    lesson = Lesson.create("lesson")
    assert lesson.labels(lesson.add_picture(drawn(), source="caf\udce9 é")).source == "caf? é"
    lesson.set_region(0.56, 0, 0.57, 1)
    assert lesson.region == (0.56, 0, 0.57, 1)


def test_a_finder_of_too_many_pictures_is_refused_before_it_reads_one():
    lesson = two_discs()
    for number in range(3, 102):  # They have no PNG, so reading one would fail.
        shutil.copy("lesson/pictures/0001.json", f"lesson/pictures/{number:04}.json")
    with pytest.raises(InputError, match=r"202 marks in 101 pictures, and the limit .* in 100"):
        lesson.finder()


def test_a_damaged_or_newer_lesson_is_refused():
    lesson = two_discs()
    Path("lesson/pictures/0002.json").write_text('{"objects": [')
    with pytest.raises(InputError, match=r"0002\.json: is damaged"):
        lesson.finder()
    Path("lesson/lesson.json").write_text(json.dumps({"format": 2, "more": 1}))
    with pytest.raises(InputError, match="format 2"):
        Lesson("lesson")


def test_a_lesson_segments_a_desk_and_gives_the_small_segmenter_its_masks():
    two_discs(names=("Cream", "box lid"))
    desk = read_desk()
    (_, truth), _ = read_photographs(Path("lesson"), desk.classes)
    assert centre(truth == desk.labels["cream"]) == pytest.approx((60, 60))
    with pytest.raises(InputError, match="name these parts of the desk too: laptop_base, "):
        load_segmenter("lesson", desk)
    loose = {"cream": desk.cream.model_dump() | {"belongs": "mat"}}
    two = Desk(surface=0, mat=desk.mat, box_lid=loose["cream"], **loose)
    mask = load_segmenter("lesson", two).mask(drawn((RED, 100, 100), (BLUE, 200, 60)))
    found = [two.classes[label] for label in (mask[100, 100], mask[60, 200], mask[200, 200])]
    assert found == ["cream", "box_lid", "background"]
    two_discs("other")
    with pytest.raises(InputError, match="other: unknown class 'blue'"):
        load_segmenter("other", desk)


def test_a_rig_with_a_wrong_lesson_is_refused_before_it_moves():
    two_discs()
    rig = (Path(trialtree.trees.__file__).parent / "putt/sim.toml").read_text()
    Path("rigs").mkdir()
    Path("rigs/a.toml").write_text(rig.replace("colour.hue_deg = 30", 'taught = "../lesson"'))
    with pytest.raises(InputError, match=r"objects\.ball\.taught.*blue, red"):
        trialtree.check("putt", rig="rigs/a.toml")


def outcome(success, seed):
    """The red disc is on the left in a success. The blue one, outside the region, means nothing."""
    x, y, other = np.random.default_rng(seed).integers(-8, 9, 3).tolist()
    return drawn(
        (RED, x + (40 if success else 120), y + 120), (BLUE, 240, 120 + 9 * other), seed=seed
    )


def test_a_judge_abstains_until_it_is_taught_and_on_a_strange_picture():
    lesson = Lesson.create("lesson")
    lesson.set_region(0, 0.25, 0.5, 0.75)
    for seed in range(10):
        assert (lesson.judge().judge(outcome(True, 99)).success is None) == (seed < 6)
        lesson.add_picture(outcome(seed % 2, seed), bool(seed % 2))
    judge = Lesson("lesson").judge()
    assert [judge.judge(outcome(each, 50)).success for each in (True, False)] == [True, False]
    assert "unlike all" in judge.judge(np.zeros((240, 320, 3), np.uint8)).doubt
    assert "close call" in judge.judge(drawn((RED, 80, 120))).doubt


def test_a_judge_opens_only_the_pictures_that_it_uses_and_judges_as_with_all(monkeypatch):
    for module in (judging, lessons):
        monkeypatch.setattr(module, "MAX_EXAMPLES", 3)
        monkeypatch.setattr(module, "MAX_REPLAYED", 2)
    lesson, with_all = Lesson.create("lesson"), judging.SuccessJudge()
    for seed, success in enumerate(map(int, "0001100111011")):
        lesson.add_picture(outcome(success, seed), bool(success))
        with_all.add(outcome(success, seed), bool(success))
    for unused in (1, 2, 3, 4, 5):
        Path(f"lesson/pictures/{unused:04}.png").unlink()
    assert lesson.judge().judge(outcome(True, 99)) == with_all.judge(outcome(True, 99))
    assert lesson.judge().accuracy() == with_all.accuracy()


def test_accuracy_counts_only_what_was_judged_from_earlier_pictures():
    lesson = Lesson.create("lesson")
    lesson.set_region(0, 0.25, 0.5, 0.75)
    for seed in range(9):
        lesson.add_picture(outcome(seed % 2, seed), bool(seed % 2))
    lesson.add_picture(outcome(False, 9), True)
    accuracy = lesson.judge().accuracy()
    # Of the last four, both failures are recalled, and one of the two successes.
    assert (accuracy.pictures, accuracy.wrong, accuracy.balanced) == (4, 1, 0.75)


@pytest.mark.slow
def test_the_real_models_tell_a_disc_from_a_named_square_of_its_colour():
    def picture(disc, square):
        pixels = drawn(*([(RED, *disc)] if disc else []))
        return cv2.rectangle(pixels, (*square, 30, 30), RED, -1)

    lesson = Lesson.create("lesson")
    number = lesson.add_picture(picture((80, 80), (200, 140)))
    both = lesson.mark(number, "disc", [(80, 80), (215, 155)])
    assert both[80, 80] & both[155, 215]
    mask = lesson.mark(number, "disc", [(80, 80), (215, 155, False)], replace=0)
    assert mask.sum() == pytest.approx(np.pi * 16**2, rel=0.1)
    lesson.mark(number, "square", [(215, 155)])
    finder = lesson.finder()
    assert centre(finder.find(picture((240, 60), (90, 160)), "disc")) == pytest.approx(
        (240, 60), abs=1
    )
    assert finder.find(picture(None, (120, 60)), "disc") is None
