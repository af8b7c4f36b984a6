"""The bicycle for Gymnasium, with the same world, observations and reward as under the tree."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from trialtree.core.spaces import Array
from trialtree.drivers.tasks.bicycle import BicycleSettings
from trialtree.learners.learner import Flags
from trialtree.sims.bicycle.world import BicycleWorld, FieldSettings
from trialtree.skills.tasks.bicycle.ride import Ride, RideSettings

Info = dict[str, Any]
Floats = NDArray[np.float32]
BOUND = 1e4


class BicycleVectorEnvironment(VectorEnv[Floats, Floats, Any]):
    """Actions run from −1 to 1, and observations are scaled to about that.

    A ride that ends starts anew in the same step. `info` then has its "final_obs", and the
    referee's word as "success" in "final_info".
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int,
        world: FieldSettings | None = None,
        bicycle: BicycleSettings | None = None,
        ride: RideSettings | None = None,
    ) -> None:
        self.num_envs, self._world = num_envs, BicycleWorld(world or FieldSettings(), num_envs)
        self._bicycle, self._settings = bicycle or BicycleSettings(), ride or RideSettings()
        self._usual = self._settings.observations(self._bicycle)
        self.single_observation_space = gymnasium.spaces.Box(-BOUND, BOUND, (len(self._usual),))
        self.single_action_space = gymnasium.spaces.Box(-1, 1, (len(self._bicycle.controls),))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        world = self._world
        world.begin_trial(self.np_random)
        self._ride = Ride(self._settings, self._bicycle, world.route, world.read())
        return self._seen(), {}

    def step(self, actions: Floats) -> tuple[Floats, Array, Flags, Flags, Info]:
        world, bicycle, ride = self._world, self._bicycle, self._ride
        world.step(bicycle.within_limits(actions * bicycle.controls.high), bicycle.period)
        result, _ = ride.judge(world.read(), ride.has_fallen(world.read()))
        info: Info = {}
        if (ended := result.terminated | result.truncated).any():
            final = {"success": world.successes & ended, "_success": ended}
            info = {"final_obs": self._seen(), "_final_obs": ended}
            info |= {"final_info": final, "_final_info": ended}
            world.restart(lanes := np.flatnonzero(ended))
            ride.restart(lanes, world.route, world.read())
        return self._seen(), result.rewards, result.terminated, result.truncated, info

    def _seen(self) -> Floats:
        seen = self._usual.normalise(self._ride.observations(self._world.read()))
        return seen.clip(-BOUND, BOUND).astype(np.float32)


class BicycleEnvironment(gymnasium.Env[Floats, Floats]):
    """One bicycle. A ride's last `info` has the referee's word as "success"."""

    def __init__(
        self,
        world: FieldSettings | None = None,
        bicycle: BicycleSettings | None = None,
        ride: RideSettings | None = None,
    ) -> None:
        self._lanes = BicycleVectorEnvironment(1, world, bicycle, ride)
        self.observation_space = self._lanes.single_observation_space
        self.action_space = self._lanes.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._lanes.np_random = self.np_random
        return self._lanes.reset()[0][0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        seen, rewards, terminated, truncated, info = self._lanes.step(np.asarray(action)[None])
        told = {"success": bool(info["final_info"]["success"][0])} if info else {}
        last = info.get("final_obs", seen)[0]
        return last, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), told
