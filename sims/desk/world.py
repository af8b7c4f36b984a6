"""The desk world: a desk to tidy in each lane, and an arm at the first."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from trialtree.core.film import Film, Snapshots
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.arm import Arm
from trialtree.drivers.device import Device
from trialtree.drivers.tasks.desk import Mover
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.sims.desk.desk_error import true_desk
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.film import DeskFilm
from trialtree.sims.desk.physics import DeskScene
from trialtree.sims.desk.renderer import DeskRenderer
from trialtree.sims.desk.sampling import require_room
from trialtree.sims.world import Ranges, SimulatedDevice, World
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration

EVALUATION_ERROR = 0.003
"""The `desk_error` of an evaluation that sets none, in metres."""


class DeskWorldSettings(DeskSettings):
    """The settings of the world `desk`."""

    desk_error: Annotated[float, Field(ge=0, le=0.02)] | None = None
    """How many metres the true furniture, surface and sizes may be from the desk file's, where an
    arm does the work. It is drawn for each desk. The default is 0.003 in an evaluation, else 0."""
    max_force: PositiveFloat = 30.0
    """The force on the arm in N above which the referee fails a desk."""


class DeskWorld(World):
    """An untidy desk in each lane. On a rig without a mover, an arm tidies the first, with forces.

    Attributes:
        rearranged: The share of desks whose furniture is not where the file has it.
        scene: The arm and the gripper, and the first desk's things if they work on those.
        appearance_seed: Seeds this trial's colours and light, so that all its pictures share them.
    """

    Settings = DeskWorldSettings
    Calibration = DeskCalibration
    max_lanes = 256
    settings: DeskWorldSettings
    calibration: DeskCalibration

    def __init__(
        self, settings: DeskWorldSettings, lanes: int, calibration: DeskCalibration
    ) -> None:
        super().__init__(settings, lanes, calibration)
        require_room(calibration.desk)
        self.rearranged = 0.0
        self.scene = DeskScene(settings.max_force)
        self.cleanup.callback(self.scene.close)
        self.cleanup.callback(self._close_renderer)
        self._arm: Arm | None = None
        self._has_forces = False
        self._film = DeskFilm(calibration.desk)
        self._renderer: tuple[Desk, DeskRenderer] | None = None

    def attach(self, devices: Mapping[str, Device]) -> None:
        self.scene.attach(devices)
        if isinstance(arm := devices.get("arm"), Arm):
            self._arm = arm
        has_mover = any(isinstance(device, Mover) for device in devices.values())
        self._has_forces = bool(self.scene.assemblies) and not has_mover
        self.begin_trial(np.random.default_rng(0))

    def begin_trial(self, rng: np.random.Generator) -> None:
        *lanes, for_error, for_scene = rng.spawn(self.lanes + 2)
        self._desk = true_desk(self.calibration.desk, self._error, for_error)
        self._episodes = [
            DeskEpisode(self._desk, self.settings, own, rearranged=own.random() < self.rearranged)
            for own in lanes
        ]
        self.scene.begin_trial(for_scene)
        self.scene.start = self._episodes[0].layout if self._has_forces else None
        self.appearance_seed = int(rng.integers(2**63))
        self._camera_on_flange = np.array(self.calibration.camera_on_flange)
        self._camera_on_flange[:3, 3] += rng.normal(0, self.settings.camera_error, 3)

    @property
    def episodes(self) -> list[DeskEpisode]:
        """Each lane's desk in this trial, as it is now."""
        if self._has_moved:
            self._episodes[0].layout = self.scene.layout_now()
        return self._episodes

    def transforms(self) -> dict[str, Array]:
        """The 4×4 pose of each part on the first desk now, by name."""
        return self.scene.transforms() if self._has_moved else self._episodes[0].layout.transforms()

    @property
    def renderer(self) -> DeskRenderer:
        """The renderer of this trial's things, which all lanes and cameras share."""
        if self._renderer is None or self._renderer[0] is not self._desk:
            self._close_renderer()
            self._renderer = self._desk, DeskRenderer(self._desk)
        return self._renderer[1]

    @property
    def flange(self) -> Array:
        """The 4×4 pose of the flange that carries the camera. With no arm, at the look pose."""
        if self._arm is None:
            return self.calibration.look_flange
        return self.calibration.flange(self._arm)

    def true_camera(self, flange: Array, width: int) -> PinholeCamera:
        """The wrist camera as it really is, which is slightly off its calibration.

        Args:
            flange: The flange's 4×4 pose.
            width: The pictures' width in pixels.
        """
        intrinsics = self.calibration.camera_at(flange, width).intrinsics
        return PinholeCamera(intrinsics, flange @ self._camera_on_flange)

    def success_ranges(self) -> Ranges:
        return {"tidy": (1, 1), "collided": (0, 0), "motions": (None, "fewest")}

    def referee(self) -> list[Verdict]:
        if not self._has_forces:
            return [episode.verdict() for episode in self.episodes]
        first, *others = self.episodes
        force = self.scene.simulation.referee.peak_force
        if fallen := self.scene.fallen():
            first.collision = f"the {spoken(fallen[0])} has fallen over"
        if force > self.settings.max_force:
            first.collision = f"the arm met a force of {force:.0f} N"
        success, measurements = (verdict := first.verdict()).success, verdict.measurements
        with_force = Verdict(success, {**measurements, "peak_force": force})
        return [with_force, *(episode.verdict() for episode in others)]

    def film_snapshot(self) -> list[list[float]]:
        return [self._film.snapshot(episode.layout) for episode in self._episodes]

    def make_film(self, snapshots: Snapshots) -> Film:
        if self._has_moved:
            return self.scene.coloured_film(self._film.colours)
        return self._film.film(snapshots)

    @property
    def _error(self) -> float:
        if not self._has_forces:
            return 0
        default = EVALUATION_ERROR if self.evaluating else 0
        return default if self.settings.desk_error is None else self.settings.desk_error

    @property
    def _has_moved(self) -> bool:
        return self._has_forces and self.scene.has_begun

    def _close_renderer(self) -> None:
        if self._renderer:
            self._renderer[1].close()


class DeskDevice(SimulatedDevice):
    """The base of the drivers that act on a `DeskWorld`."""

    world_type = DeskWorld
    world: DeskWorld
