import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image as Picture

from tests.support import ROOT, cli, require
from trialtree.core.errors import InputError
from trialtree.core.images import read_picture
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion, Reaction, emotion_at
from trialtree.perception.faces.estimators import Eigenfaces, Gradients
from trialtree.perception.faces.folders import read_faces, read_labels, skipped_files
from trialtree.perception.faces.model import FaceModel, drawn_model
from trialtree.perception.faces.training import FaceSample, score, train
from trialtree.sims.table.portrait import write_portraits

LONDON = ROOT.parent / "shared/data/faces"


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    write_portraits(folder := tmp_path_factory.mktemp("drawn"), people=8, seed=0)
    return folder


@pytest.fixture(scope="module")
def london():
    require(LONDON.is_dir(), "the photographs in ../shared/data/faces")
    return read_faces(LONDON)[0]


def put(source, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Picture.open(source).save(name)


def test_the_papers_three_examples_get_its_emotions_and_the_groups_are_its_own():
    points = [(0.4383, 0.2272), (-0.5101, 0.2846), (-0.7943, -0.0222)]
    assert [emotion_at(np.array(p)) for p in points] == ["happiness", "anger", "displeasure"]
    assert all(emotion_at(emotion.point) is emotion for emotion in Emotion)
    groups = [{e.value for e in Emotion if e.reaction is reaction} for reaction in Reaction]
    assert groups == [
        {"surprise", "happiness", "joy"},
        {"neutral", "sleepy", "calm"},
        {"anger", "displeasure", "sadness"},
    ]


@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_ridge_is_least_squares_with_extra_rows(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    rows = np.vstack([x, np.sqrt(Gradients.RIDGE) * np.eye(shape[1])])
    wanted = np.linalg.lstsq(rows, np.vstack([y, np.zeros((shape[1], 2))]))[0]
    assert Gradients().solve(x, y) == pytest.approx(wanted)


def test_eigenfaces_are_a_truncated_singular_value_decomposition():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 50)), rng.normal(size=(20, 2))
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    assert Eigenfaces().solve(x, y) == pytest.approx(vt[:10].T @ (u[:, :10].T @ y / s[:10, None]))


@pytest.mark.slow
def test_on_photographs_of_strangers_the_default_beats_eigenfaces(london):
    ours, papers = (train(name, london)[1].accuracy for name in ("gradients", "eigenfaces"))
    assert ours >= 0.88
    assert 0.7 < papers < ours


@pytest.mark.slow
def test_the_drawn_model_is_never_sure_of_a_photograph(london):
    assert score(FaceModel.load(drawn_model("gradients")), london).unsure == 1


def test_the_shipped_models_read_drawn_strangers(drawn):
    samples, faceless = read_faces(drawn)
    ours, papers = (
        score(FaceModel.load(drawn_model(n)), samples) for n in ("gradients", "eigenfaces")
    )
    assert (faceless, ours.wrong_sign) == ([], 0)
    assert ours.accuracy > 0.95
    assert ours.right_reaction > 0.85, "a model that is never sure has no wrong sign either"
    assert papers.accuracy > 0.7


def test_a_leaning_head_is_found_where_it_is(drawn):
    image = read_picture(next((drawn / "joy").iterdir()))
    upright = FaceDetector().find(image)
    turn = cv2.getRotationMatrix2D((upright.x, upright.y), 33, 1)
    leaning = FaceDetector().find(cv2.warpAffine(image, turn, image.shape[1::-1]))
    assert (leaning.x, leaning.y) == pytest.approx((upright.x, upright.y), abs=10)


@pytest.mark.slow
def test_the_commands_read_phone_photographs_and_list_those_without_a_face(drawn):
    shutil.copytree(drawn, "내 얼굴")
    for file in Path("내 얼굴/joy").iterdir():
        exif = Picture.Exif()
        exif[0x0112] = 6
        sideways = Picture.open(file).resize((1600, 1200)).transpose(Picture.Transpose.ROTATE_90)
        sideways.save(file.with_suffix(".JPEG"), exif=exif)
        file.unlink()
    Picture.new("RGB", (300, 300)).save("내 얼굴/calm/wall.png")
    Path("내 얼굴/calm/._junk.jpg").write_bytes(b"junk")
    trained = cli("faces", "train", "내 얼굴", "--out", "model")
    assert "no face in 내 얼굴/calm/wall.png" in trained.stderr
    result = json.loads(cli("faces", "score", "model", "내 얼굴", "--json").stdout)
    assert (result["images"], result["accuracy"]) == (72, 1)
    assert max(result["rmse_valence"], result["rmse_arousal"]) < 0.15
    again = cli("faces", "train", "내 얼굴", "--out", "model")
    assert (again.returncode, "File exists" in again.stderr) == (2, True)


@pytest.mark.slow
def test_a_person_is_held_out_whole_but_leave_one_out_sees_their_other_pictures(drawn):
    samples = read_faces(drawn)[0][::3]
    twice = samples + samples
    by_person, one_out = (
        train("gradients", twice, leave_one_out=flag)[1] for flag in (False, True)
    )
    assert one_out.rmse_valence < 0.7 * by_person.rmse_valence
    with pytest.raises(InputError, match="one person"):
        train("gradients", [sample for sample in twice if sample.person == "000"])


