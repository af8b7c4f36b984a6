"""The bicycle task as Gymnasium environments.

They hold no rules of their own. The observations, the reward, the fall guard and the end of an
episode all come from `Ride`, as they do in the tree. This module adds only what Gymnasium expects:
scaling to about ±1, and resetting.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from trialtree.core.spaces import Array
from trialtree.drivers.tasks.bicycle import BicycleSettings
from trialtree.sims.bicycle.whipple_world import WhippleSettings, WhippleWorld
from trialtree.sims.bicycle.world import BicycleWorld, FieldSettings
from trialtree.skills.tasks.bicycle.ride import Ride, RideSettings

Info = dict[str, Any]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
MAX_OBSERVATION = 1e4
"""Scaled observations are clipped to ± this, since Gymnasium warns of infinite bounds."""


class BicycleVectorEnvironment(VectorEnv[Floats, Floats, Any]):
    """Many bicycles, stepped together. Actions are from −1 to 1, and observations about that.

    A ride that ends is reset in the same step. `info` then holds its last observation as
    "final_obs", and the referee's verdict as "success" in "final_info".

    Args:
        num_envs: The number of bicycles.
        world: The route and the disturbances, as in a rig file's `[world]`. `WhippleSettings`
            choose the Whipple bicycle.
        bicycle: The controls' limits and period, as in a rig file's `[bicycle]`.
        ride: The reward and the time limit, as in the task's `[riding]`.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int,
        world: FieldSettings | None = None,
        bicycle: BicycleSettings | None = None,
        ride: RideSettings | None = None,
    ) -> None:
        self.num_envs = num_envs
        world_type = WhippleWorld if isinstance(world, WhippleSettings) else BicycleWorld
        self._world = world_type(world or FieldSettings(), num_envs)
        self._bicycle = bicycle or BicycleSettings()
        self._world.check_controls(self._bicycle)
        self._settings = ride or RideSettings()
        self._unscaled_space = self._settings.observations(self._bicycle)
        self.single_observation_space = gymnasium.spaces.Box(
            -MAX_OBSERVATION, MAX_OBSERVATION, (len(self._unscaled_space),)
        )
        self.single_action_space = gymnasium.spaces.Box(-1, 1, (len(self._bicycle.controls),))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start a new ride in every lane. Returns the observations, and an empty `info`."""
        super().reset(seed=seed)
        world = self._world
        world.begin_trial(self.np_random)
        self._ride = Ride(self._settings, self._bicycle, world.route, world.read(), world.path)
        return self._observations(), {}

    def step(self, actions: Floats) -> tuple[Floats, Array, Mask, Mask, Info]:
        """Hold actions of shape (num_envs, controls) for one period.

        Returns:
            Observations, rewards, terminated, truncated and `info`.
        """
        world, bicycle = self._world, self._bicycle
        world.step(bicycle.within_limits(actions * bicycle.controls.high), bicycle.period)
        result, _ = self._ride.step(world.read())
        ended = result.terminated | result.truncated
        info = self._autoreset(ended) if ended.any() else {}
        return self._observations(), result.rewards, result.terminated, result.truncated, info

    def _autoreset(self, ended: Mask) -> Info:
        """Reset the rides that have ended, and return the `info` that describes their ends."""
        world = self._world
        info = {
            "final_obs": self._observations(),
            "_final_obs": ended,
            "final_info": {"success": world.successes & ended, "_success": ended},
            "_final_info": ended,
        }
        lanes = np.flatnonzero(ended)
        world.reset(lanes)
        self._ride.reset(lanes, world.route, world.read())
        return info

    def _observations(self) -> Floats:
        scaled = self._unscaled_space.normalise(self._ride.observations(self._world.read()))
        return scaled.clip(-MAX_OBSERVATION, MAX_OBSERVATION).astype(np.float32)


class BicycleEnvironment(gymnasium.Env[Floats, Floats]):
    """One bicycle, with the settings and the scaling of `BicycleVectorEnvironment`.

    The `info` of a ride's last step holds the referee's verdict as "success".
    """

    def __init__(
        self,
        world: FieldSettings | None = None,
        bicycle: BicycleSettings | None = None,
        ride: RideSettings | None = None,
    ) -> None:
        self._vector = BicycleVectorEnvironment(1, world, bicycle, ride)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start a new ride. Returns its first observation, and an empty `info`."""
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        observations, _ = self._vector.reset()
        return observations[0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        """Hold `action` for one period. Returns what `gymnasium.Env.step` does."""
        actions = np.asarray(action)[None]
        observations, rewards, terminated, truncated, info = self._vector.step(actions)
        if info:  # The ride has ended, so `observations` already belong to the next.
            observations = info["final_obs"]
            info = {"success": bool(info["final_info"]["success"][0])}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info
