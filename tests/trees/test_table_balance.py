from pathlib import Path

import cv2
import numpy as np
import pytest

import trialtree
from tests.drivers.hardware.rigs import RIGS
from tests.drivers.hardware.stand_ins import QueueingCapture, nao
from tests.support import ROOT, cli
from tests.tasks.lever.task import Person
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.terminal import TerminalOperator
from trialtree.drivers.operator import AskingOperator, Debounce
from trialtree.drivers.tasks.table import Tilt
from trialtree.launcher.catalogue import DRIVERS
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.report import write_report
from trialtree.launcher.storage.export import rows
from trialtree.launcher.workbench.calibrate import calibrate
from trialtree.perception.faces.emotions import Emotion, emotion_at
from trialtree.perception.faces.model import drawn_model
from trialtree.sims.table import cameras, world
from trialtree.sims.table.portrait import Person as Sitter
from trialtree.sims.table.portrait import Sitting, act_out, portrait
from trialtree.trees.table_balance import procedures

TASK = "table-balance"
HONEST = {f"rig.world.{name}": 0 for name in ("wrong", "absent", "late")}
BRISK = {"rig.robot.move_seconds": 0.5}


def table_of(trials, settings, **options):
    options = {"learner": "random"} | options
    return list(rows(trialtree.run(TASK, trials=trials, settings=settings, **options).run))


def papers_reward(row):
    off = abs(row["state"] - row["action"])
    return 0.5 if off == 0 else -0.3 if off <= 2 else -0.5


def assert_read_rightly(table):
    """A third of the reactions to a near miss are a resting face, which gives no feedback."""
    for row in table:
        assert (-0.3 if row["face"] is None else row["face"]) == papers_reward(row)
    assert {row["face"] for row in table} >= {0.5, -0.3, -0.5}


@pytest.mark.slow
@pytest.mark.parametrize("contrary", [False, True])
def test_it_learns_from_the_face_alone_and_how_far_to_trust_it(contrary):
    settings = {"face_alone": True, "rig.world.contrary": contrary, "recording_mb": 0}
    result = trialtree.run(TASK, trials=150, settings=settings)
    blind = {"face_alone": False, "feedback_trials": 0}
    assert trialtree.evaluate(result.run, trials=50, settings=blind).success_rate >= 0.85
    trusts = [row["trust"] for row in rows(result.run) if row["face"] is not None]
    assert (-trusts[-1] if contrary else trusts[-1]) > 0.7
    if contrary:
        report = write_report([result.run]).read_text()
        for words in ("Moves and faces", "Training loss", f"ended at {trusts[-1]:.2f}"):
            assert words in report


