"""The desk world: a desk to tidy in each lane, and a Panda at the first."""

from functools import cached_property

import numpy as np

from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.robots.panda import flange_pose
from trialtree.perception.camera import PinholeCamera
from trialtree.sims.desk.collision import CollisionChecker
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.interaction import GripperInteraction
from trialtree.sims.desk.renderer import DeskRenderer
from trialtree.sims.desk.sampling import require_room
from trialtree.sims.world import SimulatedDevice, World
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration


class DeskWorld(World):
    """An untidy desk in each lane, and a Panda at the first.

    Attributes:
        episodes: Each lane's desk in this trial.
        rearranged: The share of desks whose furniture is not where the file has it.
        interaction: The robot's state at the first desk.
        appearance_seed: Seeds this trial's colours and light, so that all its pictures share them.
    """

    Settings = DeskSettings
    Calibration = DeskCalibration
    max_lanes = 256
    settings: DeskSettings
    calibration: DeskCalibration

    def __init__(self, settings: DeskSettings, lanes: int, calibration: DeskCalibration) -> None:
        super().__init__(settings, lanes, calibration)
        require_room(calibration.desk)
        self.rearranged = 0.0

    @cached_property
    def renderer(self) -> DeskRenderer:
        """The renderer that all lanes and cameras share."""
        renderer = DeskRenderer(self.calibration.desk)
        self.cleanup.callback(renderer.close)
        return renderer

    @cached_property
    def look_angles(self) -> Array:
        """The joint angles of the look pose, where the arm begins each trial."""
        return self.calibration.look_angles

    @cached_property
    def _checker(self) -> CollisionChecker:
        checker = CollisionChecker(self.calibration.desk, self.calibration.tool)
        self.cleanup.callback(checker.close)
        return checker

    def begin_trial(self, rng: np.random.Generator) -> None:
        desk, tool = self.calibration.desk, self.calibration.tool
        self.episodes = [
            DeskEpisode(desk, self.settings, own, rearranged=own.random() < self.rearranged)
            for own in rng.spawn(self.lanes)
        ]
        self.interaction = GripperInteraction(
            self.episodes[0], self._checker, tool, self.look_angles
        )
        self.appearance_seed = int(rng.integers(2**63))
        self._camera_on_flange = np.array(self.calibration.camera_on_flange)
        self._camera_on_flange[:3, 3] += rng.normal(0, self.settings.camera_error, 3)

    def true_camera(self, angles: Array, width: int) -> PinholeCamera:
        """The wrist camera as it really is, which is slightly off its calibration.

        Args:
            angles: The arm's joint angles, in radians.
            width: The pictures' width in pixels.
        """
        flange = flange_pose(angles)
        intrinsics = self.calibration.camera_at(flange, width).intrinsics
        return PinholeCamera(intrinsics, flange @ self._camera_on_flange)

    def referee(self) -> list[Verdict]:
        return [episode.verdict() for episode in self.episodes]


class DeskDevice(SimulatedDevice):
    """The base of the drivers that act on a `DeskWorld`."""

    world_type = DeskWorld
    world: DeskWorld
