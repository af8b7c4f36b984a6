"""Calibrating a model of one trainer's face, and photographing the table at each tilt."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import ConfigDict

from trialtree.core.errors import DeviceError
from trialtree.core.files import free_path
from trialtree.core.images import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.drivers.tasks.table import TILT_NAMES, Tilt
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.model import FaceModel
from trialtree.perception.faces.readers import PRETRAINED
from trialtree.perception.faces.training import FaceSample, FaceScore, train
from trialtree.skills.faces import FaceCalibration
from trialtree.skills.tasks.table_balance import TableCalibration
from trialtree.trees.procedures import Capture, NewFile, Procedure, RigValues, Workbench

if TYPE_CHECKING:
    from trialtree.perception.faces.pretrained_reader import PretrainedReader

ROUNDS = 2
"""How many times each emotion is asked for."""
PICTURES_PER_POSE = 6
POSING_SECONDS = 0.8
"""The time that the person gets to take up an expression."""
PICTURE_PERIOD = 0.15  # s
MIN_RIGHT_REACTION = 0.6
MAX_WRONG_SIGN = 0.1


class _FaceFitting(FaceCalibration):
    """The face's keys in the calibration of any task, whatever else that has."""

    model_config = ConfigDict(extra="ignore")


def calibrate_face(bench: Workbench) -> RigValues:
    """Fit a model, which holds no picture, to the expressions that the person poses.

    Each round is scored by a model of the other, so that the score is on held-out pictures.

    Raises:
        DeviceError: If no face is found, or the model is too poor to teach with.
    """
    fit = _choose_fit(bench)
    detector = FaceDetector()
    samples = []
    for number in range(1, ROUNDS + 1):
        for emotion in Emotion:
            samples += _photograph_pose(bench, detector, emotion, f"round{number}")
    model, score = fit(samples)
    summary = (
        f"It read {score.right_reaction:.0%} of your reactions rightly, was unsure of "
        f"{score.unsure:.0%}, and gave the wrong sign to {score.wrong_sign:.0%}."
    )
    if score.right_reaction < MIN_RIGHT_REACTION or score.wrong_sign > MAX_WRONG_SIGN:
        raise DeviceError(f"{summary} That is too poor to teach with. Exaggerate, and add light")
    print(summary, file=sys.stderr)
    return {"calibration.faces": NewFile("face.safetensors", model.save)}


def _choose_fit(
    bench: Workbench,
) -> Callable[[Sequence[FaceSample]], tuple["FaceModel | PretrainedReader", FaceScore]]:
    """How the faces will be fitted. A network is loaded now, before the person has posed."""
    calibration = bench.rig.calibration
    assert isinstance(calibration, _FaceFitting)
    real = "face" not in bench.simulated
    estimator = calibration.calibrated_estimator if real else "gradients"
    if estimator == PRETRAINED:
        from trialtree.perception.faces.pretrained_reader import PretrainedReader

        return PretrainedReader.load().adapt

    def fit(samples: Sequence[FaceSample]) -> tuple[FaceModel, FaceScore]:
        model, score = train(estimator, samples)
        return replace(model, from_camera=real), score

    return fit


def _photograph_pose(
    bench: Workbench, detector: FaceDetector, emotion: Emotion, round_name: str
) -> list[FaceSample]:
    """Ask for an emotion and photograph it. Each round counts as a person, to be held out whole."""
    bench.ask_for(emotion)
    bench.rig.sleep(POSING_SECONDS)
    samples = []
    for _ in range(PICTURES_PER_POSE):
        image = bench.photograph("face")
        if face := detector.find(image):
            samples.append(FaceSample(face.pixels, emotion.point, person=round_name))
        if bench.keep:
            write_picture(free_path(bench.keep / emotion, round_name, ".png"), image)
        bench.rig.sleep(PICTURE_PERIOD)
    if len(samples) < PICTURES_PER_POSE / 2:
        raise DeviceError("no face was found. Sit nearer, face the camera, and add light")
    return samples


def tilt_table(bench: Workbench, label: str) -> None:
    """Have the robot hold its end of the table, and the partner tilt it as `label` says."""
    rig, robot = bench.rig, bench.rig.device("robot", Humanoid)
    assert isinstance(rig.calibration, TableCalibration)
    rig.finish(robot.crouch(max(Tilt) * rig.calibration.step))
    rig.finish(robot.hold())
    bench.ask_for(Tilt[label.upper()])


PROCEDURES = {
    "face": Procedure(calibrate_face, {"face": Camera}, moves=False, calibration=_FaceFitting)
}
CAPTURES = {
    "tilts": Capture(
        tilt_table,
        TILT_NAMES,
        {"robot": Humanoid, "table_camera": Camera},
        camera="table_camera",
        stem="table",
        calibration=TableCalibration,
    )
}
