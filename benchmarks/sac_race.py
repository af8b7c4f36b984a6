"""Episodes until `sac`, and Stable-Baselines3 with its zoo's settings, reach the same return.

    python -m benchmarks.sac_race [TASK ...] [--learners sac ...] [--seeds 10] [--peer-seeds 5]

After each episode up to the 20th, and then after every 5% more, the policy that an evaluation would
use plays the same 20 test episodes. Each run's result is kept, so a race can be carried on.
"""

import argparse
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.common import ROOT, register_fetch
from trialtree.core.seeding import stream
from trialtree.launcher.config.plan import new_plan
from trialtree.learners.learner import Transitions

TEST_SEEDS = range(10**9, 10**9 + 20)
CHECK_GROWTH = 1.05


@dataclass(frozen=True)
class Peer:
    """An entry of DLR-RM/rl-baselines3-zoo's `hyperparams`, at commit 22e3ff2."""

    algorithm: str
    steps: int
    """The length of the zoo's run, over which its schedules are spread."""
    options: Mapping[str, Any]
    lanes: int = 1
    normalise: bool = False
    hindsight: bool = False


@dataclass(frozen=True)
class Race:
    id: str
    target: float
    max_episodes: int
    peers: Mapping[str, Peer]
    max_sac_episodes: int | None = None
    """An earlier end for `sac`, where its episodes are slow and it has lost the race by then."""
    max_return: float = 0.0
    """No episode earns more, so a test can stop once the target is out of reach."""
    max_seconds: float = math.inf
    """Of processor time, after which a run is ended."""


def linear(start: float) -> Callable[[float], float]:
    return lambda remaining: start * remaining


# fmt: off
RACES = {
    "pendulum": Race("Pendulum-v1", -220, 40, {
        "sb3-sac": Peer("SAC", 20_000, {"learning_rate": 1e-3}),
    }),
    "cartpole": Race("CartPole-v1", 475, 600, max_sac_episodes=70, max_return=500, peers={
        "sb3-dqn": Peer("DQN", 50_000, {
            "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000,
            "learning_starts": 1000, "target_update_interval": 10, "train_freq": 256,
            "gradient_steps": 128, "exploration_fraction": 0.16, "exploration_final_eps": 0.04,
            "policy_kwargs": {"net_arch": [256, 256]},
        }),
        "sb3-ppo": Peer("PPO", 100_000, lanes=8, options={
            "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20,
            "learning_rate": linear(1e-3), "clip_range": linear(0.2),
        }),
    }),
    "acrobot": Race("Acrobot-v1", -100, 200, max_sac_episodes=30, peers={
        "sb3-dqn": Peer("DQN", 100_000, {
            "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000,
            "learning_starts": 0, "target_update_interval": 250, "train_freq": 4,
            "gradient_steps": -1, "exploration_fraction": 0.12, "exploration_final_eps": 0.1,
            "policy_kwargs": {"net_arch": [256, 256]},
        }),
        "sb3-ppo": Peer("PPO", 1_000_000, lanes=16, normalise=True, options={
            "n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4,
        }),
    }),
    "reacher": Race("Reacher-v5", -5, 500, {
        # The zoo has no SAC for Reacher. Its entry for other MuJoCo tasks is the library's defaults
        # after 200 episodes of random actions. Those are left out here, in the peer's favour.
        "sb3-sac": Peer("SAC", 1_000_000, {}),
        "sb3-ppo": Peer("PPO", 1_000_000, normalise=True, options={
            "batch_size": 32, "n_steps": 512, "gamma": 0.9, "learning_rate": 0.000104019,
            "ent_coef": 7.52585e-08, "clip_range": 0.3, "n_epochs": 5, "gae_lambda": 1.0,
            "max_grad_norm": 0.9, "vf_coef": 0.950368,
        }),
    }),
    "fetch-reach": Race("FetchReach-v4", -5, 200, {
        "sb3-sac-her": Peer("SAC", 20_000, normalise=True, hindsight=True, options={
            "gamma": 0.95, "learning_rate": 1e-3, "learning_starts": 1000,
            "policy_kwargs": {"net_arch": [64, 64]},
        }),
    }),
}
# fmt: on


class Judge:
    """Tests a policy when a check is due, and keeps its own time out of the learner's."""

    def __init__(self, race: Race) -> None:
        self.race, self.environment = race, gymnasium.make(race.id)
        self.episodes, self.passed = 0, False
        self._due, self._began = 1, time.process_time()

    @property
    def finished(self) -> bool:
        race = self.race
        return self.passed or self.episodes >= race.max_episodes or self.seconds > race.max_seconds

    @property
    def seconds(self) -> float:
        return time.process_time() - self._began

    def count(self, episodes: int, policy: Callable[[Any], Any]) -> None:
        self.episodes += episodes
        if self.episodes >= min(self._due, self.race.max_episodes):
            began = time.process_time()
            self.passed = self._passes(policy)
            self._due = math.ceil(self.episodes * CHECK_GROWTH)
            self._began += time.process_time() - began

    def result(self) -> dict[str, Any]:
        return {"episodes": self.episodes, "passed": self.passed, "seconds": self.seconds}

    def _passes(self, policy: Callable[[Any], Any]) -> bool:
        margin = len(TEST_SEEDS) * (self.race.max_return - self.race.target)
        for seed in TEST_SEEDS:
            (observation, _), ended = self.environment.reset(seed=seed), False
            margin -= self.race.max_return
            while not ended:
                observation, reward, *ends, _ = self.environment.step(policy(observation))
                margin, ended = margin + float(reward), any(ends)
            if margin < 0:
                return False
        return True


