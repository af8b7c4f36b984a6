"""The two devices that only the training rig has: the mover and the teacher."""

from trialtree.drivers.command import Command
from trialtree.drivers.tasks.desk import Mover, Supervision, Teacher
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.sims.desk.episode import supervise
from trialtree.sims.desk.world import DeskDevice


class DeskMover(DeskDevice, Mover):
    """Makes a unit motion take effect at once, in every lane."""

    def perform(self, motions: dict[int, int]) -> Command:
        for lane, motion in motions.items():
            self.world.episodes[lane].perform(UnitMotion(motion))
        return Command.finished()


class DeskTeacher(DeskDevice, Teacher):
    """Says which desks are tidy and which motions are unnecessary. For training only."""

    def supervision(self) -> Supervision:
        return supervise(self.world.episodes)
