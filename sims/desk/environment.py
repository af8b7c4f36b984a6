"""The training rig's desk as a Gymnasium environment, for other libraries' learners."""

from typing import Any

import gymnasium
import numpy as np

from trialtree.core.frame import Image
from trialtree.drivers.tasks.desk import Supervision
from trialtree.perception.desk.comparing import stack_with_goal
from trialtree.perception.desk.view import View
from trialtree.sims.desk.cameras import DeskMasksSettings
from trialtree.sims.desk.episode import supervise
from trialtree.sims.desk.layout import Layout
from trialtree.sims.desk.world import DeskWorld, DeskWorldSettings
from trialtree.skills.tasks.tidy_up import rules
from trialtree.skills.tasks.tidy_up.calibration import DeskCalibration

Info = dict[str, Any]


class DeskEnvironment(gymnasium.Env[Image, np.int64]):
    """One desk of the tidy-up, with the same observations, rewards and endings as its tree.

    An observation is the desk's and the goal's classes from above, shape (2, 32, 48). An action is
    a unit motion's number, and the reward is 1 for a tidy desk. `info["unnecessary"]` holds the
    elimination labels, and `info["success"]` the referee's verdict.

    Args:
        calibration: The desk file and the camera, as in a tidy-up rig's `calibration`.
        most_motions: The maximum number of steps, at which an episode is truncated. With 0, it
            follows from the desk file.
        rearranged: The share of desks whose furniture stands anywhere.
    """

    def __init__(
        self, calibration: DeskCalibration, most_motions: int = 0, rearranged: float = 0.0
    ) -> None:
        self._desk = desk = calibration.desk
        masks = rules.observation_space(desk)
        self.observation_space = gymnasium.spaces.Box(0, masks.classes - 1, masks.shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(desk.motions))
        self._world = DeskWorld(DeskWorldSettings(), lanes=1, calibration=calibration)
        self._world.rearranged = rearranged
        self._max_motions = most_motions or rules.max_motions(desk)
        self._width = DeskMasksSettings().width
        flange = calibration.look_flange
        self._calibrated_camera = calibration.camera_at(flange, self._width)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Image, Info]:
        """Sample a new untidy desk, and return its observation and info."""
        super().reset(seed=seed)
        self._world.begin_trial(self.np_random)
        self._true_camera = self._world.true_camera(self._world.flange, self._width)
        [self._episode] = self._world.episodes
        self._desk_view = self._top_view(self._episode.layout)
        self._goal_view = self._top_view(self._episode.goal)
        observations = stack_with_goal(self._desk, self._desk_view, self._goal_view)
        return observations[0], self._info(supervise([self._episode]))

    def step(self, action: np.int64) -> tuple[Image, float, bool, bool, Info]:
        """Perform a unit motion. Returns observation, reward, terminated, truncated and info."""
        if not 0 <= action < len(self._desk.motions):
            raise ValueError(f"the desk has no motion {action}")
        episode = self._episode
        before = episode.layout.copy()
        episode.perform(self._desk.motions[int(action)])
        if episode.layout != before:  # Rendering takes most of a step's time.
            self._desk_view = self._top_view(episode.layout)
        supervision = supervise([episode])
        result = rules.step_result(
            stack_with_goal(self._desk, self._desk_view, self._goal_view),
            supervision,
            stopped=rules.out_of_motions(episode.motions, self._max_motions),
        )
        return (
            result.observations[0],
            float(result.rewards[0]),
            bool(result.terminated[0]),
            bool(result.truncated[0]),
            self._info(supervision),
        )

    def close(self) -> None:
        """Free the world's PyBullet clients."""
        self._world.close()

    def _top_view(self, layout: Layout) -> Image:
        mask = self._world.renderer.mask(layout.transforms(), self._true_camera)
        return View(mask[None], self._calibrated_camera).top_view(layout.desk)

    def _info(self, supervision: Supervision) -> Info:
        success = self._episode.verdict().success
        return {"unnecessary": supervision.unnecessary[0], "success": success}