def run_sac(race: Race, seed: int, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The `gymnasium` task's rig and learner, stepped as its tree steps them."""
    plan = new_plan("gymnasium", "sac", settings={"rig.world.id": race.id, **(settings or {})})
    with replace(plan, seed=seed).set_up() as setup:
        learner, device = setup.learner, setup.built.rig.devices["environment"]
        judge = Judge(replace(race, max_episodes=race.max_sac_episodes or race.max_episodes))
        lanes = np.arange(1)

        def policy(observation: Any) -> Any:
            flat = gymnasium.spaces.flatten(judge.environment.observation_space, observation)
            [action] = learner.act(flat[None], explore=False)
            discrete = isinstance(judge.environment.action_space, gymnasium.spaces.Discrete)
            return action.argmax() if discrete else action

        while not judge.finished:
            setup.built.begin_trial(seed, judge.episodes + 1)
            learner.begin_trial(stream(seed, judge.episodes + 1, "learner"))
            now = device.read()
            while not (now.terminated | now.truncated).all():
                before, actions = now.observations, learner.act(now.observations, explore=True)
                device.step(actions)
                now = device.read()
                outcome = now.rewards, now.observations, now.terminated, now.truncated
                learner.observe(Transitions(lanes, before, actions, *outcome))
            judge.count(1, policy)
        return judge.result()


def run_peer(race: Race, peer: Peer, seed: int) -> dict[str, Any]:
    import stable_baselines3 as sb3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    lanes = DummyVecEnv([lambda: gymnasium.make(race.id)] * peer.lanes)
    if peer.normalise:
        lanes = VecNormalize(lanes, gamma=peer.options.get("gamma", 0.99))
    options = {"policy": "MlpPolicy", **peer.options}
    if peer.hindsight:  # Its defaults are the zoo's: four goals, from the episode's future.
        options |= {"policy": "MultiInputPolicy", "replay_buffer_class": sb3.HerReplayBuffer}
    model = getattr(sb3, peer.algorithm)(env=lanes, seed=seed, device="cpu", **options)
    judge = Judge(race)

    def policy(observation: Any) -> Any:
        scaled = lanes.normalize_obs(observation) if peer.normalise else observation
        return model.predict(scaled, deterministic=True)[0]

    def after_step(variables: dict[str, Any], _: Any) -> bool:
        judge.count(int(variables["dones"].sum()), policy)
        return not judge.finished

    model.learn(peer.steps, callback=after_step)
    return judge.result()


def run(race: Race, learner: str, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    if race.id.startswith("Fetch"):
        register_fetch()
    with threadpool_limits(1):
        return (
            run_sac(race, seed) if learner == "sac" else run_peer(race, race.peers[learner], seed)
        )


def result_of(task: str, learner: str, seed: int, folder: Path) -> dict[str, Any]:
    file, race = folder / f"{task}_{learner}_{seed}.json", RACES[task]
    if not file.exists():
        file.write_text(json.dumps(run(race, learner, seed)))
    return json.loads(file.read_text())


def describe(results: list[dict[str, Any]]) -> str:
    """A run that did not pass counts as longer than any that did."""
    ranked = sorted(results, key=lambda result: (not result["passed"], result["episodes"]))
    middle = ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1]

    def episodes(some: list[dict[str, Any]]) -> str:
        bound = "" if all(result["passed"] for result in some) else ">"
        return f"{bound}{np.mean([result['episodes'] for result in some]):g}"

    seconds = np.median([result["seconds"] for result in results])
    each = " ".join(episodes([result]) for result in results)
    return f"median {episodes(middle)} episodes, {seconds:.1f} CPU seconds; by seed: {each}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(RACES), help=", ".join(RACES))
    parser.add_argument("--learners", nargs="+")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, default=5)
    parser.add_argument("--results", type=Path, default=ROOT / "results/sac_race")
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    for task in given.tasks:
        for learner in ("sac", *RACES[task].peers):
            if learner in (given.learners or [learner]):
                seeds = range(given.seeds if learner == "sac" else given.peer_seeds)
                results = [result_of(task, learner, seed, given.results) for seed in seeds]
                print(f"{task}, {learner}: {describe(results)}", flush=True)


if __name__ == "__main__":
    main()