def test_jaffe_and_ck_load_side_by_side(drawn):
    face = next((drawn / "joy").iterdir())
    for name in ("jaffe/KA.HA1.29.tiff", "jaffe/YM.FE4.70.tiff"):
        put(face, f"sets/{name}")
    for sequence in ("001", "002"):
        for frame in (1, 2, 11):
            put(face, f"sets/cohn-kanade-images/S005/{sequence}/S005_{sequence}_{frame:08}.png")
    Path("sets/Emotion/S005/001").mkdir(parents=True)
    Path("sets/Emotion/S005/001/S005_001_00000011_emotion.txt").write_text("   7.0000000e+00\n")
    found = [(x.file.name, emotion_at(x.point), x.person) for x in read_labels(Path("sets"))]
    assert found == [
        ("S005_001_00000001.png", "neutral", "S005"),
        ("S005_001_00000011.png", "surprise", "S005"),
        ("KA.HA1.29.tiff", "happiness", "KA"),
        ("YM.FE4.70.tiff", "anger", "YM"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "file,valence,arousal\nin/a b.png,0.5,-0.25\n",
        "\ufeffArousal;File;Valence\r\n-0,25;in\\a b.png;0,5\r\n;;\r\n",
        "id,image_path,valence,arousal\n\n7,in/a b.png,0.5,-0.25\n",
        'file\tvalence\tarousal\t\n"in/a b.png"\t 0.5\t-.25\t\n\n',
    ],
)
def test_a_table_of_labels_reads_the_same_however_it_was_saved(drawn, text):
    put(next((drawn / "joy").iterdir()), "faces/in/a b.png")
    Path("faces/LABELS.CSV").write_bytes(text.encode())
    [label] = read_labels(Path("faces"))
    assert (label.file, label.point.tolist()) == (Path("faces/in/a b.png"), [0.5, -0.25])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.csv", "file,valence\n", "l.csv:1: the first line must name one"),
        ("l.csv", "file,valence,arousal\na.png,7,0", "l.csv:2: valence and arousal should be"),
        ("l.csv", "file,valence,arousal\na.png,0,5,0,2", "l.csv:2: more cells"),
        ("l.csv", "file,valence,arousal\na.png,0,0", "a.png: no such file"),
        ("hapy/a.png", "", "did you mean 'happy'"),
        ("a.png", "", "put it in a folder"),
        ("notes.txt", "", "no labelled pictures"),
    ],
)
def test_bad_labels_are_named(name, text, message):
    (file := Path("faces", name)).parent.mkdir(parents=True)
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(Path("faces"))


def test_a_damaged_model_is_refused():
    Path("model").write_bytes(drawn_model("gradients").read_bytes()[:5000])
    with pytest.raises(InputError, match="not a model"):
        FaceModel.load(Path("model"))


def people_of(*names):
    for name in names:
        (file := Path("faces", name)).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return [label.person for label in read_labels(Path("faces"))]


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("1", ""),
        ("2 (1)", ""),
        ("3 - Copy", ""),
        ("IMG_0001", ""),
        ("img7", ""),
        ("DSC01234", ""),
        ("20240131_120000", ""),
        ("3fa94c0b7d", ""),
        ("happy_1", ""),
        ("anna2", "anna"),
        ("anna (2)", "anna"),
        ("anna-2", "anna"),
        ("007-0001", "007"),
        ("p1_a", "p1"),
        ("4/1", "4"),
    ],
)
def test_a_files_name_gives_its_person_only_if_it_says_one(name, person):
    assert people_of(f"happy/{name}.jpg") == [person]


@pytest.mark.parametrize(
    ("happy", "sad", "people"),
    [("123", "123", [""] * 6), ("124", "134", [""] * 6), ("125", "125", list("125125"))],
)
def test_bare_numbers_are_people_only_where_they_cannot_be_a_count(happy, sad, people):
    names = [f"happy/{n}.jpg" for n in happy] + [f"sad/{n}.jpg" for n in sad]
    assert people_of(*names) == people


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["Anna", "ANNA", "anna "], "one person"),
        (["Zo\u00eb", "Zoe\u0308"], "one person"),
        (["anna", "ben", ""], "3 of 9 pictures is unknown"),
    ],
)
def test_no_score_is_by_person_unless_the_people_are_known_to_differ(drawn, names, words):
    face = FaceDetector().find(read_picture(next((drawn / "joy").iterdir()))).pixels
    samples = [FaceSample(face, Emotion.JOY.point, name) for name in names * 3]
    with pytest.raises(InputError, match=words):
        train("gradients", samples)


def test_every_picture_that_is_skipped_is_listed(drawn):
    face = next((drawn / "joy").iterdir())
    for name in ("a.jpg", "b.jpg", "c.gif"):
        put(face, f"faces/{name}")
    Path("faces/labels.csv").write_text("file,valence,arousal\n./a.jpg,1,0")
    assert skipped_files(Path("faces"))[Path("faces/b.jpg")] == "no label"
    done = cli("faces", "score", drawn_model("gradients"), "faces", "--json")
    assert json.loads(done.stdout)["skipped"] == ["faces/b.jpg", "faces/c.gif"]
    assert "skipped faces/c.gif" in done.stderr


def test_a_face_that_fills_its_picture_is_found(drawn):
    detector, model, right = FaceDetector(), FaceModel.load(drawn_model("gradients")), 0
    for file in (files := sorted(drawn.glob("*/00[01]-*"))):
        whole = detector.find(image := read_picture(file))
        side = round(0.85 * whole.size)
        face = detector.find(cv2.getRectSubPix(image, (side, side), (whole.x, whole.y)))
        assert (face.x, face.y) == pytest.approx((side / 2, side / 2), abs=side / 8)
        right += model.read(face.pixels).emotion.reaction is Emotion(file.parent.name).reaction
    assert right >= 0.8 * len(files)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["gradients", "eigenfaces"])
def test_a_model_knows_whether_it_has_seen_photographs(drawn, london, estimator):
    for samples, expected in ((read_faces(drawn)[0][::4], False), (london[::6], True)):
        train(estimator, samples)[0].save(Path("model"))
        assert FaceModel.load(Path("model")).has_seen_photographs is expected
