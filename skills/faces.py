"""Feedback from a trainer's face."""

from collections.abc import Generator, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.frame import Image
from trialtree.core.sights import Mark, Scene
from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.table import DrawnFaceCamera, FaceSource
from trialtree.perception.faces.detector import Face, FaceDetector
from trialtree.perception.faces.emotions import Emotion, Reaction
from trialtree.perception.faces.estimators import EstimatorName
from trialtree.perception.faces.model import FaceModel, Reading, drawn_model
from trialtree.skills.models import ModelCalibration, SyntheticModel
from trialtree.skills.skill import Failure, Skill, Steps, port

KEYS = {"y": Reaction.PLEASED, "n": Reaction.UNMOVED, "x": Reaction.DISPLEASED}
MEANINGS = {"y": "good", "n": "a miss", "x": "far off"}
REACTION_SECONDS, LOOKING_PERIOD = 0.5, 0.3
"""Before the first, a face may still show what it felt about the last move."""


class FaceCalibration(ModelCalibration):
    faces: str | None = None
    """A model file, from the working folder. `trialtree calibrate face` writes one."""
    drawn_estimator: EstimatorName = "gradients"
    """Which of the shipped models reads a simulator's drawn face, if there is no model file."""
    reaction_seconds: PositiveFloat = 3.0
    """How long the trainer has to react. Keys get three times as long."""

    def load_face_model(self) -> FaceModel:
        """The model that `faces` names, or else a shipped one."""
        shipped = drawn_model(self.drawn_estimator)
        return FaceModel.load(shipped if self.faces is None else Path(self.faces))

    def synthetic_models(self, cameras: Mapping[str, Device]) -> Iterator[SyntheticModel]:
        yield from super().synthetic_models(cameras)
        if "face" in cameras and not self.load_face_model().has_seen_photographs:
            yield SyntheticModel(
                "faces",
                f"{self.faces or 'the shipped model'} has only seen drawn faces. First run "
                "`trialtree calibrate face --rig FILE`, which takes a minute",
            )


def face_model(rig: Rig) -> FaceModel | None:
    """What reads the rig's face. None for keys."""
    calibration, source = rig.calibration, rig.devices.get("face")
    assert isinstance(calibration, FaceCalibration)
    return calibration.load_face_model() if isinstance(source, Camera) else None


class FeedbackIsDue(Skill):
    """Succeed in the first trials of a run."""

    INPUT_PORTS = {"trials": port(int, "how many get feedback")}

    def run(self) -> None:
        if self.trial.number > self.get_input("trials"):
            raise Failure("the trials with feedback are over")


class ReadFace(Skill):
    """Wait for the trainer to react to what has just happened. A resting or unsure face fails."""

    ROLES = {"face": FaceSource}
    CALIBRATION = FaceCalibration
    OUTPUT_PORTS = {"value": port(float, "0.5 if pleased, -0.3 if unmoved, -0.5 if displeased")}

    @cached_property
    def _eyes(self) -> tuple[FaceDetector, FaceModel | None]:
        return FaceDetector(), face_model(self.context.rig)

    def run(self) -> Steps:
        source, calibration = self.device("face", FaceSource), self.context.rig.calibration
        assert isinstance(calibration, FaceCalibration)
        if isinstance(source, Operator):
            reaction = yield from self._ask(source, 3 * calibration.reaction_seconds)
        else:
            reading = yield from self._watch(calibration.reaction_seconds)
            reaction = reading.emotion.reaction
            valence, arousal = reading.point.tolist()
            self.trial.measurements |= {"valence": valence, "arousal": arousal}
        self.trial.measurements["face"] = reaction.value
        self.set_output("value", reaction.value)

    def _watch(self, seconds: float) -> Generator[Command, None, Reading]:
        """Two looks in a row must agree. A resting face is no verdict: the reaction may be late."""
        camera, clock = self.device("face", Camera), self.context.rig.clock
        detector, model = self._eyes
        assert model
        since, end = clock.now() + REACTION_SECONDS, clock.now() + seconds
        last: Reading | None = None
        problem = "no face was seen"
        yield self.sleep(REACTION_SECONDS)
        while clock.now() < end:
            yield self.sleep(LOOKING_PERIOD)
            if not (frames := camera.frames(since)):
                continue
            since = frames[-1].time + 1e-6
            face = detector.find(image := frames[-1].image())
            reading = model.read(face.pixels) if face else None
            self.show(
                partial(_face_scene, image, face, reading, not isinstance(camera, DrawnFaceCamera))
            )
            if reading and (reading.emotion is Emotion.NEUTRAL or not reading.sure):
                problem = "the face did not react" if reading.sure else "the reading was unsure"
                reading = None
            if reading and last and reading.emotion.reaction is last.emotion.reaction:
                return reading
            problem = "the reaction was too brief" if reading else problem
            last = reading
        raise Failure(problem, TrialStatus.UNOBSERVED)

    def _ask(self, keys: Operator, seconds: float) -> Generator[Command, None, Reaction]:
        clock, answer = self.context.rig.clock, keys.choose("How was that?", MEANINGS)
        end = clock.now() + seconds
        try:
            yield from self.while_(lambda: answer.pending and clock.now() < end)
        finally:
            answer.cancel()
        if answer.result is None:
            raise Failure("no key was pressed", TrialStatus.UNOBSERVED)
        return KEYS[answer.result]


def _face_scene(image: Image, face: Face | None, reading: Reading | None, real: bool) -> Scene:
    if face is None or reading is None:
        return Scene("Face", image, caption="none found", private=real)
    box = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * face.size / 2 + (face.x, face.y)
    name = reading.emotion if reading.sure else "unsure"
    caption = "{}, valence {:.1f}, arousal {:.1f}".format(name, *reading.point)
    return Scene("Face", image, [Mark(box, "outline")], caption, private=real)
