"""The simulated throwing arm."""

from trialtree.core.clock import Alarm, Clock
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.robots.planar_arm import PlanarArmModel
from trialtree.drivers.robots.swing import plan_brake
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.sims.throwing.world import ThrowingWorld
from trialtree.sims.world import SimulatedDevice


class SimArm(SimulatedDevice, ThrowingArm):
    """A simulated shoulder-elbow-wrist arm that plays whole swings."""

    world_type = ThrowingWorld
    world: ThrowingWorld

    def __init__(self, settings: PlanarArmModel, clock: Clock, world: ThrowingWorld) -> None:
        super().__init__(settings, clock, world)
        world.arm = settings
        self._command: Command | None = None
        self._alarms: list[Alarm] = []

    @property
    def angles(self) -> Array:
        return self.world.joints(self.clock.now())[0]

    @property
    def moving(self) -> bool:
        return self.clock.now() < self.world.arm_rests_at

    def stop(self) -> None:
        if self._command:
            self._command.cancel()

    def _play(self, trajectory: Trajectory) -> Command:
        now = self.clock.now()
        self._command = Command(on_cancel=self._brake)
        self.world.move_arm(now, trajectory)
        self._alarms = [self.clock.call_at(self.world.arm_rests_at, self._command.finish)]
        if trajectory.open_at is not None:
            valve = self.clock.call_at(now + trajectory.open_at, self.world.on_valve_open)
            self._alarms.append(valve)
        return self._command

    def _brake(self) -> None:
        for alarm in self._alarms:
            self.clock.cancel(alarm)
        now = self.clock.now()
        self.world.move_arm(now, plan_brake(self.settings, *self.world.joints(now)))
