"""The tidy-up's loop: eliminate, judge, learn, select. Arrays have a row for each lane."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.frame import Image
from trialtree.core.sights import FirstOfLanes
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.tasks.desk import Mover, Supervision, Teacher
from trialtree.learners.learner import Appraiser
from trialtree.perception.desk.comparing import out_of_place, stack_with_goal
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.view import View
from trialtree.skills.decisions import require_numbers
from trialtree.skills.ledger import Fact, Stage
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.stepping import Act, Observe
from trialtree.skills.tasks.tidy_up import rules
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill

ELIMINATION_THRESHOLD = 0.5
"""A motion whose elimination output is above this is rejected."""
ELIMINATION_TOLERANCE = 0.2
"""The paper counts elimination as right when all outputs are this near their labels."""


@dataclass(frozen=True, eq=False)
class Appraisal:
    """What is known about each desk after one look."""

    observations: Image
    """The top views of the desk and its goal, shape (lanes, 2, rows, columns)."""
    eliminated: Array | None
    """How unnecessary the learner finds each motion, from 0 to 1, if it learns that."""
    supervision: Supervision | None
    """The teacher's rewards and labels. An evaluation has none."""


@dataclass(frozen=True, eq=False)
class Decision:
    """The unit motions that the learner chose."""

    appraisal: Appraisal
    """What it chose them from."""
    lanes: NDArray[np.intp]
    """The lanes that are to move."""
    motions: Array
    """A motion's number for every lane, shape (lanes, 1). Only those of `lanes` have a meaning."""


class Eliminate(DeskSkill):
    """Ask the learner which motions are unnecessary, given the desk and its goal."""

    READS = ("teacher",)
    INPUT_PORTS = {"view": port(View, "from Look"), "goal": port(View, "from LookAtGoal")}
    OUTPUT_PORTS = {"appraisal": port(Appraisal, "what the learner makes of each desk")}

    def run(self) -> None:
        context, desk = self.context, self.calibration.desk
        view, goal = self.get_input("view"), self.get_input("goal")
        observations = stack_with_goal(desk, view.top_view(desk), goal.top_view(desk))
        values = eliminated = supervision = None
        if isinstance(context.learner, Appraiser):
            values, eliminated = context.learner.appraise(observations)
        if eliminated is not None:
            eliminated = require_numbers(eliminated, (len(observations), len(desk.motions)))
        if context.learning:
            supervision = self.device("teacher", Teacher).supervision()
        self.set_output("appraisal", Appraisal(observations, eliminated, supervision))
        if context.recorder.trials[0].status is None:
            self._trace(view, goal, values, eliminated)

    def _trace(
        self, view: View, goal: View, values: Array | None, eliminated: Array | None
    ) -> None:
        """Keep the first lane's look, for the report."""
        step: dict[str, Image | Array] = {"mask": view.masks[0], "goal": goal.masks[0]}
        if values is not None:
            step["value"] = values[0]
        if eliminated is not None:
            step["eliminated"] = eliminated[0]
        if view.picture is not None:
            step["picture"] = view.picture
        if not self.context.recorder.trials[0].measurements.get("motions"):
            desk = self.calibration.desk
            names = {"classes": list(desk.parts), "motions": [each.name for each in desk.motions]}
            step["names"] = np.frombuffer(json.dumps(names).encode(), np.uint8)
        self.context.recorder.trace(step)


class Judge(DeskSkill):
    """End each desk that has nothing left to do, or that has had too many motions."""

    INPUT_PORTS = {
        "appraisal": port(Appraisal, "from Eliminate"),
        "view": port(View, "from Look"),
        "goal": port(View, "from LookAtGoal"),
        "most_motions": port(int, "the maximum for one desk. With 0 it follows from the desk file"),
    }

    def run(self) -> None:
        appraisal: Appraisal = self.get_input("appraisal")
        view, goal = self.get_input("view"), self.get_input("goal")
        desk = self.calibration.desk
        max_motions = self.get_input("most_motions") or rules.max_motions(desk)
        for lane in self.lanes_going():
            trial = self.context.recorder.trials[lane]
            for name in ("motions", "failed_motions", "failed_grasps"):
                trial.measurements.setdefault(name, 0)
            eliminated = None if appraisal.eliminated is None else appraisal.eliminated[lane]
            if appraisal.supervision:
                _judge_by_teacher(trial, eliminated, appraisal.supervision, lane)
            else:
                _judge_by_sight(trial, desk, eliminated, view.masks[lane], goal.masks[lane])
            motions = trial.measurements["motions"]
            if trial.status is None and rules.out_of_motions(motions, max_motions):
                _end(trial, failure=f"it is not done after {max_motions} motions")


