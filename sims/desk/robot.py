"""The simulated Panda and its gripper, at a desk."""

import math
from functools import cached_property

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.clock import Alarm
from trialtree.core.config import Config, Fraction
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.robots.model import RobotModel, load_model
from trialtree.drivers.robots.panda import PandaArm
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.desk.world import DeskDevice
from trialtree.sims.gripper import TimedGripper

COLLISION_CHECK_STEP = 0.005
"""The metres that the fingertips move between two collision checks."""
PATH_SAMPLES = 64
TURNING_RADIUS = 0.1
"""In metres. A joint's turn counts as the arc at this radius, if that is the longer way."""
LOOK_POSE_TOLERANCE = 0.05
"""The arm is at its look pose while every joint is within so many radians of it."""


class DeskPanda(DeskDevice, PandaArm):
    """A simulated Panda that pushes what gives way, and stops at what does not."""

    _command = Command.finished()
    _alarm: Alarm
    max_tracking_error = 1e-9

    @cached_property
    def model(self) -> RobotModel:
        """Its model, whose bench is no higher than the desk."""
        bench = min(self.settings.bench, self.world.calibration.desk.surface)
        return load_model(self.settings.model_copy(update={"bench": bench}))

    @property
    def angles(self) -> Array:
        return self.world.interaction.angles

    @property
    def moving(self) -> bool:
        return self._command.pending

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._command = Command.finished()

    def stop(self) -> None:
        self._command.cancel()

    def _follow(self, trajectory: Trajectory) -> Command:
        times = self._collision_check_times(trajectory)
        if not len(times):
            return Command.finished()
        remaining = list(zip(self.clock.now() + times, trajectory.at(times)[0], strict=True))[::-1]

        def step() -> None:
            was_at_look_pose = self._is_at_look_pose()
            if problem := self.world.interaction.move(remaining.pop()[1]):
                command.fail(problem)
            elif remaining:
                self._alarm = self.clock.call_at(float(remaining[-1][0]), step)
            else:
                command.finish()
            # The referee is told nothing, so it counts each time that the arm sets off to work.
            if was_at_look_pose and not self._is_at_look_pose():
                self.world.episodes[0].motions += 1

        self._alarm = self.clock.call_at(float(remaining[-1][0]), step)
        self._command = command = Command(lambda: self.clock.cancel(self._alarm))
        return command

    def _collision_check_times(self, trajectory: Trajectory) -> Array:
        """Times after the start that are COLLISION_CHECK_STEP apart along the fingertips' path."""
        times = np.linspace(0, trajectory.duration, PATH_SAMPLES)
        angles = trajectory.at(times)[0]
        points = self.world.calibration.tool.transform(angles)[:, :3, 3]
        moves = np.linalg.norm(np.diff(points, axis=0), axis=1)
        arcs = TURNING_RADIUS * np.abs(np.diff(angles, axis=0)).max(axis=1)
        travelled = np.concatenate([[0], np.cumsum(np.maximum(moves, arcs))])
        steps = math.ceil(travelled[-1] / COLLISION_CHECK_STEP)
        return np.interp(np.linspace(0, travelled[-1], steps + 1)[1:], travelled, times)

    def _is_at_look_pose(self) -> bool:
        return bool(np.abs(self.angles - self.world.look_angles).max() < LOOK_POSE_TOLERANCE)


class DeskGripperSettings(Config):
    """The settings of the driver `sim-desk-gripper`."""

    stroke_seconds: PositiveFloat = 0.6
    """The time that the fingers take to open or to close."""
    slip_rate: Fraction = 0.01
    """The probability that a well-placed grasp fails all the same."""


class DeskGripper(DeskDevice, TimedGripper):
    """A simulated gripper of the calibration's sizes. It holds only what is between its pads."""

    Settings = DeskGripperSettings
    settings: DeskGripperSettings

    @property
    def holding(self) -> bool:
        return self.world.interaction.held is not None

    @property
    def stroke_seconds(self) -> float:
        return self.settings.stroke_seconds

    @property
    def is_open(self) -> bool:
        return self.world.interaction.gap == self.world.calibration.tool.stroke

    def on_opened(self, time: float) -> None:
        self.world.interaction.open()

    def on_closed(self) -> None:
        self.world.interaction.close(slips=self.rng.random() < self.settings.slip_rate)
