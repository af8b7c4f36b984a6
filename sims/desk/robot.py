"""The simulated Panda and its gripper, at a desk."""

import math

import numpy as np
from pydantic import PositiveFloat

from trialtree.core.clock import Alarm
from trialtree.core.config import Config, Share
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.robots.panda import MAX_SPEEDS, PandaArm
from trialtree.sims.desk.world import DeskWorld
from trialtree.sims.gripper import TimedGripper
from trialtree.sims.world import SimulatedDevice

CHECK_EVERY = 0.005
"""Of the fingertips' way, or of a turn at TURNING_RADIUS."""
TURNING_RADIUS = 0.1
AT_LOOK_POSE = 0.05


class DeskDevice(SimulatedDevice):
    world_type = DeskWorld
    world: DeskWorld


class DeskPanda(DeskDevice, PandaArm):
    """A simulated Panda that pushes what gives way, and stops at what does not."""

    _command = Command.finished()
    _alarm: Alarm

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

    def _move_to(self, angles: Array) -> Command:
        tool, turns = self.world.calibration.tool, np.abs(angles - self.angles)
        way = np.linalg.norm(tool.pose(angles).point - tool.pose(self.angles).point)
        steps = math.ceil(max(way, TURNING_RADIUS * turns.max()) / CHECK_EVERY)
        if not steps:
            return Command.finished()
        pause = float(np.max(turns / MAX_SPEEDS)) / self.settings.pace / steps
        ahead = list(np.linspace(angles, self.angles, steps, endpoint=False))

        def step() -> None:
            was_looking = self._is_looking()
            if problem := self.world.interaction.move(ahead.pop()):
                command.fail(problem)
            elif ahead:
                self._alarm = self.clock.call_at(self.clock.now() + pause, step)
            else:
                command.finish()
            # The referee is told nothing, so it counts each time that the arm sets off to work.
            self.world.episodes[0].motions += was_looking and not self._is_looking()

        self._alarm = self.clock.call_at(self.clock.now() + pause, step)
        self._command = command = Command(lambda: self.clock.cancel(self._alarm))
        return command

    def _is_looking(self) -> bool:
        return bool(np.abs(self.angles - self.world.look_pose).max() < AT_LOOK_POSE)


class DeskGripperSettings(Config):
    stroke_seconds: PositiveFloat = 0.6
    slip_rate: Share = 0.01
    """The chance that a well-placed grasp fails all the same."""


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
