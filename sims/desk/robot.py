"""A scene's arm and gripper, at a desk."""

from typing import Any

import numpy as np
from pydantic import model_validator

from trialtree.core.clock import Clock
from trialtree.core.errors import InputError, LimitError
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.settings import Placement
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.drivers.tasks.desk_tool import Fingertips
from trialtree.sims.desk.physics import DeskScene
from trialtree.sims.desk.world import DeskWorld
from trialtree.sims.scene.arm import SceneArm
from trialtree.sims.scene.assembly import SceneArmSettings, SceneGripperSettings
from trialtree.sims.scene.gripper import SceneGripper

LOOK_POSE_TOLERANCE = 0.05
"""The arm is at its look pose while every joint is within so many radians of it."""


class DeskArmSettings(SceneArmSettings):
    """An arm at a desk. By default it is the paper's: a Panda, with a gripper like a 2F-85."""

    @model_validator(mode="before")
    @classmethod
    def _is_the_papers_by_default(cls, table: dict[str, Any]) -> dict[str, Any]:
        tool = table.get("tool", {})
        if table.get("model", "panda") != "panda" or not isinstance(tool, dict):
            return table
        gripper = tool.get("gripper") or "parallel"
        return table | {"model": "panda", "tool": tool | {"gripper": gripper}}


class DeskArm(SceneArm):
    """Any arm at a simulated desk, with forces. It begins each trial at the look pose."""

    Settings = DeskArmSettings
    world_type = DeskWorld
    world: DeskScene

    def __init__(self, settings: SceneArmSettings, clock: Clock, world: DeskWorld) -> None:
        calibration, model = world.calibration, load_model(settings)
        try:
            self._look_angles = Fingertips(model).angles(calibration.look_pose)
        except LimitError as error:
            raise InputError(f"rig.calibration.look_from: {error}") from None
        # The fingers must be free to feel for a desk that is lower than its file says.
        bench = min(settings.bench, calibration.desk.surface - 2 * calibration.tolerance)
        placed: dict[str, Any] = {"bench": bench, "home": tuple(self._look_angles.tolist())}
        if isinstance(settings.base, str):  # That follows the bench.
            placed["base"] = Placement(position=model.base[:3, 3].tolist())
        super().__init__(settings.model_copy(update=placed), clock, world.scene)
        self._desk_world = world

    @property
    def angles(self) -> Array:
        return super().angles if self.world.has_begun else self.commanded

    def _follow(self, trajectory: Trajectory) -> Command:
        away = np.abs(trajectory.angles[[0, -1]] - self._look_angles).max(axis=1)
        # The referee is told nothing, so it counts each time that the arm sets off to work.
        if away[0] < LOOK_POSE_TOLERANCE <= away[1]:
            self._desk_world.episodes[0].motions += 1
        return super()._follow(trajectory)


class DeskGripper(SceneGripper):
    """The fingers of an arm at a simulated desk. They hold by friction, so a grasp can slip."""

    world_type = DeskWorld
    world: DeskScene

    def __init__(self, settings: SceneGripperSettings, clock: Clock, world: DeskWorld) -> None:
        super().__init__(settings, clock, world.scene)

    @property
    def holding(self) -> bool:
        return self.world.has_begun and super().holding

    def open(self) -> Command:
        return super().open() if self.world.has_begun else Command.finished()
