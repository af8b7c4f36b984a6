"""The simulated operator of a throwing rig."""

from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.sims.throwing.world import ThrowingWorld
from trialtree.sims.world import SimulatedDevice


class SimOperator(SimulatedDevice, Operator):
    """A simulated person who loads the gripper at once."""

    world_type = ThrowingWorld
    world: ThrowingWorld

    def load(self, item: str) -> Command:
        self.world.load()
        return Command.finished()