class LearnFromMotion(Observe):
    """Teach the learner what came of the last motion, if there was one."""

    NEEDS_DECISION = False
    INPUT_PORTS = {
        "decision": port(Decision, "from SelectMotion"),
        "appraisal": port(Appraisal, "of the desk after the motion"),
    }

    def run(self) -> None:
        after: Appraisal = self.get_input("appraisal")
        if after.supervision is None or Fact.DECIDED not in self.context.ledger.facts:
            return
        decision: Decision = self.get_input("decision")
        before = decision.appraisal
        if after is before:
            raise TreeError("its appraisal is from before the motion. Put Eliminate before it")
        assert before.supervision
        stopped = [trial.status is not None for trial in self.context.recorder.trials]
        self.teach(
            decision.lanes,
            before.observations,
            decision.motions,
            rules.step_result(after.observations, after.supervision, stopped),
            labels=before.supervision.unnecessary,
            next_labels=after.supervision.unnecessary,
        )


class SelectMotion(Act):
    """Ask the learner for a unit motion on each desk that is not done."""

    INPUT_PORTS = {"appraisal": port(Appraisal, "from Eliminate")}
    OUTPUT_PORTS = {
        "decision": port(Decision, "for every lane"),
        "motion": port(int, "the first lane's, for a Switch"),
    }

    def run(self) -> None:
        appraisal: Appraisal = self.get_input("appraisal")
        recorder = self.context.recorder
        lanes = self.lanes_going()
        motions = self.choose(appraisal.observations, lanes)
        for lane in lanes:
            measurements = recorder.trials[lane].measurements
            measurements["motions"] = measurements.get("motions", 0) + 1
        self.set_output("decision", Decision(appraisal, lanes, motions))
        self.set_output("motion", FirstOfLanes.of(motions[:, 0].astype(int), lanes[0]))
        if lanes[0] == 0:
            recorder.trace({"motion": motions[0, 0]})


class PerformAtOnce(Skill):
    """Have the rig's mover make the motions take effect. It fails on a rig that has none."""

    STAGE = Stage.EXECUTE
    INPUT_PORTS = {"decision": port(Decision, "from SelectMotion")}

    def run(self) -> Steps:
        mover = self.context.rig.devices.get("mover")
        if not isinstance(mover, Mover):
            raise Failure("this rig has no mover")
        decision: Decision = self.get_input("decision")
        lanes = decision.lanes.tolist()
        yield mover.perform({lane: int(decision.motions[lane, 0]) for lane in lanes})


class NoteFailedMotion(DeskSkill):
    """Go on to look again and replan, unless too many motions have failed on this desk."""

    INPUT_PORTS = {
        "motion": port(int, "from SelectMotion"),
        "most_failures": port(int, "the maximum for one desk"),
    }

    def run(self) -> None:
        max_failures = self.get_input("most_failures")
        if self.count("failed_motions") >= max_failures:
            motion = self.calibration.desk.motions[self.get_input("motion")]
            last = f"In '{motion.name}', {self.context.last_failure}"
            _end(self.trial, failure=f"it gave up after {max_failures} failed motions. {last}")


def _judge_by_teacher(
    trial: Trial, eliminated: Array | None, supervision: Supervision, lane: int
) -> None:
    """While learning: score the elimination against its labels, and end by the true state."""
    if eliminated is not None:
        right = np.abs(eliminated - supervision.unnecessary[lane]).max() <= ELIMINATION_TOLERANCE
        earlier_looks = trial.measurements["motions"]
        right_so_far = trial.measurements.get("eliminated_rightly", 0) * earlier_looks + int(right)
        trial.measurements["eliminated_rightly"] = right_so_far / (earlier_looks + 1)
    if rules.terminated(supervision)[lane]:
        _end(trial, failure="" if supervision.tidy[lane] else "no motion can tidy it any more")


def _judge_by_sight(
    trial: Trial, desk: Desk, eliminated: Array | None, mask: Image, goal: Image
) -> None:
    """In an evaluation: end when every motion is rejected or, with no elimination, when tidy."""
    if eliminated is not None and not (eliminated > ELIMINATION_THRESHOLD).all():
        return
    misplaced = " and the ".join(out_of_place(desk, mask, goal))
    if not misplaced:
        _end(trial)
    elif eliminated is not None:
        _end(trial, failure=f"no motion is of use, but it has not tidied the {misplaced}")


def _end(trial: Trial, failure: str = "") -> None:
    """Complete a trial: as tidy, or with the reason why it is not."""
    trial.status = TrialStatus.COMPLETED
    trial.message = failure
    trial.success = not failure
    trial.reward = float(rules.reward(trial.success))
