"""The simulated throwing arm."""

from collections.abc import Callable
from typing import Any

from pydantic import model_validator

from trialtree.core.clock import Alarm, Clock
from trialtree.core.config import Config
from trialtree.core.errors import unknown
from trialtree.core.spaces import Array
from trialtree.drivers.arm import ArmSettings
from trialtree.drivers.command import Command
from trialtree.drivers.robots.planar_arm import PlanarArmSettings
from trialtree.drivers.robots.swing import plan_brake
from trialtree.drivers.robots.throw_plane import throw_plane
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.throwing_arm import ThrowingArm
from trialtree.sims.throwing.world import ThrowingWorld
from trialtree.sims.world import SimulatedDevice


class SimArmSettings(PlanarArmSettings):
    """A planar arm's sizes. A `model` replaces them, and the table is then that of any arm."""

    @model_validator(mode="wrap")
    @classmethod
    def _unless_a_model_is_named(cls, table: Any, validate: Callable[[Any], Any]) -> Any:
        if "model" not in table:
            return validate(table)
        keys = ArmSettings.model_fields
        if stray := table.keys() - keys - cls.model_fields.keys():
            raise ValueError(unknown("key", min(stray), keys))
        return ArmSettings.model_validate({key: table[key] for key in table.keys() & keys})


class SimArm(SimulatedDevice, ThrowingArm):
    """A simulated arm that plays whole swings: a shoulder, elbow and wrist, or any `model`."""

    Settings = SimArmSettings
    world_type = ThrowingWorld
    world: ThrowingWorld

    def __init__(self, settings: Config, clock: Clock, world: ThrowingWorld) -> None:
        super().__init__(settings, clock, world)
        world.arm = throw_plane(self.model)
        self._command: Command | None = None
        self._alarms: list[Alarm] = []

    @property
    def angles(self) -> Array:
        return self.world.arm_state(self.clock.now())[0]

    @property
    def moving(self) -> bool:
        return self.clock.now() < self.world.arm_rests_at

    def stop(self) -> None:
        if self._command:
            self._command.cancel()

    def _follow(self, trajectory: Trajectory) -> Command:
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
        accelerations = self.max_pace * self.model.max_accelerations
        self.world.move_arm(now, plan_brake(*self.world.arm_state(now), accelerations))
