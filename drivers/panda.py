"""The Franka Emika Panda, through franky."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.clock import Clock
from trialtree.core.errors import DeviceError, import_extra
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.manipulator import Manipulator, ManipulatorSettings
from trialtree.drivers.polled import PolledDevice, Work

STOPPING_SECONDS = 5.0
ARRIVED = 0.1
"""Radians. It allows for the arm's lag behind a motion that has only just ended."""
PROTOCOL_ADVICE = (
    "A Panda needs franky's build for its protocol, not PyPI's: see docs/hardware.md. "
    "Its brakes must be open and FCI on"
)


class PandaSettings(ManipulatorSettings):
    address: Annotated[str, Field(min_length=1)]
    """It has no default, so that no other robot is moved by mistake."""
    realtime: bool = True
    """Insist on a real-time kernel. Turn this off only for a simulator."""
    collision_torque: PositiveFloat = 20.0
    collision_force: PositiveFloat = 30.0


class Panda(PolledDevice, Manipulator):
    """A Franka Emika Panda, through franky (the extra `panda`)."""

    Settings = PandaSettings
    settings: PandaSettings

    def __init__(self, settings: PandaSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._franky = import_extra("franky", "panda")
        self._robot: Any = None
        self._motion = Command.finished()

    @property
    def angles(self) -> Array:
        with self._errors():
            return np.array(self._robot.current_joint_positions, dtype=float)

    @property
    def moving(self) -> bool:
        return self._motion.pending

    def connect(self) -> None:
        settings, modes = self.settings, self._franky.RealtimeConfig
        with self._errors(f". {PROTOCOL_ADVICE}"):
            mode = modes.Enforce if settings.realtime else modes.Ignore
            robot = self._franky.Robot(settings.address, realtime_config=mode)
            robot.relative_dynamics_factor = settings.pace  # franky's default is full speed.
            self._robot = robot

    def prepare(self) -> Iterator[str]:
        with self._errors():
            has_errors = self._robot.has_errors
        if has_errors:
            yield "It has stopped with an error. Free it from whatever it touches, to recover."
        with self._errors():
            if has_errors and not self._robot.recover_from_errors():
                raise DeviceError(f"{self.settings.address}: it did not recover; see its Desk page")
            settings = self.settings
            self._robot.set_collision_behavior(settings.collision_torque, settings.collision_force)

    def stop(self) -> None:
        # It asks the robot, since Ctrl-C can come between starting a motion and noting it.
        if self._robot is None:
            return
        self._motion.fail("stopped")
        try:
            with self._errors():
                if self._robot.is_in_control:
                    self._robot.move(self._franky.JointStopMotion(), asynchronous=True)
                    if not self._robot.join_motion(STOPPING_SECONDS):
                        raise DeviceError(f"{self.settings.address}: it is still moving")
        except DeviceError:
            self._robot.stop()  # Abrupt, but certain.
            raise

    def disconnect(self) -> None:
        self._robot = None  # franky has no close: it hangs up when the object goes.

    def _move_to(self, angles: Array) -> Command:
        self._motion = self._begin(self._reach(angles), on_cancel=self._brake)
        return self._motion

    def _reach(self, angles: Array) -> Work:
        yield from self._follow(self._franky.JointMotion(angles.tolist()))
        # A motion whose link is lost can end without an error.
        if (short := np.abs(self.angles - angles).max()) > ARRIVED:
            raise DeviceError(f"{self.settings.address}: it stopped {short:.2f} rad short")

    def _brake(self) -> None:
        self._motion = self._begin(self._follow(self._franky.JointStopMotion()))

    def _follow(self, motion: Any) -> Work:
        with self._errors():
            self._robot.move(motion, asynchronous=True)
            while not self._robot.poll_motion():
                yield
            self._robot.join_motion()  # An asynchronous motion's error comes out only here.

    @contextmanager
    def _errors(self, advice: str = "") -> Iterator[None]:
        try:
            yield
        except (self._franky.Exception, RuntimeError) as error:  # Neither derives from the other.
            raise DeviceError(f"{self.settings.address}: {error}{advice}") from None
