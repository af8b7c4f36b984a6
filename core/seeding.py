"""Randomness that depends on seed, trial and user alone, so that any trial can be recomputed."""

import zlib

import numpy as np


def stream(seed: int, trial: int, user: str) -> np.random.Generator:
    """The random numbers of one device, world or learner in one trial. Trial 0 is the set-up."""
    key = (trial, zlib.crc32(user.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
