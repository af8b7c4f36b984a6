"""Skills of the moving goal."""

from functools import partial

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.sights import Mark, Scene
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.tasks.goal import Goal, GoalSettings
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.throwing.ball import BallCalibration, track_ball
from trialtree.skills.camera import WatchThrow
from trialtree.skills.skill import Failure, Skill, Steps, port

NET = np.array([(-0.05, 0), (-0.03, -0.08), (0.03, -0.08), (0.05, 0)])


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


class ReadNet(WatchThrow):
    """Wait out the ball's flight, and reward the trial with 1 if the net felt it, or else 0."""

    ROLES = {"goal": Goal}
    READS = ("goal",)

    def run(self) -> Steps:
        yield self.wait_out_flight()
        # Not from earlier: the operator shakes the net in fetching the last ball.
        goal, since = self.device("goal", Goal), self.get_input("released_at")
        if not np.isfinite(jolt := goal.peak_acceleration(since)):
            raise Failure("the net's sensor gave no number", TrialStatus.UNOBSERVED)
        self.trial.success = goal.hit(since)
        self.trial.reward = float(self.trial.success)
        self.show(partial(_goal_scene, goal.settings, goal.position, jolt))


def _goal_scene(settings: GoalSettings, position: Array, jolt: float) -> Scene:
    hit, (left, right), (low, high) = (
        jolt >= settings.hit_threshold,
        settings.x_range,
        settings.z_range,
    )
    marks = [
        Mark([(0, 0), (right + 0.2, 0)], label="table", tone=0),
        Mark([(left, low), (right, low), (right, high), (left, high)], "outline", "its range", 1),
        Mark(position + NET, label="hit" if hit else "miss", tone=3 if hit else 2),
    ]
    felt = f"the net felt {jolt:.0f} m/s², and a hit is {settings.hit_threshold:g}"
    return Scene("The goal", marks=marks, caption=felt)


class WatchMiss(WatchThrow):
    """Where the rig has a camera, measure how far beyond the goal the ball came down."""

    ROLES = {"goal": Goal}
    READS = ("goal",)
    INPUT_PORTS = WatchThrow.INPUT_PORTS | {"calibration": port(BallCalibration, "the rig's")}

    def run(self) -> Steps:
        if (view := self.get_input("calibration").camera) is None:
            return
        yield self.wait_out_flight()
        frames = self.flight_frames()
        try:
            miss, pixels = track_ball(frames, view, self.device("goal", Goal).position)
        except NotSeenError as error:
            self.show_flight(frames, str(error))
            # The net's word still stands, for a learner that wants no more than that.
            if "miss" in self.context.learner.needs():
                raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        else:
            self.trial.measurements["miss"] = miss
            self.show_flight(frames, f"it came down {100 * miss:+.1f} cm from the goal", pixels)
