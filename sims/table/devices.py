"""The simulated NAO, its partner, and an inclinometer on their table."""

import math
import sys

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.drivers.command import Command
from trialtree.drivers.operator import OperatorRequest
from trialtree.drivers.tasks.table import Level, Tilt
from trialtree.perception.faces.emotions import Emotion
from trialtree.sims.operator import SimOperator
from trialtree.sims.table.nao import SimNao
from trialtree.sims.table.world import TableWorld
from trialtree.sims.world import SimulatedDevice

LEVEL_NOISE = math.radians(0.1)
"""The standard deviation of the inclinometer's noise."""
BLOCKS = "▁▂▃▄▅▆▇█"
"""The characters that draw the table in a terminal, from low to high."""


class TableDevice(SimulatedDevice):
    """Base of a simulated driver that needs the table's world."""

    world_type = TableWorld
    world: TableWorld


class TableNao(TableDevice, SimNao):
    """A simulated NAO that holds one end of the table."""

    def __init__(self, settings: Config, clock: Clock, world: TableWorld) -> None:
        super().__init__(settings, clock, world)
        world.drop = lambda: self.drop

    def _on_rest(self) -> None:
        self.world.moved(self.clock.now())


class PartnerSettings(Config):
    """What the simulated partner prints."""

    narrate: bool = False
    """Draw the table in the terminal, for a real trainer who judges the simulated robot."""


class Partner(TableDevice, SimOperator):
    """A simulated person who tilts the table, or shows an emotion, when asked to."""

    Settings = PartnerSettings
    settings: PartnerSettings

    def __init__(self, settings: PartnerSettings, clock: Clock, world: TableWorld) -> None:
        super().__init__(settings, clock, world)
        world.has_partner = True
        world.on_move = self._narrate_move

    def ask_for(self, request: OperatorRequest) -> Command:
        if isinstance(request, Tilt):
            self.world.hold(request)
            self._narrate("\nBefore")
        elif isinstance(request, Emotion):
            self.world.show(request, self.clock.now())
        return super().ask_for(request)

    def _narrate_move(self) -> None:
        steps = abs(self.world.steps_off)
        if steps == 0:
            self._narrate("After ", "Level!")
        else:
            self._narrate("After ", "Off." if steps <= max(Tilt) else "Far off!")

    def _narrate(self, when: str, verdict: str = "") -> None:
        if self.settings.narrate:
            slope = np.clip(self.world.steps_off, -3.4, 3.4)  # So that it stays within BLOCKS.
            table = "".join(BLOCKS[int(3.5 + slope * x)] for x in np.linspace(-1, 1, 15))
            print(f"{when}  robot {table} you  {verdict}", file=sys.stderr, flush=True)


class SimLevel(TableDevice, Level):
    """A simulated inclinometer, from which the paper's rewards come."""

    def angle(self) -> float:
        return self.world.tilt + self.rng.normal(0, LEVEL_NOISE)
