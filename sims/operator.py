"""The simulated operator."""

from collections.abc import Mapping

from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.sims.world import SimulatedDevice


class SimOperator(SimulatedDevice, Operator):
    """A simulated person who does what is asked at once, and gives the usual answer."""

    def choose(self, question: str, choices: Mapping[str, str]) -> Command:
        return Command.finished(next(iter(choices)))

    def load(self, item: str) -> Command:
        self.world.load()
        return super().load(item)

    def put_back(self, item: str) -> Command:
        self.world.put_back(item)
        return super().put_back(item)
