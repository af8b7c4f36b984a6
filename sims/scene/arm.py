"""The simulated arm of a scene."""

from collections.abc import Callable

import numpy as np

from trialtree.core.clock import Alarm
from trialtree.core.errors import LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.sims.scene.assembly import SceneArmSettings
from trialtree.sims.scene.gripper import SceneGripper
from trialtree.sims.scene.robot import Robot
from trialtree.sims.scene.world import SceneDevice


class SceneArm(SceneDevice, Arm):
    """Any arm in a scene. Its joints lag and sag, and give under load."""

    Settings = SceneArmSettings
    settings: SceneArmSettings
    can_go_limp = True
    _command: Command | None = None

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self.limp = False
        self._commanded = self.model.home
        self._rests_at = self.clock.now()
        self._noise_seed = int(rng.integers(2**32))
        self._alarms: list[Alarm] = []

    @property
    def angles(self) -> Array:
        robot = self._robot
        return robot.positions(self.world.simulation.tick).take(robot.assembly.driven)

    @property
    def commanded(self) -> Array:
        return self.angles if self.limp else self._commanded.copy()

    @property
    def moving(self) -> bool:
        return self.clock.now() < self._rests_at

    @property
    def force(self) -> Array:
        # Seeded by the time, so that the noise does not depend on how often it is read.
        rng = np.random.default_rng([self._noise_seed, self.world.simulation.tick])
        return self._robot.force() + rng.normal(0, self.settings.force_noise, 3)

    def stop(self) -> None:
        if self._command:
            self._command.cancel()

    @property
    def _robot(self) -> Robot:
        return self.world.simulation.robots[self.role]

    def _follow(self, trajectory: Trajectory) -> Command:
        gripper, start = self.world.grippers.get(self.role), self.clock.now()
        if trajectory.open_at is not None and gripper is None:
            raise LimitError(f"the motion lets go, but no gripper names the {self.role} as its arm")
        self._command = Command(lambda: self._brake(trajectory, self.clock.now() - start))
        self._send(lambda times: trajectory.at(times)[0], trajectory.duration)
        self._alarms = [self.clock.call_at(self._rests_at, self._command.finish)]
        if trajectory.open_at is not None and isinstance(gripper, SceneGripper):
            self._alarms.append(self.clock.call_at(start + trajectory.open_at, gripper.release))
        return self._command

    def _brake(self, trajectory: Trajectory, elapsed: float) -> None:
        """Slow to a halt along the trajectory, which is the path that was checked."""
        for alarm in self._alarms:
            self.clock.cancel(alarm)
        speeds = trajectory.at(elapsed)[1]
        seconds = max(float(np.abs(speeds / self.model.max_accelerations).max()), 1e-6)

        def angles_at(times: Array) -> Array:
            braking = np.clip(times, 0, seconds)
            return trajectory.at(elapsed + braking - braking**2 / (2 * seconds))[0]

        self._send(angles_at, seconds)

    def _send(self, angles_at: Callable[[Array], Array], duration: float) -> None:
        robot = self._robot
        robot.command(self.world.time, angles_at, duration)
        self.world.simulation.wake()
        self._commanded = angles_at(np.array([duration]))[0]
        self._rests_at = self.clock.now() + duration + robot.assembly.servo.settling_time

    def _go_limp(self) -> None:
        self._robot.limp = True
        self.world.simulation.wake()

    def _hold(self) -> None:
        self._commanded = self._robot.hold(self.world.simulation.tick)
        self.world.simulation.wake()
