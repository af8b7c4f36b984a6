"""The world `scene`, which holds what its devices share."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import numpy as np

from trialtree.core.clock import Clock, VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, InputError, unknown
from trialtree.core.film import Film, Snapshots
from trialtree.core.trial import Verdict
from trialtree.drivers.device import Device
from trialtree.sims.bullet import Bullet
from trialtree.sims.scene.assembly import Assembly, SceneArmSettings, SceneGripperSettings
from trialtree.sims.scene.film import scene_film
from trialtree.sims.scene.layout import Layout
from trialtree.sims.scene.referee import success_ranges
from trialtree.sims.scene.settings import STEPS_A_TICK, SceneSettings
from trialtree.sims.scene.simulation import Simulation
from trialtree.sims.world import Ranges, SimulatedDevice, World


class SceneWorld(World):
    """A bench with any arms, grippers, cameras and objects, stepped in PyBullet with forces."""

    Settings = SceneSettings
    settings: SceneSettings
    success_hint = "List what must hold in the rig file's [world.referee]."

    def __init__(
        self, settings: SceneSettings, lanes: int, calibration: Config | None = None
    ) -> None:
        super().__init__(settings, lanes, calibration)
        with ExitStack() as cleanup:
            self._folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="trialtree-")))
            self._bullet, self._studio = Bullet(), Bullet.with_gravity()
            cleanup.callback(self._bullet.disconnect)
            cleanup.callback(self._studio.disconnect)
            self.layout = Layout(settings, self._studio, self._folder)
            self.cleanup = cleanup.pop_all()
        self.assemblies: dict[str, Assembly] = {}
        """The arms, by role."""
        self.grippers: dict[str, Device] = {}
        """The grippers, by the role of their arm."""
        self._clock: Clock = VirtualClock()
        self._origin = 0.0

    def attach(self, devices: Mapping[str, Device]) -> None:
        arms = {
            r: d.settings for r, d in devices.items() if isinstance(d.settings, SceneArmSettings)
        }
        grippers: dict[str, SceneGripperSettings] = {}
        for role, device in devices.items():
            self._clock = device.clock
            if not isinstance(device, SceneDevice):
                continue
            device.role = role
            if (arm := getattr(device.settings, "arm", None)) is not None and arm not in arms:
                raise InputError(f"rig.{role}.arm: {unknown('simulated arm', arm, arms)}")
            if isinstance(device.settings, SceneGripperSettings):
                if self.grippers.setdefault(device.settings.arm, device) is not device:
                    raise InputError(f"rig.{role}.arm: the {arm} has a gripper already")
                grippers[device.settings.arm] = device.settings
        period = self.settings.step * STEPS_A_TICK
        for index, (role, settings) in enumerate(arms.items()):
            path = self._folder / f"arm{index}.urdf"
            self.assemblies[role] = Assembly(
                settings, grippers.get(role), self._studio, path, period
            )
            if role in grippers and not len(self.assemblies[role].fingers):
                fit = f'rig.{role}.tool.gripper = "parallel"'
                raise InputError(f"rig.{role}: its model has no fingers. Fit some with {fit}")
        # So that a scene which cannot be laid out is refused now, and all can be read at once.
        rng = np.random.default_rng(0)
        self.begin_trial(rng)
        for device in devices.values():
            if isinstance(device, SceneDevice):
                device.begin_trial(rng)

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._simulation = Simulation(self._bullet, self.layout, self.assemblies, rng)
        self._restart_time()

    def _restart_time(self) -> None:
        self._origin = 0.0 if isinstance(self._clock, VirtualClock) else self._clock.now()

    @property
    def time(self) -> float:
        """Seconds since the trial began."""
        return self._clock.now() - self._origin

    @property
    def simulation(self) -> Simulation:
        """This trial's physics, brought up to the rig's clock."""
        self._simulation.advance(self.time)
        return self._simulation

    def success_ranges(self) -> Ranges:
        return success_ranges(self.settings.referee)

    def referee(self) -> list[Verdict]:
        return [self.simulation.referee.verdict()]

    def make_film(self, snapshots: Snapshots) -> Film:
        return scene_film(self.simulation, self._origin)

    def load(self) -> None:
        if self.settings.load is None or not self.grippers:
            raise DeviceError("to load a gripper, the scene needs one, and an object in world.load")
        self.simulation.hand_over(self.settings.load, next(iter(self.grippers)))

    def put_back(self, item: str) -> None:
        if item not in self.settings.objects:
            raise DeviceError(
                f"it cannot put back an {unknown('object', item, self.settings.objects)}"
            )
        self.simulation.put_back(item)


class SceneDevice(SimulatedDevice):
    """Base of the simulated drivers of a scene."""

    world_type: ClassVar[type] = SceneWorld
    world: SceneWorld
    role: str
    """Its name in the rig file."""
