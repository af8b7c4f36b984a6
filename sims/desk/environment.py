"""The training rig's desk as a Gymnasium environment, for other libraries' learners."""

from typing import Any

import gymnasium
import numpy as np

from trialtree.core.frame import Image
from trialtree.drivers.robots.panda import flange_pose
from trialtree.drivers.tasks.unit_motions import UnitMotion
from trialtree.perception.desk.comparing import stack_with_goal
from trialtree.perception.desk.shapes import DeskClass
from trialtree.perception.desk.view import TOP_VIEW, View
from trialtree.sims.desk.cameras import DeskMasksSettings
from trialtree.sims.desk.episode import DeskSettings
from trialtree.sims.desk.layout import Layout
from trialtree.sims.desk.world import DeskWorld
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration

Info = dict[str, Any]


class DeskEnvironment(gymnasium.Env[Image, np.int64]):
    """It sees the desk's and the goal's classes from above, and earns 1 for a tidy desk.

    `info` has the elimination labels as "unnecessary", and the referee's word as "success".
    """

    def __init__(self, calibration: DeskCalibration, most_motions: int = 8) -> None:
        self.observation_space = gymnasium.spaces.Box(
            0, len(DeskClass) - 1, (2, *TOP_VIEW), np.uint8
        )
        self.action_space = gymnasium.spaces.Discrete(len(UnitMotion))
        self._world, self._most_motions = DeskWorld(DeskSettings(), 1, calibration), most_motions
        self._width = DeskMasksSettings().width
        self._projection = calibration.projection(flange_pose(self._world.look_pose), self._width)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Image, Info]:
        super().reset(seed=seed)
        self._world.begin_trial(self.np_random)
        self._eye = self._world.eye(self._world.look_pose, self._width)
        [self._job] = self._world.episodes
        self._seen, self._goal = self._look(self._job.layout), self._look(self._job.goal)
        return stack_with_goal(self._seen, self._goal)[0], self._info()

    def step(self, action: np.int64) -> tuple[Image, float, bool, bool, Info]:
        job, before = self._job, self._job.layout.copy()
        job.perform(UnitMotion(int(action)))
        if job.layout != before:
            self._seen = self._look(job.layout)
        ended = all(job.chores.unnecessary)
        late = not ended and job.motions >= self._most_motions
        return (
            stack_with_goal(self._seen, self._goal)[0],
            float(job.chores.tidy),
            ended,
            late,
            self._info(),
        )

    def close(self) -> None:
        self._world.close()

    def _look(self, layout: Layout) -> Image:
        view = View(self._world.renderer.mask(layout, self._eye)[None], self._projection)
        return view.from_above(layout.desk)

    def _info(self) -> Info:
        job = self._job
        return {"unnecessary": np.array(job.chores.unnecessary), "success": job.verdict().success}
