"""The two devices that make training quick."""

import numpy as np

from trialtree.drivers.command import Command
from trialtree.drivers.tasks.desk import Mover, Supervision, Teacher
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.sims.desk.robot import DeskDevice


class DeskMover(DeskDevice, Mover):
    """Makes a unit motion take effect at once, in every lane."""

    def perform(self, motions: dict[int, int]) -> Command:
        for lane, motion in motions.items():
            self.world.episodes[lane].perform(UnitMotion(motion))
        return Command.finished()


class DeskTeacher(DeskDevice, Teacher):
    """Says which desks are tidy and which motions are unnecessary. For training only."""

    def supervision(self) -> Supervision:
        chores = [job.chores for job in self.world.episodes]
        return Supervision(
            np.array([c.tidy for c in chores]), np.array([c.unnecessary for c in chores])
        )
