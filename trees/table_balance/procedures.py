"""Calibrating a model of one trainer's face, and photographing the table at each tilt."""

import sys
from dataclasses import replace

from trialtree.core.errors import DeviceError
from trialtree.core.files import free_path
from trialtree.core.images import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.drivers.tasks.table import Tilt
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.training import Sample, Score, train
from trialtree.skills.tasks.table_balance import TableCalibration
from trialtree.trees.procedures import Capture, NewFile, Procedure, RigValues, Workbench

ROUNDS, LOOKS = 2, 6
POSING_SECONDS, LOOKING_PERIOD = 0.8, 0.15
MIN_RIGHT, MAX_WRONG_SIGN = 0.6, 0.1


def face(bench: Workbench) -> RigValues:
    """Train a model, which holds no picture, on the expressions that the person poses.

    Each round is scored by a model of the other, so that the score is on held-out pictures.
    """
    detector, samples = FaceDetector(), []
    for turn in range(ROUNDS):
        for emotion in Emotion:
            bench.confirm(emotion.request)
            bench.rig.sleep(POSING_SECONDS)
            seen = []
            for _ in range(LOOKS):
                image = bench.photograph("face")
                if found := detector.find(image):
                    seen.append(Sample(found.pixels, emotion.point, f"round{turn + 1}"))
                if bench.keep:
                    write_picture(
                        free_path(bench.keep / emotion, f"round{turn + 1}", ".png"), image
                    )
                bench.rig.sleep(LOOKING_PERIOD)
            if len(seen) < LOOKS / 2:
                raise DeviceError("no face was found. Sit nearer, face the camera, and add light")
            samples += seen
    model, score = train("gradients", samples)
    print(_verdict(score), file=sys.stderr)
    model = replace(model, from_camera="face" not in bench.simulated)
    return {"calibration.faces": NewFile("face.safetensors", model.save)}


def _verdict(score: Score) -> str:
    told = (
        f"It read {score.right_reaction:.0%} of your reactions rightly, was unsure of "
        f"{score.unsure:.0%}, and gave the wrong sign to {score.wrong_sign:.0%}."
    )
    if score.right_reaction < MIN_RIGHT or score.wrong_sign > MAX_WRONG_SIGN:
        raise DeviceError(f"{told} That is too poor to teach with. Exaggerate, and add light")
    return told


def tilt_table(bench: Workbench, label: str) -> None:
    """Have the robot hold its end of the table, and the partner tilt it as `label` says."""
    rig, robot = bench.rig, bench.rig.device("robot", Humanoid)
    assert isinstance(rig.calibration, TableCalibration)
    rig.finish(robot.crouch(max(Tilt) * rig.calibration.step))
    rig.finish(robot.hold())
    bench.confirm(Tilt[label.upper()].request)


PROCEDURES = {"face": Procedure(face, {"face": Camera}, moves=False)}
CAPTURES = {
    "tilts": Capture(
        tilt_table,
        [tilt.name.lower() for tilt in Tilt],
        {"robot": Humanoid, "table_camera": Camera},
        camera="table_camera",
        stem="table",
        calibration=TableCalibration,
    )
}
