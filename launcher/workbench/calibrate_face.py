"""`trialtree calibrate face`: a model of one trainer's expressions."""

import sys
from dataclasses import replace
from pathlib import Path

from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.core.files import free_path
from trialtree.core.images import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.hardware.terminal import TerminalOperator
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.launcher.workbench.rig import only, open_rig, photograph
from trialtree.perception.faces.detector import FaceDetector
from trialtree.perception.faces.emotions import Emotion
from trialtree.perception.faces.model import FaceModel
from trialtree.perception.faces.training import Sample, Score, train
from trialtree.sims.world import SimulatedDevice

ROUNDS, LOOKS = 2, 6
POSING_SECONDS, LOOKING_PERIOD = 0.8, 0.15
MIN_RIGHT, MAX_WRONG_SIGN = 0.6, 0.1


def pose(rig: Rig, operator: Operator, keep: Path | None = None) -> tuple[FaceModel, Score]:
    """Each round is read by a model of the other, so that the score is not of what it has seen."""
    detector, samples = FaceDetector(), []
    for turn in range(ROUNDS):
        for emotion in Emotion:
            rig.finish(operator.confirm(emotion.request))
            rig.sleep(POSING_SECONDS)
            seen = []
            for _ in range(LOOKS):
                image = photograph(rig, "face")
                if face := detector.find(image):
                    seen.append(Sample(face.pixels, emotion.point, f"round{turn + 1}"))
                if keep:
                    write_picture(free_path(keep / emotion, f"round{turn + 1}", ".png"), image)
                rig.sleep(LOOKING_PERIOD)
            if len(seen) < LOOKS / 2:
                raise DeviceError("no face was found. Sit nearer, face the camera, and add light")
            samples += seen
    model, score = train("gradients", samples)
    return replace(model, from_camera=not isinstance(rig.devices["face"], SimulatedDevice)), score


def face(file: Path, task: str | None, keep: Path | None) -> dict[str, str]:
    """The model goes beside the rig file. It holds no picture."""
    with open_rig(file, task) as whole:
        rig = only(whole, {"face": Camera, "operator": Operator})
        if isinstance(rig.operator, SimulatedDevice) and not isinstance(
            camera := rig.devices["face"], SimulatedDevice
        ):  # The face is a real person's, so the requests must reach that person.
            person = TerminalOperator(Config(), rig.clock)
            rig = replace(rig, devices={"face": camera, "operator": person})
        with rig.connected():
            operator = rig.device("operator", Operator)
            model, score = pose(rig, operator, keep)
            print(_verdict(score), file=sys.stderr)
            if rig.finish(operator.choose("Keep it?", {"y": "yes", "n": "no"})) != "y":
                return {}
    model.save(path := free_path(file.resolve().parent, "face", ".safetensors"))
    return {"calibration.faces": str(path)}


def _verdict(score: Score) -> str:
    told = (
        f"It read {score.right_reaction:.0%} of your reactions rightly, was unsure of "
        f"{score.unsure:.0%}, and gave the wrong sign to {score.wrong_sign:.0%}."
    )
    if score.right_reaction < MIN_RIGHT or score.wrong_sign > MAX_WRONG_SIGN:
        raise DeviceError(f"{told} That is too poor to teach with. Exaggerate, and add light")
    return told
