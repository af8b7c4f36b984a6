"""The base of simulated grippers."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from trialtree.drivers.command import Command, timer
from trialtree.drivers.gripper import Gripper
from trialtree.sims.world import SimulatedDevice


class TimedGripper(SimulatedDevice, Gripper):
    """A simulated gripper whose fingers open or close all at once, a set time after the command.

    A stroke that is cancelled before then has no effect. A subclass writes `holding`,
    `stroke_seconds`, `is_open`, `on_opened` and `on_closed`, which connect it to its world.
    """

    _stroke: Command | None = None

    @property
    @abstractmethod
    def stroke_seconds(self) -> float:
        """The time from a command until it takes effect."""

    @property
    @abstractmethod
    def is_open(self) -> bool:
        """Whether the fingers are fully open."""

    @abstractmethod
    def on_opened(self, time: float) -> None:
        """Release whatever is held. `time` is when the fingers opened, on the rig's clock."""

    @abstractmethod
    def on_closed(self) -> None:
        """Grasp whatever is between the fingers."""

    @property
    def opened_at(self) -> float:
        return self._opened_at

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._opened_at = self.clock.now()
        self._confirmations: list[Command] = []

    def open(self) -> Command:
        return self._start_stroke(self._finish_opening)

    def close(self) -> Command:
        return self._start_stroke(lambda _: self.on_closed())

    def confirm_open(self) -> Command:
        if self.is_open:
            return Command.finished()
        confirmation = Command()
        self._confirmations.append(confirmation)
        return confirmation

    def stop(self) -> None:
        if self._stroke:
            self._stroke.cancel()

    def _start_stroke(self, finish: Callable[[float], None]) -> Command:
        self.stop()
        due = self.clock.now() + self.stroke_seconds
        self._stroke = timer(self.clock, due, lambda: finish(due))
        return self._stroke

    def _finish_opening(self, time: float) -> None:
        self.on_opened(time)
        self._opened_at = time
        while self._confirmations:
            self._confirmations.pop().finish()
