"""Shove a puck onto a target. The world is in world.py."""

from pathlib import Path

import numpy as np

from trialtree import (
    Box,
    Camera,
    Failure,
    Objective,
    Problem,
    Skill,
    Target,
    Task,
    TaskSettings,
    TrialStatus,
    port,
)

from .world import NEAR, PIXELS, PIXELS_A_METRE, TARGET, Paddle, PushWorld, SimPaddle, TopCamera


class Shove(Skill):
    """Shove the puck."""

    ROLES = {"paddle": Paddle}
    INPUT_PORTS = {"how": port(np.ndarray, "a heading and a speed")}

    def run(self):
        yield self.device("paddle", Paddle).shove(*self.get_input("how"))


class FindPuck(Skill):
    """Measure where the red puck is, from the picture alone."""

    ROLES = {"camera": Camera}

    def run(self):
        image = yield from self.photograph(self.device("camera", Camera))
        if not len(red := np.argwhere(image[..., 2].astype(int) - image[..., 1] > 50)):
            raise Failure("the puck is out of sight", TrialStatus.UNOBSERVED)
        down, right = (red.mean(axis=0) - (PIXELS - 1) / 2) / PIXELS_A_METRE
        self.trial.measurements |= {"x": right, "y": -down}
        self.trial.success = np.linalg.norm((right, -down) - TARGET) < NEAR


class Aim(Objective):
    x: Target = Target(value=TARGET[0], weight=1)
    y: Target = Target(value=TARGET[1], weight=1)


class Settings(TaskSettings):
    objective: Aim = Aim()


def problem(settings, rig, rng):
    shoves = Box.between(heading=(-1, 1), speed=(0.2, 1.6))
    return Problem(shoves, measurements=("x", "y"), objective=settings.objective)


task = Task(
    name="push",
    summary="Shove a puck onto a target.",
    folder=Path(__file__).parent,
    roles={"paddle": Paddle, "camera": Camera},
    settings=Settings,
    problem=problem,
    learners={"local-model": {}},
    trials=40,
    provides={
        "Shove": Shove,
        "FindPuck": FindPuck,
        "push": PushWorld,
        "sim-paddle": SimPaddle,
        "sim-top-camera": TopCamera,
    },
)
