"""The driver of the simulated bicycle."""

import math

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array
from trialtree.drivers.command import Command, timer
from trialtree.drivers.tasks.bicycle import Bicycle, Readings
from trialtree.drivers.tasks.bicycle_path import Path
from trialtree.sims.bicycle.world import BicycleWorld
from trialtree.sims.world import SimulatedDevice


class SimBicycle(SimulatedDevice, Bicycle):
    """The bicycles of the world `bicycle` or `whipple`, one in each lane."""

    world_type = BicycleWorld
    world: BicycleWorld
    _command = Command.finished()

    def route(self) -> Array:
        return self.world.route.copy()

    def path(self) -> Path | None:
        return self.world.path

    def read(self) -> Readings:
        return self.world.read()

    def park(self, lanes: NDArray[np.bool_]) -> None:
        self.world.active &= ~lanes

    def stop(self) -> None:
        self._command.cancel()

    def _drive(self, controls: Array) -> Command:
        period = self.settings.period
        # Steps end on multiples of the period. The 1e-6 absorbs rounding in the clock.
        step_ends = (math.floor(self.clock.now() / period + 1e-6) + 1) * period
        self._command = timer(self.clock, step_ends, lambda: self.world.step(controls, period))
        return self._command
