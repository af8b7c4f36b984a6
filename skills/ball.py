"""Skills of the moving goal."""

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.trial import TrialStatus
from trialtree.drivers.goal import Goal
from trialtree.perception.ball import BallCalibration, measure_miss
from trialtree.perception.blobs import NotSeenError
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.watching import Watch


class MoveGoal(Skill):
    """Move the goal, and wait until its net hangs still."""

    ROLES = {"goal": Goal}
    INPUT_PORTS = {
        "to": port(np.ndarray, "the x and z of the middle of the rim"),
        "settle": port(float, "seconds for the net to stop swaying", default=0.5),
    }

    def run(self) -> Steps:
        goal = self.device("goal", Goal)
        yield from self.while_(lambda: goal.moving)
        try:
            yield goal.move_to(self.get_input("to"))
        except LimitError as error:
            raise Failure(str(error), TrialStatus.REFUSED) from error
        yield self.sleep(self.get_input("settle"))


class ReadNet(Watch):
    """Wait out the ball's flight, and reward the trial with 1 if the net felt it, or else 0."""

    ROLES = {"goal": Goal}
    READS = ("goal",)

    def run(self) -> Steps:
        yield self.flight_over()
        # Not from earlier: the operator shakes the net in fetching the last ball.
        self.trial.success = self.device("goal", Goal).hit(since=self.get_input("released_at"))
        self.trial.reward = float(self.trial.success)


class WatchMiss(Watch):
    """Where the rig has a camera, measure how far beyond the goal the ball came down."""

    ROLES = {"goal": Goal}
    READS = ("goal",)
    INPUT_PORTS = Watch.INPUT_PORTS | {"calibration": port(BallCalibration, "the rig's")}

    def run(self) -> Steps:
        if (view := self.get_input("calibration").camera) is None:
            return
        yield self.flight_over()
        try:
            miss = measure_miss(self.flight(), view, self.device("goal", Goal).place)
        except NotSeenError as error:
            # The net's word still stands, for a learner that wants no more than that.
            if "miss" in self.context.learner.needs():
                raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        else:
            self.trial.measurements["miss"] = miss
