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
from trialtree.learners.rl.trust import Coached
from trialtree.skills.faces import FaceCalibration
from trialtree.skills.skill import Failure, Skill, Steps, port

PICTURE_SHAPE = (128, 170, 3)
"""The learner's observation: rows, columns and RGB."""
LEVEL_REWARD = 0.5
MISS_REWARD = -0.3
UNDEFINED_REWARD = -0.5
"""For a tilt beyond the five states, which the paper calls undefined."""


class TableCalibration(FaceCalibration):
    """How the robot's crouch tilts the table, and how the trainer's face is read."""

    step: PositiveFloat = 0.02
    """Metres of crouch for one step of tilt. The robot's `max_drop` must allow four."""
    step_deg: Annotated[float, Field(gt=0, le=30)] = 8
    """The angle of one step of tilt, in degrees."""


class TableSkill(Skill):
    """Base of a skill that needs the table balance's calibration. A subclass writes `run`."""

    CALIBRATION = TableCalibration

    @property
    def calibration(self) -> TableCalibration:
        """The rig's calibration, as a `TableCalibration`."""
        return cast(TableCalibration, self.context.rig.calibration)


class HumanoidSkill(TableSkill):
    """Base of a skill that moves the humanoid in the role `robot`. A subclass writes `run`."""

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"robot": Humanoid}

    def raise_end(self, steps: int) -> Steps:
        """Move the robot's end of the table to `steps` above its middle height, from −2 to 2.

        Raises:
            Failure: If the robot refuses the crouch.
        """
        robot = self.device("robot", Humanoid)
        yield from self.while_(lambda: robot.moving)
        try:
            yield robot.crouch((max(Tilt) - steps) * self.calibration.step)
        except LimitError as error:
            raise Failure(str(error), TrialStatus.REFUSED) from error


class TakeHold(HumanoidSkill):
    """Hold the table in a half crouch, from which the robot can go either way."""

    def run(self) -> Steps:
        yield from self.raise_end(Tilt.LEVEL)
        yield self.device("robot", Humanoid).hold()


class AskForTilt(Skill):
    """Ask the partner to hold the table at one of the five tilts, chosen at random."""

    ROLES = {"operator": Operator}

    def run(self) -> Steps:
        tilt = list(Tilt)[self.context.rng.integers(len(Tilt))]
        self.trial.parameters["state"] = tilt.value
        yield self.device("operator", Operator).ask_for(tilt)


class LookAtTable(Skill):
    """Take a picture with the lower camera."""

    ROLES = {"table_camera": Camera}
    OUTPUT_PORTS = {"picture": port(np.ndarray, "128 × 170 RGB, for the one lane")}

    def run(self) -> Steps:
        image = yield from self.photograph(self.device("table_camera", Camera))
        rows, columns, _ = PICTURE_SHAPE
        small = cast(Image, cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA))
        self.set_output("picture", cv2.cvtColor(small, cv2.COLOR_BGR2RGB)[None])
        self.show(lambda: Scene(self.name, small))


class MoveTable(HumanoidSkill):
    """Raise or lower the robot's end by bending its knees."""

    INPUT_PORTS = {"action": port(np.ndarray, "from Act")}

    def run(self) -> Steps:
        tilt = list(Tilt)[int(self.get_input("action").item())]
        self.trial.parameters["action"] = tilt.value
        yield from self.raise_end(tilt)


class RewardTilt(TableSkill):
    """Give k times the face's value as reward, plus the paper's reward if there is a `level`."""

    INPUT_PORTS = {
        "before": port(np.ndarray, "the picture that the move was chosen from"),
        "after": port(np.ndarray, "the picture after it"),
        "face": port(float, "from ReadFace, if it saw one", default=math.nan),
        "k": port(float, "the face's weight", default=1.0),
        "face_alone": port(bool, "whether to ignore the level", default=False),
        "face_apart": port(bool, "whether the learner is told the face's share", default=False),
    }
    OUTPUT_PORTS = {"result": port(StepResult, "for Observe")}

    def run(self) -> None:
        face = self.get_input("face")
        level = self.context.rig.devices.get("level")
        reward = feedback = 0.0 if math.isnan(face) else self.get_input("k") * face
        learner, apart = self.context.learner, self.get_input("face_apart")
        if isinstance(level, Level) and not self.get_input("face_alone"):
            outcome = self._level_reward(level)
            reward += outcome
        elif math.isnan(face):
            raise Failure(f"no feedback: {self.context.last_failure}", TrialStatus.UNOBSERVED)
        else:
            outcome = face
        if apart and isinstance(learner, Coached) and not math.isnan(face):
            self.trial.measurements["trust"] = learner.trust
        self._trace()
        success = outcome > 0
        # A near miss leaves the table in another state, which has a value: it only truncates.
        terminated = np.array([success or outcome <= UNDEFINED_REWARD])
        result = StepResult(
            observations=self.get_input("after"),
            rewards=np.array([reward]),
            terminated=terminated,
            truncated=~terminated,
            successes=np.array([success]),
            feedback=np.array([feedback]) if apart else None,
        )
        self.set_output("result", result)

    def _level_reward(self, level: Level) -> float:
        """The paper's reward for the tilt that the inclinometer measures."""
        angle_deg = math.degrees(level.angle())
        if not math.isfinite(angle_deg):
            raise Failure("the level gave no number", TrialStatus.UNOBSERVED)
        steps_off = abs(round(angle_deg / self.calibration.step_deg))
        if steps_off == 0:
            return LEVEL_REWARD
        return MISS_REWARD if steps_off <= max(Tilt) else UNDEFINED_REWARD

    def _trace(self) -> None:
        recorder, learner = self.context.recorder, self.context.learner
        if recorder.tracing:
            recorder.trace({name: self.get_input(name)[0] for name in ("before", "after")})
            if isinstance(learner, Appraiser):
                recorder.trace({"value": learner.appraise(self.get_input("before"))[0][0]})
