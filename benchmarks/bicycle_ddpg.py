"""DDPG's speed at the paper's sizes, with one bicycle and an update each step. It needs `peers`."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from timeit import repeat

import numpy as np
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from threadpoolctl import threadpool_limits

import trialtree
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.storage.export import rows
from trialtree.learners.rl.common import Batch
from trialtree.sims.bicycle.environment import BicycleEnvironment
from trialtree.skills.tasks.bicycle.ride import RideSettings

BATCH, ROUNDS, LARGE = 64, 3, 2048


def ours(threads: int) -> float:
    """Through the tree, with the recording of every ride."""
    settings = {"threads": threads, "learner.warm_up": BATCH}
    result = trialtree.run("bicycle", preset="paper", trials=100, settings=settings)
    return (sum(row["steps"] for row in rows(result.run)) - BATCH) / result.seconds


def theirs(threads: int, steps: int = 3000) -> float:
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
    with threadpool_limits(threads):
        began = perf_counter()
        model.learn(steps + BATCH)
        return steps / (perf_counter() - began)


def _seconds(work: Callable[[], object], times: int, threads: int) -> float:
    with threadpool_limits(threads):
        return min(repeat(work, number=times, repeat=5)) / times


def compare() -> None:
    for threads in (1, 2):
        speeds = np.median([(ours(threads), theirs(threads)) for _ in range(ROUNDS)], axis=0)
        print(f"  {threads} threads: ours {speeds[0]:.0f}, theirs {speeds[1]:.0f} steps a second")
    with new_plan("bicycle", preset="paper").set_up() as setup:
        learner, rng = setup.learner, np.random.default_rng(0)
    batch = Batch(*(rng.random((BATCH, width), np.float32) for width in (6, 2, 1, 6, 1)))
    # Products of a matrix's size: each network's target once, and three to learn. The critic is
    # also passed forward and back for the actor.
    operations = 2 * BATCH * (4 * learner.actor.weights.size + 6 * learner.critic.weights.size)
    large = rng.random((LARGE, LARGE), np.float32)
    for threads in (1, 2):
        update = _seconds(partial(learner.update, batch), 200, threads)
        peak = 2 * LARGE**3 / _seconds(lambda: large @ large, 1, threads)
        print(
            f"  {threads} threads: an update takes {1000 * update:.2f} ms, which is "
            f"{operations / update / peak:.0%} of the {peak / 1e9:.0f} GFLOP/s of a large product"
        )
