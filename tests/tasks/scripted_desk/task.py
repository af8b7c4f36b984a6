"""The tidy-up's own tree and rigs, with a learner that plays a list of motions."""

from dataclasses import replace

import numpy as np

from tests.tasks.lever.task import Person
from trialtree.core.config import Config
from trialtree.learners.random import Random
from trialtree.trees import tidy_up


class Order(Config):
    order: list[int] = [6, 1, 7, 8, 2, 3, 0, 4, 5]


class Scripted(Random):
    Settings = Order
    trained = True  # Or a real rig would refuse it.
    played, trial_rng = 0, None

    def act(self, observations, explore):
        self.played = self.played + 1 if self.rng is self.trial_rng else 0
        self.trial_rng, order = self.rng, self.settings.order
        return np.full((len(observations), 1), float(order[self.played % len(order)]))


task = replace(
    tidy_up.task, learners={"scripted": {}}, provides={"scripted": Scripted, "person": Person}
)
