"""The skill that judges success from a picture, and learns from the operator's verdicts."""

from collections.abc import Callable, Generator, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.keys import keys_in
from trialtree.core.sights import Mark, Scene
from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.operator import ENTER, AskingOperator
from trialtree.perception.taught.judge import Accuracy, Judgement, Region
from trialtree.perception.taught.lesson import MIN_SIDE, Lesson
from trialtree.skills.skill import Failure, Skill, Steps, port

CHOICES = {ENTER: "cannot tell", "s": "a success", "f": "a failure"}
"""The first is what a simulated operator answers, so it must not be a label."""
AGREEMENTS_PER_STEP = 3
"""After so many more agreements in a row, one more trial goes by between two checks."""
MAX_CHECK_INTERVAL = 10
_shared_lesson = lru_cache(maxsize=8)(Lesson)
"""A lesson remembers its pictures' features, which take seconds to work out."""


class JudgeSuccess(Skill):
    """Judge success from a picture, as a lesson taught. If unsure, ask; failing that, fail."""

    ROLES = {"camera": Camera}
    INPUT_PORTS = {
        "taught": port(str, "the lesson's folder, from `trialtree label`, relative to the tree"),
        "after": port(float, "seconds to wait before the picture", 0.0),
    }
    OUTPUT_PORTS = {
        "success": port(bool, "the operator's verdict, or else its own"),
        "probability": port(float, "of success, in its own opinion"),
    }

    @classmethod
    def mistakes(cls, attributes: Mapping[str, str], calibration: Any) -> Iterable[str]:
        if keys_in(folder := attributes.get("taught", "")):
            yield "taught: write the folder out, so that it can be checked before anything moves"
        elif folder:
            try:  # Describing a picture loads the model, even for a lesson that is still empty.
                _shared_lesson(folder).judge().describe(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8))
            except InputError as error:
                yield f"taught: {error}"

    def run(self) -> Steps:
        lesson = _shared_lesson(self.get_input("taught"))
        image = yield from self.photograph(self.device("camera", Camera), self.get_input("after"))
        judge = lesson.judge()
        judgement = judge.judge(image)
        self.show(partial(_scene, image, judge.region, judgement))
        self.set_output("probability", judgement.probability)
        verdict = number = None
        if judgement.success is None or self.trial.number % check_interval(lesson) == 0:
            verdict = yield from self._ask(judge.accuracy)
        if verdict is not None:
            source = f"trial {self.trial.number}"
            number = lesson.add_picture(image, verdict, source=source, judged=judgement.success)
        success = judgement.success if verdict is None else verdict
        self.context.recorder.offer_judged(image, lesson.folder, success, number)
        if success is None:
            raise Failure(f"the judge is {judgement}", TrialStatus.UNOBSERVED)
        self.set_output("success", success)

    def _ask(self, accuracy: Callable[[], Accuracy]) -> Generator[Command, None, bool | None]:
        """The operator's verdict, if any. The judge's would sway them, so it is kept back."""
        operator = self.context.rig.operator
        if operator is None or self._keys.get("unattended"):
            return None
        record = f" {accuracy()}" if isinstance(operator, AskingOperator) else ""
        answer = operator.choose(f"Was that a success?{record}", CHOICES)
        yield answer
        return None if answer.result == ENTER else answer.result == "s"


def check_interval(lesson: Lesson) -> int:
    """Every how many trials a judge that is sure still asks: 1 after it was last wrong."""
    agreements, enough = 0, (MAX_CHECK_INTERVAL - 1) * AGREEMENTS_PER_STEP
    for labels in map(lesson.labels, reversed(lesson.numbers)):
        if labels.judged is not None and labels.success is not None:
            if labels.judged != labels.success or agreements == enough:
                break
            agreements += 1
    return 1 + agreements // AGREEMENTS_PER_STEP


def _scene(image: Image, region: Region, judgement: Judgement) -> Scene:
    left, top, right, bottom = region
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return Scene("Success", image, [Mark(corners * image.shape[1::-1], "outline")], str(judgement))
