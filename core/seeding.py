"""Random streams that depend on the seed, the trial and their consumer alone.

So any trial can be recomputed without those before it.
"""

import zlib

import numpy as np


def stream(seed: int, trial: int, consumer: str) -> np.random.Generator:
    """The random generator of one consumer in one trial.

    Args:
        seed: The run's seed.
        trial: The trial's number. 0 is the set-up.
        consumer: Who draws from it, such as "learner" or "device:arm".
    """
    key = (trial, zlib.crc32(consumer.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
