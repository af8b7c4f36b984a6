"""Skills of a humanoid that holds a table with a partner."""

import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, cast

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.errors import LimitError
from trialtree.core.frame import Image
from trialtree.core.sights import Scene
from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.drivers.device import Device
from trialtree.drivers.environment import StepResult
from trialtree.drivers.operator import Operator
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.drivers.tasks.table import Level, Tilt
from trialtree.learners.learner import Appraiser
from trialtree.skills.faces import FaceCalibration
from trialtree.skills.skill import Failure, Skill, Steps, port

PICTURE = (128, 170, 3)
LEVELLED, MISSED, UNDEFINED = 0.5, -0.3, -0.5


class TableCalibration(FaceCalibration):
    step: PositiveFloat = 0.02
    """Metres of crouch for one step of tilt. The robot needs four of them."""
    step_deg: Annotated[float, Field(gt=0, le=30)] = 8


class TableSkill(Skill):
    CALIBRATION = TableCalibration

    @property
    def calibration(self) -> TableCalibration:
        return cast(TableCalibration, self.context.rig.calibration)


class RobotSkill(TableSkill):
    ROLES: ClassVar[Mapping[str, type[Device]]] = {"robot": Humanoid}

    def raise_end(self, steps: int) -> Steps:
        robot = self.device("robot", Humanoid)
        yield from self.while_(lambda: robot.moving)
        try:
            yield robot.crouch((max(Tilt) - steps) * self.calibration.step)
        except LimitError as error:
            raise Failure(str(error), TrialStatus.REFUSED) from error


class TakeHold(RobotSkill):
    """Hold the table in a half crouch, from which the robot can go either way."""

    def run(self) -> Steps:
        yield from self.raise_end(Tilt.LEVEL)
        yield self.device("robot", Humanoid).hold()


class AskForTilt(Skill):
    """Have the partner hold the table at one of the five tilts, chosen by chance."""

    ROLES = {"operator": Operator}

    def run(self) -> Steps:
        tilt = list(Tilt)[self.context.rng.integers(len(Tilt))]
        self.trial.parameters["state"] = tilt.value
        yield self.device("operator", Operator).confirm(tilt.request)


class LookAtTable(Skill):
    """Take a picture with the lower camera."""

    ROLES = {"table_camera": Camera}
    OUTPUT_PORTS = {"picture": port(np.ndarray, "128 × 170 RGB, for the one lane")}

    def run(self) -> Steps:
        image = yield from self.photograph(self.device("table_camera", Camera))
        small = cast(Image, cv2.resize(image, PICTURE[1::-1], interpolation=cv2.INTER_AREA))
        self.set_output("picture", small[None, ..., ::-1])
        self.show(lambda: Scene(self.name, small))


class MoveTable(RobotSkill):
    """Raise or lower the robot's end by bending its knees."""

    INPUT_PORTS = {"action": port(np.ndarray, "from Act")}

    def run(self) -> Steps:
        tilt = list(Tilt)[int(self.get_input("action").item())]
        self.trial.parameters["action"] = tilt.value
        yield from self.raise_end(tilt)


class RewardTilt(TableSkill):
    """Add the face's value, times k, to the paper's reward where the rig has a `level`."""

    INPUT_PORTS = {
        "before": port(np.ndarray, "the picture that the move was chosen from"),
        "after": port(np.ndarray, "the picture after it"),
        "face": port(float, "from ReadFace, if it saw one", default=math.nan),
        "k": port(float, "the face's weight", default=1.0),
        "face_alone": port(bool, "whether to ignore the level", default=False),
    }
    OUTPUT_PORTS = {"result": port(StepResult, "for Observe")}

    def run(self) -> None:
        face, level = self.get_input("face"), self.context.rig.devices.get("level")
        reward = 0.0 if math.isnan(face) else self.get_input("k") * face
        if isinstance(level, Level) and not self.get_input("face_alone"):
            if not math.isfinite(angle := math.degrees(level.angle())):
                raise Failure("the level gave no number", TrialStatus.UNOBSERVED)
            off = abs(round(angle / self.calibration.step_deg))
            success, undefined = off == 0, off > max(Tilt)
            reward += LEVELLED if success else UNDEFINED if undefined else MISSED
        elif math.isnan(face):
            raise Failure(f"no feedback: {self.context.last_failure}", TrialStatus.UNOBSERVED)
        else:
            success, undefined = face > 0, face <= UNDEFINED
        self._trace()
        # A miss leaves the table in another state, which has a value of its own.
        ended, won = np.array([success or undefined]), np.array([success])
        self.set_output(
            "result", StepResult(self.get_input("after"), np.array([reward]), ended, ~ended, won)
        )

    def _trace(self) -> None:
        recorder, learner = self.context.recorder, self.context.learner
        if recorder.tracing:
            recorder.trace({name: self.get_input(name)[0] for name in ("before", "after")})
            if isinstance(learner, Appraiser):
                recorder.trace({"value": learner.appraise(self.get_input("before"))[0][0]})
