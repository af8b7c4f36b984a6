"""The ball throw's skills: moving the goal, reading its net and measuring the miss."""

from functools import partial

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.sights import Mark, Scene
from trialtree.core.spaces import Array
from trialtree.core.trial import TrialStatus
from trialtree.drivers.tasks.goal import Goal, GoalSettings
from trialtree.learners.learner import Predictor
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.throwing.ball import BallCalibration, track_ball
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.tasks.watching import WatchThrow

NET_OUTLINE = np.array([(-0.05, 0), (-0.03, -0.08), (0.03, -0.08), (0.05, 0)])
"""The net as the viewer draws it: (x, z) in metres from the middle of the rim."""
MAP_SIDE = 32
"""The points along each side of a traced map of predicted success."""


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
        since = self.get_input("released_at")
        goal = self.device("goal", Goal)
        acceleration = goal.peak_acceleration(since)
        if not np.isfinite(acceleration):
            raise Failure("the net's sensor gave no number", TrialStatus.UNOBSERVED)
        self.trial.success = goal.hit(since)
        self.trial.reward = float(self.trial.success)
        self.show(partial(_goal_scene, goal.settings, goal.position, acceleration))
        if self.context.recorder.tracing and isinstance(self.context.learner, Predictor):
            self._trace_prediction(self.context.learner)

    def _trace_prediction(self, learner: Predictor) -> None:
        """Keep the learner's map of success around this throw, over its first two parameters."""
        space, goals = learner.problem.space, learner.problem.context
        given = self.trial.parameters
        if len(space) < 2 or not given.keys() >= {*space.names, *goals.names}:
            return
        bounds = np.array([space.low[:2], space.high[:2]])
        sides = bounds[0] + np.outer((np.arange(MAP_SIDE) + 0.5) / MAP_SIDE, bounds[1] - bounds[0])
        points = np.tile(space.point(given), (MAP_SIDE**2, 1))
        points[:, :2] = np.reshape(np.meshgrid(*sides.T), (2, -1)).T
        predicted = learner.success_probabilities(points, goals.point(given)).astype(np.float16)
        self.context.recorder.trace(
            {"predicted": predicted.reshape(MAP_SIDE, MAP_SIDE), "predicted_bounds": bounds}
        )


def _goal_scene(settings: GoalSettings, position: Array, acceleration: float) -> Scene:
    hit = acceleration >= settings.hit_threshold
    left, right = settings.x_range
    low, high = settings.z_range
    marks = [
        Mark([(0, 0), (right + 0.2, 0)], label="table", tone=0),
        Mark([(left, low), (right, low), (right, high), (left, high)], "outline", "its range", 1),
        Mark(position + NET_OUTLINE, label="hit" if hit else "miss", tone=3 if hit else 2),
    ]
    felt = f"the net felt {acceleration:.0f} m/s², and a hit is {settings.hit_threshold:g}"
    return Scene("The goal", marks=marks, caption=felt)


class WatchMiss(WatchThrow):
    """Where the rig has a camera, measure how far beyond the goal the ball came down."""

    ROLES = {"goal": Goal}
    READS = ("goal",)
    INPUT_PORTS = WatchThrow.INPUT_PORTS | {"calibration": port(BallCalibration, "the rig's")}

    def run(self) -> Steps:
        view = self.get_input("calibration").camera
        if view is None:
            return
        yield self.wait_out_flight()
        frames = self.flight_frames()
        try:
            miss, pixels = track_ball(frames, view, self.device("goal", Goal).position)
        except NotSeenError as error:
            self.show_flight(frames, str(error))
            # The net's reading still holds, for a learner that wants no more than that.
            if "miss" in self.context.learner.needs():
                raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        else:
            self.trial.measurements["miss"] = miss
            self.show_flight(frames, f"it came down {100 * miss:+.1f} cm from the goal", pixels)
