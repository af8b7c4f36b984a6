"""The simulated NAO, which works in any world."""

import numpy as np

from trialtree.drivers.command import Command
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.sims.bare import GlidingDevice


class SimNao(GlidingDevice, Humanoid):
    """A simulated NAO that crouches at a steady speed, and touches nothing."""

    first_pose = np.zeros(1)

    @property
    def drop(self) -> float:
        return float(self._glide.place[0])

    def _crouch(self, drop: float) -> Command:
        return self._glide.go(np.array([drop]), self.settings.move_seconds)

    def _hold(self) -> Command:
        return self._crouch(self.drop)
