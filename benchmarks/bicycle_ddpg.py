"""DDPG's speed at the paper's sizes, with one bicycle and an update each step. It needs `peers`."""

from time import perf_counter

import numpy as np
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from threadpoolctl import threadpool_limits

import trialtree
from trialtree.sims.bicycle.environment import BicycleEnvironment
from trialtree.skills.tasks.bicycle.ride import RideSettings

BATCH, ROUNDS, STEPS = 64, 3, 1200


def ours(steps: int) -> float:
    """Updating steps a second, through the tree, with its set-up and the record of every ride."""
    settings = {"threads": 1, "learner.warm_up": BATCH, "stop_when.steps": steps + BATCH}
    began = perf_counter()
    run = trialtree.run("bicycle", preset="paper", settings=settings).run
    seconds = perf_counter() - began
    return (sum(row["steps"] for row in trialtree.rows(run)) - BATCH) / seconds


def theirs(steps: int) -> float:
    """The same on the Gymnasium environment, without set-up."""
    model = DDPG(
        "MlpPolicy",
        BicycleEnvironment(ride=RideSettings(reward="paper", most_steps=400)),
        buffer_size=500_000,
        learning_starts=BATCH,
        batch_size=BATCH,
        tau=0.001,
        action_noise=OrnsteinUhlenbeckActionNoise(np.zeros(2), np.full(2, 0.2), 0.15, dt=1),
        policy_kwargs={"net_arch": {"pi": [400, 300], "qf": [200, 200]}},
        device="cpu",
    )
    with threadpool_limits(1):
        began = perf_counter()
        model.learn(steps + BATCH)
        return steps / (perf_counter() - began)


def compare() -> None:
    ours(10), theirs(10)  # The first run of each imports what it needs.
    speeds = np.median([(ours(STEPS), theirs(STEPS)) for _ in range(ROUNDS)], axis=0)
    ratio = speeds[0] / speeds[1]
    print(f"  ours {speeds[0]:.0f}, theirs {speeds[1]:.0f} steps a second: {ratio:.2f} times")
