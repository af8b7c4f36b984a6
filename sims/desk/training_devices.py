"""The two devices that only the training rig has: the mover and the teacher."""

from trialtree.core.clock import Clock
from trialtree.core.config import Config, Fraction
from trialtree.drivers.command import Command
from trialtree.drivers.tasks.desk import Mover, Supervision, Teacher
from trialtree.sims.desk.episode import supervise
from trialtree.sims.desk.world import DeskDevice, DeskWorld


class DeskMoverSettings(Config):
    """The settings of the driver `sim-desk-mover`."""

    rearranged: Fraction = 0.0
    """The share of desks whose furniture stands anywhere, since no arm has to reach it."""


class DeskMover(DeskDevice, Mover):
    """Makes a unit motion take effect at once, in every lane."""

    Settings = DeskMoverSettings
    settings: DeskMoverSettings

    def __init__(self, settings: DeskMoverSettings, clock: Clock, world: DeskWorld) -> None:
        super().__init__(settings, clock, world)
        world.rearranged = settings.rearranged

    def perform(self, motions: dict[int, int]) -> Command:
        for lane, motion in motions.items():
            self.world.episodes[lane].perform(self.world.calibration.desk.motions[motion])
        return Command.finished()


class DeskTeacher(DeskDevice, Teacher):
    """Says which desks are tidy and which motions are unnecessary. For training only."""

    def supervision(self) -> Supervision:
        return supervise(self.world.episodes)
