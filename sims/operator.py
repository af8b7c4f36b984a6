"""The simulated operator."""

from collections.abc import Mapping

from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.sims.world import SimulatedDevice


class SimOperator(SimulatedDevice, Operator):
    """A simulated person who loads the gripper at once, and gives the usual answer to all else."""

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        return Command.finished(next(iter(choices)))

    def load(self, item: str) -> Command:
        self.world.load()
        return super().load(item)
