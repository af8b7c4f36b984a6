"""The bottle flip, rewarded by a spectator's face instead of the tracker's score."""

from dataclasses import replace
from pathlib import Path

from trialtree import Frame, SimulatedDevice
from trialtree.drivers.table import DrawnFaceCamera, FaceSource
from trialtree.perception.faces.emotions import Emotion
from trialtree.sims.table.portrait import Person, Sitting, act_out, portrait
from trialtree.skills.faces import FaceCalibration
from trialtree.trees import bottle_flip
from trialtree.trees.throwing import ROLES

NEAR_DEG = 45


class Spectator(SimulatedDevice, DrawnFaceCamera):
    """Films somebody who watches the bottle. On a real rig, this is a webcam."""

    def begin_trial(self, rng):
        super().begin_trial(rng)
        self.person, self.sitting = Person.draw(rng), Sitting.draw(rng)

    def frames(self, since):
        [verdict] = self.world.referee()
        near = abs(verdict.measurements.get("landing_angle", 0) - 90) < NEAR_DEG
        emotion = Emotion.JOY if verdict.success else Emotion.CALM if near else Emotion.SADNESS
        image = portrait(self.person, act_out(emotion, self.rng), self.sitting, self.rng)
        return [Frame(self.clock.now(), lambda: image)]


def problem(settings, rig, rng):
    """No camera measures the flip, so the learner has the reward alone."""
    return replace(bottle_flip.problem(settings, rig, rng), measurements=(), objective=None)


task = replace(
    bottle_flip.task,
    name="face-flip",
    folder=Path(__file__).parent,
    roles=ROLES | {"face": FaceSource},
    calibration=FaceCalibration,
    problem=problem,
    # Three kinds of face say little, so it starts from a throw that is not far off.
    learners={"linear-regression": {"starts": [[10, 70, 15, 20, -40, 590]]}},
    presets={},
    rescore=None,
    provides={"spectator": Spectator},
    trials=130,
)
