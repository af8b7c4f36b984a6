"""A world with nothing in it, and the simulated robots that need none."""

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command, timer
from trialtree.drivers.robots.panda import PandaArm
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


class KinematicArm(SimulatedDevice, Arm):
    """A simulated arm of any model, which follows each motion exactly and touches nothing."""

    def __init__(self, settings: Config, clock: Clock, world: World) -> None:
        super().__init__(settings, clock, world)
        self._command = Command.finished()
        self._rest_at(self.model.home)

    @property
    def angles(self) -> Array:
        return self._trajectory.at(self.clock.now() - self._began)[0]

    @property
    def moving(self) -> bool:
        return self._command.pending

    @property
    def force(self) -> Array:
        return np.zeros(3)

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._command = Command.finished()
        self._rest_at(self.model.home)

    def stop(self) -> None:
        self._command.cancel()

    def _follow(self, trajectory: Trajectory) -> Command:
        now = self.clock.now()
        self._command = timer(
            self.clock, now + trajectory.duration, on_cancel=lambda: self._rest_at(self.angles)
        )
        self._trajectory, self._began = trajectory, now
        return self._command

    def _rest_at(self, angles: Array) -> None:
        self._trajectory, self._began = Trajectory.still(angles), 0.0


class SimPanda(KinematicArm, PandaArm):
    """A simulated Panda's joints, which touch nothing."""
