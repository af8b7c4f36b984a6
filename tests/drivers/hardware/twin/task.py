"""The bottle flip, unchanged, with a world whose arm is moved by a board's step pulses."""

from dataclasses import replace

import numpy as np

from tests.drivers.hardware.board import FINGERS, HEARD, Board, angles_at, throw_at
from tests.drivers.hardware.rigs import RIGS
from tests.support import wait_until
from trialtree.core.layers import Layers
from trialtree.drivers.command import Command, timer
from trialtree.drivers.hardware.arduino.arm import ArduinoArmSettings
from trialtree.drivers.operator import Operator
from trialtree.drivers.robots.throw_plane import throw_plane
from trialtree.launcher.config.rig_files import rig_layers
from trialtree.sims.bottle.world import BottleWorld, BottleWorldSettings
from trialtree.sims.world import SimulatedDevice
from trialtree.trees import bottle_flip
from trialtree.trees.throwing import NAMES

FOLLOW_THROUGH = 0.2


class PulseWorldSettings(BottleWorldSettings):
    program: list[str]


class PulseWorld(BottleWorld):
    Settings = PulseWorldSettings
    current = None

    def __init__(self, settings, lanes, calibration):
        super().__init__(settings, lanes, calibration)
        arm = Layers(rig_layers(RIGS / "bottle-flip.toml")).table(("rig", "arm"))
        del arm["driver"]
        self.arm = throw_plane(ArduinoArmSettings(**arm, port="board").robot)
        self.board, PulseWorld.current = Board(settings.program), self
        self._openings = 0

    def close(self):
        self.board.__exit__()
        super().close()

    def begin_trial(self, rng):
        super().begin_trial(rng)
        self._thrown = {}

    def load(self):
        super().load()
        self.board.tell("load")

    def watch(self):
        """Let the bottle fly once the pulses around its release have all been seen."""
        fingers = self.board.events(FINGERS)
        releases = fingers[(fingers[:, 0] == 1) & (fingers[:, 1] == 1)]
        if len(releases) == self._openings:
            return
        self._openings, (board_time, wall_time) = len(releases), releases[-1, 2:]
        # The tree waits too, since on a busy computer the board's time runs slow.
        wait_until(lambda: self.board.events(HEARD)[-1, 2] > board_time + FOLLOW_THROUGH)
        self._tracks, self._lag = self.board.tracks(), wall_time - board_time
        self._throw = throw_at(self._tracks, board_time)
        self._thrown = dict(zip(NAMES, self._throw, strict=True))
        self.release(wall_time)

    def joints(self, time):
        return np.radians(angles_at(self._tracks, time - self._lag)), np.radians(self._throw[3:])

    def referee(self):
        [verdict] = super().referee()
        return [replace(verdict, measurements=verdict.measurements | self._thrown)]


class PinWatcher(SimulatedDevice):
    def poll(self):
        self.world.watch()

    def stop(self):
        pass


class Loader(Operator):
    """Counts as a real person, since a real arm will not run without one."""

    def choose(self, question, choices):
        return Command.finished(next(iter(choices)))

    def load(self, item):
        PulseWorld.current.load()
        return timer(self.clock, self.clock.now() + 0.02)


task = replace(
    bottle_flip.task, provides={"pulses": PulseWorld, "watcher": PinWatcher, "loader": Loader}
)
