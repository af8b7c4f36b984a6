"""The simulated NAO, its partner, and an inclinometer on their table."""

import math
import sys
from collections.abc import Mapping

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.drivers.command import Command
from trialtree.drivers.tasks.table import Level, Tilt
from trialtree.perception.faces.emotions import Emotion
from trialtree.sims.operator import SimOperator
from trialtree.sims.table.nao import SimNao
from trialtree.sims.table.world import TableWorld
from trialtree.sims.world import SimulatedDevice

TILTS = {tilt.request: tilt for tilt in Tilt}
EMOTIONS = {emotion.request: emotion for emotion in Emotion}
LEVEL_NOISE = math.radians(0.1)


class TableDevice(SimulatedDevice):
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
    narrate: bool = False
    """Draw the table in the terminal, for a real trainer of the simulated robot."""


class Partner(TableDevice, SimOperator):
    """A simulated person who tilts the table, or pulls a face, when asked to."""

    Settings = PartnerSettings
    settings: PartnerSettings

    def __init__(self, settings: PartnerSettings, clock: Clock, world: TableWorld) -> None:
        super().__init__(settings, clock, world)
        world.has_partner, world.on_move = True, self._narrate_move

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        if question in TILTS:
            self.world.hold(TILTS[question])
            self._narrate("\nBefore", "")
        elif question in EMOTIONS:
            self.world.show(EMOTIONS[question], self.clock.now())
        return super().choose(question, choices)

    def _narrate_move(self) -> None:
        off = abs(self.world.steps_off)
        self._narrate("After ", "Level!" if not off else "Off." if off <= max(Tilt) else "Far off!")

    def _narrate(self, when: str, verdict: str) -> None:
        if self.settings.narrate:
            heights = 3.5 + np.linspace(-1, 1, 15) * np.clip(self.world.steps_off, -3.4, 3.4)
            table = "".join("▁▂▃▄▅▆▇█"[int(height)] for height in heights)
            print(f"{when}  robot {table} you  {verdict}", file=sys.stderr, flush=True)


class SimLevel(TableDevice, Level):
    """A simulated inclinometer, from which the paper's rewards come."""

    def angle(self) -> float:
        return self.world.tilt + self.rng.normal(0, LEVEL_NOISE)
