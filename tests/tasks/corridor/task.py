"""A small act / observe task: in each of four lanes, walk to the right end of a corridor."""

from pathlib import Path

import numpy as np

from trialtree.core.spaces import Box
from trialtree.core.trial import Verdict
from trialtree.drivers.command import timer
from trialtree.drivers.environment import StepResult
from trialtree.learners.learner import Actor
from trialtree.learners.problem import Problem
from trialtree.sims.world import SimulatedDevice, World
from trialtree.skills.skill import Skill, port
from trialtree.trees.task import Task

MAX_STEPS = 12


class Corridor(World):
    max_lanes = 4

    def begin_trial(self, rng):
        self.places = rng.uniform(-0.5, 0.5, self.lanes)
        self.steps = 0

    def referee(self):
        return [Verdict(place >= 1, {"place": place}) for place in self.places]


class Legs(SimulatedDevice):
    def walk(self, strides):
        inside = np.abs(self.world.places) < 1
        self.world.places += inside * self.rng.normal(0.3 * strides, 0.05)
        self.world.steps += 1
        return timer(self.clock, self.clock.now() + 0.1)

    def sense(self):
        return self.world.places[:, None].copy(), self.world.steps

    def stop(self):
        pass


class Sense(Skill):
    READS = ("legs",)
    OUTPUT_PORTS = {"places": port(np.ndarray, "where each walker is")}

    def run(self):
        self.set_output("places", self.device("legs", Legs).sense()[0])


class Walk(Skill):
    ROLES = {"legs": Legs}
    INPUT_PORTS = {"strides": port(np.ndarray, "from -1 to 1")}
    OUTPUT_PORTS = {"result": port(StepResult, "what came of it")}

    def run(self):
        legs = self.device("legs", Legs)
        before = legs.sense()[0][:, 0]
        yield legs.walk(self.get_input("strides")[:, 0])
        places, steps = legs.sense()
        after = places[:, 0]
        ended = np.abs(after) >= 1
        late = ~ended & (steps >= MAX_STEPS)
        self.set_output("result", StepResult(places, after - before, ended, late, after >= 1))


class Leaner(Actor):
    """Leans the way that has paid."""

    def __init__(self, problem, settings, rng):
        super().__init__(problem, settings, rng)
        self.lean = np.zeros(1)

    def act(self, observations, explore):
        return np.clip(self.rng.normal(self.lean, 0.7 * explore, observations.shape), -1, 1)

    def observe(self, transitions):
        self.lean = self.lean + 0.05 * transitions.rewards @ (transitions.actions - self.lean)

    def state(self):
        return {"lean": self.lean}

    def restore(self, state):
        self.lean = state["lean"]


task = Task(
    name="corridor",
    summary="Walk to the right.",
    folder=Path(__file__).parent,
    roles={"legs": Legs},
    problem=lambda settings, rig, rng: Problem(Box(("stride",), -np.ones(1), np.ones(1))),
    learners={"leaner": {}},
    trials=80,
    provides={"corridor": Corridor, "legs": Legs, "Sense": Sense, "Walk": Walk, "leaner": Leaner},
)