def test_the_states_are_eight_degrees_apart_and_only_the_matching_move_levels_each():
    with new_plan(TASK).set_up() as setup:
        built, angles = setup.built, []
        robot, operator = built.rig.devices["robot"], built.rig.operator
        for trial in range(250):
            state, action = list(Tilt)[trial % 5], list(Tilt)[trial // 5 % 5]
            built.begin_trial(0, trial)
            built.rig.finish(robot.crouch(0.04))
            operator.ask_for(state)
            angles.append(np.degrees(built.world.tilt) - 8 * state)
            assert not built.world.referee()[0].success
            built.rig.finish(robot.crouch(0.04 - 0.02 * action))
            assert built.world.referee()[0].success == (state == action)
    assert (min(angles), max(angles)) == pytest.approx((-2.5, 2.5), abs=0.1)


@pytest.mark.slow
def test_rewards_are_the_papers_and_the_face_adds_its_share_in_the_first_trials():
    table = table_of(40, HONEST | {"k": 0.5, "feedback_trials": 25})
    assert {papers_reward(row) for row in table[:25]} == {0.5, -0.3, -0.5}
    # Each trial begins with a face left from another, which must not count.
    assert_read_rightly(table[:25])
    assert [row["face"] for row in table[25:]] == [None] * 15
    for row in table:
        assert row["reward"] == pytest.approx(papers_reward(row) + 0.5 * (row["face"] or 0))


def test_rewording_the_prompts_changes_nothing_that_the_simulated_partner_does(monkeypatch):
    before = table_of(6, HONEST)
    for kind in (Tilt, Emotion):
        monkeypatch.setattr(kind, "prompt", property(lambda request: "Bitte."))
    assert table_of(6, HONEST) == before
    assert {row["true_success"] for row in before} == {True, False}
    with new_plan(TASK).set_up() as setup:
        built = setup.built
        built.begin_trial(0, 1)
        for emotion in Emotion:
            built.rig.operator.ask_for(emotion)
            assert emotion_at(built.world.face(built.rig.clock.now())) is emotion


def test_a_real_operator_is_shown_the_words_of_a_request(monkeypatch):
    monkeypatch.setattr(AskingOperator, "_presses", Debounce())
    operator = AskingOperator(Config(), clock=None)
    operator.ask_for(Tilt.UP)
    assert operator.offered.text == "Hold your end of the table a little above the robot's."


def test_no_face_means_no_feedback():
    absent = HONEST | {"rig.world.absent": 1}
    assert all(row["reward"] == papers_reward(row) for row in table_of(3, absent))
    lost = table_of(3, absent | {"face_alone": True})
    assert {(row["status"], row["message"]) for row in lost} == {
        ("unobserved", "no feedback: no face was seen")
    }


@pytest.mark.slow
def test_a_late_face_is_no_verdict_on_the_move():
    late = HONEST | {"rig.world.late": 1}
    for row in table_of(12, late):
        assert (row.get("face"), row["reward"]) == (None, papers_reward(row))
    lost = table_of(4, late | {"face_alone": True})
    assert {(row["status"], row["reward"]) for row in lost} == {("unobserved", None)}
    assert "no feedback: the face did not react" in {row["message"] for row in lost}
    assert_read_rightly(table_of(12, late | {"rig.calibration.reaction_seconds": 8}))


@pytest.mark.slow
def test_a_folder_of_pictures_teaches_and_an_evaluation_meets_only_those_held_back(monkeypatch):
    done = cli("capture", "--task", TASK, "--tilts", "--count", 20, "--out", "tables")
    assert len(done.stdout.split()) == 100
    read, small = [], cameras._read_small
    monkeypatch.setattr(cameras, "_read_small", lambda file: read.append(file) or small(file))
    config = ROOT / "examples/table-pictures.toml"
    run = trialtree.run(TASK, config=config, trials=200, settings={"feedback_trials": 0}).run
    trained, read[:] = set(read), []
    assert trialtree.evaluate(run, trials=60).success_rate >= 0.9
    assert (len(set(read)), trained & set(read)) == (10, set())


@pytest.mark.slow
def test_the_papers_preset_resumes_to_the_same_rows():
    options = {"preset": "paper", "learner": None, "settings": {"learner.shrink": 4}}
    broken = trialtree.run(TASK, trials=4, **options).run
    trialtree.resume(broken, trials=8)
    assert list(rows(broken)) == list(rows(trialtree.run(TASK, trials=8, **options).run))


def test_a_real_camera_is_read_by_the_pretrained_reader_which_must_be_there(monkeypatch):
    monkeypatch.setenv("TRIALTREE_MODELS", ".")
    Path("face-api.js").mkdir()
    with pytest.raises(InputError, match="face_expression_model"):
        trialtree.check(TASK, rig=RIGS / "table-webcam.toml")


@pytest.mark.slow
def test_calibrating_keeps_no_picture_unless_asked_and_its_model_then_rewards_rightly():
    rig = Path("rig.toml")
    rig.write_text('extends = "sim-table.toml"\nworld.partner = 3\nface.driver = "sim-face-camera"')
    assert "wrong sign to 0%" in cli("calibrate", "--rig", rig).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["face-0001.safetensors", "rig.toml"]
    table = table_of(30, HONEST, rig=rig)
    read = [row for row in table if row["face"] is not None]
    assert len(read) >= 18
    assert all(row["face"] * papers_reward(row) > 0 for row in read)
    calibrate("face", rig, keep=Path("kept"))
    assert len(list(Path("kept/anger").iterdir())) == 12


@pytest.mark.realtime
def test_keys_stand_in_for_the_face(monkeypatch, capsys):
    keys = iter("yx")
    monkeypatch.setattr(TerminalOperator, "connect", lambda self: None)
    monkeypatch.setattr(TerminalOperator, "choose", lambda *_: Command.finished(next(keys)))
    table = table_of(2, BRISK, rig=RIGS / "table-keys.toml")
    assert [row["reward"] for row in table] == [0.5, -0.5]
    assert capsys.readouterr().err.count("robot") == 4


@pytest.mark.realtime
@pytest.mark.usefixtures("face_weights")
@pytest.mark.parametrize("estimator", ["pretrained", "gradients"])
def test_a_trainer_at_a_webcam_calibrates_and_then_rewards(monkeypatch, estimator):
    rng = np.random.default_rng(0)
    sitter, sitting, shown = Sitter.draw(rng), Sitting.draw(rng), [Emotion.NEUTRAL]

    class Webcam(QueueingCapture):
        def read(self):
            super().read()
            image = portrait(sitter, act_out(shown[-1], rng), sitting, rng)
            return True, cv2.resize(image, (640, 480))

    def obey(self, question, choices):
        shown.extend(emotion for emotion in Emotion if emotion.prompt == question)
        return Command.finished(next(iter(choices)))

    def react(self, now):
        off = abs(self.steps_off)
        shown.append(Emotion.JOY if not off else Emotion.SLEEPY if off <= 2 else Emotion.ANGER)

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(TerminalOperator, "connect", lambda self: None)
    monkeypatch.setattr(TerminalOperator, "choose", obey)
    monkeypatch.setattr(world.TableWorld, "moved", react)
    for name, value in {
        "POSING_SECONDS": 0.05,
        "PICTURE_PERIOD": 0,
        "PICTURES_PER_POSE": 3,
    }.items():
        monkeypatch.setattr(procedures, name, value)
    rig = Path("rig.toml")
    text = (RIGS / "table-webcam.toml").read_text()
    rig.write_text(f"{text}\n[calibration]\nstep = 0.02\ncalibrated_estimator = '{estimator}'")
    calibrate("face", rig)
    table = table_of(2, BRISK, rig=rig)
    assert [row["reward"] for row in table] == list(map(papers_reward, table))


@pytest.mark.realtime
def test_the_unchanged_tree_completes_trials_through_the_real_nao_driver(monkeypatch):
    smile = portrait(
        Sitter.draw(rng := np.random.default_rng(0)), Emotion.JOY.point, Sitting.draw(rng), rng
    )
    np.save("top-camera.npy", cv2.resize(smile, (640, 480)))
    monkeypatch.setitem(DRIVERS._given, "terminal", Person)
    with nao() as (_, addresses):
        settings = {f"rig.{key}": value for key, value in addresses.items()} | BRISK
        settings["rig.calibration.allow_synthetic_models"] = True
        settings["rig.calibration.faces"] = str(drawn_model("gradients"))
        table = table_of(2, settings, rig=RIGS / "nao.toml", learner="kernel")
    assert [(r["status"], r["reward"], r["true_success"]) for r in table] == [
        ("completed", 0.5, None)
    ] * 2
    assert Path("nao.log").read_text().count("move LHipPitch") == 4
