"""The devices that fill a task's roles."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar, cast

from trialtree.core.clock import Clock, WallClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, with_role
from trialtree.core.seeding import stream
from trialtree.drivers.command import Command, timer
from trialtree.drivers.device import Device
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.safety.stopping import Shutdown
from trialtree.drivers.safety.supervisor import Supervisor

D = TypeVar("D", bound=Device)


@dataclass(frozen=True)
class Rig:
    """The devices of one robot by role, with their clock and calibration.

    It is all that a task knows of its robot, and it does not say whether that is real.
    """

    devices: Mapping[str, Device]
    clock: Clock
    calibration: Config
    """The rig file's `[calibration]` table, as the task's calibration model."""
    lanes: int = 1
    """How many trials run at once. A real rig has one."""
    on_leaf: list[Callable[[str], None]] = field(default_factory=list)
    """Called with each leaf's path as it begins."""
    on_poll: list[Callable[[], None]] = field(default_factory=list)
    """Called whenever the rig has waited, in a tree or outside one."""
    supervisor: Supervisor = field(default_factory=Supervisor)

    def device(self, role: str, interface: Callable[..., D]) -> D:
        """The device in a role. Raises DeviceError unless it has this interface."""
        device = self.devices.get(role)
        if not (isinstance(interface, type) and isinstance(device, interface)):
            raise DeviceError(f"the rig has no {interface.__name__} in the role {role!r}")
        return cast(D, device)

    def begin_trial(self, seed: int, trial: int) -> None:
        """Reset the clock, and give each device its random stream for this trial."""
        self.clock.begin_trial()
        for role, device in self.devices.items():
            device.begin_trial(stream(seed, trial, f"device:{role}"))

    def poll(self) -> None:
        """Poll every device. One that has failed raises DeviceError, whatever is being awaited."""
        self.supervisor.check()
        for role, device in self.devices.items():
            try:
                device.poll()
            except DeviceError:
                with named(role):  # Only now, since a `with` would cost more than most polls.
                    raise
        for hook in self.on_poll:
            hook()

    def finish(self, command: Command) -> str | None:
        """Wait for a command outside a tree, and return its result."""
        while command.pending:
            self.wait()
        self.supervisor.check()
        if command.error is not None:
            raise DeviceError(with_role(command.role, command.error))
        return command.result

    def wait(self) -> None:
        """Outside a tree: let time pass until something may have happened, and then poll."""
        if not self.clock.wait():
            raise DeviceError("it waits for something that will never happen")
        self.poll()

    def sleep(self, seconds: float) -> None:
        """Outside a tree: wait on the rig's clock, polling the devices meanwhile."""
        self.finish(timer(self.clock, self.clock.now() + seconds))

    @property
    def operator(self) -> Operator | None:
        """The device in the role `operator`, if the rig has one."""
        operator = self.devices.get("operator")
        return operator if isinstance(operator, Operator) else None

    @contextmanager
    def connected(self) -> Iterator[Shutdown]:
        """Connect the devices. However the block ends, stop them all, then disconnect.

        On the wall clock the `supervisor` does so, and can do it while the block is stuck.

        Raises:
            DeviceError: Naming each device that may still be moving. If a TrialtreeError ended
                the block, they are named in its notes instead.
        """
        begun: dict[str, Device] = {}
        real = isinstance(self.clock, WallClock)
        shutdown = Shutdown(begun, threaded=real)
        with ExitStack() as stack:
            stack.push(lambda _, ending, __: shutdown.report(ending))
            if real:
                stack.enter_context(self.supervisor.supervising(begun, shutdown))
            else:
                stack.callback(shutdown.disconnect)
                stack.callback(shutdown.stop)
            for role, device in self.devices.items():
                begun[role] = device
                with named(role):
                    device.connect()
            yield shutdown

    def prepare(
        self, warning: str = "The robot is about to move. Stand clear.", consented: bool = False
    ) -> None:
        """With the operator, home and activate what needs it, and ask before the first motion.

        Args:
            warning: The last question.
            consented: Leave that question out, unless a device has needed the operator.
        """
        if (operator := self.operator) is None:
            return
        for role, device in self.devices.items():
            steps = device.prepare()
            while True:
                with named(role):
                    request = next(steps, None)
                if request is None:
                    break
                self.finish(operator.confirm(f"The {role}: {request}"))
                consented = False
        if not consented:
            self.finish(operator.choose(warning, {ENTER: "start"}))


@contextmanager
def named(role: str) -> Iterator[None]:
    """Prefix any DeviceError from the block with the device's role."""
    try:
        yield
    except DeviceError as error:
        error.role = role
        raise
