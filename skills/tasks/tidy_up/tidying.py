"""The tidy-up's planning: eliminate, judge, learn, select. Arrays have a row for each lane."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import TreeError
from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.tasks.desk import Mover, Supervision, Teacher
from trialtree.drivers.tasks.unit_motions import MOTION_NAMES
from trialtree.learners.learner import Actor, Appraiser, Transitions
from trialtree.perception.desk.comparing import out_of_place, stack_with_goal
from trialtree.perception.desk.view import View
from trialtree.skills.decisions import bounded, opinion_of, require_feasible, require_numbers
from trialtree.skills.ledger import Fact, Stage
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.tasks.tidy_up.calibration import DeskSkill

REJECTED = 0.5
RIGHT_WITHIN = 0.2
"""The paper counts elimination as right when all nine outputs are this near their labels."""


@dataclass(frozen=True, eq=False)
class Appraisal:
    observations: Image
    """The desk and its goal, from above."""
    eliminated: Array | None
    """From 0 to 1 for each motion, if the learner eliminates."""
    lesson: Supervision | None
    """While learning."""


@dataclass(frozen=True, eq=False)
class Decision:
    appraisal: Appraisal
    lanes: NDArray[np.intp]
    motions: Array


class Eliminate(DeskSkill):
    """Ask the learner which motions are unnecessary, given the desk and its goal."""

    READS = ("teacher",)
    INPUT_PORTS = {"view": port(View, "from Look"), "goal": port(View, "from LookAtGoal")}
    OUTPUT_PORTS = {"appraisal": port(Appraisal, "what the planner makes of each desk")}

    def run(self) -> None:
        context, view, goal = self.context, self.get_input("view"), self.get_input("goal")
        seen = stack_with_goal(*(each.from_above(self.calibration.desk) for each in (view, goal)))
        values = eliminated = None
        if isinstance(context.learner, Appraiser):
            values, eliminated = context.learner.appraise(seen)
        if eliminated is not None:
            eliminated = require_numbers(eliminated, (len(seen), len(MOTION_NAMES)))
        lesson = self.device("teacher", Teacher).supervision() if context.learning else None
        self.set_output("appraisal", Appraisal(seen, eliminated, lesson))
        if context.recorder.trials[0].status is None:
            rows = {
                "mask": view.masks,
                "goal": goal.masks,
                "value": values,
                "eliminated": eliminated,
            }
            step = {name: row[0] for name, row in rows.items() if row is not None}
            context.recorder.trace(
                step | ({} if view.picture is None else {"picture": view.picture})
            )


class Judge(Skill):
    """End each desk that has nothing left to do, or that has had too many motions."""

    INPUT_PORTS = {
        "appraisal": port(Appraisal, "from Eliminate"),
        "view": port(View, "from Look"),
        "goal": port(View, "from LookAtGoal"),
        "most_motions": port(int, "for one desk"),
    }

    def run(self) -> None:
        appraisal: Appraisal = self.get_input("appraisal")
        view, goal, most = (self.get_input(name) for name in ("view", "goal", "most_motions"))
        for lane in self.lanes_going():
            trial = self.context.recorder.trials[lane]
            for name in ("motions", "failed_motions", "failed_grasps"):
                trial.measurements.setdefault(name, 0)
            if appraisal.lesson:
                _grade(trial, appraisal, appraisal.lesson, lane)
            elif appraisal.eliminated is None:
                if not out_of_place(view.masks[lane], goal.masks[lane]):
                    _end(trial)
            elif (appraisal.eliminated[lane] > REJECTED).all():
                left = " and the ".join(out_of_place(view.masks[lane], goal.masks[lane]))
                _end(trial, left and f"no motion is of use, but it has not tidied the {left}")
            if trial.status is None and trial.measurements["motions"] >= most:
                _end(trial, f"it is not done after {most} motions")


def _grade(trial: Trial, appraisal: Appraisal, lesson: Supervision, lane: int) -> None:
    if appraisal.eliminated is not None:
        right = np.abs(appraisal.eliminated[lane] - lesson.unnecessary[lane]).max() <= RIGHT_WITHIN
        so_far, looks = (
            trial.measurements.get("eliminated_rightly", 0),
            trial.measurements["motions"],
        )
        trial.measurements["eliminated_rightly"] = float((so_far * looks + right) / (looks + 1))
    if lesson.unnecessary[lane].all():
        _end(trial, "" if lesson.tidy[lane] else "no motion can tidy it any more")


def _end(trial: Trial, why_untidy: str = "") -> None:
    trial.status, trial.message = TrialStatus.COMPLETED, why_untidy
    trial.success, trial.reward = not why_untidy, float(not why_untidy)


class LearnFromMotion(Skill):
    """Teach the learner what came of the last motion, if there was one."""

    LEARNER = Actor
    STAGE = Stage.OBSERVE
    NEEDS_DECISION = False
    INPUT_PORTS = {
        "decision": port(Decision, "from SelectMotion"),
        "appraisal": port(Appraisal, "of the desk after the motion"),
    }

    def run(self) -> None:
        learner = self.context.learner
        assert isinstance(learner, Actor)
        after: Appraisal = self.get_input("appraisal")
        if not (after.lesson and Fact.DECIDED in self.context.ledger.facts):
            return
        decision: Decision = self.get_input("decision")
        before, lanes = decision.appraisal, decision.lanes
        if after is before:
            raise TreeError("its appraisal is from before the motion. Put Eliminate before it")
        assert before.lesson
        terminated = np.asarray(after.lesson.unnecessary[lanes].all(axis=1))
        learner.observe(
            Transitions(
                lanes,
                before.observations[lanes],
                decision.motions,
                after.lesson.tidy[lanes].astype(float),
                after.observations[lanes],
                terminated,
                ~terminated & ~np.isin(lanes, self.lanes_going()),
                before.lesson.unnecessary[lanes],
                after.lesson.unnecessary[lanes],
            )
        )


class SelectMotion(Skill):
    """Ask the learner for a unit motion on each desk that is not done."""

    LEARNER = Actor
    STAGE = Stage.ACT
    INPUT_PORTS = {"appraisal": port(Appraisal, "from Eliminate")}
    OUTPUT_PORTS = {
        "decision": port(Decision, "for every lane"),
        "motion": port(int, "the first lane's, for a Switch"),
    }

    def run(self) -> None:
        context, appraisal, lanes = self.context, self.get_input("appraisal"), self.lanes_going()
        assert isinstance(context.learner, Actor)
        if not len(lanes):
            raise TreeError("every trial has ended, so another motion would be in no row")
        asked = context.learner.act(appraisal.observations[lanes], explore=context.learning)
        motions = bounded(context.learner, asked, len(lanes))
        require_feasible(context.learner.problem, motions)
        for lane in lanes:
            measurements = context.recorder.trials[lane].measurements
            measurements["motions"] = measurements.get("motions", 0) + 1
        self.set_output("decision", Decision(appraisal, lanes, motions))
        self.set_output("motion", int(motions[0, 0]))
        if lanes[0] == 0:
            self.show(partial(opinion_of, context.learner, motions[0]))
            context.recorder.trace({"motion": motions[0, 0]})


class PerformAtOnce(Skill):
    """Have the rig's mover make the motions take effect. It fails on a rig that has none."""

    STAGE = Stage.EXECUTE
    INPUT_PORTS = {"decision": port(Decision, "from SelectMotion")}

    def run(self) -> Steps:
        if not isinstance(mover := self.context.rig.devices.get("mover"), Mover):
            raise Failure("this rig has no mover")
        decision: Decision = self.get_input("decision")
        motions = decision.motions[:, 0].astype(int)
        yield mover.perform(dict(zip(decision.lanes.tolist(), motions.tolist(), strict=True)))


class NoteFailedMotion(Skill):
    """Go on to look again and replan, unless too many motions have failed on this desk."""

    INPUT_PORTS = {
        "motion": port(int, "from SelectMotion"),
        "most_failures": port(int, "for one desk"),
    }

    def run(self) -> None:
        if self.count("failed_motions") >= (most := self.get_input("most_failures")):
            name, cause = MOTION_NAMES[self.get_input("motion")], self.context.last_failure
            _end(self.trial, f"it gave up after {most} failed motions. In '{name}', {cause}")
