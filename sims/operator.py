"""The operator in a simulated world."""

from collections.abc import Mapping

from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.sims.world import SimulatedDevice, World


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


def lend_hands(person: Operator, world: World) -> None:
    """Have a simulated world do what a real person is asked to, since they cannot reach into it."""
    load, put_back = person.load, person.put_back

    def load_too(item: str) -> Command:
        world.load()
        return load(item)

    def put_back_too(item: str) -> Command:
        world.put_back(item)
        return put_back(item)

    person.load, person.put_back = load_too, put_back_too  # type: ignore[method-assign]
