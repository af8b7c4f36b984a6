"""The SO-101's leader arm."""

from trialtree.core.clock import Clock
from trialtree.core.errors import DeviceError
from trialtree.core.spaces import Array
from trialtree.drivers.hardware.so101.bus import ServoStates
from trialtree.drivers.hardware.so101.calibration import GRIPPER, JOINTS
from trialtree.drivers.hardware.so101.loop import PERIOD, BusSettings, ControlLoop, So101Part
from trialtree.drivers.leader import Leader


class So101Leader(So101Part, Leader):
    """An SO-101 leader arm. Nothing is ever written to it."""

    Settings = BusSettings
    settings: BusSettings

    def __init__(self, settings: BusSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self.loop = ControlLoop(settings, "leader")

    @property
    def angles(self) -> Array:
        return self.loop.state.angles[JOINTS] + self.settings.zeros

    @property
    def opening(self) -> float:
        half_range = self.loop.bus.calibration.half_ranges[GRIPPER]
        return float((0.5 + self.loop.state.angles[GRIPPER] / half_range / 2).clip(0, 1)[0])

    def self_test(self) -> str:
        """Say how its servos are."""
        return self.loop.summary()

    def adopt(self, state: ServoStates) -> None:
        if state.powered.any():
            raise DeviceError(
                f"{self.settings.port}: its torque is on, so it cannot be moved by hand. If this "
                "is the leader's port, switch its power off and on"
            )

    def step(self, state: ServoStates, seconds: float) -> float:
        return PERIOD

    def halt(self, reason: str) -> None:
        """It has no motion to end."""
