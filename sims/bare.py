"""A world with nothing in it, and the simulated robots that need none."""

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.command import Command
from trialtree.drivers.robots.panda import MAX_SPEEDS, START_POSE, PandaArm
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.glide import Glide
from trialtree.sims.world import SimulatedDevice, World


class BareWorld(World):
    """An empty world, for trying a robot's motions. No trial in it succeeds."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        pass

    def referee(self) -> list[Verdict]:
        return [Verdict(success=False)]


class GlidingDevice(SimulatedDevice):
    """Base of a simulated device without dynamics, which starts each trial at `first_pose`."""

    first_pose: Array

    def __init__(self, settings: Config, clock: Clock, world: World) -> None:
        super().__init__(settings, clock, world)
        self._glide = Glide(clock, self.first_pose)

    def _on_rest(self) -> None:
        """A motion has ended."""

    @property
    def moving(self) -> bool:
        """Whether a motion is under way."""
        return self._glide.moving

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._glide = Glide(self.clock, self.first_pose, lambda place: self._on_rest())

    def stop(self) -> None:
        self._glide.stop()


class SimPanda(GlidingDevice, PandaArm):
    """A simulated Panda's joints, which touch nothing."""

    first_pose = START_POSE

    @property
    def angles(self) -> Array:
        return self._glide.place

    def _follow(self, trajectory: Trajectory) -> Command:
        angles = trajectory.angles[-1]
        seconds = np.max(np.abs(angles - self.angles) / MAX_SPEEDS) / self.settings.pace
        return self._glide.go(angles, float(seconds))
