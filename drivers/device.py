"""What all devices have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import wraps
from inspect import isfunction
from traceback import walk_tb
from typing import Any, ClassVar

import numpy as np

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.drivers.command import Command


class Device(ABC):
    """Base of every device: one part of a rig, such as an arm, a camera or the operator.

    An interface subclasses this with the commands and readings that skills use, in SI units, and
    checks its limits. A driver subclasses an interface and must write `stop`. A real one also
    writes `connect`, `poll` and `disconnect`. Building a device must touch no hardware.

    Args:
        settings: The role's table of the rig file, as an instance of `Settings`.
        clock: The rig's clock.
    """

    Settings: ClassVar[type[Config]] = Config
    """The model of the role's table in a rig file."""
    moves: ClassVar[bool] = True
    """Whether it can move anything. A real one that can needs a person at the rig."""
    rig_role: str | None = None
    """The role that it fills. Its errors and failed commands are told by this, whatever it says."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, method in list(vars(cls).items()):
            if isfunction(method) and not (name.startswith("_") or hasattr(Device, name)):
                returns = method.__annotations__.get("return", Command)
                if returns in (Command, "Command"):  # Readings stay as quick as they are.
                    setattr(cls, name, _signing_commands(method))

    def __init__(self, settings: Config, clock: Clock) -> None:
        self.settings = settings
        self.clock = clock

    @property
    def busy(self) -> bool:
        """Whether it must not be left waiting, because it is `moving` or `holding` something."""
        return any(getattr(self, name, False) for name in ("moving", "holding"))

    def connect(self) -> None:  # noqa: B027
        """Open the link to the device, without moving it."""

    def prepare(self) -> Iterator[str]:
        """Get ready to move. Whatever it yields, the operator confirms before it goes on."""
        yield from ()

    def poll(self) -> None:  # noqa: B027
        """Take in what the device has reported, without blocking. Raise DeviceError on a fault."""

    def begin_trial(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Start a trial. A simulated device resets itself and takes its noise from `rng`."""

    @abstractmethod
    def stop(self) -> None:
        """Come to a safe stop, within 5 s. This may be called twice, and after a failed `connect`.

        A real rig calls this, `disconnect` and the last cancels from threads of their own, even
        while the tree's thread is stuck in another method. So send the halt first, and wait for
        no lock that another method holds while it blocks.
        """

    def disconnect(self) -> None:  # noqa: B027
        """Close the link."""


def blame(error: BaseException) -> None:
    """Give a DeviceError that has been caught the role of the device that raised it."""
    if isinstance(error, DeviceError) and error.role is None:
        owners = (frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__))
        error.role = next((each.rig_role for each in owners if isinstance(each, Device)), None)


def _signing_commands(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def signed(self: Device, *arguments: Any, **options: Any) -> Any:
        result = method(self, *arguments, **options)
        if isinstance(result, Command):
            result.role = self.rig_role
        return result

    return signed
