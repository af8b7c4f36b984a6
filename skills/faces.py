"""Skills that take feedback from a trainer's facial expression, or from keys in its place."""

from collections.abc import Generator, Iterator, Mapping
from functools import cached_property, partial
from typing import Literal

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
from trialtree.perception.faces.detector import Face, FaceDetector, FaceTracker
from trialtree.perception.faces.emotions import Emotion, Reaction
from trialtree.perception.faces.estimators import EstimatorName
from trialtree.perception.faces.model import FaceReading, drawn_model
from trialtree.perception.faces.readers import PRETRAINED, FaceReader, open_reader
from trialtree.skills.models import ModelCalibration, SyntheticModel
from trialtree.skills.skill import Failure, Skill, Steps, port

KEY_REACTIONS = {"y": Reaction.PLEASED, "n": Reaction.UNMOVED, "x": Reaction.DISPLEASED}
KEY_MEANINGS = {"y": "good", "n": "a miss", "x": "far off"}
SETTLING_SECONDS = 0.5
"""How long a face is ignored after a move, since it may still show the last reaction."""
READING_PERIOD = 0.3
"""Seconds between readings of a face."""
KEY_TIME_FACTOR = 3
"""A key may take this many times as long as a face."""


class FaceCalibration(ModelCalibration):
    """The calibration of a rig that reads a trainer's face."""

    faces: str | None = None
    """A model file, relative to the working folder, or "pretrained", a real camera's default.

    `trialtree calibrate face` writes one.
    """
    drawn_estimator: EstimatorName = "gradients"
    """Which of the shipped models reads a simulator's drawn face, if `faces` is not set."""
    calibrated_estimator: EstimatorName | Literal["pretrained"] = "pretrained"
    """What `trialtree calibrate face` fits at a real camera. The other two need no download."""
    reaction_seconds: PositiveFloat = 3.0
    """How long the trainer has to react. A key may take three times as long."""

    def load_face_model(self, camera: Device) -> FaceReader:
        """The reader that `faces` names, or else this camera's default."""
        drawn = isinstance(camera, DrawnFaceCamera)
        default = str(drawn_model(self.drawn_estimator)) if drawn else PRETRAINED
        return open_reader(self.faces or default)

    def check_models(self, devices: Mapping[str, Device]) -> None:
        super().check_models(devices)
        if isinstance(camera := devices.get("face"), Camera):
            self.load_face_model(camera)

    def synthetic_models(self, cameras: Mapping[str, Device]) -> Iterator[SyntheticModel]:
        yield from super().synthetic_models(cameras)
        if "face" in cameras and not self.load_face_model(cameras["face"]).has_seen_photographs:
            yield SyntheticModel(
                "faces",
                f"{self.faces or 'the shipped model'} has only seen drawn faces. Set this to "
                '"pretrained", or run `trialtree calibrate face --rig FILE`, which takes a minute',
            )


def face_model(rig: Rig) -> FaceReader | None:
    """The model that reads the rig's `face` camera, or None if the trainer answers with keys."""
    calibration, source = rig.calibration, rig.devices.get("face")
    assert isinstance(calibration, FaceCalibration)
    return calibration.load_face_model(source) if isinstance(source, Camera) else None


class FeedbackIsDue(Skill):
    """Succeed in the first trials of a run, which are those that get feedback."""

    INPUT_PORTS = {"trials": port(int, "how many get feedback")}

    def run(self) -> None:
        if self.trial.number > self.get_input("trials"):
            raise Failure("the trials with feedback are over")


class ReadFace(Skill):
    """Wait for the trainer to react to what has just happened. A neutral or unsure face fails."""

    ROLES = {"face": FaceSource}
    CALIBRATION = FaceCalibration
    OUTPUT_PORTS = {"value": port(float, "0.5 if pleased, -0.3 if unmoved, -0.5 if displeased")}

    @cached_property
    def _detector(self) -> FaceDetector:
        return FaceDetector()

    @cached_property
    def _model(self) -> FaceReader | None:
        return face_model(self.context.rig)

    def run(self) -> Steps:
        source = self.device("face", FaceSource)
        calibration = self.context.rig.calibration
        assert isinstance(calibration, FaceCalibration)
        if isinstance(source, Operator):
            reaction = yield from self._ask(source, KEY_TIME_FACTOR * calibration.reaction_seconds)
        else:
            reading = yield from self._watch(calibration.reaction_seconds)
            reaction = reading.emotion.reaction
            valence, arousal = reading.point.tolist()
            self.trial.measurements |= {"valence": valence, "arousal": arousal}
        self.trial.measurements["face"] = reaction.value
        self.set_output("value", reaction.value)

    def _watch(self, seconds: float) -> Generator[Command, None, FaceReading]:
        """Wait until two confident readings in a row show the same reaction, and return the second.

        A neutral face does not count, since the trainer may not have reacted yet.
        """
        camera = self.device("face", Camera)
        clock = self.context.rig.clock
        since = clock.now() + SETTLING_SECONDS
        deadline = clock.now() + seconds
        tracker = FaceTracker(self._detector)
        previous: FaceReading | None = None
        problem = "no face was seen"
        yield self.sleep(SETTLING_SECONDS)
        while clock.now() < deadline:
            yield self.sleep(READING_PERIOD)
            frames = camera.frames(since)
            if not frames:
                continue
            since = frames[-1].time + 1e-6
            reading = self._read(
                frames[-1].image(), tracker, private=not isinstance(camera, DrawnFaceCamera)
            )
            if reading is None:
                previous = None
            elif not reading.confident:
                previous, problem = None, "the reading was unsure"
            elif reading.emotion is Emotion.NEUTRAL:
                previous, problem = None, "the face did not react"
            elif previous and previous.emotion.reaction is reading.emotion.reaction:
                return reading
            else:
                previous, problem = reading, "the reaction was too brief"
        raise Failure(problem, TrialStatus.UNOBSERVED)

    def _read(self, image: Image, tracker: FaceTracker, *, private: bool) -> FaceReading | None:
        """Read the trainer's face in the image, if there is one, and show it in the viewer."""
        assert self._model
        face = tracker.find(image)
        reading = self._model.read(face.pixels) if face else None
        self.show(partial(_face_scene, image, face, reading, private=private))
        return reading

    def _ask(self, operator: Operator, seconds: float) -> Generator[Command, None, Reaction]:
        clock = self.context.rig.clock
        answer = operator.choose("How was that?", KEY_MEANINGS)
        deadline = clock.now() + seconds
        try:
            yield from self.while_(lambda: answer.pending and clock.now() < deadline)
        finally:
            answer.cancel()
        if answer.result is None:
            raise Failure("no key was pressed", TrialStatus.UNOBSERVED)
        return KEY_REACTIONS[answer.result]


def _face_scene(
    image: Image, face: Face | None, reading: FaceReading | None, *, private: bool
) -> Scene:
    if face is None or reading is None:
        return Scene("Face", image, caption="none found", private=private)
    box = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * face.size / 2 + (face.x, face.y)
    name = reading.emotion if reading.confident else "unsure"
    valence, arousal = reading.point
    caption = f"{name}, valence {valence:.1f}, arousal {arousal:.1f}"
    return Scene("Face", image, [Mark(box, "outline")], caption, private=private)
