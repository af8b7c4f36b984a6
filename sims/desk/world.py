"""The desk world: a desk to tidy in each lane, and a Panda at the first."""

from functools import cached_property

import numpy as np

from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.robots.panda import flange_pose
from trialtree.sims.desk.collision import CollisionChecker
from trialtree.sims.desk.episode import DeskEpisode, DeskSettings
from trialtree.sims.desk.interaction import GripperInteraction
from trialtree.sims.desk.renderer import DeskRenderer, Eye
from trialtree.sims.world import World
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration


class DeskWorld(World):
    """A Panda at an untidy desk, in each lane."""

    Settings = DeskSettings
    Calibration = DeskCalibration
    most_lanes = 256
    settings: DeskSettings
    calibration: DeskCalibration

    def __init__(self, settings: DeskSettings, lanes: int, calibration: DeskCalibration) -> None:
        super().__init__(settings, lanes, calibration)
        DeskEpisode(
            calibration.desk, settings, np.random.default_rng(0)
        )  # A small mat is refused now.

    @cached_property
    def renderer(self) -> DeskRenderer:
        stage = DeskRenderer(self.calibration.desk)
        self.cleanup.callback(stage.close)
        return stage

    @cached_property
    def contacts(self) -> CollisionChecker:
        contacts = CollisionChecker(self.calibration.desk, self.calibration.tool)
        self.cleanup.callback(contacts.close)
        return contacts

    @cached_property
    def look_pose(self) -> Array:
        return self.calibration.tool.inverse_kinematics(self.calibration.look)

    def begin_trial(self, rng: np.random.Generator) -> None:
        desk, tool = self.calibration.desk, self.calibration.tool
        self.episodes = [DeskEpisode(desk, self.settings, own) for own in rng.spawn(self.lanes)]
        self.interaction = GripperInteraction(self.episodes[0], self.contacts, tool, self.look_pose)
        self.looks_seed = int(rng.integers(2**63))
        self._mounting = np.array(self.calibration.camera_on_flange)
        self._mounting[:3, 3] += rng.normal(0, self.settings.camera_error, 3)

    def eye(self, angles: Array, width: int) -> Eye:
        camera = self.calibration
        return Eye(flange_pose(angles) @ self._mounting, camera.matrix(width), camera.size(width))

    def referee(self) -> list[Verdict]:
        return [job.verdict() for job in self.episodes]
